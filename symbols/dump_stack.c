#include "symbols/dump_stack.h"

#include "base/file.h"
#include "symbols/demangle.h"
#include "symbols/file_symbols.h"
#include "symbols/hosts/hosts.h"
#include "symbols/libraries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

uint64_t dump_frame_address(const struct dump_frame *frame, const struct image *image)
{
    return image->extent.start + frame->offset;
}

/* Markdown eats the underscores of a dump that is pasted into it, and old releases decode C++ names. */
static bool is_same_symbol(const char *in_dump, const char *in_file)
{
    if (strchr(in_dump, '('))
        return text_starts_with(in_file, "_Z");
    for (;; in_dump++, in_file++) {
        in_dump += strspn(in_dump, "_");
        in_file += strspn(in_file, "_");
        if (!*in_dump || *in_dump != *in_file)
            return !*in_dump && !*in_file;
    }
}

struct symbol_search {
    const struct image *image;
    struct wanted_symbol {
        const struct dump_frame *frame;
        bool is_found;
    } * wanted;
    size_t count;
};

static void match_symbol(const struct file_symbol *symbol, void *context)
{
    const struct symbol_search *search = context;
    uint64_t size = symbol->code.end - symbol->code.start;
    for (size_t i = 0; i < search->count; i++) {
        const struct dump_frame *frame = search->wanted[i].frame;
        search->wanted[i].is_found |=
            dump_frame_address(frame, search->image) - frame->symbol_offset == symbol->code.start &&
            (!size || frame->symbol_offset <= size) && is_same_symbol(frame->symbol, symbol->name);
    }
}

static const struct dump_frame *find_moved_symbol(const struct dump_trace *trace,
                                                  const struct dump_file *file)
{
    struct symbol_search search = {.image = file->image};
    for (size_t i = 0; i < trace->frame_count; i++)
        if (trace->frames[i].path == file->path && trace->frames[i].symbol)
            APPEND(search.wanted, search.count)->frame = &trace->frames[i];
    if (search.count)
        file_symbols_visit(file->image, match_symbol, &search);
    const struct dump_frame *moved = NULL;
    for (size_t i = 0; i < search.count && !moved; i++)
        moved = search.wanted[i].is_found ? NULL : search.wanted[i].frame;
    free(search.wanted);
    return moved;
}

/* A MEX file exports little, and a rebuild often leaves that where it was. But it moves the calls. */
static const struct dump_frame *find_moved_call(const struct dump_trace *trace, const struct dump_file *file)
{
    for (size_t i = 0; i < trace->frame_count; i++) {
        const struct dump_frame *frame = &trace->frames[i];
        if (frame->path != file->path || frame->is_in_handler)
            continue;
        uint64_t address = dump_frame_address(frame, file->image);
        if (frame->is_fault ? !image_is_code(file->image, address)
                            : !stopped_code_follows_call(file->image, address))
            return frame;
    }
    return NULL;
}

/* Opens `place` as the file, and keeps it open only if it fits the trace. */
static bool try_place(struct dump_file *file, const char *place, const struct dump_trace *trace,
                      struct error *error)
{
    int fd = file_open_regular(place);
    if (fd < 0)
        return fail(error, "%s", errno == EINVAL ? "it is not a regular file" : strerror(errno));
    if (!(file->image = image_open(fd, error)))
        return false;
    file->found_at = place;
    file->modified = file->image->when_opened.st_mtime;
    file->is_newer = trace->time && file->modified > trace->time;
    /* A damaged stack has odd return addresses too, so they do not count against a file that is beyond doubt.
     * A library's time says little, since the dump may be from another machine. */
    bool is_untouched = file->is_own && place == file->path && trace->time && !file->is_newer;
    file->misfit = find_moved_symbol(trace, file) ?: is_untouched ? NULL : find_moved_call(trace, file);
    if (file->misfit) {
        image_close(file->image);
        file->image = NULL;
    }
    return true;
}

static void find_file(struct dump_file *file, const struct dump_trace *trace, char *const *folders,
                      size_t folder_count, struct string_pool *strings)
{
    struct error error;
    if (!try_place(file, file->path, trace, &error))
        file->obstacle = string_pool_add(strings, error.text);
    for (size_t i = 0; i < folder_count && !file->image; i++) {
        AUTO_FREE char *place = text_format("%s/%s", folders[i], text_file_name(file->path));
        struct dump_file other = *file;
        if (try_place(&other, string_pool_add(strings, place), trace, &error) &&
            (other.image || !file->found_at))
            *file = other;
    }
    if (file->image)
        file->symbolizer =
            symbolizer_open(fcntl(file->image->fd, F_DUPFD_CLOEXEC, 0), "", file->found_at, strings);
}

static bool is_own(const struct dump_frame *frame)
{
    const char *name = text_file_name(frame->path);
    if (frame->is_in_host || hosts_recognise(NAME_OF_INSTALLED_FILE, frame->path))
        return false;
    return hosts_recognise(NAME_OF_EXTENSION, name) ||
           !(library_is_system_path(frame->path) || library_is_well_known(name) || library_is_runtime(name) ||
             text_starts_with(name, "linux-vdso"));
}

static struct dump_file *file_of(const struct dump_stack *stack, const struct dump_frame *frame)
{
    for (size_t i = 0; i < stack->file_count; i++)
        if (stack->files[i].path == frame->path)
            return &stack->files[i];
    return NULL;
}

/* A call that never returns may be the last thing in its function. The dump then names the next one. */
static const char *name_in_dump(const struct dump_frame *frame, struct string_pool *strings)
{
    if (!frame->symbol || (!frame->is_fault && !frame->symbol_offset))
        return NULL;
    AUTO_FREE char *name = demangle(frame->symbol);
    return string_pool_add(strings, name);
}

static void add_levels(struct dump_stack *stack, const struct dump_frame *frame, struct string_pool *strings)
{
    const struct dump_file *file = file_of(stack, frame);
    struct source_frame sources[MOST_SOURCE_FRAMES] = {0};
    size_t count = 1;
    if (file && file->symbolizer)
        count = symbolizer_resolve(file->symbolizer,
                                   dump_frame_address(frame, file->image) - !frame->is_fault, sources);
    struct source_frame *outer = &sources[count - 1];
    if (!outer->function || demangle_is_address(outer->function))
        outer->function = name_in_dump(frame, strings);
    for (size_t i = 0; i < count; i++)
        *APPEND(stack->levels, stack->level_count) = (struct dump_level){frame, file, sources[i]};
}

void dump_stack_init(struct dump_stack *stack, const struct dump_trace *trace, char *const *folders,
                     size_t folder_count, struct string_pool *strings)
{
    *stack = (struct dump_stack){.trace = trace};
    for (const struct dump_frame *frame = trace->frames; frame < trace->frames + trace->frame_count;
         frame++) {
        if (!frame->path || frame->is_in_handler || file_of(stack, frame))
            continue;
        struct dump_file *file = APPEND(stack->files, stack->file_count);
        *file = (struct dump_file){.path = frame->path, .is_own = is_own(frame)};
        find_file(file, trace, folders, folder_count, strings);
    }
    for (size_t i = 0; i < trace->frame_count; i++)
        if (!trace->frames[i].is_in_handler)
            add_levels(stack, &trace->frames[i], strings);
}

void dump_stack_done(struct dump_stack *stack)
{
    for (size_t i = 0; i < stack->file_count; i++) {
        symbolizer_close(stack->files[i].symbolizer);
        image_close(stack->files[i].image);
    }
    free(stack->files);
    free(stack->levels);
}
