
#include "tracer/target/shared_thread.h"
#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

struct shared_thread *shared_thread_new(pid_t pid, pid_t tid)
{
    struct shared_thread *shared = memory_zeroed(sizeof *shared);
    *shared = (struct shared_thread){.references = 1, .pid = pid, .tid = tid};
    return shared;
}

struct shared_thread *shared_thread_retain(struct shared_thread *shared)
{
    atomic_fetch_add(&shared->references, 1);
    return shared;
}

void shared_thread_release(struct shared_thread *shared)
{
    if (atomic_fetch_sub(&shared->references, 1) == 1) {
        free(shared->reporter.frames);
        free(shared->reporter.script);
        free(shared);
    }
}
