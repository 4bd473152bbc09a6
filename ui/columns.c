#include "ui/columns.h"

#include "base/memory.h"
#include "profile/query/callers.h"
#include "profile/query/profile.h"
#include "ui/rank_grids.h"
#include "ui/script_grids.h"

#define ENTRY(field) offsetof(struct entry_row, field)
#define FUNCTION(field) offsetof(struct function_row, field)
#define LINE(field) offsetof(struct line_row, field)
#define CALLER(field) offsetof(struct caller_row, field)
#define HEAP(field) offsetof(struct heap_row, field)
#define PROCESS(field) offsetof(struct process_row, field)

static const struct placed_column process_columns[] = {
    COLUMN("PID", COLUMN_COUNT, PROCESS(real_pid), 0, false),
    COLUMN("RANK", COLUMN_TEXT, PROCESS(rank), 1, true),
    COLUMN("MACHINE", COLUMN_TEXT, PROCESS(machine), 2, true),
    COLUMN("CPU", COLUMN_DURATION, PROCESS(cpu_ns), 0, false),
    COLUMN("IN SCOPE", COLUMN_DURATION, PROCESS(in_scope_ns), 2, false),
    COLUMN("CALLS", COLUMN_COUNT, PROCESS(calls), 1, false),
    COLUMN("THREADS", COLUMN_COUNT, PROCESS(threads), 3, false),
    COLUMN("COMMAND", COLUMN_TEXT, PROCESS(command), 0, false),
};

static const struct column entry_name = {"ENTRY", COLUMN_TEXT, ENTRY(label), false, NULL};
static const struct column entry_calls = {"CALLS", COLUMN_COUNT, ENTRY(calls), false, NULL};
static const struct column entry_rate = {"/SEC", COLUMN_RATE, ENTRY(calls_per_ks), false,
                                         "calls a second, lately; once profiling has ended, on average"};
static const struct column entry_errors = {"ERRORS", COLUMN_COUNT, ENTRY(errors), true, NULL};
static const struct column entry_open = {"OPEN", COLUMN_COUNT, ENTRY(open), true, NULL};
static const struct column entry_total = {"TOTAL", COLUMN_DURATION, ENTRY(total_ns), false, NULL};
static const struct column entry_self = {"SELF", COLUMN_DURATION, ENTRY(nested_self_ns), true, NULL};
static const struct column entry_waiting = {"WAITING", COLUMN_DURATION, ENTRY(wait_ns), true,
                                            "time that the calling thread was blocked, or waited in MPI"};
static const struct column entry_syscalls = {
    "SYSCALLS", COLUMN_SIDE_DURATION, ENTRY(kernel.syscall_ns), true,
    "the part of the CPU time that the kernel spent in system calls"};
static const struct column entry_faults = {
    "FAULTS", COLUMN_SIDE_DURATION, ENTRY(kernel.fault_ns), true,
    "the part that it spent in page faults, as when new memory is first used"};
static const struct column entry_overhead = {"MEXTOP", COLUMN_SIDE_DURATION, ENTRY(overhead_ns), true,
                                             "the part of TOTAL that mextop's own code took, as with --heap"};
static const struct column entry_workers = {"WORKERS", COLUMN_DURATION, ENTRY(worker_ns), true,
                                            "CPU time of other threads during the entry's calls"};
static const struct column entry_convert = {
    "CONVERT", COLUMN_DURATION, ENTRY(conversion_ns), true,
    "time that Octave spent on arguments and results, around the calls"};
static const struct column entry_min = {"MIN", COLUMN_DURATION, ENTRY(min_ns), false, NULL};
static const struct column entry_p50 = {"P50", COLUMN_DURATION, ENTRY(p50_ns), false, NULL};
static const struct column entry_p99 = {"P99", COLUMN_DURATION, ENTRY(p99_ns), false, NULL};
static const struct column entry_max = {"MAX", COLUMN_DURATION, ENTRY(max_ns), false, NULL};
static const struct column entry_trend = {"TREND", COLUMN_PICTURE, 8, false,
                                          "the entry's time in each half second, the latest on the right"};
