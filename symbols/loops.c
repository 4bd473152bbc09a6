#include "symbols/loops.h"

#include "base/memory.h"

#include <stdlib.h>

/* Each loop is walked whole, so this bounds the work for a huge function. */
enum {
    LONGEST_LOOP = 4000
};

static struct instruction *decode(const struct machine_code *code, struct address_range range, size_t *count)
{
    struct disassembler *disassembler =
        disassembler_new(code->bytes + (range.start - code->range.start), range);
    struct instruction *steps = NULL;
    *count = 0;
    for (struct instruction step; disassembler_next(disassembler, &step);)
        *APPEND(steps, *count) = step;
    disassembler_free(disassembler);
    return steps;
}

static bool divides(const struct instruction *step)
{
    return step->operation == OPERATION_DIVISION || step->operation == OPERATION_INTEGER_DIVISION;
}

/* Returns `count` if the step does not jump to one of these steps. */
static size_t index_of_target(const struct instruction *steps, size_t count, const struct instruction *step)
{
    const struct instruction *target =
        step->flow >= FLOW_BRANCH ? range_search(steps, count, sizeof *steps, step->target) : NULL;
    return target ? (size_t)(target - steps) : count;
}

/* Marks the steps on a way from the first to the last. With none, the jump back is no loop: it only returns
 * from code that the compiler moved out of the way. */
static bool *find_body(const struct instruction *steps, size_t count)
{
    AUTO_FREE bool *is_reached = memory_zeroed(count + 1);
    bool *is_in_body = memory_zeroed(count + 1);
    is_reached[0] = true;
    for (size_t i = 0; i < count; i++) {
        is_reached[i + 1] |= is_reached[i] && steps[i].flow != FLOW_JUMP;
        is_reached[index_of_target(steps, count, &steps[i])] |= is_reached[i];
    }
    for (size_t i = count; i-- > 0;)
        is_in_body[i] =
            is_reached[i] && (i == count - 1 || (steps[i].flow != FLOW_JUMP && is_in_body[i + 1]) ||
                              is_in_body[index_of_target(steps, count, &steps[i])]);
    return is_in_body;
}

static void count_step(struct loop *loop, const struct instruction *step)
{
    bool is_floating = step->operation == OPERATION_ARITHMETIC || step->operation == OPERATION_DIVISION;
    loop->instructions++;
    loop->calls += step->flow == FLOW_CALL;
    loop->divisions += divides(step);
    loop->atomics += step->operation == OPERATION_ATOMIC;
    loop->spins |= step->operation == OPERATION_PAUSE;
    loop->integer_vectors += step->operation == OPERATION_INTEGER_VECTOR;
    loop->scalars += is_floating && !step->vector_bits;
    loop->vectors += is_floating && step->vector_bits;
    loop->uses_old_encoding &= !is_floating || step->is_old_encoding;
    if (is_floating || step->operation == OPERATION_INTEGER_VECTOR)
        loop->vector_bits = MAX(loop->vector_bits, step->vector_bits);
}

static bool has_independent_steps(const struct instruction *steps, size_t count)
{
    uint64_t written = 0, read_first = 0, loaded = 0, addresses = 0;
    bool loads = false, stores = false;
    for (const struct instruction *step = steps; step < steps + count; step++) {
        if (step->flow != FLOW_ONWARD && step != steps + count - 1)
            return false;
        read_first |= step->reads & ~written;
        written |= step->writes;
        loaded |= step->loads ? step->writes : 0;
        addresses |= step->addresses_by;
    }
    for (const struct instruction *step = steps; step < steps + count; step++) {
        bool moves = step->addresses_by & written;
        if (step->stores && !moves)
            return false;
        loads |= step->loads && moves;
        stores |= step->stores;
    }
    return loads && stores && !(read_first & written & VECTOR_REGISTERS) && !(loaded & addresses);
}

static void add_loop(struct machine_code *code, const struct instruction *steps, size_t count)
{
    AUTO_FREE bool *is_in_body = find_body(steps, count);
    struct loop loop = {.range = {steps->range.start, steps[count - 1].range.end},
                        .uses_old_encoding = true,
                        .has_independent_steps = has_independent_steps(steps, count)};
    for (size_t i = 0; i < count; i++)
        if (is_in_body[i])
            count_step(&loop, &steps[i]);
    if (loop.instructions)
        *APPEND(code->loops, code->loop_count) = loop;
}

static void find_loops(struct machine_code *code)
{
    if (code->has_been_searched || !code->bytes)
        return;
    code->has_been_searched = true;
    size_t count;
    AUTO_FREE struct instruction *steps = decode(code, code->range, &count);
    for (size_t last = 0; last < count; last++) {
        size_t first = index_of_target(steps, count, &steps[last]);
        if (first <= last && last - first < LONGEST_LOOP)
            add_loop(code, steps + first, last + 1 - first);
    }
}

const struct loop *loops_around(struct machine_code *code, uint64_t address)
{
    find_loops(code);
    const struct loop *inner = NULL;
    for (size_t i = 0; i < code->loop_count; i++) {
        const struct loop *loop = &code->loops[i];
        if (range_holds(loop->range, address) &&
            (!inner || loop->range.end - loop->range.start < inner->range.end - inner->range.start))
            inner = loop;
    }
    return inner;
}

bool loops_spin(struct machine_code *code)
{
    find_loops(code);
    for (size_t i = 0; i < code->loop_count; i++)
        if (code->loops[i].spins)
            return true;
    return false;
}

bool loops_divide_at(const struct machine_code *code, const struct loop *loop, uint64_t address)
{
    size_t count;
    AUTO_FREE struct instruction *steps = decode(code, loop->range, &count);
    const struct instruction *step = range_search(steps, count, sizeof *steps, address);
    return step && (divides(step) || (step > steps && divides(step - 1)));
}
