#include "inject/callers/script_stream.h"

#include "inject/arch/machine.h"
#include "inject/calls/readable.h"

#include <stdio.h>

enum {
    MOST_STREAMS = 1024,
    LONGEST_PATH = 1024
};

static bool is_readable(const FILE *stream)
{
    return stream && readable_word((uint64_t)stream) && readable_word((uint64_t)&stream->_fileno);
}

/* The list has the newest first, and ends with the three standard streams. */
static const FILE *oldest_stream(const FILE *const *list)
{
    const FILE *oldest = NULL, *stream = list ? *list : NULL;
    for (int i = 0; i < MOST_STREAMS && is_readable(stream); i++, stream = stream->_chain)
        oldest = stream->_fileno > 2 ? stream : oldest;
    return oldest;
}

static void read_path(int descriptor, char path[LONGEST_PATH])
{
    char link[32];
    struct text_buffer name = {link, 0, sizeof link};
    text_put(&name, "/proc/self/fd/");
    text_put_number(&name, (uint64_t)descriptor);
    long size = arch_system_call(__NR_readlink, (long)link, (long)path, LONGEST_PATH, 0);
    path[size > 0 && size < LONGEST_PATH ? size : 0] = '\0';
}

bool script_stream_put_place(const struct shared_tables *tables, struct text_buffer *text)
{
    static const FILE *stream;
    static char path[LONGEST_PATH];
    static int descriptor;
    if (!descriptor) {
        stream = oldest_stream((const FILE *const *)tables->host_functions[HOST_STREAMS]);
        descriptor = stream ? stream->_fileno : -1;
        if (stream)
            read_path(descriptor, path);
    }
    if (*path != '/' || !is_readable(stream) || stream->_fileno != descriptor)
        return false;
    long place = arch_system_call(__NR_lseek, descriptor, 0, SEEK_CUR, 0) -
                 (stream->_IO_read_end - stream->_IO_read_ptr);
    if (place <= 0)
        return false;
    text_put(text, path);
    text_end_string(text);
    text_put(text, "@");
    text_put_number(text, (uint64_t)place);
    text_end_string(text);
    return true;
}
