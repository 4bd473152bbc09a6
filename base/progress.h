/* One line on a terminal's standard error, once work has taken long enough to wonder about. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *verb, *name;
    uint64_t next_showing;
    bool is_shown;
};

struct progress progress_begin(const char *verb, const char *name);

/* Cheap enough for each row. With no `total`, it shows no share. */
void progress_step(struct progress *progress, uint64_t done, uint64_t total);

/* For work that has no steps and is known to be long. */
void progress_show_now(struct progress *progress);

void progress_done(struct progress *progress);
