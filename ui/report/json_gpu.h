/* This gives the GPU's figures as JSON. */
#pragma once

#include "ui/report/json.h"
#include "ui/report/report.h"

/* Returns the JSON report's `gpu`. */
json_t *json_of_gpu(const struct report *report);
