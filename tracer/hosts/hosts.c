#include "tracer/hosts/hosts.h"

#include "base/memory.h"
#include "tracer/hosts/r.h"

static const struct live_host *const live_hosts[] = {&r_live_host};

const struct live_host *live_host_in(const struct layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(live_hosts); i++)
        if (layout_find_interpreter(layout, live_hosts[i]->host))
            return live_hosts[i];
    return NULL;
}

void live_host_find_loaded(struct tracees *tracees, const struct thread *thread)
{
    const struct live_host *host = live_host_in(thread->process->space->layout);
    if (host)
        host->find_loaded(tracees, thread);
}
