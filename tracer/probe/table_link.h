/* The tracer's side of an annex: it tells the deep agent of modules and entries, and hands the memory to the
 * view. */
#pragma once

#include "tracer/send/queue.h"
#include "wire/shared_tables.h"

struct trace;
struct process;
struct space;

struct annex_link {
    struct annex *annex; /* or NULL */
    struct queue *queue;
    uint32_t id;
    uint64_t layout_id, modules_in_use; /* as last seen */
    size_t entry_count;
};

bool annex_link_open(struct trace *trace, const struct process *process, int file, size_t offset);

/* Before a thread goes on that may have loaded something. It is cheap if nothing has changed. */
void annex_link_update(struct trace *trace, struct space *space);

void annex_link_close(struct annex_link *link);
