#include "tracer/target/agent_state.h"

#include <stdlib.h>
#include <sys/mman.h>

void agent_state_done(struct agent_state *agent)
{
    free(agent->call_keys);
    const struct table_link *link = &agent->link;
    if (!link->tables)
        return;
    munmap(link->tables, TABLE_LINK_SIZE);
    queue_event(link->queue, (struct event){EVENT_TABLES_DONE, .module.id = link->id}, NULL, 0);
}
