#include "inject/check/watch.h"

#include "inject/arch/machine.h"
#include "inject/calls/agent.h"
#include "inject/check/budget.h"

#include <signal.h>

enum {
    FIRST_OF_ORIGIN = 2,
    /* These go by number, since on a busy machine a single wait for the tracer can use up the budget. */
    FIRST_OF_RUN = 100,
    STOPS_FOR_A_WATCH = 2, /* The thread stops again when the canary under a watchpoint is read. */
    /* With no watchpoints to be had, a request only shows whether the tracer is still there. */
    FUTILITY = 100,
};

static bool is_blocked(int signal)
{
    uint64_t mask = 0;
    arch_system_call(__NR_rt_sigprocmask, SIG_BLOCK, 0, (long)&mask, sizeof mask);
    return mask >> (signal - 1) & 1;
}

/* The signal is ignored by default, so it does nothing once the tracer has gone. */
static bool send(struct check_table *check, struct watch_request *request)
{
    int signal = check->signal;
    if ((signal != SIGURG && signal != SIGWINCH) || check->has_lost_tracer || is_blocked(signal))
        return false;
    siginfo_t info = {.si_signo = signal, .si_errno = WATCH_REQUEST_MARK, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = request;
    uint64_t began = agent_clock();
    if (arch_system_call(__NR_rt_tgsigqueueinfo, arch_system_call(__NR_getpid, 0, 0, 0, 0),
                         arch_system_call(__NR_gettid, 0, 0, 0, 0), signal, (long)&info))
        return false;
    check->has_lost_tracer = !CHANNEL_READ(request->is_answered);
    bool is_futile = check->coverage[COVERAGE_NO_WATCHPOINTS];
    budget_charge(EXPENSE_WATCHPOINTS, (agent_clock() - began) * (is_futile ? FUTILITY : STOPS_FOR_A_WATCH));
    return !is_futile;
}

/* A watchpoint covers 1, 2, 4 or 8 bytes, and is aligned to its size. */
static uint8_t size_at(uint64_t edge)
{
    return (uint8_t)((edge | 8) & -(edge | 8));
}

static void want(struct watch_request *request, uint64_t address, uint8_t size, bool is_for_writes,
                 uint64_t priority)
{
    request->wanted[request->count++] =
        (struct wanted_watchpoint){address, size, is_for_writes, (uint8_t)priority};
}

static void want_word(struct watch_request *request, const struct guarded_block *block, uint64_t offset,
                      uint64_t priority)
{
    uint64_t address = block->start + (offset & -sizeof offset), left = block->start + block->size - address;
    want(request, address, left < size_at(address) ? size_at(address | left) : size_at(address), true,
         priority);
}

void watch_block(struct check_table *check, struct guarded_block *block, struct watch_order order)
{
    struct origin *origin = guard_origin_of(block);
    struct watch_request request = {.block = (uint64_t)block};
    uint64_t start = block->start, end = start + block->size;
    /* After an origin's first block, chance gives each edge and each element a turn. */
    uint64_t luck = origin->watches ? arch_cycles() * UINT64_C(0x9e3779b97f4a7c15) >> 32 : 0;
    uint64_t urgency = origin->suspicion ? PRIORITY_URGENT : 0;
    if (order.end)
        want(&request, end, size_at(end), false, order.end + luck % 3 + urgency);
    if (order.contents)
        want_word(&request, block, 0, order.contents + luck / 3 % 3);
    if (order.front)
        want(&request, start - size_at(start), size_at(start), false, order.front + luck / 9 % 3 + urgency);
    if (order.contents && block->size > 2 * sizeof start)
        want_word(&request, block, sizeof start + luck % (block->size - 2 * sizeof start), PRIORITY_LOW);
    if (order.contents && block->size > sizeof start)
        want_word(&request, block, block->size - 1, PRIORITY_LOW);

    static uint64_t watches;
    bool is_due = watches < FIRST_OF_RUN || origin->watches < FIRST_OF_ORIGIN || origin->suspicion ||
                  budget_allows(EXPENSE_WATCHPOINTS);
    watches += is_due;
    origin->watches += is_due;
    origin->suspicion -= origin->suspicion > 0;
    if (!(is_due && send(check, &request)))
        CHANNEL_ADD(
            check->coverage[block->family == FAMILY_INPUT ? COVERAGE_UNWATCHED_INPUTS : COVERAGE_UNWATCHED],
            1);
}

void watch_guarded(struct check_table *check, struct guarded_block *block, enum priority front)
{
    if (block->is_watched)
        return;
    block->is_watched = true;
    bool has_slack = (block->start + block->size) % GUARDED_PAGE;
    watch_block(check, block, (struct watch_order){front, has_slack ? PRIORITY_HIGH : 0, 0});
}
