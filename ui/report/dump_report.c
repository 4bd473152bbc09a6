#include "ui/report/dump_report.h"

#include "base/memory.h"
#include "symbols/demangle.h"
#include "symbols/hosts/hosts.h"
#include "symbols/libraries.h"
#include "symbols/source_file.h"
#include "ui/report/dump_cause.h"
#include "ui/report/dump_notes.h"
#include "ui/report/text_page.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_TRACES = 20, /* A job's log may hold the same crash from each of its many workers. */
    LONGEST_SOURCE_LINE = 200
};

struct writer {
    struct text_page page;
    const struct host *host;
    struct string_pool *strings;
    struct source_files sources;
    struct table notes; /* These pooled texts have been written already. */
};

/* Takes over `text`. */
static const char *pooled(const struct writer *writer, char *text)
{
    const char *kept = string_pool_add(writer->strings, text);
    free(text);
    return kept;
}

static const char *module_name(const struct dump_level *level)
{
    return level->file ? text_file_name(level->file->path) : "";
}

static const char *place_of(const struct writer *writer, const struct dump_level *level)
{
    const struct source_frame *source = &level->source;
    return source->file && source->line
               ? pooled(writer, text_format("%s:%u", text_file_name(source->file), source->line))
               : "";
}

static bool is_own_function(const struct dump_level *level)
{
    if (!level->file || !level->file->is_own)
        return false;
    if (level->source.file)
        return !library_has_source(level->source.file, level->file->path);
    AUTO_FREE char *name = demangle_bare(level->source.function ?: "");
    return !library_has_function(name);
}

/* Returns the innermost level of the user's code, or else of anyone's extension, or else the count of levels.
 */
static size_t find_subject(const struct dump_stack *stack)
{
    size_t i = 0;
    while (i < stack->level_count && !is_own_function(&stack->levels[i]))
        i++;
    if (i < stack->level_count)
        return i;
    for (i = 0; i < stack->level_count; i++) {
        const struct dump_level *level = &stack->levels[i];
        if (level->file && (level->file->is_own || hosts_recognise(NAME_OF_EXTENSION, module_name(level))))
            break;
    }
    return i;
}

/* Gives words such as "smooth at fir.c:12 (fir.mexa64)". */
static const char *describe(const struct writer *writer, const struct dump_level *level, bool with_line)
{
    if (!level->file)
        return "code that belongs to no file";
    if (!level->source.function)
        return module_name(level);
    AUTO_FREE char *name = demangle_bare(level->source.function);
    if (level->source.inlined && !with_line) /* It was only copied into this module. */
        return string_pool_add(writer->strings, name);
    const char *place = with_line ? place_of(writer, level) : "";
    return pooled(writer, text_format("%s%s%s (%s)", name, *place ? " at " : "", place, module_name(level)));
}

static void write_source_line(struct writer *writer, const struct dump_level *level)
{
    struct source_key key = {level->source.file, level->file->found_at, "", level->file->modified, 0};
    const char *line = source_file_line(source_files_get(&writer->sources, &key), level->source.line);
    AUTO_FREE char *safe = text_for_terminal(line, LONGEST_SOURCE_LINE, NULL);
    fprintf(writer->page.stream, "    %s\n", safe);
}

static void write_summary(struct writer *writer, const struct dump_stack *stack)
{
    size_t subject = find_subject(stack);
    const struct dump_level *own = subject < stack->level_count ? &stack->levels[subject] : NULL;
    bool has_line = own && *place_of(writer, own);
    const char *event = stack->trace->event ?: "A crash", *end = has_line ? ":" : ".";
    AUTO_FREE char *where = NULL;
    if (!own)
        where = text_format("%s in %s. The stack shows no %s, and no other code of yours.", event,
                            describe(writer, stack->levels, true), writer->host->extension);
    else if (subject)
        where = text_format("%s inside %s, called from %s%s", event, describe(writer, own - 1, false),
                            describe(writer, own, true), end);
    else
        where = text_format("%s in %s%s", event, describe(writer, own, true), end);
    text_page_prose(&writer->page, "", "", where);
    if (has_line)
        write_source_line(writer, own);
    AUTO_FREE char *cause = dump_cause(stack, subject);
    text_page_prose(&writer->page, "", "", cause ?: "");
}

/* A note on a file is written once, however many traces pass through the file. */
static void write_notes(struct writer *writer, const struct dump_stack *stack)
{
    struct dump_notes notes = dump_notes_list(stack, writer->host);
    for (size_t i = 0; i < notes.count; i++) {
        const char *note = pooled(writer, notes.texts[i]);
        if (table_find(&writer->notes, &note) != TABLE_NONE)
            continue;
        table_intern(&writer->notes, &note);
        fputc('\n', writer->page.stream);
        text_page_prose(&writer->page, "", "  ", note);
    }
    free(notes.texts);
}

struct row {
    const char *number, *function, *place, *module;
};

