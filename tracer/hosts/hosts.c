#include "tracer/hosts/hosts.h"

#include "base/memory.h"
#include "tracer/hosts/python.h"
#include "tracer/hosts/r.h"

static const struct live_host *const live_hosts[] = {&r_live_host, &python_live_host};

const struct live_host *live_host_in(const struct layout *layout)
{
    for (size_t i = 0; i < COUNT_OF(live_hosts); i++)
        if (live_hosts[i]->on_lookup && layout_find_interpreter(layout, live_hosts[i]->host))
            return live_hosts[i];
    return NULL;
}

void live_host_find_loaded(struct tracees *tracees, const struct thread *thread)
{
    const struct live_host *host = live_host_in(thread->process->space->layout);
    if (host)
        host->find_loaded(tracees, thread);
}

struct identity live_host_identify(struct tracees *tracees, const struct thread *thread, struct entry *entry,
                                   const registers *values)
{
    for (size_t i = 0; i < COUNT_OF(live_hosts); i++)
        if (live_hosts[i]->host == entry->point.caller && live_hosts[i]->identify)
            return live_hosts[i]->identify(tracees, thread, entry, values);
    return (struct identity){0};
}
