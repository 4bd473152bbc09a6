/* Reads the tracer's socket: whole events, and the files that come beside them. */
#pragma once

#include "wire/event.h"

struct event_stream {
    int socket; /* -1 once it has ended */
    char *bytes;
    size_t size, capacity, taken;
    int *files;
    size_t file_count;
};

void event_stream_done(struct event_stream *stream);

/* Takes what has arrived, without waiting. Earlier events are no longer valid afterwards. */
void event_stream_receive(struct event_stream *stream);

/* NULL if no whole event is left. `*fd` is a module's file, now the caller's, or -1. */
const struct event *event_stream_next(struct event_stream *stream, int *fd);
