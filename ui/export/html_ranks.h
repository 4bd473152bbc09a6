/* This gives the HTML page a job's ranks, and each row's spread over them. */
#pragma once

#include "profile/ranks/spread.h"
#include "ui/report/json.h"

json_t *html_spread_of(struct spread spread);
json_t *html_ranks_of(const struct ranks *ranks);
