#include "profile/model/problems.h"

#include <stdlib.h>

void problems_init(struct problems *problems)
{
    *problems = (struct problems){0};
    table_init(&problems->keys, sizeof(struct problem_key), sizeof(struct problem_key));
    table_init(&problems->blocks, 3 * sizeof(uint64_t), 3 * sizeof(uint64_t));
    table_init(&problems->refined, offsetof(struct refined_stack, refined), sizeof(struct refined_stack));
}

void problems_done(struct problems *problems)
{
    free(problems->list);
    table_done(&problems->keys);
    table_done(&problems->blocks);
    table_done(&problems->refined);
}
