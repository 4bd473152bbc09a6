#include "tracer/faults/fault_events.h"

static const struct mapping *mapping_at(const struct address_space *space, remote_address pc)
{
    return layout_find(space->layout, pc) ?: address_space_unloaded_at(space, pc);
}

size_t fault_frames(struct tracees *tracees, const struct thread *thread, const struct native_stack *stack,
                    size_t first, struct event_frame *frames)
{
    const struct address_space *space = thread->process->space;
    struct open_calls call = counters_calls_of_thread(&space->counters, thread->inner_tid);
    size_t count = 0;
    bool has_extension = false;
    const struct module *announced = NULL;
    for (size_t i = first; i < stack->count; i++) {
        const struct mapping *mapping = mapping_at(space, stack->frames[i].pc);
        const struct module *module = mapping ? mapping->module : NULL;
        uint64_t address = module ? stack->frames[i].pc - mapping->bias : 0;
        /* An entry that ends in a jump leaves no frame of its own below our wrapper's. */
        if (mapping && mapping->ours) {
            if (has_extension || !count || !call.entry ||
                stack->frames[i].sp != call.innermost_stack + sizeof address)
                continue;
            module = call.called->module;
            address = call.called->point.code.start;
        }
        has_extension |= module_is_followed(module);
        frames[count++] = (struct event_frame){address, module ? module->id : 0, FRAME_NATIVE};
        if (module && module != announced)
            announcer_send_later(tracees->announcer, tracees->queue, announced = module);
    }
    return count;
}

struct open_calls fault_call_of(const struct thread *thread)
{
    const struct call_counters *counters = &thread->process->space->counters;
    struct open_calls own = counters_calls_of_thread(counters, thread->inner_tid);
    return own.entry ? own : counters_newest_call(counters);
}

static void announce_modules(struct tracees *tracees, const struct short_stack *stack)
{
    for (size_t i = 0; i < PROBLEM_FRAMES && stack->frames[i]; i++) {
        size_t id = stack->frames[i] >> HEAP_ADDRESS_BITS;
        if (id - 1 < tracees->modules.count)
            announcer_send_later(tracees->announcer, tracees->queue,
                                 &tracees->modules.records[id - 1]->module);
    }
}

static enum problem_kind kind_of(const struct guarded_block *block, remote_address address)
{
    return block->state == BLOCK_FREED             ? PROBLEM_USE_AFTER_FREE
           : address < block->start                ? PROBLEM_UNDERFLOW
           : address >= block->start + block->size ? PROBLEM_OVERFLOW
                                                   : PROBLEM_INPUT_MODIFIED;
}

void fault_report_problem(struct tracees *tracees, const struct thread *thread,
                          const struct native_stack *stack, const struct found_block *found,
                          remote_address address, bool is_write)
{
    const struct address_space *space = thread->process->space;
    const struct guarded_block *block = &found->block;
    struct {
        struct problem problem;
        struct event_frame frames[MOST_FRAMES];
    } tail;
    tail.problem =
        (struct problem){kind_of(block, address), is_write ? ACTION_WRITE : ACTION_READ,
                         .entry = fault_call_of(thread).entry ?: counters_last_entry(&space->counters)};
    guarded_describe(block, tracees->began.ns, address, &tail.problem);
    announce_modules(tracees, &tail.problem.allocated);
    announce_modules(tracees, &tail.problem.freed);
    size_t count = fault_frames(tracees, thread, stack, 0, tail.frames);
    queue_event(tracees->queue,
                (struct event){EVENT_PROBLEM, .pid = thread->process->pid, .tid = thread->tid}, &tail,
                sizeof tail.problem + count * sizeof *tail.frames);
    uint8_t reported = block->reported_writes | (uint8_t)(1 << tail.problem.kind);
    if (is_write)
        remote_write(space->memory, found->record + offsetof(struct guarded_block, reported_writes),
                     &reported, sizeof reported);
}
