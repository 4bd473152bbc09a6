/* This is what the model keeps about scripts, beside their frames in the stacks. */
#pragma once

#include "base/table.h"
#include "symbols/outline.h"
#include "wire/event.h"

#include <time.h>

/* Script frames are in this made-up module. */
#define SCRIPT_MODULE (UINT32_C(1) << 20)

/* A script function that has no file has one of these in its place. The first is followed by a name. */
#define SCRIPT_PACKAGE "package:"
#define SCRIPT_WORKSPACE "(workspace)"

struct script_text {
    const char *path;        /* This is the key. */
    struct timespec written; /* The file had this time of change when its text was kept. */
    bool is_installed, is_outlined;
    struct outline outline;
    uint32_t *line_starts; /* These are offsets in the file. They are listed only if they are needed. */
    size_t line_count;
};

/* The interpreter's thread was last seen with this script stack, in this entry or with 0 anywhere. */
struct latest_script {
    int32_t pid;
    uint32_t entry; /* The key ends here. */
    uint32_t stack;
};

struct scripts {
    bool are_sampled;              /* Some sample has a script stack that was read from outside. */
    struct event_frame *announced; /* The tracer's frame of each id is here, at the id less 1. */
    size_t announced_count;
    struct table texts, latest;
};

void scripts_init(struct scripts *scripts);
void scripts_done(struct scripts *scripts);

/* Tells whether a script function's `file` is a real one. It may be NULL. */
bool script_has_file(const char *file);
