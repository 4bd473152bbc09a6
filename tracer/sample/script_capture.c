#include "tracer/sample/script_capture.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbols/exports.h"
#include "tracer/sample/script_stream.h"

#include <string.h>

static bool read_memory(void *cache, uint64_t address, void *bytes, size_t size)
{
    return page_cache_read(cache, address, bytes, size);
}

bool thread_may_run_scripts(const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    return space->script.tid ? thread_runs_scripts(thread)
                             : space->layout->host && space->layout->host->scripts;
}

/* With a graphical interface, the main thread is not the interpreter's. */
static bool has_evaluator_on_stack(const struct thread *thread, const struct mapping *interpreter,
                                   struct raw_sample *sample, size_t room)
{
    struct address_range code;
    remote_address sp = arch_sp(&sample->view.registers), word;
    if (!image_find_export(interpreter->module->image, sample->view.layout->host->scripts->evaluator, &code))
        return false;
    size_t size = remote_read_quickly(thread->tid, thread->process->space->memory, sp, sample->data,
                                      MIN(room, thread->stack_top - sp));
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, sample->data + at, sizeof word);
        if (word - interpreter->bias != code.start && range_holds(code, word - interpreter->bias))
            return true;
    }
    return false;
}

static void open_reader(struct script_capture *capture, const struct tracees *tracees, struct thread *thread,
                        struct raw_sample *sample, size_t room)
{
    struct script_state *script = &thread->process->space->script;
    const struct host *host = sample->view.layout->host;
    const struct mapping *interpreter = &sample->view.layout->interpreter;
    if (!interpreter->module || interpreter->module->traits.host != host ||
        !has_evaluator_on_stack(thread, interpreter, sample, room))
        return;
    script->tid = thread->tid;
    page_cache_begin(&capture->cache, thread->tid, thread->process->space->memory, &script->pages);
    script->reader =
        host->scripts->open(interpreter->module->image, interpreter->bias,
                            (struct host_reader){read_memory, &capture->cache}, &capture->strings);
    if (script->reader || capture->has_warned)
        return;
    capture->has_warned = true;
    queue_warning(
        tracees->queue,
        "Script lines are not sampled, since mextop cannot read the script stack of this version of "
        "%s. It knows %s. With --callers, it still finds the lines that call your extensions.",
        host->title, host->scripts->proven_versions);
}

/* A call that does not call back cannot change the script stack, so one word is enough to read. */
static bool is_in_known_call(const struct thread *thread, const struct raw_sample *sample)
{
    const struct address_space *space = thread->process->space;
    uint64_t top;
    return sample->own.id && sample->own.id == space->script.call_id &&
           remote_read_quickly(thread->tid, space->memory, space->script.reader->top_variable, &top,
                               sizeof top) == sizeof top &&
           top == space->script.top;
}

/* A callback may be in a compiled function too, so only the outermost one can be the call itself. */
static const struct script_frame *first_extension_frame(const struct script_stack *stack)
{
    for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count; frame++)
        if (frame->landmark == LANDMARK_COMPILED_CALL && !frame->function)
            return frame;
    return NULL;
}

static bool is_all_outside_call(const struct script_stack *stack, const struct raw_sample *sample)
{
    const struct script_frame *innermost = &stack->frames[stack->count - 1];
    return sample->view.ends_at_entry && sample->own.innermost_stack == sample->own.outermost_stack &&
           (innermost->address ? innermost->address > sample->own.outermost_stack
                               : innermost == first_extension_frame(stack));
}

void script_capture_take(struct script_capture *capture, const struct tracees *tracees, struct thread *thread,
                         struct raw_sample *sample, size_t room)
{
    struct script_state *script = &thread->process->space->script;
    if (!script->tid && thread_may_run_scripts(thread))
        open_reader(capture, tracees, thread, sample, room);
    if (!thread_runs_scripts(thread) || (sample->has_script_of_call = is_in_known_call(thread, sample)))
        return;
    struct script_stack *stack = &capture->stack;
    struct host_reader memory = {read_memory, &capture->cache};
    uint64_t start = clock_now();
    page_cache_begin(&capture->cache, thread->tid, thread->process->space->memory, &script->pages);
    if (!script->reader->read(script->reader, memory, stack))
        return;
    script_stream_locate(thread, memory, stack->frames);
    script->call_id =
        is_all_outside_call(stack, sample) && queue_has_room(tracees->queue) ? sample->own.id : 0;
    script->top = host_read_word(memory, script->reader->top_variable);
    page_cache_list_used(&capture->cache, &script->pages);
    capture->cost_ns = MAX(capture->cost_ns, clock_now() - start);

    bool is_bare = stack->count == 1 && !stack->frames->file && !sample->own.entry;
    script->is_running = !is_bare || !sample->view.only_sp_and_pc;
    sample->script = stack->frames;
    sample->script_count = script->is_running ? stack->count : 0;
    sample->evaluator = stack->evaluator;
}
