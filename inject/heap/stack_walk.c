#include "inject/heap/stack_walk.h"

#include "inject/calls/readable.h"
#include "inject/heap/frame_rules.h"

enum {
    RULES = 1 << 13,
    LARGEST_FRAME = 1 << 30,
    LONGEST_WALK = 4096, /* Libraries may recurse this deep before their stacks count as lost. */
};

union step {
    struct {
        uint32_t cfa_offset; /* This is 0 if the walk cannot go on. */
        /* The frame pointer is saved here, unless this is UNCHANGED or LOST. */
        int16_t frame_pointer_offset;
        uint8_t cfa_is_from_frame_pointer, kind;
    };
    uint64_t word;
};

/* Threads write these with no lock, so a torn one must fail its check. */
static struct rule {
    uint64_t check, step, frame;
} rules[RULES];

static uint64_t unloads, age_of_shortcuts;
volatile uint64_t stack_walk_shortcuts[SHORTCUTS];

static struct listed_module search_modules(const struct listed_modules *modules, uint64_t pc)
{
    for (uint64_t low = 0, high = modules->count % (LISTED_MODULES + 1); low < high;) {
        const struct listed_module *middle = &modules->sorted[(low + high) / 2];
        if (pc < middle->start)
            high = (low + high) / 2;
        else if (pc >= middle->end)
            low = (low + high) / 2 + 1;
        else
            return *middle;
    }
    return (struct listed_module){0};
}

/* The tracer writes the two lists in turn, so what was read of one holds only if the epoch is still the same.
 */
static struct listed_module module_at(const struct shared_tables *tables, uint64_t pc)
{
    for (;;) {
        uint64_t epoch = CHANNEL_READ(tables->epoch);
        struct listed_module module = search_modules(&tables->modules[epoch & 1], pc);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (CHANNEL_READ(tables->epoch) == epoch)
            return module;
    }
}

static union step step_at(const struct listed_module *module, uint64_t pc)
{
    struct frame_rule rule;
    if (!frame_rule_at(module->frame_index, pc, &rule) || rule.return_offset != -8 ||
        (rule.cfa_register != ARCH_DWARF_SP && rule.cfa_register != ARCH_DWARF_FRAME_POINTER) ||
        rule.cfa_offset < 8 || rule.cfa_offset > LARGEST_FRAME)
        return (union step){0};
    int64_t offset = rule.frame_pointer_offset;
    return (union step){{(uint32_t)rule.cfa_offset,
                         (int16_t)(offset <= 0 && offset > INT16_MIN ? offset : LOST),
                         rule.cfa_register == ARCH_DWARF_FRAME_POINTER, 0}};
}

static struct rule learn_rule(struct shared_tables *tables, uint64_t pc)
{
    struct listed_module module = module_at(tables, pc);
    if (!module.end)
        return (struct rule){0};
    union step step = step_at(&module, pc);
    step.kind = (uint8_t)module.kind;
    return (struct rule){0, step.word, (uint64_t)module.id << HEAP_ADDRESS_BITS | (pc - module.bias)};
}

/* Learning a rule takes microseconds, so two that have the same place must not keep evicting each other. A
 * new one pushes the old one to the place beside it. */
__attribute__((noinline)) static struct rule find_rule(struct shared_tables *tables, uint64_t pc,
                                                       uint64_t age, size_t index)
{
    volatile struct rule *place = &rules[index], *beside = &rules[index ^ 1];
    struct rule rule = {beside->check, beside->step, beside->frame};
    if ((rule.check ^ rule.step * 3 ^ rule.frame * 5) == (pc ^ age))
        return rule;
    *beside = (struct rule){place->check, place->step, place->frame};
    rule = learn_rule(tables, pc);
    *place = (struct rule){pc ^ age ^ rule.step * 3 ^ rule.frame * 5, rule.step, rule.frame};
    return rule;
}

static inline struct rule rule_at(struct shared_tables *tables, uint64_t pc, uint64_t age)
{
    size_t index = (pc ^ pc >> 13) % RULES;
    volatile struct rule *place = &rules[index];
    struct rule rule = {place->check, place->step, place->frame};
    return USUALLY((rule.check ^ rule.step * 3 ^ rule.frame * 5) == (pc ^ age))
               ? rule
               : find_rule(tables, pc, age, index);
}

/* New shared tables start from another epoch, so the age also changes with each attach. */
static uint64_t age_of_rules(const struct shared_tables *tables)
{
    return (CHANNEL_READ(tables->epoch) + CHANNEL_READ(unloads)) * UINT64_C(0x9e3779b97f4a7c15);
}

void stack_walk_catch_up(const struct shared_tables *tables)
{
    uint64_t age = age_of_rules(tables);
    for (size_t i = 0; RARELY(age != age_of_shortcuts) && i < SHORTCUTS; i++)
        stack_walk_shortcuts[i] = 0;
    age_of_shortcuts = age;
}

void stack_walk_note_free(const struct shared_tables *tables, uint64_t caller)
{
    if (caller - tables->heap.loader_start < tables->heap.loader_size) {
        CHANNEL_ADD(unloads, 1);
        stack_walk_catch_up(tables);
    }
}

static void add_shortcut(uint64_t pc, union step step)
{
    bool is_plain = step.kind == MODULE_LIBRARY && step.cfa_offset && step.cfa_offset <= UINT16_MAX &&
                    !step.cfa_is_from_frame_pointer;
    uint64_t shortcut = pc | (is_plain ? (uint64_t)step.cfa_offset << 48 : 0);
    if ((is_plain || step.kind == MODULE_HOST) && stack_walk_shortcuts[pc % SHORTCUTS] != shortcut)
        stack_walk_shortcuts[pc % SHORTCUTS] = shortcut;
}

