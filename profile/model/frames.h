/* Frames are the stacks again, as trees of source lines and of functions, with inlined code unfolded. They
 * grow as queries meet new stacks. All that depends on a frame's callers is worked out once, so that a query
 * is one pass over an array however deep the stacks are. A caller always comes before its callees. */
#pragma once

#include "base/table.h"
#include "profile/model/activity.h"

#include <stdbool.h>

#define NONE TABLE_NONE

/* This tells whose code a frame is in. */
enum code_kind {
    CODE_OWN,
    CODE_LIBRARY,
    CODE_HOST, /* This includes whatever the host calls. */
    CODE_KINDS
};

/* A FIRST_OF flag means that no caller has the same function, line, place or call, so that recursion counts
 * once. */
enum frame_flag {
    FIRST_OF_FUNCTION = 1,
    FIRST_OF_LINE = 2,
    FIRST_OF_PLACE = 4,
    FIRST_OF_CALL = 8,        /* The call goes from its caller's function to its own. */
    WATCHED_HAS_NO_LINE = 16, /* This describes the innermost frame in a watched module. */
};

struct frame {
    uint32_t caller, line; /* These are the key. */
    uint32_t function, place, path;
    uint32_t charged; /* Its time is charged to this place in the user's own source. */
    uint32_t watched; /* This is the row of the innermost watched module. */
    uint8_t flags, kind, activity;
};

/* A place is a line of a source file in one module, whatever functions the compiler made of it. */
struct place {
    const char *file;
    uint32_t number, module; /* The key ends here. */
    bool is_users;
    bool label_has_build;
    const char *label; /* It reads like "via fir.c:31", and is made on demand. */
};

/* A path is a chain of functions. */
struct path {
    uint32_t caller, function; /* These are the key. */
    uint32_t first_callee, next;
    uint8_t kind;
};

struct function_facts {
    const char *short_name;
    const char *label; /* This is the short name, and says if the function is inlined. */
    uint32_t module_row;
    uint8_t activity;
};

struct frames {
    struct table frames, places, paths;
    uint32_t first_root; /* This is the first path that has no caller. */
    uint32_t *of_node;   /* Each stack node has its innermost frame + 1 here, or 0. */
    size_t node_count;
    struct function_facts *functions; /* These are indexed by the function's id. */
    size_t function_count;
    unsigned revision; /* It goes up whenever the ids become void. */
};

void frames_init(struct frames *frames);
void frames_done(struct frames *frames);

/* Empties the cache, which makes all ids of frames, places and paths void. */
void frames_forget(struct frames *frames);

static inline const struct frame *frames_at(const struct frames *frames, uint32_t id)
{
    return (const struct frame *)(const void *)frames->frames.rows + id;
}

static inline const struct place *frames_place(const struct frames *frames, uint32_t id)
{
    return table_row(&frames->places, id);
}

static inline const struct path *frames_path(const struct frames *frames, uint32_t id)
{
    return (const struct path *)(const void *)frames->paths.rows + id;
}
