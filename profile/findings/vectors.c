#include "profile/findings/vectors.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"
#include "profile/findings/tally.h"
#include "profile/query/modules.h"
#include "symbols/loops.h"

/* A loop with one operation waits for memory, and one that adds up in order cannot use vectors at all. */
static bool could_be_wider(const struct loop *loop)
{
    return loop && loop->uses_old_encoding && !loop->calls && loop->scalars + loop->vectors >= 2 &&
           (loop->vectors > loop->scalars || loop->has_independent_steps);
}

struct narrow_loops {
    uint64_t ns, vector_ns;
    const struct model_module *module;
    uint32_t place;
    bool is_in_library;
};

/* This sums an entry's time at one instruction, over all its threads and callers. */
struct instruction_time {
    uint64_t ns;
    const struct leaf
        *costliest; /* A leaf of the calling thread is preferred, since it has the user's line. */
};

static uint64_t rank_of(const struct leaf *leaf)
{
    return leaf && !(leaf->cell->key.flags & SAMPLE_WORKER) ? leaf->times.cpu_ns + 1 : leaf != NULL;
}

/* The result is indexed by location. */
static struct instruction_time *sum_instructions(const struct model *model, const struct entry_leaves *all)
{
    struct instruction_time *sums = memory_zeroed(model->stacks.locations.count * sizeof *sums);
    for (size_t i = 0; i < all->count; i++) {
        const struct leaf *leaf = all->leaves[i];
        struct instruction_time *sum =
            &sums[((const struct stack_node *)table_row(&model->stacks.nodes, leaf->stack))->location];
        sum->ns += leaf->times.cpu_ns - kernel_time_sum(leaf->times.kernel);
        sum->costliest = rank_of(leaf) > rank_of(sum->costliest) ? leaf : sum->costliest;
    }
    return sums;
}

static struct narrow_loops find_narrow_loops(const struct subject *subject, const struct entry_row *row)
{
    /* Decoding a function is slow, so an instruction with a smaller share of the time is passed over. */
    const uint64_t least_ns = (row->cpu_ns + row->worker_ns) / 1000;
    struct model *model = subject->model;
    AUTO_FREE struct instruction_time *sums = sum_instructions(model, leaves_of(subject, row));
    struct narrow_loops found = {0};
    CLEANUP(tally_done) struct tally places = {0};
    CLEANUP(tally_done) struct tally modules = {0};
    for (size_t id = 0; id < model->stacks.locations.count; id++) {
        const struct instruction_time *sum = &sums[id];
        if (sum->ns <= least_ns)
            continue;
        const struct frame *frame = real_frame(subject, sum->costliest);
        struct event_frame where = ((const struct location *)table_row(&model->stacks.locations, id))->frame;
        const struct model_module *module = model_module(model, where.module);
        if (!module || !can_be_rebuilt(model, module) || is_unoptimized(model, frame))
            continue;
        struct machine_code *code = model_code_at(model, where.module, where.address);
        const struct loop *loop = code ? loops_around(code, where.address) : NULL;
        if (!could_be_wider(loop))
            continue;
        found.ns += sum->ns;
        found.vector_ns += loop->vectors ? sum->ns : 0;
        tally_add(&modules, module->id, sum->ns);
        found.is_in_library |= frames_at(&model->frames, frame->folded)->owner == OWNER_LIBRARY;
        if (frame->charged != NONE)
            tally_add(&places, frame->charged, sum->ns);
    }
    found.module = model_module(model, tally_leader(&modules, 0));
    found.place = tally_leader(&places, NONE);
    return found;
}

void find_narrow_vectors(const struct subject *subject)
{
    const struct model *model = subject->model;
    FOR_EACH_ENTRY (row, subject) {
        uint64_t whole = row->cpu_ns + row->worker_ns;
        if (model->vector_bits <= 128 || !is_share(subject, whole, 0, 0))
            continue;
        struct narrow_loops found = find_narrow_loops(subject, row);
        if (!is_share(subject, found.ns, whole, 0.3))
            continue;
        /* Libraries of templates check every index unless NDEBUG is defined. */
        AUTO_FREE char *command = query_rebuild_command(model, found.module,
                                                        found.is_in_library ? "-g -O3 -march=native -DNDEBUG"
                                                                            : "-g -O3 -march=native");
        add_entry_finding(
            subject, row, found.place, as_delay(row, found.ns),
            text_format("%s spends %.0f%% of its CPU time in loops that use %s%s%s. This processor "
                        "has %u-bit vectors. For a build that runs only on processors like this one, "
                        "use %s",
                        row->label, percent(found.ns, whole),
                        found.vector_ns > found.ns / 2 ? "128-bit vectors" : "one number at a time",
                        found.place == NONE ? "" : ", above all", at_line(subject, found.place),
                        model->vector_bits, command));
    }
}
