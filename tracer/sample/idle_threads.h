/* A host may have hundreds of threads that sleep. They are left alone, and cost nothing until the process's
 * CPU clock shows time that the active threads do not explain. */
#pragma once

#include "tracer/sample/capture.h"

/* Moves the process's threads between the active and the idle ones, and reports idle threads' CPU time. */
void idle_threads_update(struct tracees *tracees, struct capture *capture, struct process *process,
                         uint64_t tick);

/* Keeps a thread active for longer, in return for CPU time that it has used. */
void idle_threads_note_work(struct thread *thread, uint64_t cpu_ns, uint64_t now);