const struct column entry_split_column = {"TIME IN", COLUMN_PICTURE, 10, false,
                                          "own code, libraries, the host's API and callbacks, and waiting"};

/* Both lists are sorted by this column at first. The compiler objects if another column takes its place. */
enum {
    ENTRY_TOTAL_AT = 4
};

static const struct placed_column entry_report_columns[] = {
    {&entry_name, 0},
    {&entry_calls, 0},
    {&entry_errors, 1},
    {&entry_open, 7},
    [ENTRY_TOTAL_AT] = {&entry_total, 0},
    SPREAD_COLUMNS(struct entry_row),
    {&entry_self, 1},
    {&entry_syscalls, 4},
    {&entry_faults, 4},
    {&entry_overhead, 3},
    {&entry_waiting, 4},
    {&entry_workers, 3},
    {&entry_convert, 3},
    {&entry_min, 8},
    {&entry_p50, 2},
    {&entry_p99, 6},
    {&entry_max, 5},
};

static const struct placed_column entry_view_columns[] = {
    {&entry_name, 0},
    {&entry_calls, 0},
    {&entry_rate, 6},
    {&entry_errors, 1},
    [ENTRY_TOTAL_AT] = {&entry_total, 0},
    SPREAD_COLUMNS(struct entry_row),
    {&entry_self, 1},
    {&entry_p50, 2},
    {&entry_p99, 7},
    {&entry_max, 5},
    {&entry_split_column, 3},
    {&entry_syscalls, 4},
    {&entry_faults, 4},
    {&entry_overhead, 4},
    {&entry_workers, 4},
    {&entry_convert, 4},
    {&entry_trend, 8},
};

static const struct column function_share = {"SHARE", COLUMN_SHARE, FUNCTION(cost_ns), false,
                                             "of all the time that is listed, on a CPU or blocked"};
static const struct column function_self = {
    "SELF", COLUMN_DURATION, FUNCTION(self_ns), false,
    "time in the code itself; TOTAL includes the other rows that it calls"};

static const struct placed_column function_columns[] = {
    {&function_share, 0},
    {&function_self, 1},
    COLUMN("SYSCALLS", COLUMN_SIDE_DURATION, FUNCTION(self_kernel.syscall_ns), 4, true),
    COLUMN("FAULTS", COLUMN_SIDE_DURATION, FUNCTION(self_kernel.fault_ns), 4, true),
    COLUMN("TOTAL", COLUMN_DURATION, FUNCTION(total_ns), 3, false),
    COLUMN("WAITING", COLUMN_DURATION, FUNCTION(wait_ns), 4, true),
    SPREAD_COLUMNS(struct function_row),
    COLUMN("FUNCTION", COLUMN_TEXT, FUNCTION(label), 0, false),
    COLUMN("MODULE", COLUMN_TEXT, FUNCTION(module_label), 5, false),
    COLUMN("HOT LINE", COLUMN_TEXT, FUNCTION(hottest), 2, true),
};

static const struct column line_library = {"LIBRARY", COLUMN_DURATION, LINE(library_ns), true,
                                           "time that a line of yours spent in other people's code"};

static const struct placed_column hot_line_columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, LINE(charged_ns), 0, false),
    COLUMN("SELF", COLUMN_DURATION, LINE(self_ns), 2, false),
    {&line_library, 3},
    COLUMN("SYSCALLS", COLUMN_SIDE_DURATION, LINE(charged_kernel.syscall_ns), 4, true),
    COLUMN("FAULTS", COLUMN_SIDE_DURATION, LINE(charged_kernel.fault_ns), 4, true),
    COLUMN("WAITING", COLUMN_DURATION, LINE(charged_wait_ns), 4, true),
    COLUMN("LINE", COLUMN_TEXT, LINE(place), 1, false),
    COLUMN("SOURCE", COLUMN_TEXT, LINE(text), 0, false),
};

