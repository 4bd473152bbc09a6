#include "collect/callers_scan.h"
#include "collect/heap_scan.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hot_spot spots[] = {
        HOT_SPOT(struct annex, heap.sites, 1024),   HOT_SPOT(struct annex, heap.blocks, 256),
        HOT_SPOT(struct annex, heap.lost, 8),       HOT_SPOT(struct annex, open_calls, 32),
        HOT_SPOT(struct annex, entries, 32),        HOT_SPOT(struct annex, modules, 80),
        HOT_SPOT(struct annex, callers.sites, 128), HOT_SPOT(struct annex, callers.notes, 768),
        HOT_SPOT(struct annex, callers.text, 128),  HOT_SPOT(struct annex, callers.note_count, 8)};
    struct annex *annex =
        mmap(NULL, sizeof *annex, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    annex->heap.site_count = annex->callers.site_count = 3;
    annex->heap.block_count = 7;
    annex->entries[0].id = 1;
    for (uint32_t i = 0; i < 3; i++) {
        annex->heap.sites[i] = (struct heap_site){.entry = 1, .frame_count = 2, .allocations = 1};
        annex->callers.sites[i] = (struct caller_site){.ns = 1, .text = 30 * i, .text_size = 30};
        annex->callers.notes[i].sequence = annex->callers.note_count = i + 1;
    }
    CLEANUP(model_done) struct model model;
    CLEANUP(heap_scan_done) struct heap_scan heap = {.annex_id = 1};
    CLEANUP(callers_scan_done) struct callers_scan callers;
    start_model(&model);
    callers_scan_init(&callers);
    for (int half = 0; half < 2; half++) {
        scribble(annex, spots, COUNT_OF(spots), data + half * (size / 2), size / 2);
        heap_scan_run(&heap, annex, &model, half);
        callers_scan_run(&callers, annex, &model, SECOND, half);
    }
    write_all_formats(&model);
    munmap(annex, sizeof *annex);
    return 0;
}
