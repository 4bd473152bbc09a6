#include "collect/shared_tables.h"

#include "base/file.h"
#include "profile/update/update.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HEAP_INTERVAL (400 * MILLISECOND)
#define CALLERS_INTERVAL (100 * MILLISECOND)

static void close_reader(struct table_readers *readers, struct model *model, size_t index, uint64_t end)
{
    struct table_reader *mapped = &readers->open[index];
    if (model->settings->heap)
        heap_scan_run(&mapped->heap, mapped->tables, model, true);
    heap_scan_done(&mapped->heap);
    callers_scan_run(&mapped->callers, mapped->tables, model, end, true);
    callers_scan_done(&mapped->callers);
    munmap((void *)mapped->tables, sizeof *mapped->tables);
    *mapped = readers->open[--readers->count];
}

void table_readers_note(struct table_readers *readers, struct model *model, const struct event *event, int fd)
{
    for (size_t i = readers->count; event->type == EVENT_TABLES_DONE && i-- > 0;)
        if (readers->open[i].heap.tables_id == event->module.id)
            close_reader(readers, model, i, event->time);
    if (event->type != EVENT_TABLES)
        return;
    const struct shared_tables *tables =
        mmap(NULL, sizeof *tables, PROT_READ, MAP_SHARED, fd, (off_t)event->module.offset);
    file_close(&fd);
    if (tables == MAP_FAILED) {
        model_add_warning(model, "The heap or the callers of a process are missing, for lack of descriptors "
                                 "or address space. Check `ulimit -n` and `ulimit -v`.");
        return;
    }
    struct table_reader *mapped = APPEND(readers->open, readers->count);
    *mapped = (struct table_reader){.tables = tables, .pid = event->pid, .heap.tables_id = event->module.id};
    callers_scan_init(&mapped->callers);
}

bool table_readers_hold_sample(struct table_readers *readers, const struct model *model,
                               const struct event *event)
{
    const struct model_entry *entry =
        model->settings->callers && event->type == EVENT_SAMPLE && event->sample.call_id
            ? model_entry(model, event->sample.entry)
            : NULL;
    for (size_t i = 0; entry && model_entry_has_callers(model, entry) && i < readers->count; i++) {
        if (readers->open[i].pid == event->pid) {
            callers_scan_hold(&readers->open[i].callers, event);
            return true;
        }
    }
    return false;
}

uint64_t table_readers_keep_up(struct table_readers *readers, struct model *model)
{
    uint64_t start = clock_now();
    const struct run_settings *settings = model->settings;
    if (!readers->count)
        return UINT64_MAX;
    if (start >= readers->next_callers_scan) {
        for (size_t i = 0; settings->callers && i < readers->count; i++)
            callers_scan_run(&readers->open[i].callers, readers->open[i].tables, model, start, false);
        readers->next_callers_scan = settings->callers ? start + CALLERS_INTERVAL : UINT64_MAX;
    }
    if (start >= readers->next_heap_scan) {
        for (size_t i = 0; settings->heap && i < readers->count; i++)
            heap_scan_run(&readers->open[i].heap, readers->open[i].tables, model, false);
        readers->next_heap_scan =
            settings->heap ? start + MAX(HEAP_INTERVAL, 20 * (clock_now() - start)) : UINT64_MAX;
    }
    return MIN(readers->next_heap_scan, readers->next_callers_scan);
}

void table_readers_finish(struct table_readers *readers, struct model *model)
{
    while (readers->count)
        close_reader(readers, model, 0, model->latest);
    free(readers->open);
    readers->open = NULL;
}
