/* This matches one process's GPU records to its calls. A kernel's or copy's correlation id leads to the API
 * call that issued it, whose thread and time lead to a call. The GPU's own time is never used, since work
 * outlives calls. Records come in any order, and wait here for what they need. */
#pragma once

#include "profile/model/model.h"

struct gpu_join;

struct gpu_join *gpu_join_new(struct model *model, int32_t pid);
void gpu_join_free(struct gpu_join *join);

/* Takes the same events as call_index_apply. */
void gpu_join_add_call(struct gpu_join *join, const struct event *event);

/* `name` must be one of the model's pooled strings. */
void gpu_join_add_record(struct gpu_join *join, const struct gpu_message *record, const char *name);

/* Adds to the model the records that can be matched by now. With `is_last`, it adds them all. */
void gpu_join_settle(struct gpu_join *join, uint64_t now, bool is_last);
