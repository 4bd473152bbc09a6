#include "ui/cli/annexes.h"

#include "base/file.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HEAP_INTERVAL (400 * MILLISECOND)

static void close_annex(struct annexes *annexes, struct model *model, size_t index)
{
    struct mapped_annex *mapped = &annexes->open[index];
    if (model->settings->heap)
        heap_scan_run(&mapped->heap, mapped->annex, model, true);
    heap_scan_done(&mapped->heap);
    munmap((void *)mapped->annex, sizeof *mapped->annex);
    *mapped = annexes->open[--annexes->count];
}

void annexes_note(struct annexes *annexes, struct model *model, const struct event *event, int fd)
{
    for (size_t i = annexes->count; event->type == EVENT_ANNEX_DONE && i-- > 0;)
        if (annexes->open[i].heap.annex_id == event->module.id)
            close_annex(annexes, model, i);
    if (event->type != EVENT_ANNEX)
        return;
    const struct annex *annex =
        mmap(NULL, sizeof *annex, PROT_READ, MAP_SHARED, fd, (off_t)event->module.offset);
    file_close(&fd);
    if (annex == MAP_FAILED)
        model_add_warning(model, "The heap or the callers of a process are missing, for lack of descriptors "
                                 "or address space. Check `ulimit -n` and `ulimit -v`.");
    else
        *APPEND(annexes->open, annexes->count) = (struct mapped_annex){annex, {.annex_id = event->module.id}};
}

uint64_t annexes_keep_up(struct annexes *annexes, struct model *model)
{
    uint64_t start = clock_now();
    if (!annexes->count || !model->settings->heap)
        return UINT64_MAX;
    if (start >= annexes->next_heap_scan) {
        for (size_t i = 0; i < annexes->count; i++)
            heap_scan_run(&annexes->open[i].heap, annexes->open[i].annex, model, false);
        annexes->next_heap_scan = start + MAX(HEAP_INTERVAL, 20 * (clock_now() - start));
    }
    return annexes->next_heap_scan;
}

void annexes_finish(struct annexes *annexes, struct model *model)
{
    while (annexes->count)
        close_annex(annexes, model, 0);
    free(annexes->open);
    annexes->open = NULL;
}
