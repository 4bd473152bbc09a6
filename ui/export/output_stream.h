/* This writes to a pipe or a device. A pipe's reader may be late, or never come. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A caller that has blocked its signals answers them here. With no function, the wait is a plain one. */
struct patience {
    /* Polls `pipe` for up to that time. Returns false to give up. */
    bool (*wait)(void *context, struct pollfd *pipe, uint64_t wait_ns);
    void *context;
};

/* Standard output is "-". A failure leaves its cause in errno, which is EINTR if the caller gave up. */
bool output_stream_write(const char *path, const char *content, size_t size, struct patience patience);
