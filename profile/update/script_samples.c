#include "profile/update/script_samples.h"

#include "profile/update/script_frames.h"

/* The stack grows from its outermost frame. */
struct growth {
    struct model *model;
    uint32_t stack;
    bool is_cut;
};

static void grow(struct growth *growth, struct event_frame frame)
{
    frame.kind = frame.kind == FRAME_OF_INTERPRETER ? FRAME_NATIVE : frame.kind;
    bool is_cut = growth->is_cut;
    uint32_t longer =
        is_cut ? NO_STACK : stacks_intern_below(&growth->model->stacks, growth->stack, &frame, 1, &is_cut);
    growth->stack = is_cut ? growth->stack : longer;
    growth->is_cut = is_cut;
}

/* A run is the native frames between two script frames, the innermost first. Returns how many there are up to
 * the outermost of an extension, or 0. */
static size_t frames_in_library(const struct event_frame *run, size_t count)
{
    while (count && run[count - 1].kind == FRAME_OF_INTERPRETER)
        count--;
    return count;
}

/* Of the interpreter's frames below an extension, only the function that was called says anything. A library
 * that calls back is left out, since only some stacks are unwound that far. */
static bool grow_by_outer_run(struct growth *growth, const struct event_frame *run, size_t count)
{
    size_t end = model_frames_within_watched(growth->model, run, count), first = 0;
    bool has_extension = end;
    while (first + 1 < end && run[first + 1].kind == FRAME_OF_INTERPRETER)
        first++;
    if (growth->model->settings->all)
        first = 0, end = count;
    while (end > first)
        grow(growth, run[--end]);
    return has_extension;
}

static void remember_for_workers(struct model *model, int32_t pid, uint32_t entry, uint32_t stack)
{
    ((struct latest_script *)table_intern_row(&model->scripts.latest, &(struct latest_script){pid, entry, 0}))
        ->stack = stack;
}

/* A thread that makes calls of its own works for the script at large. */
static uint32_t stack_for_worker(const struct model *model, const struct event *sample)
{
    uint32_t entry = sample->sample.flags & SAMPLE_WORKER ? sample->sample.entry : 0;
    uint32_t row = table_find(&model->scripts.latest, &(struct latest_script){sample->pid, entry, 0});
    return row == TABLE_NONE ? NO_STACK
                             : ((const struct latest_script *)table_row(&model->scripts.latest, row))->stack;
}

static const char *job_below_script(const struct model *model, uint32_t flags, bool has_native_frames)
{
    const struct host *host = model->host;
    if (flags & SAMPLE_LOCKED_OUT && host->scripts && host->scripts->global_lock)
        return host->scripts->global_lock->job;
    return flags & SAMPLE_COLLECTING && !has_native_frames && host->collector ? host->collector->job : NULL;
}

void script_samples_add(struct model *model, const struct event *sample, struct cell_key *key)
{
    const struct event_frame *frames = event_tail(sample);
    size_t count = sample->tail_size / sizeof *frames;
    bool is_worker = key->flags & SAMPLE_BESIDE_SCRIPT, has_called_back = false;
    struct growth growth = {model, is_worker ? stack_for_worker(model, sample) : NO_STACK, false};
    for (size_t i = count; i-- > 0;) {
        if (frames[i].kind != FRAME_SCRIPT || frames[i].address - 1 >= model->scripts.announced_count)
            continue;
        has_called_back |= grow_by_outer_run(&growth, frames + i + 1, count - i - 1);
        grow(&growth, model->scripts.announced[frames[i].address - 1]);
        count = i;
    }
    if (growth.stack == NO_STACK || !model->host || key->flags & SAMPLE_OVERHEAD)
        return;
    bool has_own_script = count < sample->tail_size / sizeof *frames;
    if (!is_worker)
        remember_for_workers(model, sample->pid, 0, growth.stack);
    if (has_own_script && sample->sample.entry)
        remember_for_workers(model, sample->pid, sample->sample.entry, growth.stack);

    size_t in_extension = model_frames_within_watched(model, frames, count), end = in_extension;
    /* An entry that ends in a jump leaves no frame of its own. */
    bool is_extensions = in_extension || (sample->sample.entry && !has_called_back);
    if (model->settings->all || (is_extensions && !in_extension && !is_worker))
        end = count;
    else if (!in_extension && !(key->flags & SAMPLE_COLLECTING))
        end = frames_in_library(frames, count);
    const char *job = is_worker && !has_own_script && !in_extension
                          ? "worker threads"
                          : job_below_script(model, key->flags, end);
    if (job)
        grow(&growth, script_frames_for_job(model, job));
    while (end)
        grow(&growth, frames[--end]);
    key->script_stack = growth.stack;
    key->flags |= is_extensions ? CELL_IN_EXTENSION : frames_in_library(frames, count) ? CELL_IN_LIBRARY : 0;
    model->scripts.are_sampled = true;
}
