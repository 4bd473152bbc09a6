/* These functions change the model's facts. Only collect/ and recording/ may call them. */
#pragma once

#include "profile/model/model.h"

/* `fd` is the file of an EVENT_MODULE or EVENT_ROOT, which the model takes over, or -1. */
void model_apply(struct model *model, const struct event *event, int fd);

/* A warning that the model has already is not added again. */
void model_add_warning(struct model *model, const char *text);

void model_set_gpu_state(struct model *model, enum gpu_state state, const char *reason);

/* Forgets all counts and times so far. */
void model_reset(struct model *model, uint64_t now);

/* Notes that a program of this name has run. */
void model_add_program(struct model *model, const char *name);

void model_warn_of_cut_stacks(struct model *model);
