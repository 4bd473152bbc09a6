#include "tracer/sample/resolver.h"

#include "base/memory.h"
#include "tracer/sample/entry_frames.h"
#include "tracer/sample/interleave.h"
#include "wire/stub.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct resolver {
    struct queue *queue;
    struct outbox *outbox;
    struct announcer *announcer;
    enum probe_kind probes;
    struct unwinder *unwinder;
    struct native_stack stack;
    struct interleaver interleaver;
    struct event_frame frames[MOST_FRAMES + MOST_SCRIPT_FRAMES + MOST_LISTED_CALLS + 1];
    struct shared_thread **in_uncounted_calls;
    size_t in_uncounted_count;
};

struct resolver *resolver_new(struct queue *queue, struct outbox *outbox, struct announcer *announcer,
                              enum probe_kind probes)
{
    struct resolver *resolver = memory_zeroed(sizeof *resolver);
    resolver->queue = queue;
    resolver->outbox = outbox;
    resolver->announcer = announcer;
    resolver->probes = probes;
    resolver->unwinder = unwinder_new();
    interleaver_init(&resolver->interleaver, outbox);
    return resolver;
}

void resolver_free(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->in_uncounted_count; i++)
        shared_thread_release(resolver->in_uncounted_calls[i]);
    free(resolver->in_uncounted_calls);
    interleaver_done(&resolver->interleaver);
    unwinder_free(resolver->unwinder);
    free(resolver);
}

/* This search is much cheaper than unwinding, which the host's own time needs only beside a script. */
static bool may_hold_watched_frame(const struct raw_sample *sample)
{
    remote_address word = arch_pc(&sample->view.registers);
    if (!sample->view.layout->has_watched && !sample->own.last_gateway)
        return false;
    for (size_t at = ARCH_RED_ZONE;
         !layout_is_watched_code(sample->view.layout, word) &&
         !(sample->own.last_gateway && range_holds(sample->view.layout->converter, word));
         at += sizeof word) {
        if (at + sizeof word > sample->data_size)
            return false;
        memcpy(&word, sample->data + at, sizeof word);
    }
    return true;
}

static void unwind(struct resolver *resolver, struct raw_sample *sample)
{
    sample->is_host_time &= !resolver->in_uncounted_count || sample->is_independent;
    resolver->stack.count = 0;
    resolver->stack.truncated = resolver->stack.repaired = resolver->stack.is_glimpse =
        resolver->stack.is_of_coroutine = false;
    if (sample->stack == RAW_FRAMES) {
        memcpy(&resolver->stack, sample->data, sample->data_size);
    } else if (sample->stack == RAW_COPY) {
        bool is_of_interest =
            !sample->is_host_time || (!raw_sample_ends_at_script(sample) && may_hold_watched_frame(sample));
        sample->view.enough = is_of_interest ? 0 : sample->view.enough;
        sample->view.copy = sample->data;
        sample->view.copy_size = sample->data_size;
        if (is_of_interest || sample->script_count || sample->flags & SAMPLE_BESIDE_SCRIPT)
            unwinder_walk(resolver->unwinder, &sample->view, &resolver->stack);
    }
}

/* The frames outside a call serve only to place the script's. */
static void place_script(struct resolver *resolver, const struct raw_sample *sample)
{
    struct native_stack *stack = &resolver->stack;
    const struct stack_view *view = &sample->view;
    size_t count = stack->count;
    remote_address top = view->copy_start + view->copy_size - sizeof top;
    bool is_whole =
        !stack->truncated && !stack->is_glimpse && !stack->is_of_coroutine &&
        (!view->ends_at_entry || (sample->script_count && view->copy && top > view->end &&
                                  unwinder_walk_beyond_entry(resolver->unwinder, view, top, stack)));
    interleaver_place(&resolver->interleaver, sample, stack, is_whole);
    bool is_cut = raw_sample_ends_at_script(sample) && resolver->interleaver.count;
    /* The evaluator's own frame is the last that is kept. */
    stack->count = is_cut ? MIN(count, resolver->interleaver.frames->inside + 1) : count;
}

