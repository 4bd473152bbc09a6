#include "inject/calls/agent.h"

#include "inject/arch/machine.h"
#include "inject/calls/readable.h"
#include "wire/jump_buffer.h"

#include <asm/unistd.h>
#include <unwind.h>

enum {
    MONOTONIC_CLOCK = 1
};

/* These are in cycles. An anchor is a reading of the kernel's clock and the cycle counter together. The end
 * of a call accepts an older anchor, so that a short call has the same one at both ends. */
enum {
    ANCHOR_AT_START = 100000,
    ANCHOR_AT_END = 2 * ANCHOR_AT_START,
    SLOWEST_READING = 1000
};

struct kernel_time {
    int64_t seconds, nanoseconds;
};

/* call_wrapper.S calls these. */
int agent_enter(struct control_page *page, const struct slot_descriptor *probe, const uint64_t *return_slot,
                uint64_t stack, const uint64_t *first_argument);
uint32_t agent_count_arguments(uint64_t first, uint32_t most);
void agent_leave(uint64_t stack);
_Unwind_Reason_Code agent_personality(int version, _Unwind_Action actions);

__attribute__((noinline)) uint64_t agent_clock(void)
{
    struct kernel_time time = {0};
    int (*vdso_clock)(int, struct kernel_time *) = (void *)agent_control->clock_gettime;
    if (vdso_clock)
        vdso_clock(MONOTONIC_CLOCK, &time);
    else
        arch_system_call(__NR_clock_gettime, MONOTONIC_CLOCK, (long)&time, 0, 0);
    return (uint64_t)time.seconds * 1000000000 + (uint64_t)time.nanoseconds;
}

/* The kernel's clock costs 30 ns a reading and the cycle counter 12, so short spans are measured from an
 * anchor by cycles. Over these spans the error stays within nanoseconds. */
static uint64_t now(struct channel_thread *thread, uint64_t oldest_anchor)
{
    if (RARELY(!thread || !agent_control->cycle_ns))
        return agent_clock();
    uint64_t before = arch_cycles(), age = before - thread->anchor_cycles;
    if (USUALLY(age < oldest_anchor))
        return thread->anchor_ns + (age * agent_control->cycle_ns >> 32);
    thread->anchor_ns = agent_clock();
    /* An interrupted reading makes no anchor, since it would shift every time measured from it. */
    uint64_t after = arch_cycles();
    thread->anchor_cycles = after - before < SLOWEST_READING ? after : 0;
    return thread->anchor_ns;
}

/* Call this afresh at each step, since the process may have forked or the tracer detached during the call. */
static struct channel *current_channel(void)
{
    return USUALLY(CHANNEL_READ(agent_control->state) == STATE_COUNTING)
               ? (struct channel *)agent_control->channel
               : NULL;
}

static void before_longjmp(struct channel *channel, struct channel_thread *thread, const uint64_t *buffer)
{
    if (channel_depth(thread) && readable_word((uint64_t)&buffer[JMP_BUF_STACK_WORD]))
        channel_abandon_below(
            channel, thread,
            jump_buffer_stack(buffer[JMP_BUF_STACK_WORD], arch_thread_word(POINTER_GUARD_OFFSET)),
            now(thread, ANCHOR_AT_END));
}

/* Returns the word of the dispatchers' table for a call with this first argument, or 0. */
static uint64_t look_up_key(const struct slot_descriptor *probe, const char *record)
{
    const uint64_t *table = agent_control->call_keys;
    if (RARELY(!table))
        return 0;
    record = probe->key.record ? *(const char *const *)(record + probe->key.record) : record;
    const char *field = *(const char *const *)(record + probe->key.field);
    uint64_t key = probe->key.kind == KEY_OF_NAME ? call_key_of(probe->site, (uint64_t)record, field)
                                                  : call_key_of(probe->site, (uint64_t)field, NULL);
    uint64_t word = CHANNEL_READ(table[call_key_place(table, key)]);
    return (word ^ key) > KEY_INDEX_MASK ? 0 : word;
}

