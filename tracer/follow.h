/* This follows a host through clone, fork and exec. */
#pragma once

#include "tracer/arch/registers.h"
#include "tracer/target/tracees.h"

/* `values` are the parent's registers inside the call. Returns NULL if the child is known or already gone. */
struct thread *follow_child(struct tracees *tracees, struct thread *parent, pid_t tid,
                            const registers *values);

struct thread *follow_orphan(struct tracees *tracees, pid_t tid);

/* Starts the process's records afresh, and returns its one thread. */
struct thread *follow_exec(struct tracees *tracees, const struct stop *stop);
