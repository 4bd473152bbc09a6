/* These write the formats of other programs, each with the samples in scope. The table of formats is in
 * formats.c. */
#pragma once

#include "ui/report/report.h"

void export_callgrind(struct report *report, FILE *stream);
void export_folded(struct report *report, FILE *stream);
void export_html(struct report *report, FILE *stream);
void export_pprof(struct report *report, FILE *stream);
void export_speedscope(struct report *report, FILE *stream);
void export_trace(struct report *report, FILE *stream);

/* Returns the whole name, with the build where there are several. */
const char *export_function_name(struct model *model, uint32_t function);

/* Lists those names for every function. With `needs_modules`, a name that two watched modules have is
 * followed by its module, for readers that would merge them. The caller frees the list. */
const char **export_function_names(struct report *report, bool needs_modules);

/* Names what stands above a stack. That is its module, so that two entries of one name stay apart, or why its
 * callers are missing. */
const char *export_root_name(struct model *model, const struct leaf *leaf, uint32_t outermost_frame);

/* This holds the frames of a leaf, outermost first. */
struct export_stack {
    uint32_t *frames;
    size_t count, room;
};

void export_stack_fill(struct export_stack *stack, const struct model *model, const struct leaf *leaf);
void export_stack_done(struct export_stack *stack);

/* Gives valid UTF-8 with a space for each control character, for formats made of lines. The caller frees it.
 */
char *export_on_one_line(const char *text);

#define EXPORT_WAITING "[waiting]"
