/* This reads one process's heap table into the model, while the host goes on writing it. It trusts nothing in
 * the table. */
#pragma once

#include "collect/problem_scan.h"
#include "profile/model/model.h"
#include "wire/shared_tables.h"

struct heap_scan {
    uint32_t tables_id;
    struct problem_scan problems;
    uint32_t *sum_of_site; /* Each is the index of the model's sum + 1, or 0. */
    size_t site_count;
    size_t block_count, unmapped_blocks; /* The caller sets these, and only the first kind can be read. */
    uint64_t lost;
};

/* A site waits until the model knows its modules, or until `is_last`. */
void heap_scan_run(struct heap_scan *scan, const struct shared_tables *tables, struct model *model,
                   bool is_last);
void heap_scan_done(struct heap_scan *scan);
