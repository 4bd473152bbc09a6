/* Following a host through clone, fork and exec. */
#pragma once

#include "tracer/target/tracees.h"

/* `values` are the parent's registers inside the call. NULL if the child is known or already gone. */
struct thread *lineage_add_child(struct trace *trace, struct thread *parent, pid_t tid,
                                 const registers *values);

struct thread *lineage_add_orphan(struct trace *trace, pid_t tid);

/* Starts the process's records afresh; returns its one thread. */
struct thread *lineage_exec(struct trace *trace, const struct stop *stop);
