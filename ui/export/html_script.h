/* This gives the HTML page its tables of script lines and script functions. */
#pragma once

#include "ui/report/json.h"
#include "ui/report/report.h"

json_t *html_script_tables(struct script_profile *script, struct model *model);