static const struct mapping *mapping_of(const struct resolver *resolver, const struct raw_sample *sample,
                                        size_t frame)
{
    return mapping_of_frame(sample->view.layout, &resolver->stack, frame);
}

static uint32_t announce(const struct resolver *resolver, const struct entry *entry)
{
    if (entry)
        announcer_send_entry(resolver->announcer, resolver->outbox, entry, resolver->probes);
    return entry ? entry->id : 0;
}

/* Finds the entries on the stack that lie outside the thread's counted calls. */
static struct nested_entries find_uncounted_entries(const struct resolver *resolver,
                                                    const struct raw_sample *sample)
{
    const struct native_stack *stack = &resolver->stack;
    struct nested_entries found = {0};
    for (size_t frame = stack->count; frame-- > 0 && stack->frames[frame].sp > sample->own.outermost_stack;) {
        const struct entry *called = entry_of_frame(sample->view.layout, stack, frame);
        uint32_t entry =
            called && called->point.is_provisional && called->point.obstacle ? 0 : announce(resolver, called);
        size_t at = 0;
        while (entry && at < found.count && found.ids[at] != entry)
            at++;
        if (!entry || at == MOST_NESTED_ENTRIES)
            continue;
        found.ids[at] = found.innermost = entry;
        found.count = MAX(found.count, at + 1);
    }
    return found;
}

static void add_totals(struct resolver *resolver, const struct raw_sample *sample, struct event_totals totals)
{
    struct event event = {
        .type = EVENT_TOTALS, .time = sample->time, .pid = sample->shared->pid, .totals = totals};
    outbox_add(resolver->outbox, &event, NULL);
}

/* A call that was under way at the attach counts as begun then, and ends when the stack says so. */
static void follow_old_calls(struct resolver *resolver, const struct raw_sample *sample,
                             const struct nested_entries *found)
{
    struct shared_thread *shared = sample->shared;
    struct nested_entries *joined = &shared->reporter.joined;
    size_t same = 0;
    while (same < MIN(joined->count, found->count) && joined->ids[same] == found->ids[same])
        same++;
    while (joined->count > same)
        add_totals(resolver, sample,
                   (struct event_totals){.entry = joined->ids[--joined->count], .open = -1});
    if (shared->reporter.counts_old_call) {
        *joined = *found;
        for (size_t i = 0; i < found->count; i++)
            add_totals(resolver, sample,
                       (struct event_totals){.entry = found->ids[i], .calls = 1, .open = 1, .joined = 1});
    }
    shared->reporter.counts_old_call = false;
    if (!found->count)
        shared->may_be_in_old_call = false;
}

static void note_uncounted_entry(struct resolver *resolver, const struct raw_sample *sample)
{
    struct shared_thread *shared = sample->shared;
    struct nested_entries found = find_uncounted_entries(resolver, sample);
    uint32_t entry = found.innermost;
    if (!entry && resolver->stack.truncated)
        return;
    follow_old_calls(resolver, sample, &found);
    shared->reporter.uncounted = found;
    shared->in_uncounted_call = entry != 0;

    for (size_t i = 0; i < resolver->in_uncounted_count; i++)
        if (resolver->in_uncounted_calls[i] == shared)
            return;
    if (entry)
        *APPEND(resolver->in_uncounted_calls, resolver->in_uncounted_count) = shared_thread_retain(shared);
}

static uint32_t uncounted_entry_of_process(struct resolver *resolver, pid_t pid)
{
    for (size_t i = resolver->in_uncounted_count; i-- > 0;) {
        struct shared_thread *shared = resolver->in_uncounted_calls[i];
        if (shared->ended || !shared->reporter.uncounted.count) {
            resolver->in_uncounted_calls[i] = resolver->in_uncounted_calls[--resolver->in_uncounted_count];
            shared_thread_release(shared);
        } else if (shared->pid == pid) {
            return shared->reporter.uncounted.innermost;
        }
    }
    return 0;
}

