/* The columns of each list. */
#include "ui/grid.h"

#include "base/memory.h"
#include "profile/query/callers.h"
#include "profile/query/profile.h"

#define ENTRY(field) offsetof(struct entry_row, field)
#define FUNCTION(field) offsetof(struct function_row, field)
#define LINE(field) offsetof(struct line_row, field)
#define CALLER(field) offsetof(struct caller_row, field)
#define HEAP(field) offsetof(struct heap_row, field)
#define PROCESS(field) offsetof(struct process_row, field)

static const struct column process_columns[] = {
    {"PID", COLUMN_COUNT, PROCESS(key), 0, false},
    {"CPU", COLUMN_DURATION, PROCESS(cpu_ns), 0, false},
    {"IN SCOPE", COLUMN_DURATION, PROCESS(in_scope_ns), 2, false},
    {"CALLS", COLUMN_COUNT, PROCESS(calls), 1, false},
    {"THREADS", COLUMN_COUNT, PROCESS(threads), 3, false},
    {"COMMAND", COLUMN_TEXT, PROCESS(command), 0, false},
};

static const struct column entry_columns[] = {
    {"ENTRY", COLUMN_TEXT, ENTRY(label), 0, false},
    {"CALLS", COLUMN_COUNT, ENTRY(calls), 0, false},
    {"ERRORS", COLUMN_COUNT, ENTRY(errors), 1, true},
    {"OPEN", COLUMN_COUNT, ENTRY(open), 7, true},
    {"TOTAL", COLUMN_DURATION, ENTRY(total_ns), 0, false},
    {"WAITING", COLUMN_DURATION, ENTRY(wait_ns), 4, true},
    {"WORKERS", COLUMN_DURATION, ENTRY(worker_ns), 3, true},
    {"CONVERT", COLUMN_DURATION, ENTRY(conversion_ns), 3, true},
    {"MIN", COLUMN_DURATION, ENTRY(min_ns), 8, false},
    {"P50", COLUMN_DURATION, ENTRY(p50_ns), 2, false},
    {"P99", COLUMN_DURATION, ENTRY(p99_ns), 6, false},
    {"MAX", COLUMN_DURATION, ENTRY(max_ns), 5, false},
};

static const struct column function_columns[] = {
    {"SHARE", COLUMN_SHARE, FUNCTION(cost_ns), 0, false},
    {"SELF", COLUMN_DURATION, FUNCTION(self_ns), 1, false},
    {"TOTAL", COLUMN_DURATION, FUNCTION(total_ns), 3, false},
    {"WAITING", COLUMN_DURATION, FUNCTION(wait_ns), 4, true},
    {"FUNCTION", COLUMN_TEXT, FUNCTION(label), 0, false},
    {"MODULE", COLUMN_TEXT, FUNCTION(module_label), 5, false},
    {"HOT LINE", COLUMN_TEXT, FUNCTION(hottest), 2, true},
};

static const struct column hot_line_columns[] = {
    {"SHARE", COLUMN_SHARE, LINE(charged_ns), 0, false},
    {"SELF", COLUMN_DURATION, LINE(self_ns), 2, false},
    {"LIBRARY", COLUMN_DURATION, LINE(library_ns), 3, true},
    {"WAITING", COLUMN_DURATION, LINE(charged_wait_ns), 4, true},
    {"LINE", COLUMN_TEXT, LINE(place), 1, false},
    {"SOURCE", COLUMN_TEXT, LINE(text), 0, false},
};

static const struct column heap_columns[] = {
    {"LEAKED", COLUMN_BYTES, HEAP(counts.leaked_bytes), 8, true},
    {"A CALL", COLUMN_BYTES, HEAP(counts.growth_bytes), 3, true},
    {"LIVE", COLUMN_BYTES, HEAP(counts.live_bytes), 0, false},
    {"PEAK", COLUMN_BYTES, HEAP(counts.peak_bytes), 6, false},
    {"BYTES", COLUMN_BYTES, HEAP(counts.bytes), 1, false},
    {"ALLOCS", COLUMN_COUNT, HEAP(counts.allocations), 2, false},
    {"VERDICT", COLUMN_TEXT, HEAP(verdict_text), 1, true},
    {"SITE", COLUMN_TEXT, HEAP(place), 0, false},
    {"BY", COLUMN_TEXT, HEAP(allocator), 5, false},
    {"ENTRY", COLUMN_TEXT, HEAP(entry_label), 4, false},
    {"FUNCTION", COLUMN_TEXT, HEAP(label), 9, false},
};

static const struct column caller_columns[] = {
    {"TOTAL", COLUMN_DURATION, CALLER(ns), 0, false},
    {"ENTRY", COLUMN_TEXT, CALLER(entry_label), 1, false},
    {"CALLED BY", COLUMN_TEXT, CALLER(function_name), 2, false},
    {"LINE", COLUMN_TEXT, CALLER(place), 1, true},
    {"SOURCE", COLUMN_TEXT, CALLER(text), 3, true},
};

const struct grid_shape caller_grid = {caller_columns, COUNT_OF(caller_columns), sizeof(struct caller_row),
                                       0};
const struct grid_shape heap_grid = {heap_columns, COUNT_OF(heap_columns), sizeof(struct heap_row), 0};
const struct grid_shape entry_grid = {entry_columns, COUNT_OF(entry_columns), sizeof(struct entry_row), 4};
const struct grid_shape function_grid = {function_columns, COUNT_OF(function_columns),
                                         sizeof(struct function_row), 0};
const struct grid_shape hot_line_grid = {hot_line_columns, COUNT_OF(hot_line_columns),
                                         sizeof(struct line_row), 0};
const struct grid_shape process_grid = {process_columns, COUNT_OF(process_columns),
                                        sizeof(struct process_row), 1};
