/* This writes the parts of the JSON report that are about a job's tasks and ranks. */
#pragma once

#include "profile/ranks/spread.h"
#include "ui/report/json.h"

json_t *json_of_exit(struct host_exit exit);
json_t *json_of_spread(struct spread spread);

/* Gives an object with the process's pid, machine and rank. */
json_t *json_of_process(struct model *model, int32_t pid);

json_t *json_of_tasks(const struct model *model);
json_t *json_of_ranks(const struct ranks *ranks, bool is_sampled);
