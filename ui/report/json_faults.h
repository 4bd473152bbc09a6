/* This gives the JSON report its crash and its problems. Each is null where it does not apply. */
#pragma once

#include "ui/report/json.h"
#include "ui/report/report.h"

json_t *json_of_crash(const struct report *report);
json_t *json_of_problems(const struct report *report);

/* This says how much --check could check. */
json_t *json_of_coverage(const struct report *report);
