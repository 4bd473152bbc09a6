#include "profile/findings/tasks.h"

#include "base/memory.h"

static void name_tasks_in_state(const struct subject *subject, enum task_state state, const char *why)
{
    const struct model *model = subject->model;
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    for (const struct task *task = model->tasks; task < model->tasks + model->task_count; task++)
        if (task_state(task) == state)
            *APPEND(names, count) = text_file_name(task->path);
    AUTO_FREE char *list = text_list(names, count);
    if (count)
        add_note(subject, text_format("%zu of the %zu recordings %s unfinished, %s: %s.", count,
                                      model->task_count, count == 1 ? "is" : "are", why, list))
            ->is_routine = state == TASK_RUNNING;
}

static void name_unfinished_tasks(const struct subject *subject)
{
    name_tasks_in_state(subject, TASK_SILENT, "with no update for a while, as when a task is killed");
    name_tasks_in_state(subject, TASK_RUNNING, "and lately updated");
}

void warn_about_tasks(const struct subject *subject)
{
    const struct model *model = subject->model;
    if (model->task_count > 1)
        name_unfinished_tasks(subject);
    else if (model->is_cut_short)
        add_note(subject, text_format("%s is unfinished: mextop was killed, or is still writing it.",
                                      model->is_merged ? model->tasks->path : "This recording"))
            ->is_routine = model->is_merged;
    if (model->pooled)
        add_note(subject, text_copy("This merge is large, so the ranks' samples are pooled. All times are "
                                    "kept, but the exports do not tell threads apart."))
            ->is_routine = true;
}
