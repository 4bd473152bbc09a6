/* This splits a host's output into text and escape sequences, so that harmful ones can be left out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    LONGEST_ESCAPE = 96
};

struct escapes {
    char held[LONGEST_ESCAPE + 1]; /* This is a sequence that has yet to end. */
    size_t held_size;
    bool is_in_string, is_too_long;
    bool is_alternate; /* A pager or an editor has the screen. */
    char last_text;    /* This is the byte of text that came right before, or else 0. */
};

/* A rule gets a whole sequence, less its ESC. It returns what to send instead, or NULL to keep it. */
typedef const char *escape_rule(const char *sequence, const struct escapes *state);

/* Control strings, such as a window's title, and overlong sequences are always left out. The caller frees the
 * result. */
char *escapes_filter(struct escapes *state, escape_rule *rule, const char *bytes, size_t size,
                     size_t *new_size);

/* Lets only usual sequences through, since odd ones make libvterm hang or crash. */
escape_rule escapes_for_pane;

/* This is for output that is printed later. It leaves out questions, and what would erase earlier output. */
escape_rule escapes_for_replay;
