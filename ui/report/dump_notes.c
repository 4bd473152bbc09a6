#include "ui/report/dump_notes.h"

#include "base/memory.h"
#include "symbols/hosts/hosts.h"

static void add_note(struct dump_notes *notes, char *text)
{
    *APPEND(notes->texts, notes->count) = text;
}

static struct short_text word_time(time_t time)
{
    struct short_text result = {""};
    struct tm parts;
    if (localtime_r(&time, &parts))
        strftime(result.text, sizeof result.text, "%F %T %z", &parts);
    return result;
}

static char *word_misfit(const struct dump_file *file)
{
    const struct dump_frame *frame = file->misfit;
    if (!file->is_own)
        return text_format(
            "Note: %s is not the version that crashed, so its frames have only the dump's names.",
            file->found_at);
    return text_format("Warning: %s %s: its code no longer fits frame %u. Its lines would be wrong, so its "
                       "frames have only the dump's names. Repeat the crash, or put the build that crashed "
                       "beside the dump.",
                       file->found_at,
                       file->is_newer ? "has been rebuilt since the crash"
                                      : "has been rebuilt or replaced, and is not the build that crashed",
                       frame->number);
}

static void advise_on_lines(struct dump_notes *notes, const struct host *host, const struct dump_stack *stack,
                            const struct dump_file *file)
{
    struct build build = {file->path, symbolizer_source_names(file->symbolizer), NULL, "-g"};
    for (const struct dump_level *level = stack->levels; level < stack->levels + stack->level_count;
         level++) {
        if (level->file == file && level->source.file)
            return;
        if (level->file == file && host_recognises(host, NAME_OF_GATEWAY, level->frame->symbol ?: ""))
            build.gateway = level->frame->symbol;
    }
    AUTO_FREE char *command = host_rebuild_command(host, &build);
    add_note(notes, text_format(
                        "Note: %s has no debug information for its frames, so they have no lines. Rebuild it "
                        "with %s. The new build may not fit this dump, so then repeat the crash.",
                        text_file_name(file->path), command));
}

static void add_notes(struct dump_notes *notes, const struct host *host, const struct dump_stack *stack,
                      const struct dump_file *file)
{
    if (!file->found_at) {
        add_note(notes,
                 text_format("%s: cannot read %s: %s. Its frames have only the dump's names.%s",
                             file->is_own ? "Warning" : "Note", file->path, file->obstacle,
                             file->is_own ? " Put it beside the dump, or name its folder with --source-dir."
                                          : ""));
        return;
    }
    if (file->found_at != file->path)
        add_note(notes, text_format("Note: %s stands in for %s, which %s.", file->found_at, file->path,
                                    file->obstacle ? "cannot be read" : "is not the build that crashed"));
    if (file->misfit)
        add_note(notes, word_misfit(file));
    if (file->misfit || !file->is_own)
        return;
    if (file->is_newer)
        add_note(notes,
                 text_format("Warning: %s is newer than the crash: it was written at %s. It still fits "
                             "the dump, so it may be a copy. If it has been rebuilt, its lines may be "
                             "wrong.",
                             file->found_at, word_time(file->modified).text));
    if (!stack->trace->time)
        add_note(notes, text_copy("Note: the time of the crash is not known, so a small rebuild since then "
                                  "could go unnoticed."));
    advise_on_lines(notes, host, stack, file);
}

/* The host's own files are stripped, so nothing is lost with them. */
static bool is_worth_notes(const struct dump_stack *stack, const struct dump_file *file)
{
    const struct dump_level *level = stack->levels;
    while (level->file != file)
        level++;
    return !level->frame->is_in_host && !text_starts_with(file->path, "linux-vdso");
}

struct dump_notes dump_notes_list(const struct dump_stack *stack, const struct host *host)
{
    struct dump_notes notes = {0};
    for (size_t i = 0; i < stack->file_count; i++)
        if (is_worth_notes(stack, &stack->files[i]))
            add_notes(&notes, host, stack, &stack->files[i]);
    return notes;
}
