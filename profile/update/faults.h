/* This adds crashes to the model, and the problems that --check finds. */
#pragma once

#include "profile/model/model.h"

void faults_apply_crash(struct model *model, const struct event *event);
void faults_apply_problem(struct model *model, const struct event *event);

/* Adds repeats of a problem from the shared tables. Unless `is_last`, it returns false and adds nothing while
 * a module or the entry is not known yet. */
bool faults_add_listed(struct model *model, const struct listed_problem *listed, uint64_t count,
                       bool is_last);

/* Converts the agent's frames, up to a 0. Returns how many there are, and clears `*are_known` if a module is
 * not. */
size_t faults_convert_frames(const struct model *model, const uint64_t *words, size_t most,
                             struct event_frame *frames, bool *are_known);

/* Returns the problem's row, whose count is the caller's to raise. Returns NULL if there is no room for it.
 */
struct model_problem *faults_intern_problem(struct model *model, struct model_problem added);