static void warn_if_no_helper(struct resolver *resolver, const struct raw_sample *sample)
{
    for (size_t frame = 0; frame + 1 < resolver->stack.count; frame++) {
        const struct mapping *mapping = mapping_of(resolver, sample, frame);
        const struct module *caller = mapping_of(resolver, sample, frame + 1)->module;
        struct entry *entry =
            mapping->module && caller && caller->traits.calls_routines
                ? module_entry_at(mapping->module, resolver->stack.frames[frame].pc - mapping->bias)
                : NULL;
        if (entry && atomic_exchange(&entry->taken_for_helper, false))
            queue_warning(
                resolver->queue,
                "%s was taken for a helper, since other code called it first, so %s's calls of it are not "
                "counted. Start %s under mextop to count them.",
                entry->point.symbol, entry->point.caller->title, entry->point.caller->title);
    }
}

static bool is_forwarding(const struct mapping *mapping, remote_address pc)
{
    struct address_range code;
    return mapping->module && image_find_export(mapping->module->image, NAME_OF(HEAP_FORWARDER), &code) &&
           range_holds(code, pc - mapping->bias);
}

/* Tells whether the thread was running our code, or libc's on its behalf. */
static bool is_our_overhead(const struct resolver *resolver, const struct raw_sample *sample)
{
    for (size_t frame = 0; frame < resolver->stack.count; frame++) {
        const struct mapping *mapping = mapping_of(resolver, sample, frame);
        /* An entry that ends in a jump leaves its callee directly below our wrapper. */
        if (sample->own.entry && resolver->stack.frames[frame].sp > sample->own.innermost_stack)
            return false;
        if (mapping->ours || module_is_followed(mapping->module))
            return mapping->ours && !(frame && is_forwarding(mapping, resolver->stack.frames[frame].pc));
    }
    return false;
}

/* This is how far a sample's frames have been written out. */
struct conversion {
    size_t count, natives_done;
    size_t calls_done, start_of_call; /* The frames of the next call that is listed begin here. */
};

/* The channel knows an entry even where the stack does not lead to it: from a coroutine's own stack, after a
 * jump, or through a dispatcher. */
static void add_entry_if_missing(struct resolver *resolver, const struct entry *entry, size_t first,
                                 size_t *count)
{
    for (size_t i = first; i < *count; i++)
        if (resolver->frames[i].module == entry->module->id &&
            range_holds(entry->point.code, resolver->frames[i].address))
            return;
    resolver->frames[(*count)++] =
        (struct event_frame){entry->point.code.start, entry->module->id, FRAME_NATIVE};
}

static void end_calls_below(struct resolver *resolver, const struct raw_sample *sample, remote_address sp,
                            struct conversion *done)
{
    for (; done->calls_done < sample->nest.count && sample->nest.calls[done->calls_done].stack < sp;
         done->calls_done++) {
        add_entry_if_missing(resolver, sample->nest.calls[done->calls_done].entry, done->start_of_call,
                             &done->count);
        done->start_of_call = done->count;
    }
}

static void add_native_frames(struct resolver *resolver, const struct raw_sample *sample, size_t end,
                              struct conversion *done)
{
    for (; done->natives_done < MIN(end, resolver->stack.count); done->natives_done++) {
        const struct native_frame *frame = &resolver->stack.frames[done->natives_done];
        const struct mapping *mapping = mapping_of(resolver, sample, done->natives_done);
        end_calls_below(resolver, sample, frame->sp, done);
        if (mapping->ours)
            continue;
        struct event_frame *converted = &resolver->frames[done->count++];
        *converted = (struct event_frame){.kind = FRAME_NATIVE};
        if (mapping->module) {
            announcer_send(resolver->announcer, resolver->outbox, mapping->module);
            converted->module = mapping->module->id;
            converted->address = frame->pc - mapping->bias;
            if (mapping->module->traits.serves_interpreter)
                converted->kind = FRAME_OF_INTERPRETER;
        }
    }
}

