/* The view's side of the GPU agents: has the driver load them, listens to them, and says why if none comes.
 */
#pragma once

#include "ui/cli/options.h"

#include <stdio.h>

struct gpu_link {
    struct model *model;
    const struct options *options;
    int listener;
    int sources;         /* an epoll of the listener and the agents, or -1 */
    struct table agents; /* by process */
    uint64_t next_settling;
    FILE *dump; /* for MEXTOP_GPU_DUMP, or NULL */
};

/* Before the tracer starts: for a launch it sets the environment. Never fails; the model's GPU state says. */
void gpu_link_init(struct gpu_link *link, struct model *model, struct options *options);
void gpu_link_done(struct gpu_link *link);

/* After the model has had the event. */
void gpu_link_note(struct gpu_link *link, const struct event *event);

/* Takes in what has come, without waiting. */
void gpu_link_receive(struct gpu_link *link);

/* Has the agents flush and stop, and waits for that briefly. */
void gpu_link_finish(struct gpu_link *link);
