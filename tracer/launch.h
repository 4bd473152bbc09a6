/* This starts a host. The host is the tracer's child, because Yama lets a process trace its descendants. */
#pragma once

#include "tracer/target/tracees.h"

struct launch {
    pid_t pid;
    int gate;    /* The child waits until this pipe is closed. */
    int verdict; /* The child writes errno to this pipe if its exec fails. */
};

/* Forks the child. Call this while the tracer is still in the view's process group, where the host
 * belongs. */
bool launch_prepare(struct launch *launch, const struct tracer_options *options, int socket,
                    struct error *error);

/* Seizes the child and lets it run the command. */
bool launch_start(struct launch *launch, struct tracees *tracees, struct error *error);

/* Returns 0 if the command ran, and otherwise the exit status for mextop. */
int launch_failure(struct launch *launch, const char *command, struct error *error);
