/* A spot is one line of code as a crash or a problem shows it. Its strings are pooled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct model;

struct spot_row {
    bool is_known;
    bool is_in_extension;
    uint32_t function, module;
    const char *function_name, *label, *module_name;
    const char *file; /* It is NULL without line information. */
    unsigned line;
    const char *place;  /* It reads like "fir.c:12", or else names the function. */
    const char *text;   /* This is the line's source, or "". */
    const char *called; /* The extension called this function there. It may be NULL. */
};

struct spot_row spot_of_line(struct model *model, uint32_t line);

/* Gives the stack's site, as in profile/model/sites.h. It is not known for NO_STACK. */
struct spot_row spot_of_stack(struct model *model, uint32_t stack);

/* Reads like "in fill at fir.c:12", or "in fill (fir.mex)". The caller frees it. */
char *spot_phrase(const struct spot_row *spot);
