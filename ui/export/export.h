/* The formats of other programs, and what they share. Each holds the samples in scope. */
#pragma once

#include "ui/report/report.h"

void export_callgrind(struct report *report, FILE *stream);
void export_folded(struct report *report, FILE *stream);
void export_html(struct report *report, FILE *stream);
void export_pprof(struct report *report, FILE *stream);
void export_speedscope(struct report *report, FILE *stream);
void export_trace(struct report *report, FILE *stream);

/* The whole name, with the build where there are several. */
const char *export_function_name(struct model *model, uint32_t function);

/* The same for every function, with the module after a name that two watched modules have, for readers that
 * would merge those. Without `needs_modules`, none gets it. The caller frees the list. */
const char **export_function_names(struct report *report, bool needs_modules);

/* What stands above a stack: its module, so that two mexFunctions stay apart, or why its callers are missing.
 */
const char *export_root_name(struct model *model, const struct leaf *leaf, uint32_t outermost_frame);

/* The frames of a leaf, outermost first. */
struct export_stack {
    uint32_t *frames;
    size_t count, room;
};

void export_stack_fill(struct export_stack *stack, const struct model *model, const struct leaf *leaf);
void export_stack_done(struct export_stack *stack);

/* For formats made of lines: valid UTF-8, with a space for each control character. The caller frees it. */
char *export_on_one_line(const char *text);

#define EXPORT_WAITING "[waiting]"
