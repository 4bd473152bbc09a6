/* This works through a list on several threads, and takes the results in the list's order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ordered_work {
    size_t count;
    void *context;
    /* Several of these run at once. */
    void *(*prepare)(void *context, size_t index);
    /* One of these runs at a time. After one has returned false, nothing more is prepared. */
    bool (*take)(void *context, size_t index, void *prepared);
};

void work_in_order(const struct ordered_work *work);
