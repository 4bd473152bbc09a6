#include "tracer/hosts/r.h"

#include "base/memory.h"
#include "symbols/hosts/r.h"
#include "tracer/hosts/r_libraries.h"
#include "tracer/hosts/r_routines.h"
#include "tracer/sample/unwind.h"

enum {
    DISPATCH_STACK = 64 << 10 /* R's frames from a routine up to Rf_eval take less. */
};

/* R also calls a library's finalizers, ALTREP methods and objective functions. Each of those is reached
 * through an exported function of its own. */
static bool is_called_by_script(const struct thread *thread, const registers *at_entry)
{
    const struct address_space *space = thread->process->space;
    const struct mapping *r = layout_find_interpreter(space->layout, &r_host);
    struct stack_view view = {.layout = space->layout,
                              .registers = *at_entry,
                              .end = arch_sp(at_entry) + DISPATCH_STACK,
                              .tid = thread->tid,
                              .memory = space->memory};
    AUTO_FREE struct native_stack *stack = memory_zeroed(sizeof *stack);
    struct unwinder *unwinder = unwinder_new();
    unwinder_walk(unwinder, &view, stack);
    unwinder_free(unwinder);
    struct dynamic_symbol function;
    for (size_t i = 1; i < stack->count; i++) {
        if (!range_holds(r->range, stack->frames[i].pc))
            return false;
        if (image_export_at(r->module->image, stack->frames[i].pc - r->bias, &function))
            return r_dispatches_from(function.name);
    }
    return true;
}

const struct live_host r_live_host = {
    .host = &r_host,
    .on_lookup = r_routines_on_lookup,
    .on_registration = r_routines_on_register,
    .find_loaded = r_libraries_read,
    .is_called_by_script = is_called_by_script,
};