/* Returns CALL_PASS, CALL_WRAP or CALL_ASK. `stack` is where the entry's return address will then lie. */
__attribute__((flatten)) int agent_enter(struct control_page *page, const struct slot_descriptor *probe,
                                         const uint64_t *return_slot, uint64_t stack,
                                         const uint64_t *first_argument)
{
    agent_note_control(page);
    struct channel *channel = current_channel();
    if (RARELY(!channel) || RARELY(slot_ignores(probe, *return_slot)))
        return CALL_PASS;
    struct channel_thread *thread = channel_find_thread(channel, arch_thread_key());
    if (RARELY(probe->role != ROLE_ENTRY)) {
        if (probe->role == ROLE_LONGJMP)
            before_longjmp(channel, thread, first_argument);
        else if (probe->role == ROLE_ERROR)
            channel_note_error(thread);
        return CALL_PASS;
    }
    uint32_t entry = probe->entry;
    if (probe->failure) {
        /* The compiler turns a function that equals another into a jump to it. That is one call. */
        const struct channel_call *open = channel_innermost(thread);
        if (RARELY(open && open->stack == (uint64_t)return_slot))
            return CALL_PASS;
        uint64_t word = probe->key.kind ? look_up_key(probe, (const char *)first_argument) : 0;
        entry = probe->key.kind ? word & KEY_INDEX_MASK : entry;
        if (RARELY(probe->key.kind && (!word || entry == KEY_IS_UNCOUNTED)))
            return word ? CALL_PASS : CALL_ASK;
    }
    if (RARELY(!thread))
        thread = channel_add_thread(channel, arch_thread_key(),
                                    (uint32_t)arch_system_call(__NR_gettid, 0, 0, 0, 0));
    uint64_t start = now(thread, ANCHOR_AT_START);
    channel_abandon_below(channel, thread, (uint64_t)return_slot, start);
    if (RARELY(!channel_begin_call(channel, thread, entry, stack, start, probe->failure)))
        return CALL_PASS;
    observe_call_has_begun(channel, thread);
    return CALL_WRAP;
}

/* Returns how many words of arguments there can be on the stack, which may end sooner than `most`. */
uint32_t agent_count_arguments(uint64_t first, uint32_t most)
{
    uint64_t last = first + (most - 1) * sizeof first;
    if (readable_on_stack(last, first, readable_stack_end()))
        return most;
    return (uint32_t)(-first % GUARD_SIZE / sizeof first);
}

__attribute__((flatten)) void agent_leave(uint64_t stack)
{
    observe_entry_has_returned(stack);
    struct channel *channel = current_channel();
    struct channel_thread *thread = USUALLY(channel) ? channel_find_thread(channel, arch_thread_key()) : NULL;
    if (RARELY(!thread))
        return;
    uint64_t end = now(thread, ANCHOR_AT_END);
    const uint64_t *saved = (const uint64_t *)stack;
    if (RARELY(call_has_failed(((const struct slot_descriptor *)saved[WRAPPER_SLOT])->failure,
                               saved[WRAPPER_RESULT])))
        channel_note_failure(thread, stack);
    observe_call_is_returning(thread, stack, end);
    channel_return(channel, thread, stack, end);
}

/* The unwinder calls this as it takes the wrapper's frame down. There is nothing to resume afterwards, so
 * it works with whichever copy of libgcc threw. */
_Unwind_Reason_Code agent_personality(int version, _Unwind_Action actions)
{
    (void)version;
    struct channel *channel = actions & _UA_CLEANUP_PHASE ? current_channel() : NULL;
    struct channel_thread *thread = channel ? channel_find_thread(channel, arch_thread_key()) : NULL;
    if (thread)
        channel_end_innermost(channel, thread, now(thread, ANCHOR_AT_END), true);
    return _URC_CONTINUE_UNWIND;
}
