/* This says in words what a problem is, and what to do about it. */
#pragma once

#include "profile/query/problem_row.h"
#include "symbols/hosts/host.h"

/* `host` may be NULL. The caller frees the result. */
char *problem_describe(const struct problem_row *row, const struct host *host);
