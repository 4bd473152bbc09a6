#include "tracer/sample/script_capture.h"

#include "base/clock.h"
#include "base/memory.h"
#include "symbols/exports.h"
#include "tracer/sample/script_stream.h"

#include <stdlib.h>
#include <string.h>

static bool read_memory(void *cache, uint64_t address, void *bytes, size_t size)
{
    return page_cache_read(cache, address, bytes, size);
}

bool thread_may_run_scripts(const struct thread *thread)
{
    const struct address_space *space = thread->process->space;
    const struct script_state *script = &space->script;
    if (script->host != space->layout->host)
        return space->layout->host && space->layout->host->scripts;
    return script->reader && (!script->tid || script->tid == thread->tid);
}

bool script_capture_is_global_lock(const struct thread *thread, remote_address futex)
{
    const struct script_reader *reader = thread->process->space->script.reader;
    return reader && range_holds(reader->global_lock, futex);
}

/* Where many threads run scripts, each works for its own. */
void script_capture_note_role(const struct thread *thread, struct raw_sample *sample)
{
    const struct address_space *space = thread->process->space;
    bool runs_scripts = thread_runs_scripts(thread);
    sample->is_independent = runs_scripts && !space->script.tid;
    sample->other = sample->own.entry || sample->is_independent ? (struct open_calls){0}
                                                                : counters_newest_call(&space->counters);
    sample->flags &= ~(uint32_t)SAMPLE_BESIDE_SCRIPT;
    if (runs_scripts ? thread->script.is_helper : space->script.running_tid != 0)
        sample->flags |= SAMPLE_BESIDE_SCRIPT;
}

/* With a graphical interface, the main thread is not the interpreter's. And until it runs a script, the
 * interpreter may not have set its variables. */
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
    if (!interpreter->module || !has_evaluator_on_stack(thread, interpreter, sample, room))
        return;
    page_cache_begin(&capture->cache, thread->tid, thread->process->space->memory, &thread->script.pages);
    free(script->reader);
    *script = (struct script_state){
        .host = host,
        .reader = host->scripts->open(interpreter->module->image, interpreter->bias,
                                      (struct host_reader){read_memory, &capture->cache}, &capture->strings),
        .tid = host->scripts->runs_on_many_threads ? 0 : thread->tid,
        .stream = script->stream};
    const struct process *process = thread->process;
    for (size_t at = 0; script->reader && script->reader->note_argument && at < process->arguments_size;
         at += strlen(process->arguments + at) + 1)
        script->reader->note_argument(script->reader, process->arguments + at);
    if (script->reader || capture->has_warned)
        return;
    capture->has_warned = true;
    queue_warning(
        tracees->queue,
        "Script lines are not sampled, since mextop cannot read the script stack of this version of "
        "%s. It knows %s.%s",
        host->title, host->scripts->proven_versions,
        host->caller_style ? " With --callers, it still finds the lines that call your extensions." : "");
}

/* A call that does not call back cannot change the script stack, so one word is enough to read. */
static bool is_in_known_call(const struct thread *thread, const struct raw_sample *sample)
{
    const struct address_space *space = thread->process->space;
    uint64_t top;
    return sample->own.id && sample->own.id == thread->script.call_id &&
           remote_read_quickly(thread->tid, space->memory, thread->script.top_variable, &top, sizeof top) ==
               sizeof top &&
           top == thread->script.top;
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

static bool read_stack(struct script_capture *capture, struct thread *thread)
{
    struct script_reader *reader = thread->process->space->script.reader;
    struct host_reader memory = {read_memory, &capture->cache};
    page_cache_begin(&capture->cache, thread->tid, thread->process->space->memory, &thread->script.pages);
    thread->script.has_stack =
        !reader->select_thread || reader->select_thread(reader, memory, thread->inner_tid);
    capture->stack.is_collecting = false;
    bool is_read = thread->script.has_stack && reader->read(reader, memory, &capture->stack);
    if (is_read) {
        script_stream_locate(thread, memory, capture->stack.frames);
        thread->script.top_variable = reader->top_variable;
        thread->script.top = host_read_word(memory, reader->top_variable);
    }
    page_cache_list_used(&capture->cache, &thread->script.pages);
    return is_read;
}

static void note_roles(struct script_state *script, pid_t tid, bool is_running, bool is_leading)
{
    if (is_running || script->running_tid == tid)
        script->running_tid = is_running ? tid : 0;
    if (is_leading || script->leading_tid == tid)
        script->leading_tid = is_leading ? tid : 0;
}

/* Returns false for a thread that is idle, as at the prompt or in a pool: it is blocked with none of the
 * user's scripts on its stack, and in no call. */
static bool note_what_runs(struct thread *thread, const struct script_stack *stack,
                           const struct raw_sample *sample)
{
    struct script_state *script = &thread->process->space->script;
    const struct script_support *support = script->host->scripts;
    bool is_users =
        support->has_own_frame ? support->has_own_frame(stack) : stack->count > 1 || stack->frames->file;
    bool is_blocked = sample->view.only_sp_and_pc || (!script->tid && sample->ends_wait);
    bool is_running = is_users || !is_blocked || sample->own.entry || sample->flags & SAMPLE_LOCKED_OUT;
    note_roles(script, thread->tid, is_running, is_users);
    thread->script.is_helper = !is_users && script->leading_tid;
    return is_running;
}

void script_capture_take(struct script_capture *capture, const struct tracees *tracees, struct thread *thread,
                         struct raw_sample *sample, size_t room)
{
    struct script_state *script = &thread->process->space->script;
    if (script->host != sample->view.layout->host && thread_may_run_scripts(thread))
        open_reader(capture, tracees, thread, sample, room);
    if (!script->reader || (script->tid && script->tid != thread->tid) ||
        (sample->has_script_of_call = is_in_known_call(thread, sample)))
        return;
    const struct script_stack *stack = &capture->stack;
    uint64_t start = clock_now();
    bool is_read = read_stack(capture, thread);
    capture->cost_ns = MAX(capture->cost_ns, clock_now() - start);
    if (!thread->script.has_stack)
        note_roles(script, thread->tid, false, false);
    bool is_running = is_read && note_what_runs(thread, stack, sample);
    script_capture_note_role(thread, sample);
    if (is_read)
        thread->script.call_id =
            is_all_outside_call(stack, sample) && queue_has_room(tracees->queue) ? sample->own.id : 0;
    if (!is_running)
        return;
    sample->script = stack->frames;
    sample->script_count = stack->count;
    sample->evaluator = stack->evaluator;
    sample->is_collecting = stack->is_collecting;
}
