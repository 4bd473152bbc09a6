#include "inject/check/inputs.h"

#include "inject/calls/agent.h"
#include "inject/calls/readable.h"
#include "inject/check/budget.h"
#include "inject/check/problems.h"
#include "inject/check/watch.h"

enum {
    HISTORIES = 1024,
    FIRST_CALLS = 4,
    LANES = 4,
};

/* Each counts the first calls with one argument of one entry. */
static uint8_t histories[HISTORIES];

static uint32_t number_of(uint64_t frame, unsigned argument)
{
    return (uint32_t)((frame + argument) * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

bool input_is_affordable(struct check_table *check, uint64_t frame, unsigned argument)
{
    uint8_t *calls = &histories[number_of(frame, argument) % HISTORIES];
    if (*calls < FIRST_CALLS) {
        ++*calls;
        return true;
    }
    bool is_allowed = budget_allows(EXPENSE_INPUTS);
    CHANNEL_ADD(check->coverage[COVERAGE_SKIPPED_INPUTS], !is_allowed);
    return is_allowed;
}

/* An argument may be a slice of a larger array, beside which another argument lies. glibc keeps a block's
 * size in the word before it, which shows that the data is all of the block. */
bool input_fills_its_block(uint64_t start, uint64_t size)
{
    const struct guarded_block *guarded = guard_block_at(start);
    if (guarded)
        return guarded->start == start && guarded->size == size;
    uint64_t header = start % 16 == 0 && readable_word(start - 8) ? ((const uint64_t *)start)[-1] : 0;
    bool is_mapped = header & 2;
    return (header & -UINT64_C(8)) - (size + 8) < (is_mapped ? GUARDED_PAGE + 16 : 32);
}

/* Each step can be undone, so a change to one word always shows. The lanes keep the multiplier busy. */
static uint64_t checksum_of(const struct guarded_block *record)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t began = agent_clock(), lanes[LANES] = {0}, at = record->start, end = at + record->size, sum = 0;
    for (; end - at >= sizeof lanes; at += sizeof lanes) {
#pragma GCC unroll 4
        for (unsigned i = 0; i < LANES; i++)
            lanes[i] = __builtin_bswap64((lanes[i] ^ ((const any_word *)at)[i]) * mixer);
    }
    for (; at < end; at++)
        sum = (sum ^ *(const uint8_t *)at) * mixer;
    for (unsigned i = 0; i < LANES; i++)
        sum = (sum ^ lanes[i]) * mixer;
    budget_charge(EXPENSE_INPUTS, agent_clock() - began);
    return sum;
}

void input_begin(struct check_table *check, struct checked_input *input, const struct input_order *order)
{
    static uint64_t last_serial = UINT64_C(1) << 62;
    struct guarded_block *record = &input->record;
    *record = (struct guarded_block){
        .state = BLOCK_LIVE,
        .family = FAMILY_INPUT,
        .argument = (uint8_t)order->argument,
        .origin = number_of(order->stack.frames[0] + order->entry * 64, order->argument),
        .entry = order->entry,
        .start = order->start,
        .size = order->size,
        .serial = CHANNEL_ADD(last_serial, 1),
        .run = check->run,
        .allocated = order->stack};
    input->has_checksum = order->is_constant;
    if (order->is_constant) {
        input->checksum = checksum_of(record);
        CHANNEL_ADD(check->coverage[COVERAGE_INPUTS], 1);
    }
    /* A single number is seldom indexed. */
    bool is_array = order->size > sizeof(double);
    enum priority contents = is_array ? PRIORITY_USUAL : PRIORITY_LOW,
                  end = is_array ? PRIORITY_HIGH : PRIORITY_LOW;
    bool has_guard = guard_block_at(order->start) && (order->start + order->size) % GUARDED_PAGE == 0;
    watch_block(check, record,
                (struct watch_order){order->stands_alone ? PRIORITY_LOW : 0,
                                     order->stands_alone && !has_guard ? end : 0,
                                     order->is_constant ? contents : 0});
}

/* The extension may have freed the data, which is another problem. */
static bool is_still_there(const struct guarded_block *record)
{
    const struct guarded_block *guarded = guard_block_at(record->start);
    const uint64_t whole = -(uint64_t)sizeof record->start;
    return guarded
               ? guarded->state == BLOCK_LIVE
               : record->size < GUARDED_PAGE || (readable_word(record->start & whole) &&
                                                 readable_word((record->start + record->size - 1) & whole));
}

void input_compare(struct shared_tables *tables, struct checked_input *input)
{
    struct guarded_block *record = &input->record;
    CHANNEL_WRITE(record->state, BLOCK_UNUSED);
    if (!input->has_checksum || record->reported_writes >> PROBLEM_INPUT_MODIFIED & 1 ||
        !is_still_there(record) || checksum_of(record) == input->checksum)
        return;
    problem_report_about(
        tables, (struct problem){PROBLEM_INPUT_MODIFIED, ACTION_UNSEEN_WRITE, .entry = record->entry}, record,
        record->start, NULL);
}
