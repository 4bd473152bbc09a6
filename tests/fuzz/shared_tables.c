#include "collect/callers_scan.h"
#include "collect/heap_scan.h"
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct hot_spot spots[] = {HOT_SPOT(struct shared_tables, heap.sites, 1024),
                                            HOT_SPOT(struct shared_tables, heap.blocks, 256),
                                            HOT_SPOT(struct shared_tables, heap.lost, 8),
                                            HOT_SPOT(struct shared_tables, open_calls, 32),
                                            HOT_SPOT(struct shared_tables, check.coverage, 1200),
                                            HOT_SPOT(struct shared_tables, entries, 32),
                                            HOT_SPOT(struct shared_tables, modules, 80),
                                            HOT_SPOT(struct shared_tables, callers.sites, 128),
                                            HOT_SPOT(struct shared_tables, callers.notes, 768),
                                            HOT_SPOT(struct shared_tables, callers.text, 128),
                                            HOT_SPOT(struct shared_tables, callers.note_count, 8)};
    struct shared_tables *tables = mmap(NULL, sizeof *tables, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    tables->heap.site_count = tables->callers.site_count = 3;
    tables->heap.block_count = 7;
    tables->entries[0].id = 1;
    for (uint32_t i = 0; i < 3; i++) {
        tables->heap.sites[i] = (struct heap_site){.entry = 1, .frame_count = 2, .allocations = 1};
        tables->check.problems[i] = (struct listed_problem){.count = 1,
                                                            .is_written = true,
                                                            .culprit = {{UINT64_C(1) << HEAP_ADDRESS_BITS}},
                                                            .problem.entry = 1};
        tables->callers.sites[i] = (struct caller_site){.ns = 1, .text = 30 * i, .text_size = 30};
        tables->callers.notes[i].sequence = tables->callers.note_count = i + 1;
    }
    CLEANUP(model_done) struct model model;
    CLEANUP(heap_scan_done) struct heap_scan heap = {.tables_id = 1, .block_count = 8};
    CLEANUP(callers_scan_done) struct callers_scan callers;
    start_model(&model);
    callers_scan_init(&callers);
    for (int half = 0; half < 2; half++) {
        scribble(tables, spots, COUNT_OF(spots), data + half * (size / 2), size / 2);
        heap_scan_run(&heap, tables, &model, half);
        problem_scan_run(&heap.problems, &tables->check, &model, half);
        callers_scan_run(&callers, tables, &model, SECOND, half);
    }
    write_all_formats(&model);
    munmap(tables, sizeof *tables);
    return 0;
}
