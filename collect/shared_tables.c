#include "collect/shared_tables.h"

#include "base/file.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HEAP_INTERVAL (400 * MILLISECOND)
#define CALLERS_INTERVAL (100 * MILLISECOND)

static void close_annex(struct annexes *annexes, struct model *model, size_t index, uint64_t end)
{
    struct mapped_annex *mapped = &annexes->open[index];
    if (model->settings->heap)
        heap_scan_run(&mapped->heap, mapped->annex, model, true);
    heap_scan_done(&mapped->heap);
    callers_scan_run(&mapped->callers, mapped->annex, model, end, true);
    callers_scan_done(&mapped->callers);
    munmap((void *)mapped->annex, sizeof *mapped->annex);
    *mapped = annexes->open[--annexes->count];
}

void annexes_note(struct annexes *annexes, struct model *model, const struct event *event, int fd)
{
    for (size_t i = annexes->count; event->type == EVENT_ANNEX_DONE && i-- > 0;)
        if (annexes->open[i].heap.annex_id == event->module.id)
            close_annex(annexes, model, i, event->time);
    if (event->type != EVENT_ANNEX)
        return;
    const struct annex *annex =
        mmap(NULL, sizeof *annex, PROT_READ, MAP_SHARED, fd, (off_t)event->module.offset);
    file_close(&fd);
    if (annex == MAP_FAILED) {
        model_add_warning(model, "The heap or the callers of a process are missing, for lack of descriptors "
                                 "or address space. Check `ulimit -n` and `ulimit -v`.");
        return;
    }
    struct mapped_annex *mapped = APPEND(annexes->open, annexes->count);
    *mapped = (struct mapped_annex){.annex = annex, .pid = event->pid, .heap.annex_id = event->module.id};
    callers_scan_init(&mapped->callers);
}

bool annexes_hold_sample(struct annexes *annexes, const struct model *model, const struct event *event)
{
    const struct model_entry *entry =
        model->settings->callers && event->type == EVENT_SAMPLE && event->sample.call_id
            ? model_entry(model, event->sample.entry)
            : NULL;
    for (size_t i = 0; entry && model_entry_has_callers(model, entry) && i < annexes->count; i++) {
        if (annexes->open[i].pid == event->pid) {
            callers_scan_hold(&annexes->open[i].callers, event);
            return true;
        }
    }
    return false;
}

uint64_t annexes_keep_up(struct annexes *annexes, struct model *model)
{
    uint64_t start = clock_now();
    const struct run_settings *settings = model->settings;
    if (!annexes->count)
        return UINT64_MAX;
    if (start >= annexes->next_callers_scan) {
        for (size_t i = 0; settings->callers && i < annexes->count; i++)
            callers_scan_run(&annexes->open[i].callers, annexes->open[i].annex, model, start, false);
        annexes->next_callers_scan = settings->callers ? start + CALLERS_INTERVAL : UINT64_MAX;
    }
    if (start >= annexes->next_heap_scan) {
        for (size_t i = 0; settings->heap && i < annexes->count; i++)
            heap_scan_run(&annexes->open[i].heap, annexes->open[i].annex, model, false);
        annexes->next_heap_scan =
            settings->heap ? start + MAX(HEAP_INTERVAL, 20 * (clock_now() - start)) : UINT64_MAX;
    }
    return MIN(annexes->next_heap_scan, annexes->next_callers_scan);
}

void annexes_finish(struct annexes *annexes, struct model *model)
{
    while (annexes->count)
        close_annex(annexes, model, 0, model->latest);
    free(annexes->open);
    annexes->open = NULL;
}
