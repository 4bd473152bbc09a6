/* The tracer's side of an annex: it tells the deep agent of modules and entries, and hands the memory to the
 * view. */
#pragma once

#include "tracer/send/queue.h"
#include "wire/shared_tables.h"

struct tracees;
struct process;
struct address_space;

struct table_link {
    struct shared_tables *tables; /* or NULL */
    struct queue *queue;
    uint32_t id;
    uint64_t layout_id, modules_in_use; /* as last seen */
    size_t entry_count;
};

bool table_link_open(struct tracees *tracees, const struct process *process, int file, size_t offset);

/* Before a thread goes on that may have loaded something. It is cheap if nothing has changed. */
void table_link_update(struct tracees *tracees, struct address_space *space);

void table_link_close(struct table_link *link);