struct walker {
    uint64_t pc, sp, frame_pointer, stack_end;
};

static inline struct walker walker_for(const struct hooked_call *call)
{
    return (struct walker){call->return_address, (uint64_t)(&call->return_address + 1), call->frame_pointer,
                           readable_stack_end()};
}

static inline bool step_out(struct walker *walker, union step step)
{
    uint64_t sp = walker->sp,
             cfa = (step.cfa_is_from_frame_pointer ? walker->frame_pointer : sp) + step.cfa_offset;
    uint64_t saved = cfa + (uint64_t)step.frame_pointer_offset;
    if (!step.cfa_offset || cfa <= sp || cfa - sp > LARGEST_FRAME ||
        !readable_on_stack(cfa - 8, sp, walker->stack_end))
        return false;
    if (step.frame_pointer_offset != UNCHANGED)
        walker->frame_pointer =
            step.frame_pointer_offset != LOST && readable_on_stack(saved, sp, walker->stack_end)
                ? *(const uint64_t *)saved
                : 0;
    walker->pc = ((const uint64_t *)cfa)[-1];
    walker->sp = cfa;
    return true;
}

/* An entry that ends in a jump leaves no frame of its own below our wrapper's. */
static inline bool is_at_wrapper(const struct walker *walker, const struct channel_call *open_call)
{
    return open_call && walker->sp - sizeof walker->pc == open_call->stack;
}

bool stack_walk(struct shared_tables *tables, const struct hooked_call *call,
                const struct channel_call *open_call, struct walked_stack *stack)
{
    uint64_t age = age_of_rules(tables);
    struct walker walker = walker_for(call);
    uint32_t count = 1, kept = 0;
    bool is_others = false;
    for (unsigned depth = 0; depth < LONGEST_WALK && count < HEAP_FRAMES; depth++) {
        struct rule rule = rule_at(tables, walker.pc - 1, age);
        union step step = {.word = rule.step};
        if (!kept)
            add_shortcut(walker.pc, step);
        if (step.kind < (kept ? MODULE_HOST : MODULE_LIBRARY)) {
            is_others = !is_at_wrapper(&walker, open_call);
            break;
        }
        /* The last place is kept for a watched frame. */
        stack->frames[count] = rule.frame;
        count += kept || step.kind == MODULE_WATCHED || count < HEAP_FRAMES - 1;
        if (step.kind == MODULE_WATCHED) {
            stack->through_watched = kept ? stack->through_watched : count;
            kept = count;
        }
        if (!step_out(&walker, step))
            break;
    }
    if (!kept && open_call && !is_others) {
        stack->frames[count++] = tables->entries[open_call->entry % CHANNEL_ENTRIES].frame;
        stack->through_watched = kept = count;
    }
    if (kept)
        stack->frames[0] = rule_at(tables, call->slot->site, age).frame;
    stack->count = kept;
    return kept;
}

/* The walker is in the forwarder. This moves it to the caller of the forwarded function, and returns that
 * function's frame. */
static uint64_t skip_forwarding(struct shared_tables *tables, struct walker *walker, uint64_t age)
{
    const struct hooked_call *call = *(const struct hooked_call *const *)walker->sp;
    *walker = walker_for(call);
    return rule_at(tables, call->slot->site, age).frame;
}

enum route stack_walk_to_watched(struct shared_tables *tables, const struct hooked_call *call,
                                 const struct channel_call *open_call, unsigned most_of_host,
                                 struct short_stack *stack)
{
    uint64_t age = age_of_rules(tables);
    struct walker walker = walker_for(call);
    enum route route = ROUTE_DIRECT;
    uint32_t count = 1, kept = 0;
    stack->frames[0] = rule_at(tables, call->slot->site, age).frame;
    for (unsigned depth = 0; depth < HEAP_FRAMES && count < PROBLEM_FRAMES; depth++) {
        if (!kept && walker.pc == (uint64_t)after_transparent_call) {
            route = ROUTE_HOST_API;
            stack->frames[0] = skip_forwarding(tables, &walker, age);
            continue;
        }
        if (!kept && is_at_wrapper(&walker, open_call)) {
            stack->frames[count++] = tables->entries[open_call->entry % CHANNEL_ENTRIES].frame;
            kept = count;
            break;
        }
        struct rule rule = rule_at(tables, walker.pc - 1, age);
        union step step = {.word = rule.step};
        if (step.kind < MODULE_HOST || (step.kind == MODULE_HOST && (kept || !most_of_host--)))
            break;
        stack->frames[kept || step.kind == MODULE_WATCHED ? count++ : 0] = rule.frame;
        enum route through = step.kind == MODULE_HOST ? ROUTE_HOST : ROUTE_LIBRARY;
        if (step.kind == MODULE_WATCHED)
            kept = count;
        else if (!kept && through > route)
            route = through;
        if (!step_out(&walker, step))
            break;
    }
    if (kept < PROBLEM_FRAMES)
        stack->frames[kept] = 0;
    return kept ? route : ROUTE_NONE;
}

enum module_kind stack_walk_kind_at(const struct shared_tables *tables, uint64_t address)
{
    return module_at(tables, address).kind;
}

uint64_t stack_walk_frame_of(struct shared_tables *tables, const struct hooked_call *call)
{
    return rule_at(tables, call->slot->site, age_of_rules(tables)).frame;
}

enum module_kind stack_walk_kind_of_caller(struct shared_tables *tables, const struct hooked_call *call)
{
    return (union step){.word = rule_at(tables, call->return_address - 1, age_of_rules(tables)).step}.kind;
}
