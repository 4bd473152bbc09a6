/* These queries look up the functions, lines, frames and stacks that a profile's ids stand for. A pointer is
 * valid until a query fills a cache. */
#pragma once

#include "profile/model/frames.h"
#include "profile/model/records.h"
#include "profile/model/stacks.h"

struct model;

/* Every id is below its count, so an array of that size can be indexed by id. */
struct id_counts {
    size_t functions, locations, paths, threads;
    size_t functions_in_frames; /* The functions of all frames have ids below this. */
};

struct id_counts query_id_counts(const struct model *model);

/* These describe the source. */
const struct function *query_function(const struct model *model, uint32_t id);
const struct line *query_line(const struct model *model, uint32_t id);
const struct place *query_place(const struct model *model, uint32_t id);

/* Returns the place of a line that a module's code has, or NONE if it has no time. */
uint32_t query_place_of_line(struct model *model, uint32_t module, const char *file, unsigned number);

/* Gives the function's shortened name, which says if it is inlined. */
const char *query_function_label(const struct model *model, uint32_t id);

/* Returns the function at which the entry is entered, whether it was sampled or not. */
uint32_t query_function_of_entry(struct model *model, const struct model_entry *entry);

/* These walk the stacks with inlined code expanded, by line or by function. */
const struct frame *query_frame(const struct model *model, uint32_t id);
const struct path *query_path(const struct model *model, uint32_t id);
uint32_t query_first_root_path(const struct model *model);

/* When this number changes, all earlier ids of frames, places and paths are void, and so is a profile. */
unsigned query_frames_revision(const struct model *model);

/* These walk the stacks by address. A location has one line for each level of inlining, innermost first. */
const struct stack_node *query_stack_node(const struct model *model, uint32_t id);
const struct location *query_location(const struct model *model, uint32_t id);
const struct line *query_location_line(const struct model *model, const struct location *location,
                                       size_t level);
