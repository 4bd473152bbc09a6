#include "ui/script_grids.h"

#include "base/memory.h"
#include "ui/rank_grids.h"
#include "ui/wording.h"

#define ROW(field) offsetof(struct script_row, field)

const struct column script_interpreter_column = {
    "INTERP", COLUMN_SIDE_DURATION, ROW(times.interpreter_ns), true,
    "the part of a script line's TOTAL in the interpreter and its own array code"};
const struct column script_extension_column = {"EXTENS", COLUMN_SIDE_DURATION, ROW(times.extension_ns), true,
                                               "the part in extensions, with the libraries that they call"};
const struct column script_library_column = {
    "LIBS", COLUMN_SIDE_DURATION, ROW(times.library_ns), true,
    "the part in libraries that the interpreter calls, such as BLAS"};
const struct column script_gc_column = {"GC", COLUMN_SIDE_DURATION, ROW(times.gc_ns), true,
                                        "the part in garbage collection"};
static const struct column total = {"TOTAL", COLUMN_DURATION, ROW(times.total_ns), false, NULL};
static const struct column waiting = {"WAITING", COLUMN_SIDE_DURATION, ROW(times.wait_ns), true, NULL};
static const struct column locked_out = {"GIL", COLUMN_SIDE_DURATION, ROW(times.locked_out_ns), true, NULL};
static const struct column workers = {"WORKERS", COLUMN_SIDE_DURATION, ROW(times.worker_ns), true, NULL};

static const struct placed_column line_columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, ROW(self_ns), 0, false),
    {&total, 0},
    SPREAD_COLUMNS(struct script_row),
    {&script_interpreter_column, 2},
    {&script_extension_column, 2},
    {&script_library_column, 2},
    {&script_gc_column, 3},
    {&waiting, 3},
    {&locked_out, 3},
    {&workers, 4},
    COLUMN("LINE", COLUMN_TEXT, ROW(place), 1, false),
    COLUMN("FUNCTION", COLUMN_TEXT, ROW(function_name), 6, false),
    COLUMN("ENTRY", COLUMN_TEXT, ROW(entry_label), 5, true),
    COLUMN("SOURCE", COLUMN_TEXT, ROW(text), 0, false),
};

static const struct placed_column function_columns[] = {
    COLUMN("SELF", COLUMN_DURATION, ROW(self_ns), 0, false),
    {&total, 0},
    {&script_interpreter_column, 2},
    {&script_extension_column, 2},
    {&script_library_column, 2},
    {&script_gc_column, 3},
    {&waiting, 3},
    {&locked_out, 3},
    {&workers, 4},
    COLUMN("FUNCTION", COLUMN_TEXT, ROW(function_name), 0, false),
    COLUMN("FROM", COLUMN_TEXT, ROW(place), 1, true),
};

static const struct placed_column listing_columns[] = {
    COLUMN("SHARE", COLUMN_SHARE, ROW(times.total_ns), 0, false),
    {&total, 1},
    SPREAD_COLUMNS(struct script_row),
    {&script_interpreter_column, 2},
    {&script_extension_column, 2},
    {&script_library_column, 2},
    {&script_gc_column, 3},
    {&waiting, 3},
    {&locked_out, 3},
    {&workers, 4},
    COLUMN("LINE", COLUMN_COUNT, ROW(key), 0, false),
    COLUMN("SOURCE", COLUMN_TEXT, ROW(text), 0, false),
};

const struct grid_shape script_line_grid = {line_columns, COUNT_OF(line_columns), sizeof(struct script_row),
                                            .first_sort = 0};
const struct grid_shape script_function_grid = {function_columns, COUNT_OF(function_columns),
                                                sizeof(struct script_row), .first_sort = 0};
const struct grid_shape script_listing_grid = {listing_columns, COUNT_OF(listing_columns),
                                               sizeof(struct script_row), .first_sort = AS_GIVEN};

char *word_script_times(struct script_times times)
{
    const struct {
        const char *name;
        uint64_t ns;
    } parts[] = {{"interpreter", times.interpreter_ns},
                 {"extensions", times.extension_ns},
                 {"libraries", times.library_ns},
                 {"garbage collection", times.gc_ns},
                 {"waiting", times.wait_ns},
                 {"waiting for the GIL", times.locked_out_ns},
                 {"workers", times.worker_ns}};
    char *text = text_copy("");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i].ns <= times.total_ns / 200)
            continue;
        AUTO_FREE char *shorter = text;
        const char *joint = !*shorter ? "" : i + 2 >= COUNT_OF(parts) ? "; " : ", ";
        text = text_format("%s%s%s %s", shorter, joint, parts[i].name, word_duration(parts[i].ns).text);
    }
    return text;
}
