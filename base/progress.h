/* This shows one line of progress on a terminal's standard error, once work has taken a noticeable time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *verb, *name;
    uint64_t next_showing;
    bool is_shown;
};

#define NO_PROGRESS ((struct progress){.next_showing = UINT64_MAX})

struct progress progress_begin(const char *verb, const char *name);

/* This is cheap enough to call for each row. If `total` is 0, it shows no percentage. */
void progress_step(struct progress *progress, uint64_t done, uint64_t total);

/* Shows the line at once, for work that has no steps and is known to be long. */
void progress_show_now(struct progress *progress);

void progress_done(struct progress *progress);
