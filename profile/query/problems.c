#include "profile/query/problems.h"

#include "base/memory.h"
#include "profile/model/ownership.h"
#include "profile/query/problem_wording.h"

#include <stdlib.h>

/* These are the ids in reports. */
static const char *const problem_kinds[PROBLEM_KINDS] = {"overflow",      "underflow",  "use-after-free",
                                                         "double-free",   "wrong-free", "input-modified",
                                                         "api-off-thread"};

static struct spot_row spot_in_extension(struct model *model, uint32_t stack)
{
    struct spot_row spot = spot_of_stack(model, stack);
    spot.is_known &= spot.is_in_extension;
    return spot;
}

/* The stack then has the entry's start, for want of the line that jumped. */
static bool ends_in_unknown_jump(const struct model *model, const struct model_entry *entry, uint32_t stack)
{
    const struct stacks *stacks = &model->stacks;
    for (const struct stack_node *node; entry && stack != NO_STACK; stack = node->caller) {
        node = table_row(&stacks->nodes, stack);
        const struct event_frame *frame = table_row(&stacks->locations, node->location);
        if (frame->module == entry->module)
            return frame->address == entry->address;
    }
    return false;
}

static struct problem_row row_of(struct model *model, const struct model_problem *problem)
{
    const struct model_entry *entry = model_entry(model, problem->entry);
    return (struct problem_row){.problem = *problem,
                                .kind = problem_kinds[problem->kind],
                                .entry_name = entry ? entry->name : NULL,
                                .is_in_last_call = ends_in_unknown_jump(model, entry, problem->culprit),
                                .culprit = spot_in_extension(model, problem->culprit),
                                .allocated = spot_in_extension(model, problem->allocated),
                                .freed = spot_in_extension(model, problem->freed)};
}

/* A write is caught in the act in some blocks of a line, and leaves only its damage in the others. */
static struct problem_row *find_explanation(const struct problem_list *list, const struct problem_row *damage)
{
    for (struct problem_row *row = list->rows; row < list->rows + list->count; row++)
        if (row->problem.action == ACTION_WRITE && row->problem.kind == damage->problem.kind &&
            row->problem.entry == damage->problem.entry &&
            row->problem.argument == damage->problem.argument &&
            row->allocated.place == damage->allocated.place)
            return row;
    return NULL;
}

enum rank {
    RANK_HARM,
    RANK_DAMAGE,
    RANK_READ,
    RANKS
};

static enum rank rank_of(const struct model_problem *problem)
{
    return problem->action == ACTION_READ           ? RANK_READ
           : problem->action == ACTION_UNSEEN_WRITE ? RANK_DAMAGE
                                                    : RANK_HARM;
}

void problem_list_init(struct problem_list *list, struct model *model)
{
    *list = (struct problem_list){0};
    for (enum rank rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < model->problems.count; i++) {
            const struct model_problem *problem = &model->problems.list[i];
            if (rank_of(problem) != rank)
                continue;
            struct problem_row row = row_of(model, problem),
                               *explanation = rank == RANK_DAMAGE ? find_explanation(list, &row) : NULL;
            if (explanation)
                explanation->problem.count += problem->count;
            else
                *APPEND(list->rows, list->count) = row;
        }
    }
    for (struct problem_row *row = list->rows; row < list->rows + list->count; row++) {
        const struct spot_row *spot = problem_main_spot(row);
        row->is_in_package =
            spot->is_known && owner_of_module(model, model_module(model, spot->module)) != OWNER_USER;
        AUTO_FREE char *text = problem_describe(row, model->host);
        row->text = string_pool_add(&model->strings, text);
    }
}

void problem_list_done(struct problem_list *list)
{
    free(list->rows);
    *list = (struct problem_list){0};
}
