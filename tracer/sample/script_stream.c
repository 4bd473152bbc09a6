#include "tracer/sample/script_stream.h"

#include "base/memory.h"
#include "symbols/exports.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_STREAMS = 1024,
    LAST_BYTES = 64, /* With the position, this much text tells one filling of the buffer from the next. */
};

/* The start of glibc's FILE is a part of its binary interface, so it is the same in the host. */
typedef struct _IO_FILE remote_stream;

static remote_address first_stream(const struct layout *layout, struct host_reader memory)
{
    for (const struct mapping *mapping = layout->mappings; mapping < layout->mappings + layout->count;
         mapping++) {
        remote_address list =
            mapping->module && mapping->module->traits.is_runtime
                ? script_find_variable(mapping->module->image, mapping->bias, memory, "_IO_list_all")
                : 0;
        if (list)
            return host_read_word(memory, list);
    }
    return 0;
}

static bool is_script(const struct process *process, int descriptor, const char *path)
{
    const char *end = process->arguments + process->arguments_size;
    for (const char *argument = process->arguments; descriptor != STDIN_FILENO && argument < end;
         argument += strlen(argument) + 1)
        if (process->space->layout->host->names_script(argument, path))
            return true;
    return false;
}

/* The list has the newest first, and ends with the standard input. That is the script only if the host has
 * opened nothing else to read its commands from, and has read from it already. */
static void find_stream(const struct thread *thread, struct host_reader memory, struct script_state *script)
{
    remote_stream stream;
    remote_address address = first_stream(thread->process->space->layout, memory);
    bool has_commands = false;
    for (int i = 0;
         address && i < MOST_STREAMS && memory.read(memory.context, address, &stream, sizeof stream);
         i++, address = (remote_address)stream._chain) {
        AUTO_FREE char *link = text_format("/proc/%d/fd/%d", thread->tid, stream._fileno);
        char path[PATH_MAX] = "";
        struct stat status;
        if (stat(link, &status) != 0 || !S_ISREG(status.st_mode) ||
            readlink(link, path, sizeof path - 1) <= 0)
            continue;
        bool is_named = is_script(thread->process, stream._fileno, path);
        if (is_named || (stream._fileno == STDIN_FILENO && !has_commands && status.st_nlink))
            script->stream = (struct script_stream){.stream = address,
                                                    .descriptor = stream._fileno,
                                                    .path = string_pool_add(script->reader->strings, path)};
        has_commands |= is_named || (stream._fileno > STDERR_FILENO && !status.st_nlink);
    }
    script->stream.was_sought = true;
}

void script_stream_locate(const struct thread *thread, struct host_reader memory, struct script_frame *frame)
{
    struct script_state *script = &thread->process->space->script;
    struct script_stream *known = &script->stream;
    if (!thread->process->space->layout->host->names_script)
        return;
    if (!known->was_sought)
        find_stream(thread, memory, script);
    remote_stream stream;
    if (!known->stream || !memory.read(memory.context, known->stream, &stream, sizeof stream) ||
        stream._fileno != known->descriptor)
        return;
    remote_address next = (remote_address)stream._IO_read_ptr;
    char last[LAST_BYTES];
    size_t size = MIN(next - (remote_address)stream._IO_read_base, sizeof last);
    /* Each refill empties the buffer as the end of the file does, so a position kept from one would be taken
     * for the end's. The host is between two statements then. */
    bool is_refilling = !size && !(stream._flags & _IO_EOF_SEEN);
    if (is_refilling || !memory.read(memory.context, next - size, last, size))
        return;
    uint64_t hash = table_hash(last, size, next);
    if (hash != known->buffer_hash) {
        AUTO_FREE char *name = text_format("fdinfo/%d", known->descriptor);
        AUTO_FREE char *facts = procfs_read(thread->tid, name, NULL);
        uint64_t offset =
            facts && text_starts_with(facts, "pos:") ? strtoull(facts + strlen("pos:"), NULL, 10) : 0;
        uint64_t bytes_read = offset - ((remote_address)stream._IO_read_end - next);
        known->bytes_read = bytes_read <= MIN(offset, UINT32_MAX) ? (uint32_t)bytes_read : 0;
        known->buffer_hash = hash;
    }
    frame->bytes_read = known->bytes_read;
    frame->file = known->bytes_read ? known->path : NULL;
}
