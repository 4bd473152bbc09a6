/* Reads one process's annex into the model, while the host goes on writing it. It trusts nothing there. */
#pragma once

#include "profile/model/model.h"
#include "wire/shared_tables.h"

struct heap_scan {
    uint32_t tables_id;
    uint32_t *sum_of_site; /* + 1 */
    size_t site_count;
    uint64_t lost;
};

/* A site waits until the model knows its modules, or until `is_last`. */
void heap_scan_run(struct heap_scan *scan, const struct shared_tables *tables, struct model *model,
                   bool is_last);
void heap_scan_done(struct heap_scan *scan);
