/* This finds where each frame of a sample's script stack lies among its native frames, and announces the
 * script frames to the view. It belongs to the reporter. */
#pragma once

#include "tracer/sample/landmarks.h"
#include "tracer/sample/raw_sample.h"
#include "tracer/send/outbox.h"

struct placed_frame {
    uint32_t id;   /* The view knows the frame by this. */
    size_t inside; /* This many native frames lie inside it. */
};

struct interleaver {
    struct outbox *outbox;
    struct landmarks landmarks;
    struct table announced;
    uint32_t flags; /* These sample flags say what the interpreter was doing. */
    size_t count;
    struct placed_frame frames[MOST_SCRIPT_FRAMES]; /* The innermost comes first. */
};

void interleaver_init(struct interleaver *interleaver, struct outbox *outbox);
void interleaver_done(struct interleaver *interleaver);

/* `is_whole` says that the native stack reaches the start of the thread. */
void interleaver_place(struct interleaver *interleaver, const struct raw_sample *sample,
                       const struct native_stack *stack, bool is_whole);
