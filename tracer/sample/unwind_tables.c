#include "tracer/sample/unwind_tables.h"

#include "base/memory.h"
#include "tracer/sample/unwind_rule.h"

#include <libunwind-ptrace.h>
#include <stdlib.h>
#include <string.h>

enum {
    CACHED_PAGES = 8,
    SURELY_OWN_STACK = 128 << 10,
};

struct unwinder {
    struct unwind_rules *rules;
    const struct stack_view *view;
    bool needs_uncopied_part; /* A rule has asked for a word of the stack that was left out of the copy. */
    void *ptrace_context; /* libunwind-ptrace's accessors take this. It is made when they are first needed. */
    struct live_page {
        remote_address address;
        size_t size;
        uint8_t bytes[IMAGE_PAGE + sizeof(uint64_t)];
    } pages[CACHED_PAGES];
};

struct unwinder *unwinder_new(void)
{
    struct unwinder *unwinder = memory_zeroed(sizeof *unwinder);
    unwinder->rules = unwind_rules_new();
    return unwinder;
}

static void close_ptrace_context(struct unwinder *unwinder)
{
    if (unwinder->ptrace_context)
        _UPT_destroy(unwinder->ptrace_context);
    unwinder->ptrace_context = NULL;
}

void unwinder_free(struct unwinder *unwinder)
{
    close_ptrace_context(unwinder);
    unwind_rules_free(unwinder->rules);
    free(unwinder);
}

void unwinder_select(struct unwinder *unwinder, const struct stack_view *view)
{
    unwinder->view = view;
    close_ptrace_context(unwinder);
    for (size_t i = 0; !view->copy && i < CACHED_PAGES; i++)
        unwinder->pages[i].address = unwinder->pages[i].size = 0;
}

/* This takes a system call for each word, but needs nothing that a tracer can be refused. */
static bool read_by_ptrace(struct unwinder *unwinder, remote_address address, uint64_t *word)
{
    unwinder->ptrace_context = unwinder->ptrace_context ?: _UPT_create(unwinder->view->tid);
    return _UPT_access_mem(NULL, address, word, false, unwinder->ptrace_context) == 0;
}

bool unwinder_read_stack(struct unwinder *unwinder, remote_address address, uint64_t *word)
{
    const struct stack_view *view = unwinder->view;
    const uint8_t *bytes = view->copy;
    size_t offset = address - view->copy_start, size = view->copy_size;
    if (view->is_read_by_ptrace)
        return read_by_ptrace(unwinder, address, word);
    if (!bytes) {
        struct live_page *page = &unwinder->pages[address / IMAGE_PAGE % CACHED_PAGES];
        offset = address % IMAGE_PAGE;
        if (page->address != address - offset) {
            page->address = address - offset;
            page->size =
                remote_read_quickly(view->tid, view->memory, page->address, page->bytes, sizeof page->bytes);
        }
        if (!page->size && view->is_stopped)
            return read_by_ptrace(unwinder, address, word);
        bytes = page->bytes;
        size = page->size;
    }
    if (size < sizeof *word || offset > size - sizeof *word)
        return false;
    memcpy(word, bytes + offset, sizeof *word);
    return true;
}

static bool read_for_rule(void *context, remote_address address, uint64_t *word)
{
    struct unwinder *unwinder = context;
    const struct stack_view *view = unwinder->view;
    bool is_read = unwinder_read_stack(unwinder, address, word);
    unwinder->needs_uncopied_part |=
        !is_read && view->copies_inner_part &&
        range_holds((struct address_range){view->copy_start, view->end}, address);
    return is_read;
}

static struct frame_registers first_registers(const struct stack_view *view, const struct resume_point *from)
{
    struct frame_registers frame = {.known = 1U << ARCH_DWARF_PC | 1U << ARCH_DWARF_SP};
    if (from) {
        frame.values[ARCH_DWARF_PC] = from->pc;
        frame.values[ARCH_DWARF_SP] = from->sp;
        frame.values[ARCH_DWARF_FRAME_POINTER] = from->frame_pointer;
        frame.known |= (uint32_t)(from->frame_pointer != 0) << ARCH_DWARF_FRAME_POINTER;
        return frame;
    }
    for (unsigned number = 0; number < ARCH_DWARF_REGISTERS; number++)
        frame.values[number] = arch_dwarf_register(&view->registers, number);
    frame.known = view->only_sp_and_pc ? frame.known : UINT32_MAX;
    return frame;
}

bool unwinder_follow_tables(struct unwinder *unwinder, const struct resume_point *from,
                            struct native_stack *stack)
{
    const struct stack_view *view = unwinder->view;
    struct frame_registers now = first_registers(view, from);
    struct native_frame frame = {now.values[ARCH_DWARF_PC], now.values[ARCH_DWARF_SP], false};
    while (stack->count < MOST_FRAMES) {
        bool is_caller = stack->count && !frame.interrupted;
        unwinder->needs_uncopied_part = false;
        enum unwind_step step =
            unwind_rules_step(unwinder->rules, view->layout, &now, is_caller, read_for_rule, unwinder);
        /* In the thread's own stack, this is a function pointer that a wrong table has led to. */
        if (step == STEP_NEVER_CALLED)
            return stack->is_of_coroutine = view->end - frame.sp > SURELY_OWN_STACK;
        stack->frames[stack->count++] = frame;
        if (step == STEP_OUTERMOST)
            return !view->ends_at_entry;
        /* The tables are sound here, and a search would only find old frames among the locals. */
        if (step == STEP_FAILED && unwinder->needs_uncopied_part)
            return stack->is_glimpse = true;
        /* A process's or thread's first instructions have no table, and nothing above them. */
        if (step == STEP_FAILED)
            return !view->ends_at_entry && view->end - frame.sp <= 2 * sizeof(uint64_t);
        remote_address sp = now.values[ARCH_DWARF_SP];
        if (view->ends_at_entry && sp == view->end + sizeof(uint64_t)) {
            bool has_frame_pointer = now.known & 1U << ARCH_DWARF_FRAME_POINTER;
            stack->beyond_entry =
                (struct resume_point){now.values[ARCH_DWARF_PC] - 1, sp,
                                      has_frame_pointer ? now.values[ARCH_DWARF_FRAME_POINTER] : 0};
            return true;
        }
        if (frame.sp <= view->enough && view->enough < sp && sp - view->enough < SURELY_OWN_STACK)
            return true;

        bool interrupted = step == STEP_OUT_OF_SIGNAL;
        bool went_astray = sp <= frame.sp || (view->ends_at_entry && frame.sp <= view->end && sp > view->end);
        now.values[ARCH_DWARF_PC] -= !interrupted;
        frame = (struct native_frame){now.values[ARCH_DWARF_PC], sp, interrupted};
        if (!interrupted && (went_astray || !layout_find(view->layout, frame.pc)))
            return false;
    }
    return false;
}