static const char *word_numbers(const struct writer *writer, unsigned first, unsigned last)
{
    return pooled(writer, first == last ? text_format("%u", first) : text_format("%u-%u", first, last));
}

static struct row row_of_level(const struct writer *writer, const struct dump_level *level, unsigned last)
{
    const struct dump_frame *frame = level->frame;
    const char *function = level->source.function;
    AUTO_FREE char *name = function      ? (frame->is_in_host ? demangle_bare : demangle_shorten)(function)
                           : level->file ? text_format("%s+0x%" PRIx64, module_name(level), frame->offset)
                                         : text_format("0x%" PRIx64 ", in no file", frame->address);
    return (struct row){word_numbers(writer, frame->number, last),
                        pooled(writer, text_format("%s%s", name, level->source.inlined ? " (inlined)" : "")),
                        place_of(writer, level), module_name(level)};
}

static bool is_unnamed_host_code(const struct dump_level *level)
{
    return level->frame->is_in_host && !level->source.function &&
           !hosts_recognise(NAME_OF_EXTENSION, module_name(level));
}

/* Adds the rows from level `first` on that belong together, and returns the next level. A recursion is shown
 * once. */
static size_t add_rows(const struct writer *writer, const struct dump_stack *stack, size_t first,
                       struct row **rows, size_t *count)
{
    const struct dump_level *levels = stack->levels;
    const struct dump_frame *frame = levels[first].frame;
    bool is_host = is_unnamed_host_code(&levels[first]), is_one_file = true;
    size_t end = first + 1;
    for (; end < stack->level_count; end++) {
        const struct dump_frame *next = levels[end].frame;
        if (is_host ? !is_unnamed_host_code(&levels[end])
                    : next->address != frame->address || next->is_fault != frame->is_fault)
            break;
        is_one_file &= levels[end].file == levels[first].file;
    }
    unsigned last = levels[end - 1].frame->number;
    if (is_host)
        *APPEND(*rows, *count) =
            (struct row){word_numbers(writer, frame->number, last),
                         pooled(writer, text_format("(%s's own code)", writer->host->title)), "",
                         is_one_file ? module_name(&levels[first]) : ""};
    for (size_t i = first; !is_host && i < end && levels[i].frame == frame; i++)
        *APPEND(*rows, *count) = row_of_level(writer, &levels[i], last);
    return end;
}

static const struct placed_column columns[] = {
    COLUMN("FRAME", COLUMN_TEXT, offsetof(struct row, number), 0, false),
    COLUMN("FUNCTION", COLUMN_TEXT, offsetof(struct row, function), 0, false),
    COLUMN("LINE", COLUMN_TEXT, offsetof(struct row, place), 0, true),
    COLUMN("MODULE", COLUMN_TEXT, offsetof(struct row, module), 1, false),
};

static void write_frames(const struct writer *writer, const struct dump_stack *stack)
{
    static const struct grid_shape shape = {columns, COUNT_OF(columns), sizeof(struct row), AS_GIVEN, 0};
    const struct dump_trace *trace = stack->trace;
    AUTO_FREE struct row *rows = NULL;
    size_t count = 0;
    if (trace->frames->is_in_handler)
        *APPEND(rows, count) =
            (struct row){word_numbers(writer, trace->frames->number, stack->levels->frame[-1].number),
                         "(the signal handler)", "", ""};
    for (size_t i = 0; i < stack->level_count;)
        i = add_rows(writer, stack, i, &rows, &count);
    AUTO_FREE char *title = text_format("Stack of %s%s%s%s%s", writer->host->title, trace->release ? " " : "",
                                        trace->release ?: "", trace->date ? " at " : "", trace->date ?: "");
    AUTO_FREE char *safe = text_for_terminal(title, writer->page.columns, NULL);
    text_page_grid(&writer->page, safe, &shape, rows, count, count, 0);
}

void dump_report_write(struct crash_dump *dump, char *const *folders, size_t folder_count, FILE *stream)
{
    struct writer writer = {.page = text_page_for(stream), .host = dump->host, .strings = &dump->strings};
    source_files_init(&writer.sources, folders, folder_count);
    table_init(&writer.notes, sizeof(const char *), sizeof(const char *));
    for (size_t i = 0; i < MIN(dump->trace_count, MOST_TRACES); i++) {
        if (dump->trace_count > 1)
            fprintf(stream, "%sStack trace %zu of %zu\n", i ? "\n" : "", i + 1, dump->trace_count);
        CLEANUP(dump_stack_done) struct dump_stack stack;
        dump_stack_init(&stack, &dump->traces[i], folders, folder_count, &dump->strings);
        write_summary(&writer, &stack);
        write_notes(&writer, &stack);
        write_frames(&writer, &stack);
    }
    if (dump->trace_count > MOST_TRACES)
        fprintf(stream, "\nOnly the first %d stack traces are shown.\n", MOST_TRACES);
    table_done(&writer.notes);
    source_files_done(&writer.sources);
}