static size_t convert_frames(struct resolver *resolver, const struct raw_sample *sample, bool may_lack_entry)
{
    const struct interleaver *script = &resolver->interleaver;
    struct conversion done = {0};
    size_t placed = 0;
    for (; placed < script->count && script->frames[placed].inside < resolver->stack.count; placed++) {
        add_native_frames(resolver, sample, script->frames[placed].inside, &done);
        resolver->frames[done.count++] = (struct event_frame){script->frames[placed].id, 0, FRAME_SCRIPT};
    }
    add_native_frames(resolver, sample, SIZE_MAX, &done);
    if (resolver->stack.count)
        end_calls_below(resolver, sample, UINT64_MAX, &done);
    if (may_lack_entry)
        add_entry_if_missing(resolver, sample->own.called, 0, &done.count);
    for (; placed < script->count; placed++)
        resolver->frames[done.count++] = (struct event_frame){script->frames[placed].id, 0, FRAME_SCRIPT};
    return done.count;
}

static void remember_sleep(struct shared_thread *shared, const struct event_frame *frames, size_t count,
                           uint32_t flags)
{
    shared->reporter.frames = memcpy(memory_resize(shared->reporter.frames, count * sizeof *frames), frames,
                                     count * sizeof *frames);
    shared->reporter.frame_count = count;
    shared->reporter.frame_flags = flags;
}

static bool is_converting(const struct resolver *resolver, const struct raw_sample *sample)
{
    for (size_t frame = 0; sample->own.last_gateway && frame < resolver->stack.count; frame++) {
        const struct mapping *mapping = mapping_of(resolver, sample, frame);
        if (mapping->ours || module_is_followed(mapping->module))
            break;
        if (range_holds(sample->view.layout->converter, resolver->stack.frames[frame].pc))
            return true;
    }
    return false;
}

/* An entry that has no probe gets its time from the samples outside every call. */
static uint32_t charge_sampled_entry(struct resolver *resolver, const struct raw_sample *sample)
{
    const struct interleaver *script = &resolver->interleaver;
    uint32_t *entry = &sample->shared->reporter.sampled_entry;
    if (sample->stack != RAW_SAME_SLEEP)
        *entry = script->count && sample->is_independent
                     ? announce(resolver, entry_only_sampled(sample->view.layout, &resolver->stack,
                                                             script->frames->inside))
                     : 0;
    int64_t ns = (int64_t)sample->wall_ns;
    if (*entry)
        add_totals(resolver, sample, (struct event_totals){.entry = *entry, .total_ns = ns, .self_ns = ns});
    return *entry;
}

/* Sets the event's entry, and returns whether the sample is worth sending. */
static bool attribute(struct resolver *resolver, const struct raw_sample *sample, struct event *event)
{
    struct nested_entries uncounted =
        sample->seek_uncounted_call ? sample->shared->reporter.uncounted : (struct nested_entries){0};
    event->sample.entry = sample->own.entry ?: uncounted.innermost;
    for (const uint32_t *id = uncounted.ids; id < uncounted.ids + uncounted.count; id++)
        add_totals(resolver, sample,
                   (struct event_totals){.entry = *id,
                                         .total_ns = (int64_t)sample->wall_ns,
                                         .self_ns = !sample->own.entry && *id == uncounted.innermost
                                                        ? (int64_t)sample->wall_ns
                                                        : 0});
    event->sample.entry = event->sample.entry ?: charge_sampled_entry(resolver, sample);
    event->sample.call_id = sample->own.id;
    bool is_waiting = sample->flags & SAMPLE_WAITING;
    if (event->sample.entry || (is_waiting && !sample->waits_for_lock))
        return event->sample.entry;

    if (!sample->is_independent)
        event->sample.entry = sample->other.entry ?: uncounted_entry_of_process(resolver, event->pid);
    event->sample.call_id = sample->other.id;
    if (event->sample.entry)
        event->sample.flags |= SAMPLE_WORKER;
    else if (is_converting(resolver, sample))
        event->sample.converted_for = sample->own.last_gateway;
    return event->sample.entry || !is_waiting;
}

