/* These functions apply the events that count and time calls. */
#pragma once

#include "profile/model/model.h"

void model_apply_totals(struct model *model, const struct event *event);
void model_apply_call(struct model *model, const struct event *event);
void model_add_entry_share(struct model *model, struct entry_share more);
