/* These are the columns of the lists that both the live view and the text report show. */
#pragma once

#include "ui/grid.h"

extern const struct grid_shape function_grid, hot_line_grid, process_grid, heap_grid, caller_grid;

/* The report and the view choose differently among the entries' columns, since only the view draws pictures.
 */
extern const struct grid_shape entry_report_grid, entry_view_grid;
extern const struct column entry_split_column;

/* The view's help explains these, in this order. The list ends with NULL. */
extern const struct column *const explained_columns[];
