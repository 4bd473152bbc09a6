#include "ui/export/html_ranks.h"

json_t *html_spread_of(struct spread spread)
{
    return json_pack("[ooo]", json_count(spread.min_ns), json_count(spread.mean_ns),
                     json_count(spread.max_ns));
}

json_t *html_ranks_of(const struct ranks *ranks)
{
    json_t *list = json_array();
    for (const struct rank_row *row = ranks->rows; row < ranks->rows + ranks->count; row++)
        json_array_append_new(
            list, OBJECT({"name", json_text(row->label)}, {"machine", json_text(row->machine)},
                         {"state", json_text(row->state_text)}, {"calls", json_count(row->calls)},
                         {"times", json_pack("[oooo]", json_count(row->wall_ns), json_count(row->work_ns),
                                             json_count(row->mpi_ns), json_count(row->cpu_ns))}));
    return list;
}
