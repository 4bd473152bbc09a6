#include "inject/calls/readable.h"

#include "inject/arch/machine.h"
#include "inject/calls/room.h"

#include <asm/errno.h>
#include <asm/unistd.h>

enum {
    PAGE = 4096,
    DEEPEST = 64 << 20, /* The kernel maps nothing else this close to the main stack. */
    KNOWN_STACKS = 1 << 10,
    DEPTH_BITS = 20,
    NOT_A_STACK = (1 << DEPTH_BITS) - 1,
};

/* Each word has the page at the top of a thread's own stack, and how many pages below it have been read. Such
 * a stack lasts as long as its thread, and ends at a guard page. Nothing is remembered of other stacks, whose
 * neighbours may be unmapped at any time. */
static uint64_t known_stacks[KNOWN_STACKS];

/* The kernel reads the mask before it rejects the operation, so this tests the address without a fault. */
bool readable_word(uint64_t address)
{
    return arch_system_call(__NR_rt_sigprocmask, -1, (long)address, 0, sizeof address) == -EINVAL;
}

static bool is_main_thread(void)
{
    return arch_system_call(__NR_gettid, 0, 0, 0, 0) == arch_system_call(__NR_getpid, 0, 0, 0, 0);
}

uint64_t readable_stack_end(void)
{
    /* Every thread but the main one has its control block at the top of its stack. */
    uint64_t sp = (uint64_t)__builtin_frame_address(0), main_top = agent_control->main_stack_top;
    uint64_t top = main_top - sp < DEEPEST ? main_top : arch_thread_key(),
             end_of_page = (sp | (PAGE - 1)) + 1;
    if (top - sp >= DEEPEST || top < end_of_page)
        return end_of_page;
    uint64_t page = top / PAGE, wanted = page - sp / PAGE;
    uint64_t *place = &known_stacks[(page * UINT64_C(0x9e3779b97f4a7c15) >> 40) % KNOWN_STACKS];
    uint64_t known = __atomic_load_n(place, __ATOMIC_RELAXED), depth = known & NOT_A_STACK;
    if (known >> DEPTH_BITS != page)
        depth = top != main_top && is_main_thread() ? NOT_A_STACK : 0;
    while (depth < wanted && readable_word((page - depth - 1) * PAGE))
        depth++;
    if (known != (page << DEPTH_BITS | depth))
        __atomic_store_n(place, page << DEPTH_BITS | depth, __ATOMIC_RELAXED);
    return depth != NOT_A_STACK && depth >= wanted ? top : end_of_page;
}
