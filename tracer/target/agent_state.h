/* This is what the wait loop knows about the call agent in one address space. */
#pragma once

#include "tracer/os/remote_memory.h"
#include "tracer/send/queue.h"
#include "wire/shared_tables.h"
#include "wire/stub.h"

/* This is the tracer's own mapping of the tables for --heap and --callers. */
#define TABLE_LINK_SIZE offsetof(struct shared_tables, heap.sites)
struct table_link {
    struct shared_tables *tables; /* It is NULL until the full agent has been given them. */
    struct queue *queue;
    uint32_t id;
    uint64_t layout_id, modules_in_use; /* The tables were last brought up to date with these. */
    size_t entry_count;
};

struct agent_state {
    remote_address control; /* The control page lies here, or this is 0. */
    const char *failure;    /* This says why the call agent cannot be used here, or is NULL. */
    bool misses_frees;      /* A function that frees could not be hooked. */
    struct guarding guarding;
    struct table_link link;
    uint64_t *call_keys; /* This is our copy of the dispatchers' table, or NULL while that is empty. */
    size_t call_key_count;
};

/* Unmaps the tables, and tells the view that nothing more is written to them. */
void agent_state_done(struct agent_state *agent);
