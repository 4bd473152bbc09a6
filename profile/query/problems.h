/* This query lists the problems that --check has found, each once. Reads, which harm least, come last. */
#pragma once

#include "profile/query/problem_row.h"

struct problem_list {
    struct problem_row *rows;
    size_t count;
};

void problem_list_init(struct problem_list *list, struct model *model);
void problem_list_done(struct problem_list *list);

/* Returns the one line that stands for the problem. It may not be known. */
static inline const struct spot_row *problem_main_spot(const struct problem_row *row)
{
    return row->culprit.is_known ? &row->culprit : &row->allocated;
}
