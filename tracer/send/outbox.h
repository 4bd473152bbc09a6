/* The outbox holds events on their way to the view. A view that stops reading costs samples and listed calls,
 * never the host's time. */
#pragma once

#include "wire/event.h"

struct outbox {
    int socket;
    char *bytes;
    size_t size, capacity;
    int *files; /* The outbox does not own these. Each is sent no later than the event that names it. */
    size_t file_count;
    int *own_files; /* These are closed once all files have been sent. */
    size_t own_file_count;
    uint64_t calls_lost_until; /* The last call that was dropped for lack of room ended then. */
    bool has_lost_calls, broken;
};

void outbox_done(struct outbox *outbox);

bool outbox_is_crowded(const struct outbox *outbox);

/* Returns false if the event was dropped for lack of room. */
bool outbox_add(struct outbox *outbox, const struct event *head, const void *tail);
void outbox_add_file(struct outbox *outbox, int fd);

/* Adds an event with no tail, and the file that it is about. */
void outbox_add_with_file(struct outbox *outbox, struct event event, int fd);

/* Takes over the descriptor, and closes it once all files have been sent. */
void outbox_close_when_sent(struct outbox *outbox, int fd);

/* Sends what the socket takes now. */
void outbox_send(struct outbox *outbox);

/* Sends everything, for as long as the view lives. */
void outbox_send_all(struct outbox *outbox);
