#include "tracer/sample/entry_frames.h"

#include "base/memory.h"
#include "tracer/arch/encoding.h"

/* A thread this near an entry's start may have yet to pass its probe. */
enum {
    BEFORE_PROBE = ARCH_LANDING_PAD_SIZE + ARCH_JUMP_SIZE
};

const struct mapping *mapping_of_frame(const struct layout *layout, const struct native_stack *stack,
                                       size_t frame)
{
    static const struct mapping unknown;
    if (frame >= stack->count)
        return &unknown;
    remote_address pc = stack->frames[frame].pc;
    /* Most frames are the interpreter's, which spares the search. */
    return range_holds(layout->interpreter.range, pc) ? &layout->interpreter : layout_find(layout, pc) ?: &unknown;
}

static bool counts_from(const struct entry_point *point, const struct mapping *own,
                        const struct mapping *caller)
{
    if (point->callers == CALLERS_IN_INTERPRETER)
        return caller->module && caller->module->traits.host == point->caller;
    return !point->may_dispatch && (point->callers == CALLERS_ALL || caller != own);
}

const struct entry *entry_of_frame(const struct layout *layout, const struct native_stack *stack,
                                   size_t frame)
{
    const struct mapping *mapping = mapping_of_frame(layout, stack, frame),
                         *caller = mapping_of_frame(layout, stack, frame + 1);
    if (!mapping->module || caller->ours)
        return NULL;
    uint64_t address = stack->frames[frame].pc - mapping->bias;
    const struct entry *entry = module_entry_at(mapping->module, address);
    if (entry)
        return counts_from(&entry->point, mapping, caller) &&
                       (frame > 0 || entry->is_only_sampled ||
                        address >= entry->point.code.start + BEFORE_PROBE)
                   ? entry
                   : NULL;
    /* An entry that ends in a jump leaves no frame of its own. */
    entry = caller->module && caller->module->traits.host ? mapping->module->entries : NULL;
    while (entry && entry->point.kind != ENTRY_GATEWAY)
        entry = entry->next;
    return entry;
}

const struct entry *entry_only_sampled(const struct layout *layout, const struct native_stack *stack,
                                       size_t count)
{
    for (size_t frame = MIN(count, stack->count); frame-- > 0;) {
        const struct entry *entry = entry_of_frame(layout, stack, frame);
        if (entry && entry->is_only_sampled)
            return entry;
    }
    return NULL;
}
