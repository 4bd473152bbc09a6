#include "base/progress.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

#define PATIENCE (200 * MILLISECOND)

enum {
    LONGEST_NAME = 50
};

struct progress progress_begin(const char *verb, const char *name)
{
    return (struct progress){verb, name, isatty(STDERR_FILENO) ? clock_now() + PATIENCE : UINT64_MAX, false};
}

void progress_step(struct progress *progress, uint64_t done, uint64_t total)
{
    if (progress->next_showing == UINT64_MAX || clock_now() < progress->next_showing)
        return;
    AUTO_FREE char *name = text_for_terminal(text_file_name(progress->name), LONGEST_NAME, NULL);
    fprintf(stderr, "\rmextop: %s %s", progress->verb, name);
    if (total)
        fprintf(stderr, " %3.0f%%", 100 * (double)MIN(done, total) / (double)total);
    progress->is_shown = true;
    progress->next_showing = clock_now() + PATIENCE;
}

void progress_show_now(struct progress *progress)
{
    if (progress->next_showing != UINT64_MAX)
        progress->next_showing = 0;
    progress_step(progress, 0, 0);
}

void progress_done(struct progress *progress)
{
    if (progress->is_shown)
        fprintf(stderr, "\r%*s\r", LONGEST_NAME + 25, "");
    progress->is_shown = false;
}
