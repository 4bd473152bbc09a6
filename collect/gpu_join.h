/* Matches one process's GPU records to its calls: a kernel or copy leads by its correlation id to the API
 * call that issued it, and that by its thread and time to a call. Never by the GPU's own time, since work
 * outlives calls. Records come in any order, and wait here for what they need. */
#pragma once

#include "profile/model/model.h"

struct gpu_join;

struct gpu_join *gpu_join_new(struct model *model, int32_t pid);
void gpu_join_free(struct gpu_join *join);

/* See call_index_apply. */
void gpu_join_add_call(struct gpu_join *join, const struct event *event);

/* `name` is pooled. */
void gpu_join_add_record(struct gpu_join *join, const struct gpu_message *record, const char *name);

/* Adds to the model what can be matched by now, or with `is_last` all. */
void gpu_join_settle(struct gpu_join *join, uint64_t now, bool is_last);
