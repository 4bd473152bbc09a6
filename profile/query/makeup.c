#include "profile/query/makeup.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/query/stacks.h"

enum {
    THINNEST_SHARE =
        200 /* Decoding a function is slow, so an address with less of the time is passed over. */
};

struct loop_time {
    const struct loop *loop; /* This is the key. */
    const struct machine_code *code;
    uint32_t module;
    uint64_t ns;
};

static struct event_frame address_of(const struct model *model, uint32_t location)
{
    return query_location(model, location)->frame;
}

/* Returns the innermost node that is in an extension's module, or else the innermost of all. */
static const struct stack_node *node_to_examine(const struct model *model, const struct leaf *leaf,
                                                bool wants_own)
{
    for (uint32_t id = leaf->stack; wants_own && id != NO_STACK;) {
        const struct stack_node *node = query_stack_node(model, id);
        const struct model_module *module = model_module(model, address_of(model, node->location).module);
        if (module && (module->watched || module->is_own))
            return node;
        id = node->caller;
    }
    return query_stack_node(model, leaf->stack);
}

static struct loop_time hottest_loop(struct model *model, const uint64_t *location_ns, size_t count,
                                     uint64_t all_ns)
{
    CLEANUP(table_done) struct table loops;
    table_init(&loops, sizeof(const struct loop *), sizeof(struct loop_time));
    struct loop_time best = {0};
    for (uint32_t id = 0; id < count; id++) {
        if (location_ns[id] <= all_ns / THINNEST_SHARE)
            continue;
        struct event_frame where = address_of(model, id);
        struct machine_code *code = model_code_at(model, where.module, where.address);
        const struct loop *loop = code ? loops_around(code, where.address) : NULL;
        struct loop_time *time = table_intern_row(&loops, &loop);
        *time = (struct loop_time){loop, code, where.module, time->ns + location_ns[id]};
        best = time->ns > best.ns ? *time : best;
    }
    return best;
}

/* Returns the name of the function with most time, or NULL. */
static const char *main_function(const struct model *model, const uint64_t *function_ns, uint64_t least_ns)
{
    const char *name = NULL;
    for (size_t id = 0; id < model->frames.function_count; id++) {
        name = function_ns[id] > least_ns ? model->frames.functions[id].bare_name : name;
        least_ns = MAX(least_ns, function_ns[id]);
    }
    return name;
}

static void sum_loop(const struct profile *profile, const struct model *model,
                     const struct loop_time *hottest, bool wants_own, struct makeup *makeup)
{
    const struct frames *frames = &model->frames;
    AUTO_FREE uint64_t *own_ns = memory_zeroed(model->stacks.locations.count * sizeof *own_ns);
    AUTO_FREE uint64_t *callee_ns = memory_zeroed(frames->function_count * sizeof *callee_ns);
    AUTO_FREE uint64_t *library_ns = memory_zeroed(frames->function_count * sizeof *library_ns);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct stack_node *node = node_to_examine(model, leaf, wants_own);
        struct event_frame where = address_of(model, node->location);
        if (where.module != hottest->module || !range_holds(hottest->loop->range, where.address))
            continue;
        const struct frame *folded = frames_at(frames, frames_at(frames, leaf->real_frame)->folded);
        uint64_t user_ns = leaf->times.cpu_ns - kernel_time_sum(leaf->times.kernel);
        makeup->ns += leaf->times.cpu_ns;
        kernel_time_add(&makeup->kernel, leaf->times.kernel);
        if (node != query_stack_node(model, leaf->stack)) {
            makeup->call_ns += user_ns;
            callee_ns[folded->function] += leaf->times.cpu_ns;
        } else {
            own_ns[node->location] += user_ns;
            library_ns[folded->function] += folded->owner == OWNER_LIBRARY ? leaf->times.cpu_ns : 0;
        }
    }
    for (uint32_t id = 0; hottest->loop->divisions && id < model->stacks.locations.count; id++)
        if (own_ns[id] && loops_divide_at(hottest->code, hottest->loop, address_of(model, id).address))
            makeup->division_ns += own_ns[id];
    makeup->main_callee = main_function(model, callee_ns, 0);
    makeup->library = wants_own ? main_function(model, library_ns, makeup->ns / 10 * 9) : NULL;
}

bool profile_makeup(const struct profile *profile, struct model *model, uint32_t place, uint32_t function,
                    struct makeup *makeup)
{
    size_t count = model->stacks.locations.count;
    AUTO_FREE uint64_t *location_ns = memory_zeroed(count * sizeof *location_ns);
    uint64_t all_ns = 0;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(&model->frames, leaf->frame);
        if (place == NONE ? frame->function == function : frame->charged == place) {
            location_ns[node_to_examine(model, leaf, place != NONE)->location] += leaf->times.cpu_ns;
            all_ns += leaf->times.cpu_ns;
        }
    }
    struct loop_time hottest = hottest_loop(model, location_ns, count, all_ns);
    if (!hottest.loop)
        return false;
    *makeup = (struct makeup){.loop = *hottest.loop};
    sum_loop(profile, model, &hottest, place != NONE, makeup);
    return true;
}