static void resolve(struct resolver *resolver, struct raw_sample *sample)
{
    struct shared_thread *shared = sample->shared;
    struct event event = {.time = sample->time, .pid = shared->pid, .tid = shared->tid};
    unwind(resolver, sample);

    bool overhead = sample->flags & SAMPLE_OVERHEAD || is_our_overhead(resolver, sample);
    if (sample->seek_uncounted_call && resolver->stack.count && !overhead)
        note_uncounted_entry(resolver, sample);
    /* Only a host that registers its routines as it runs has entries that can be taken for helpers. */
    const struct host *host = sample->view.layout->host;
    if (!sample->own.entry && host && host->registration_function)
        warn_if_no_helper(resolver, sample);
    const struct event_frame *frames = resolver->frames;
    const struct native_stack *stack = &resolver->stack;
    uint32_t flags = overhead ? SAMPLE_OVERHEAD : 0;
    size_t count = 0;
    place_script(resolver, sample);
    if (!overhead) {
        flags = (stack->count && stack->truncated ? SAMPLE_TRUNCATED : 0) |
                (stack->count && stack->repaired ? SAMPLE_REPAIRED : 0) | resolver->interleaver.flags;
        count = convert_frames(resolver, sample,
                               sample->own.entry &&
                                   ((sample->flags | flags) & SAMPLE_TRUNCATED || stack->is_of_coroutine));
    }
    if (sample->stack == RAW_SAME_SLEEP) {
        frames = shared->reporter.frames;
        count = shared->reporter.frame_count;
        flags = shared->reporter.frame_flags;
    } else if (sample->flags & SAMPLE_WAITING) {
        remember_sleep(shared, frames, count, flags);
    }

    event.type = EVENT_SAMPLE;
    event.tail_size = (uint32_t)(count * sizeof *frames);
    event.sample.flags = sample->flags | flags;
    event.sample.weight_ns = sample->weight_ns;
    event.sample.delay_ns = sample->wall_ns - MIN(sample->weight_ns, sample->wall_ns);
    event.sample.speed = sample->speed;
    /* A sample with no frames is the host's own time, unless it is known to be something else. */
    bool in_no_call = !count && !(event.sample.flags & (SAMPLE_UNSEEN | SAMPLE_OVERHEAD));
    bool wanted = in_no_call ? !(sample->flags & SAMPLE_WAITING) : attribute(resolver, sample, &event);
    if ((wanted || event.sample.flags & (SAMPLE_HAS_SCRIPT | SAMPLE_LOCKED_OUT)) &&
        !outbox_add(resolver->outbox, &event, frames))
        resolver->queue->lost_samples++;
}

static bool is_to_be_searched(const struct raw_sample *sample)
{
    return sample->seek_uncounted_call && (sample->stack == RAW_COPY || sample->stack == RAW_FRAMES);
}

static void run_job(void *payload, struct outbox *outbox)
{
    (void)outbox;
    struct raw_sample *sample = payload;
    resolve(sample->resolver, sample);
    sample->shared->stacks_to_search -= is_to_be_searched(sample);
    shared_thread_release(sample->shared);
    layout_release(sample->view.layout);
}

void resolver_queue(struct resolver *resolver, const struct raw_sample *sample)
{
    size_t size = sizeof *sample + sample->data_size,
           script_at = roundup(size, _Alignof(struct script_frame)),
           script_size = sample->script_count * sizeof *sample->script;
    struct job *job = job_new(run_job, script_at + script_size);
    struct raw_sample *copy = memcpy(job->payload, sample, size);
    copy->script = script_size ? memcpy((char *)copy + script_at, sample->script, script_size) : NULL;
    copy->resolver = resolver;
    shared_thread_retain(sample->shared)->stacks_to_search += is_to_be_searched(sample);
    layout_retain(sample->view.layout);
    queue_add(resolver->queue, job, false);
}
