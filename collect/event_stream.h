/* This reads whole events from the tracer's socket, with the files that come beside them. */
#pragma once

#include "wire/event.h"

struct event_stream {
    int socket; /* It is -1 once the stream has ended. */
    char *bytes;
    size_t size, capacity, taken;
    int *files;
    size_t file_count;
};

void event_stream_done(struct event_stream *stream);

/* Takes what has arrived, without waiting. Earlier events are no longer valid afterwards. */
void event_stream_receive(struct event_stream *stream);

/* Returns NULL if no whole event is left. `*fd` becomes the event's file, which the caller owns, or -1. */
const struct event *event_stream_next(struct event_stream *stream, int *fd);
