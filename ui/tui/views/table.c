#include "ui/tui/views/table.h"

/* Each is defined in the file of its name. */
extern const struct view overview_view, functions_view, lines_view, source_view, callers_view, tree_view,
    flame_view, latency_view, threads_view, gpu_view, assembly_view, builds_view, heap_view, script_view,
    script_lists_view, script_calls_view, below_line_view, problems_view, ranks_view;

/* A view with no id goes just before the NULL. */
const struct view *const view_table[] = {
    [VIEW_OVERVIEW] = &overview_view,
    [VIEW_FUNCTIONS] = &functions_view,
    [VIEW_LINES] = &lines_view,
    [VIEW_SOURCE] = &source_view,
    [VIEW_CALLERS] = &callers_view,
    [VIEW_TREE] = &tree_view,
    [VIEW_FLAME] = &flame_view,
    [VIEW_LATENCY] = &latency_view,
    [VIEW_THREADS] = &threads_view,
    [VIEW_GPU] = &gpu_view,
    [VIEW_ASSEMBLY] = &assembly_view,
    [VIEW_BUILDS] = &builds_view,
    [VIEW_HEAP] = &heap_view,
    [VIEW_SCRIPT] = &script_view,
    [VIEW_SCRIPT_LISTS] = &script_lists_view,
    [VIEW_SCRIPT_CALLS] = &script_calls_view,
    [VIEW_BELOW_LINE] = &below_line_view,
    [VIEW_PROBLEMS] = &problems_view,
    [VIEW_RANKS] = &ranks_view,
    NULL,
};
