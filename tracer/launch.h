/* Starting a host. It is the tracer's child, because Yama lets a process trace its descendants. */
#pragma once

#include "tracer/target/tracees.h"

struct launch {
    pid_t pid;
    int gate;    /* the child waits until this is closed */
    int verdict; /* gives errno if its exec fails */
};

/* Forks. Call it while the tracer is still in the view's process group, where the host belongs. */
bool launch_prepare(struct launch *launch, const struct tracer_options *options, int socket,
                    struct error *error);

/* Seizes the child and lets it run the command. */
bool launch_start(struct launch *launch, struct tracees *tracees, struct error *error);

/* 0 if the command ran; otherwise the exit status for mextop. */
int launch_failure(struct launch *launch, const char *command, struct error *error);
