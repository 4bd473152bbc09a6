#include "tracer/sample/raw_sample.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

struct trail *trail_new(pid_t pid, pid_t tid)
{
    struct trail *trail = memory_zeroed(sizeof *trail);
    *trail = (struct trail){.references = 1, .pid = pid, .tid = tid};
    return trail;
}

struct trail *trail_retain(struct trail *trail)
{
    atomic_fetch_add(&trail->references, 1);
    return trail;
}

void trail_release(struct trail *trail)
{
    if (atomic_fetch_sub(&trail->references, 1) == 1) {
        free(trail->frames);
        free(trail);
    }
}
