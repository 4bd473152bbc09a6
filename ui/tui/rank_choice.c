#include "ui/tui/rank_choice.h"

#include "base/memory.h"

#include <stdlib.h>

static enum role role_of(const struct list *list, const void *row)
{
    (void)list;
    const struct rank_row *rank = row;
    return *rank->state_text && (rank->state == TASK_SILENT || rank->state == TASK_FAILED) ? ROLE_HOT
                                                                                           : ROLE_PLAIN;
}

void rank_choice_fill_list(struct list *list, const struct grid_shape *shape, const struct ranks *ranks,
                           const char *filter, bool hold)
{
    if (list->grid.shape != shape) {
        list_done(list);
        *list = (struct list){.role_of = role_of};
    }
    list_set_rows(list, shape, ranks->rows, ranks->count, 0, filter, hold);
}

void rank_choice_open(struct tui *tui, const struct rank_row *rank)
{
    struct error error;
    struct model *own = rank->path && tui->job_hooks.open_task
                            ? tui->job_hooks.open_task(tui->job_hooks.context, rank->path, &error)
                            : tui->model;
    if (!own) {
        tui_say(tui, text_copy(error.text));
        return;
    }
    struct chosen_rank *chosen = &tui->rank;
    *chosen =
        (struct chosen_rank){.key = rank->key,
                             .label = text_format("%s%s%s%s", rank->kind == RANK_OF_STEP ? "rank " : "",
                                                  rank->label, *rank->machine ? " on " : "", rank->machine)};
    for (size_t i = 0; own == tui->model && i < rank->pid_count; i++)
        *APPEND(chosen->pids, chosen->pid_count) = rank->pids[i];
    tui->start_over(tui, own);
}

void rank_choice_close(struct tui *tui)
{
    struct chosen_rank chosen = tui->rank;
    tui->rank = (struct chosen_rank){0};
    tui->start_over(tui, chosen.pids ? tui->model : tui->job_hooks.model_of_job(tui->job_hooks.context));
    free(chosen.pids);
    free(chosen.label);
}
