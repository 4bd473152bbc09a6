#include "ui/report/json_gpu.h"

#include "profile/query/run.h"

static json_t *size_of(const uint32_t size[3])
{
    return json_pack("[ooo]", json_count(size[0]), json_count(size[1]), json_count(size[2]));
}

static json_t *own_fields_of(const struct gpu_sum *sum)
{
    json_t *name = json_text(sum->key.name), *count = json_count(sum->count);
    switch (sum->key.kind) {
    case SUM_KERNEL:
        return OBJECT({"name", name}, {"launches", count}, {"grid", size_of(sum->geometry.grid)},
                      {"block", size_of(sum->geometry.block)},
                      {"geometry_varies", json_boolean(sum->geometry_varies)},
                      {"registers", json_count(sum->geometry.registers)},
                      {"shared_bytes", json_count(sum->geometry.shared_bytes)});
    case SUM_COPY:
        return OBJECT({"kind", name}, {"count", count}, {"bytes", json_count(sum->bytes)},
                      {"memory", json_text(gpu_memory_name(sum->key.memory))},
                      {"gb_per_s", json_real(sum->ns ? (double)sum->bytes / (double)sum->ns : 0)});
    case SUM_API:
        return OBJECT({"name", name}, {"calls", count}, {"errors", json_count(sum->errors)});
    case SUM_DEVICE:
        return OBJECT({"name", name}, {"multiprocessors", count}, {"bytes", json_count(sum->bytes)});
    default:
        return OBJECT({"name", name}, {"count", count});
    }
}

static json_t *rows_of(const struct gpu_list *list)
{
    json_t *rows = json_array();
    for (const struct gpu_row *row = list->rows; row < list->rows + list->count; row++) {
        json_t *object = own_fields_of(&row->sum);
        if (row->sum.key.kind != SUM_DEVICE)
            json_add_fields(object,
                            OBJECT({"entry", json_text(row->entry_name)}, {"build", json_count(row->build)},
                                   {"total_s", json_seconds(row->sum.ns)},
                                   {"max_s", json_seconds(row->sum.max_ns)},
                                   {"first_call_s", json_seconds(row->first_call_ns)}));
        json_array_append_new(rows, object);
    }
    return rows;
}

static json_t *entries_of(const struct gpu_profile *gpu)
{
    json_t *rows = json_array();
    for (const struct gpu_entry_row *row = gpu->entries; row < gpu->entries + gpu->entry_count; row++)
        json_array_append_new(
            rows, OBJECT({"entry", json_text(row->entry_name)}, {"build", json_count(row->build)},
                         {"wall_s", json_seconds(row->wall_ns)}, {"busy_s", json_seconds(row->busy_ns)},
                         {"kernel_s", json_seconds(row->kernel_ns)}, {"copy_s", json_seconds(row->copy_ns)},
                         {"api_s", json_seconds(row->api_ns)}, {"outlived_s", json_seconds(row->outlived_ns)},
                         {"first_call", OBJECT({"wall_s", json_seconds(row->first_wall_ns)},
                                               {"busy_s", json_seconds(row->first_busy_ns)},
                                               {"api_s", json_seconds(row->first_api_ns)})},
                         {"contexts_made", json_count(row->contexts)},
                         {"allocations", json_count(row->allocations)},
                         {"allocated_bytes", json_count(row->allocated_bytes)},
                         {"live_bytes", json_count(row->live_bytes)}));
    return rows;
}

json_t *json_of_gpu(const struct report *report)
{
    struct gpu_facts gpu = query_gpu(report->model);
    const struct gpu_list *lists = report->profile.gpu.lists;
    return OBJECT({"state", json_text(gpu_state_names[gpu.state])}, {"reason", json_text(gpu.reason)},
                  {"kernels", rows_of(&lists[SUM_KERNEL])}, {"copies", rows_of(&lists[SUM_COPY])},
                  {"api", rows_of(&lists[SUM_API])}, {"overheads", rows_of(&lists[SUM_OVERHEAD])},
                  {"entries", entries_of(&report->profile.gpu)}, {"devices", rows_of(&lists[SUM_DEVICE])},
                  {"peak_bytes", json_count(gpu.peak_bytes)}, {"dropped", json_count(gpu.dropped)},
                  {"untimed", json_count(gpu.untimed)});
}
