#include "inject/heap/stack_walk.h"

#include "inject/calls/readable.h"
#include "inject/heap/frame_rules.h"

enum {
    RULES = 1 << 13,
    LARGEST_FRAME = 1 << 30,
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

__attribute__((noinline)) static struct rule learn_rule(struct shared_tables *tables, uint64_t pc)
{
    struct listed_module module = module_at(tables, pc);
    if (!module.end)
        return (struct rule){0};
    union step step = step_at(&module, pc);
    step.kind = (uint8_t)module.kind;
    return (struct rule){0, step.word, (uint64_t)module.id << HEAP_ADDRESS_BITS | (pc - module.bias)};
}

static inline struct rule rule_at(struct shared_tables *tables, uint64_t pc, uint64_t age)
{
    volatile struct rule *place = &rules[(pc ^ pc >> 13) % RULES];
    struct rule rule = {place->check, place->step, place->frame};
    if (USUALLY((rule.check ^ rule.step * 3 ^ rule.frame * 5) == (pc ^ age)))
        return rule;
    rule = learn_rule(tables, pc);
    place->step = rule.step;
    place->frame = rule.frame;
    place->check = pc ^ age ^ rule.step * 3 ^ rule.frame * 5;
    return rule;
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

bool stack_walk(struct shared_tables *tables, const struct hooked_call *call, struct walked_stack *stack)
{
    uint64_t age = age_of_rules(tables), pc = call->return_address, frame_pointer = call->frame_pointer,
             sp = (uint64_t)(&call->return_address + 1);
    uint64_t end = readable_stack_end();
    stack->through_watched = 0;
    uint32_t kept = 0;
    for (uint32_t count = 1; count < HEAP_FRAMES;) {
        struct rule rule = rule_at(tables, pc - 1, age);
        union step step = {.word = rule.step};
        if (!kept)
            add_shortcut(pc, step);
        if (step.kind < (kept ? MODULE_HOST : MODULE_LIBRARY))
            break;
        stack->frames[count++] = rule.frame;
        if (step.kind == MODULE_WATCHED) {
            stack->through_watched = stack->through_watched ?: count;
            kept = count;
        }
        uint64_t cfa = (step.cfa_is_from_frame_pointer ? frame_pointer : sp) + step.cfa_offset;
        uint64_t saved = cfa + (uint64_t)step.frame_pointer_offset;
        if (!step.cfa_offset || cfa <= sp || cfa - sp > LARGEST_FRAME || !readable_on_stack(cfa - 8, sp, end))
            break;
        if (step.frame_pointer_offset != UNCHANGED)
            frame_pointer = step.frame_pointer_offset != LOST && readable_on_stack(saved, sp, end)
                                ? *(const uint64_t *)saved
                                : 0;
        pc = ((const uint64_t *)cfa)[-1];
        sp = cfa;
    }
    if (kept)
        stack->frames[0] = rule_at(tables, call->slot->site, age).frame;
    stack->count = kept;
    return kept;
}

bool stack_of_entry(struct shared_tables *tables, const struct hooked_call *call, uint64_t key,
                    struct walked_stack *stack)
{
    uint64_t age = age_of_rules(tables);
    stack->count = stack->through_watched = 2;
    stack->frames[0] = rule_at(tables, call->slot->site, age).frame;
    stack->frames[1] = tables->entries[((key >> 48) - 1) % CHANNEL_ENTRIES].frame;
    return key >> 48 &&
           (union step){.word = rule_at(tables, call->return_address - 1, age).step}.kind == MODULE_OURS;
}
