#include "tracer/sample/interleave.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define NOWHERE SIZE_MAX

struct announced_frame {
    const char *function, *file, *package;
    struct event_script_frame facts; /* Its id is 0 in the key. */
};

struct placing {
    const struct script_frame *frames;
    size_t count, native_count, outermost_of_interpreter;
    uint8_t landmarks[MOST_FRAMES];
    size_t places[MOST_SCRIPT_FRAMES]; /* Each frame is run by this native frame, or NOWHERE. */
};

void interleaver_init(struct interleaver *interleaver, struct outbox *outbox)
{
    interleaver->outbox = outbox;
    table_init(&interleaver->announced, sizeof(struct announced_frame), sizeof(struct announced_frame));
}

void interleaver_done(struct interleaver *interleaver)
{
    landmarks_done(&interleaver->landmarks);
    table_done(&interleaver->announced);
}

static uint32_t announce(struct interleaver *interleaver, const struct script_frame *frame,
                         uint32_t loop_depth)
{
    struct announced_frame key = {frame->function,
                                  frame->file,
                                  frame->package,
                                  {.line = frame->line,
                                   .bytes_read = frame->bytes_read,
                                   .loop_depth = (uint16_t)loop_depth,
                                   .is_called_by_user = frame->is_called_by_user}};
    size_t known = interleaver->announced.count;
    uint32_t id = table_intern(&interleaver->announced, &key) + 1;
    if (id <= known)
        return id;
    AUTO_FREE char *tail = NULL;
    size_t size = 0;
    const char *const strings[] = {key.function, key.file ?: "", key.package ?: "", frame->text ?: ""};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        for (const char *at = strings[i]; (*APPEND(tail, size) = *at); at++) {
        }
    key.facts.id = id;
    outbox_add(interleaver->outbox,
               &(struct event){EVENT_SCRIPT_FRAME, .tail_size = (uint32_t)size, .script_frame = key.facts},
               tail);
    return id;
}

/* The innermost frame may be on the interpreter's list before its native frame exists, or after. So the two
 * are paired from the outermost, if the native stack goes that far. */
static void place_by_landmarks(struct placing *placing, bool is_whole)
{
    size_t paired = 0;
    for (size_t step = 0; step < placing->native_count; step++) {
        size_t native = is_whole ? placing->native_count - 1 - step : step;
        enum landmark landmark = placing->landmarks[native];
        for (size_t next = paired; (landmark == LANDMARK_SCRIPT_CALL || landmark == LANDMARK_COMPILED_CALL) &&
                                   next < placing->count;
             next++) {
            size_t frame = is_whole ? next : placing->count - 1 - next;
            if (placing->frames[frame].landmark == landmark) {
                placing->places[frame] = native;
                paired = next + 1;
                break;
            }
        }
    }
}

/* The program that holds the interpreter is outside even the top level. */
static void place_by_addresses(struct placing *placing, const struct native_stack *stack, bool is_whole)
{
    size_t inside = is_whole ? placing->outermost_of_interpreter : stack->count;
    for (size_t i = 0; i < placing->count; i++) {
        remote_address address = placing->frames[i].address;
        while (address && inside && stack->frames[inside - 1].sp > address)
            inside--;
        placing->places[i] = address ? inside : NOWHERE;
    }
}

/* While a loop tests its condition, the interpreter's line is still the last one of the body. Returns how
 * many loops the frame is in at such a moment, and otherwise 0. */
static uint32_t depth_of_loop_test(const struct placing *placing, size_t first, size_t end)
{
    uint32_t depth = 0;
    for (size_t i = first; i < end && (depth || placing->landmarks[i] != LANDMARK_STATEMENT); i++)
        depth += placing->landmarks[i] == LANDMARK_LOOP;
    return depth;
}

static uint32_t flags_of(const struct placing *placing, const struct raw_sample *sample,
                         const struct native_stack *stack, size_t inside)
{
    if (sample->is_collecting || memchr(placing->landmarks, LANDMARK_COLLECTOR, inside))
        return SAMPLE_COLLECTING;
    bool is_in_evaluator =
        stack->count > 1 &&
        (placing->landmarks[0] ||
         range_holds((struct address_range){stack->frames[0].sp, stack->frames[1].sp}, sample->evaluator));
    return is_in_evaluator && !(sample->flags & SAMPLE_IN_KERNEL) ? SAMPLE_EVALUATING : 0;
}

static void place_frames(struct interleaver *interleaver, struct placing *placing,
                         const struct native_stack *stack, bool is_whole)
{
    place_by_addresses(placing, stack, is_whole);
    place_by_landmarks(placing, is_whole);
    size_t inner_place = 0;
    for (size_t i = placing->count; i-- > 0;) {
        const struct script_frame *frame = &placing->frames[i];
        size_t place = placing->places[i];
        uint32_t loop_depth =
            place == NOWHERE || !frame->line ? 0 : depth_of_loop_test(placing, inner_place, place);
        /* In a whole stack, a frame with no native one is just beginning or ending. Otherwise that was cut
         * off. */
        inner_place = place != NOWHERE ? place : is_whole ? inner_place : stack->count;
        if (frame->function)
            interleaver->frames[interleaver->count++] =
                (struct placed_frame){announce(interleaver, frame, loop_depth), inner_place};
    }
}

static void remember_frames(const struct interleaver *interleaver, struct thread_reporter_state *thread)
{
    thread->script_count = 0;
    for (size_t i = 0; i < interleaver->count; i++)
        *APPEND(thread->script, thread->script_count) = interleaver->frames[i].id;
}

void interleaver_place(struct interleaver *interleaver, const struct raw_sample *sample,
                       const struct native_stack *stack, bool is_whole)
{
    const struct layout *layout = sample->view.layout;
    struct thread_reporter_state *thread = &sample->shared->reporter;
    interleaver->count = interleaver->flags = 0;
    if (!sample->script_count && !sample->has_script_of_call)
        return;
    struct placing placing;
    placing.frames = sample->script;
    placing.count = sample->script_count;
    placing.native_count = stack->count;
    placing.outermost_of_interpreter = 0;
    memset(placing.landmarks, LANDMARK_NONE, stack->count);
    for (size_t i = 0; i < stack->count; i++) {
        if (!range_holds(layout->interpreter.range, stack->frames[i].pc))
            continue;
        placing.landmarks[i] =
            landmarks_find(&interleaver->landmarks, &layout->interpreter, stack->frames[i].pc);
        placing.outermost_of_interpreter = i;
    }
    if (sample->has_script_of_call) {
        for (size_t i = 0; i < thread->script_count; i++)
            interleaver->frames[interleaver->count++] =
                (struct placed_frame){thread->script[i], stack->count};
    } else {
        place_frames(interleaver, &placing, stack, is_whole);
        if (sample->own.entry)
            remember_frames(interleaver, thread);
    }
    if (interleaver->count)
        interleaver->flags = (sample->flags & SAMPLE_BESIDE_SCRIPT ? 0 : SAMPLE_HAS_SCRIPT) |
                             flags_of(&placing, sample, stack, interleaver->frames->inside);
}
