/* Frames are the stacks again, as trees of source lines and of functions, with inlined code expanded. They
 * grow as queries meet new stacks. All that depends on a frame's callers is worked out once, so that a query
 * is one pass over an array however deep the stacks are. A caller always comes before its callees.
 *
 * The same tree holds each stack a second time, with the insides of libraries folded away. */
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

enum owner {
    OWNER_LIBRARY,
    OWNER_WRAPPER, /* A tool wrote it, to connect the user's code to the host. */
    OWNER_PACKAGE, /* It is in an extension or a script that the user only installed. */
    OWNER_USER
};

/* A FIRST_OF flag means that no caller has the same function, line, place or call, so that recursion counts
 * once. */
enum frame_flag {
    FIRST_OF_FUNCTION = 1,
    FIRST_OF_LINE = 2,
    FIRST_OF_PLACE = 4,
    FIRST_OF_CALL = 8,        /* The call goes from its caller's function to its own. */
    WATCHED_HAS_NO_LINE = 16, /* This describes the innermost frame in a watched module. */
    IS_SLIGHT = 32,           /* It is a library's, but counts as a part of its caller. */
    HAS_KNOWN_ORIGIN = 64,    /* It or a caller is neither a library's nor nameless. */
    IS_FOR_WRAPPER = 128,     /* The nearest frame that is not a library's is a wrapper's. */
};

struct frame {
    uint32_t caller, line; /* These are the key. */
    uint32_t function, place, path;
    uint32_t charged; /* Its time is charged to this place in the user's own source. */
    uint32_t watched; /* This is the row of the innermost watched module. */
    uint8_t flags, kind, owner;
    /* Only the frames of a real stack have these. */
    uint8_t fold_state;
    uint32_t activities;
    uint32_t folded; /* This frame stands for it when libraries are folded. */
};

/* A place is a line of a source file, whatever functions the compiler made of it. Where several modules share
 * the file, `module` is the first of them. */
struct place {
    const char *file;
    uint32_t number, module; /* The key ends here. */
    uint8_t owner;
    bool label_has_build;
    const char *label; /* It reads like "via fir.c:31", and is made on demand. */
};

/* Tells whether the time of libraries is charged to such a line. */
static inline bool place_is_of_interest(const struct place *place)
{
    return place->owner >= OWNER_PACKAGE;
}

struct file_facts {
    const char *path;
    uint64_t module; /* The key ends here. */
    /* The places in it go by this path and module. */
    const char *shared_path;
    uint32_t shared_module;
    uint8_t owner;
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
    const char *bare_name;
    uint32_t module_row;
    uint32_t activities;
    /* A wrapper's time belongs to the line that declares the user's function, if that is known. */
    const char *wrapped_file;
    unsigned wrapped_line;
    uint32_t sharers; /* This many other modules have the same function, and their time is folded into it. */
    uint8_t owner;
    bool is_slight, is_nameless;
};

/* The first module or function that was met under a key stands for the later ones. */
struct shared_thing {
    const char *name, *path;
    uint64_t variant; /* The key ends here. */
    const char *first_path;
    uint32_t first;
    bool is_set;
};

struct frames {
    struct table frames, places, paths, files;
    struct table shared_files, shared_functions; /* See sharing.h. */
    uint32_t first_root;                         /* This is the first path that has no caller. */
    uint32_t *of_node;                           /* Each stack node has its innermost frame + 1 here, or 0. */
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
