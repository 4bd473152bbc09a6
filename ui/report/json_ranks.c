#include "ui/report/json_ranks.h"

#include "base/text.h"
#include "profile/ranks/job.h"

static json_t *rank_or_null(int32_t rank)
{
    return rank == NO_RANK ? json_null() : json_integer(rank);
}

static json_t *text_or_null(const char *text)
{
    return json_text(*text ? text : NULL);
}

json_t *json_of_exit(struct host_exit exit)
{
    if (!exit.known)
        return json_null();
    return exit.signal ? OBJECT({"signal", json_integer(exit.signal)})
                       : OBJECT({"code", json_integer(exit.code)});
}

json_t *json_of_spread(struct spread spread)
{
    if (!spread.is_known)
        return json_null();
    return OBJECT({"min_s", json_seconds(spread.min_ns)}, {"mean_s", json_seconds(spread.mean_ns)},
                  {"max_s", json_seconds(spread.max_ns)});
}

json_t *json_of_process(struct model *model, int32_t pid)
{
    struct whereabouts where = query_whereabouts(model, pid);
    return OBJECT({"pid", json_integer(where.real_pid)}, {"machine", text_or_null(where.machine)},
                  {"rank", rank_or_null(where.rank)});
}

json_t *json_of_tasks(const struct model *model)
{
    json_t *list = json_array();
    for (size_t i = 0, count = query_job(model).task_count; count > 1 && i < count; i++) {
        struct task task = query_task(model, i);
        const struct placement *placement = &task.placement;
        json_array_append_new(
            list,
            OBJECT({"file", json_text(text_file_name(task.path))}, {"job", text_or_null(placement->job)},
                   {"machine", text_or_null(placement->machine)}, {"rank", rank_or_null(placement->rank)},
                   {"array_task", rank_or_null(placement->array_task)},
                   {"wall_s", json_seconds(task.wall_ns)}, {"finished", json_boolean(!task.is_unfinished)},
                   {"exit", json_of_exit(task.exit)}));
    }
    return list;
}

json_t *json_of_ranks(const struct ranks *ranks, bool is_sampled)
{
    json_t *list = json_array();
    FOR_EACH_PEER (row, ranks)
        json_array_append_new(
            list, OBJECT({"rank", rank_or_null(row->rank == NO_RANK ? row->array_task : row->rank)},
                         {"machine", text_or_null(row->machine)}, {"pid", json_integer(row->real_pid)},
                         {"calls", json_count(row->calls)}, {"cpu_s", json_seconds(row->cpu_ns)},
                         {"work_s", json_seconds_if(is_sampled, row->work_ns)},
                         {"mpi_wait_s", json_seconds_if(is_sampled, row->mpi_ns)}));
    return list;
}
