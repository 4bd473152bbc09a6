/* This keeps the agent within what the host has mapped of the shared memory, and maps more when it is needed.
 * See wire/parts.h. */
#pragma once

#include "wire/stub.h"

#include <stdbool.h>

extern struct control_page *agent_control;

/* Every way into the agent calls this first. */
static inline void agent_note_control(struct control_page *page)
{
    if (__builtin_expect(agent_control != page, false))
        agent_control = page;
}

/* `end` is the address just past an item of the part. */
static inline uint64_t *room_end_of(enum part part, uint64_t end)
{
    return &agent_control->part_ends[(end - (uint64_t)agent_control) / BANK_SIZE % BANK_COUNT][part];
}

static inline bool room_reaches(enum part part, uint64_t end)
{
    return __builtin_expect(end <= __atomic_load_n(room_end_of(part, end), __ATOMIC_ACQUIRE), true);
}

/* Returns false if the process has no address space to spare. */
bool room_extend(enum part part, uint64_t end);

#define HAS_ROOM(part, item) room_reaches(part, (uint64_t)((item) + 1))
#define MAKE_ROOM(part, item) (HAS_ROOM(part, item) || room_extend(part, (uint64_t)((item) + 1)))