static const struct placed_column heap_columns[] = {
    COLUMN("LEAKED", COLUMN_BYTES, HEAP(counts.leaked_bytes), 8, true),
    COLUMN("A CALL", COLUMN_BYTES, HEAP(counts.growth_bytes), 3, true),
    COLUMN("LIVE", COLUMN_BYTES, HEAP(counts.live_bytes), 0, false),
    COLUMN("HELD", COLUMN_COUNT, HEAP(unreleased), 1, true),
    COLUMN("PEAK", COLUMN_BYTES, HEAP(counts.peak_bytes), 6, false),
    COLUMN("BYTES", COLUMN_BYTES, HEAP(counts.bytes), 1, false),
    COLUMN("ALLOCS", COLUMN_COUNT, HEAP(counts.allocations), 2, false),
    COLUMN("VERDICT", COLUMN_TEXT, HEAP(verdict_text), 1, true),
    COLUMN("SITE", COLUMN_TEXT, HEAP(place), 0, false),
    COLUMN("BY", COLUMN_TEXT, HEAP(allocator), 5, false),
    COLUMN("ENTRY", COLUMN_TEXT, HEAP(entry_label), 4, false),
    COLUMN("FUNCTION", COLUMN_TEXT, HEAP(label), 9, false),
};

static const struct placed_column caller_columns[] = {
    COLUMN("TOTAL", COLUMN_DURATION, CALLER(ns), 0, false),
    COLUMN("ENTRY", COLUMN_TEXT, CALLER(entry_label), 1, false),
    COLUMN("CALLED BY", COLUMN_TEXT, CALLER(function_name), 2, false),
    COLUMN("LINE", COLUMN_TEXT, CALLER(place), 1, true),
    COLUMN("SOURCE", COLUMN_TEXT, CALLER(text), 3, true),
};

const struct grid_shape caller_grid = {caller_columns, COUNT_OF(caller_columns), sizeof(struct caller_row),
                                       .first_sort = 0};
const struct grid_shape heap_grid = {heap_columns, COUNT_OF(heap_columns), sizeof(struct heap_row),
                                     .first_sort = 0};
const struct grid_shape entry_report_grid = {entry_report_columns, COUNT_OF(entry_report_columns),
                                             sizeof(struct entry_row), ENTRY_TOTAL_AT,
                                             ENTRY(has_later_build)};
const struct grid_shape entry_view_grid = {entry_view_columns, COUNT_OF(entry_view_columns),
                                           sizeof(struct entry_row), ENTRY_TOTAL_AT, ENTRY(has_later_build)};
const struct grid_shape function_grid = {function_columns, COUNT_OF(function_columns),
                                         sizeof(struct function_row), 0, FUNCTION(has_later_build)};
const struct grid_shape hot_line_grid = {hot_line_columns, COUNT_OF(hot_line_columns),
                                         sizeof(struct line_row), 0, LINE(has_later_build)};
const struct grid_shape process_grid = {process_columns, COUNT_OF(process_columns),
                                        sizeof(struct process_row), .first_sort = 3};

const struct column *const explained_columns[] = {&function_share,
                                                  &function_self,
                                                  &entry_syscalls,
                                                  &entry_faults,
                                                  &entry_overhead,
                                                  &entry_waiting,
                                                  &entry_workers,
                                                  &line_library,
                                                  &entry_split_column,
                                                  &entry_convert,
                                                  &entry_trend,
                                                  &entry_rate,
                                                  &script_interpreter_column,
                                                  &script_extension_column,
                                                  &script_library_column,
                                                  &script_gc_column,
                                                  &spread_help_column,
                                                  &rank_work_column,
                                                  &rank_mpi_column,
                                                  &rank_age_column,
                                                  NULL};
