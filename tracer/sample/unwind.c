/* Unwind tables give out in three ordinary cases: a blocked thread's frame needs its frame pointer, which
 * /proc does not show; hand-written kernels (BLAS) have wrong tables; and JIT code and lld's stubs have none.
 * Then the stack is searched for the return address. */
#include "tracer/sample/unwind.h"

#include "tracer/arch/encoding.h"

enum {
    SEARCH_BYTES = 16 << 20, /* This is twice the usual limit of a whole stack. */
    /* A thread may be waiting for the search, and a coroutine's stack has no known end to stop it. */
    SHORT_SEARCH_BYTES = 32 << 10,
    MOST_TRIALS = 24, /* Each trial costs a walk. */
    MOST_SEARCHES = 16,
    LINKER_STUB_SIZE = 16,
};

enum fit {
    FIT_NONE,
    FIT_POSSIBLE,
    FIT_CERTAIN
};

static remote_address through_pointer(const struct stack_view *view, remote_address pointer)
{
    remote_address target = 0;
    remote_read_quickly(view->tid, view->memory, pointer, &target, sizeof target);
    return target;
}

/* Tells how likely it is that `function` returns to this address. */
static enum fit fit_of(const struct stack_view *view, remote_address address, struct address_range function)
{
    uint8_t code[LINKER_STUB_SIZE];
    remote_address target, pointer;
    if (!layout_find_code(view->layout, address) || !layout_read(view->layout, address - 8, code, 8))
        return FIT_NONE;
    enum call_kind kind = arch_call_before(code, address, &target);
    if (kind == CALL_NONE || kind == CALL_INDIRECT)
        return kind == CALL_NONE ? FIT_NONE : FIT_POSSIBLE;

    if (kind == CALL_THROUGH_POINTER)
        target = through_pointer(view, target);
    else if (!range_holds(function, target) && layout_read(view->layout, target, code, sizeof code) &&
             arch_linker_stub_pointer(code, target, &pointer))
        target = through_pointer(view, pointer);
    if (target && range_holds(function, target))
        return FIT_CERTAIN;
    /* Another function of its module may have jumped to it. */
    const struct mapping *home = layout_find(view->layout, function.end - 1);
    return !target || !home || home == layout_find(view->layout, target) ? FIT_POSSIBLE : FIT_NONE;
}

static bool is_entry(const struct layout *layout, remote_address pc)
{
    const struct mapping *mapping = layout_find_code(layout, pc);
    return mapping && module_entry_at(mapping->module, pc - mapping->bias);
}

struct search {
    struct unwinder *unwinder;
    const struct stack_view *view;
    struct native_stack *stack;
    struct address_range function;
    bool saves_frame_pointer;
};

static bool follow_from(const struct search *search, remote_address slot)
{
    struct resume_point from = {.sp = slot + sizeof slot};
    unwinder_read_stack(search->unwinder, slot, &from.pc);
    from.pc--;
    if (search->saves_frame_pointer)
        unwinder_read_stack(search->unwinder, slot - sizeof slot, &from.frame_pointer);
    return unwinder_follow_tables(search->unwinder, &from, search->stack);
}

/* Old frames lie about in uninitialised locals. A candidate counts only if the tables lead from it to the
 * end of the stack, and inside a call, through the module that was called. */
static bool try_candidates(const struct search *search, const remote_address *slots, size_t count)
{
    struct native_stack *stack = search->stack;
    size_t known = stack->count;
    for (size_t i = 0; i < count; i++, stack->count = known) {
        if (!follow_from(search, slots[i]))
            continue;
        remote_address outermost = stack->frames[stack->count - 1].pc;
        if (!search->view->ends_at_entry || layout_is_watched_code(search->view->layout, outermost) ||
            is_entry(search->view->layout, outermost)) {
            /* A return address at the very top of the stack took no searching, so it is no repair. */
            stack->repaired |= slots[i] != stack->frames[known - 1].sp;
            return true;
        }
    }
    return false;
}

enum progress {
    STUCK,
    ADVANCED,
    FINISHED
};

static enum progress search_for_caller(struct search *search)
{
    const struct stack_view *view = search->view;
    struct native_frame last = search->stack->frames[search->stack->count - 1];
    uint8_t code[LINKER_STUB_SIZE];
    bool has_table = layout_find_function(view->layout, last.pc, &search->function);
    if (!has_table)
        search->function = (struct address_range){last.pc & -(uint64_t)LINKER_STUB_SIZE, last.pc + 1};
    search->saves_frame_pointer = layout_read(view->layout, search->function.start, code, sizeof code) &&
                                  arch_saves_frame_pointer_first(code);

    /* Only a blocked thread's frame, whose frame pointer is hidden, is likely to be huge. */
    bool may_go_far = view->copy || (view->only_sp_and_pc && has_table);
    remote_address slots[2 * MOST_TRIALS], end = last.sp + (may_go_far ? SEARCH_BYTES : SHORT_SEARCH_BYTES),
                                           word;
    size_t count = 0;
    const struct mapping *home = layout_find(view->layout, last.pc);
    bool bounded = view->end >= last.sp && view->end < end;
    bool in_entry = bounded && view->ends_at_entry && is_entry(view->layout, last.pc);
    for (remote_address slot = last.sp & -sizeof slot;
         slot < (bounded ? view->end : end) && unwinder_read_stack(search->unwinder, slot, &word);
         slot += sizeof slot) {
        enum fit fit = word ? fit_of(view, word, search->function) : FIT_NONE;
        if (fit == FIT_CERTAIN)
            return follow_from(search, slot) ? FINISHED : ADVANCED;
        /* A kernel's large buffer may be full of an interpreter's old frames, and its caller is in its
         * library. */
        if (fit == FIT_POSSIBLE &&
            count < (home && range_holds(home->range, word) ? 2 * MOST_TRIALS : MOST_TRIALS))
            slots[count++] = slot;
    }
    return in_entry || try_candidates(search, slots, count) ? FINISHED : STUCK;
}

void unwinder_walk(struct unwinder *unwinder, const struct stack_view *view, struct native_stack *stack)
{
    stack->count = 0;
    stack->beyond_entry = (struct resume_point){0};
    stack->repaired = stack->is_glimpse = stack->is_of_coroutine = false;
    unwinder_select(unwinder, view);
    struct search search = {.unwinder = unwinder, .view = view, .stack = stack};
    enum progress progress = unwinder_follow_tables(unwinder, NULL, stack) ? FINISHED : ADVANCED;
    for (int i = 0; progress == ADVANCED && i < MOST_SEARCHES && stack->count < MOST_FRAMES; i++)
        progress = search_for_caller(&search);
    stack->truncated = progress != FINISHED;
}

bool unwinder_walk_beyond_entry(struct unwinder *unwinder, const struct stack_view *view, remote_address top,
                                struct native_stack *stack)
{
    struct stack_view rest = *view;
    rest.ends_at_entry = false;
    rest.end = top;
    unwinder_select(unwinder, &rest);
    size_t count = stack->count;
    struct resume_point from = stack->beyond_entry;
    bool is_whole = from.sp && unwinder_follow_tables(unwinder, &from, stack);
    stack->count = is_whole ? stack->count : count;
    unwinder_select(unwinder, view);
    return is_whole;
}
