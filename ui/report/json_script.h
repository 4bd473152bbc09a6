/* These give the JSON report's lists of script lines and script functions. */
#pragma once

#include "profile/query/script.h"
#include "ui/report/json.h"

json_t *json_of_script_lines(const struct script_profile *script);
json_t *json_of_script_functions(const struct script_profile *script);
