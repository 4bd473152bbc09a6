#include "profile/query/callers.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/query/stacks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *name_at(const struct model *model, uint32_t line)
{
    return query_function(model, query_line(model, line)->function)->name;
}

static uint32_t module_at(const struct model *model, const struct stack_node *node)
{
    return query_location(model, node->location)->frame.module;
}

/* A tool such as Rcpp writes a script function for each routine, and packages name theirs alike. */
static bool is_wrapper(const struct model *model, uint32_t line, const char *entry)
{
    const char *file = query_line(model, line)->file, *name = name_at(model, line);
    if (file)
        return hosts_recognise(NAME_OF_GENERATED_SCRIPT, file);
    AUTO_FREE char *suffix = text_format("_%s", name);
    return strcmp(entry, name) == 0 || text_ends_with(entry, suffix);
}

/* These are the ids of two lines, which are the same but for the case below. */
struct calling_lines {
    uint32_t for_place, for_name;
};

/* Takes the innermost frame that has a file, or else the innermost frame. Wrappers are skipped. Where only
 * the top level has a file, the innermost frame still gives the function's name. */
static struct calling_lines calling_lines(struct model *model, uint32_t stack,
                                          const struct model_entry *entry)
{
    uint32_t chosen = NONE, line = NONE;
    while (stack != NO_STACK) {
        struct stack_node node = *query_stack_node(model, stack);
        size_t count;
        stack = node.caller;
        if (module_at(model, &node) != SCRIPT_MODULE)
            continue;
        line = *model_lines_of(model, &node, &count);
        if (is_wrapper(model, line, entry->name))
            continue;
        if (query_line(model, line)->file)
            return (struct calling_lines){
                line, chosen != NONE && strcmp(name_at(model, line), SCRIPT_TOP_LEVEL) == 0 ? chosen : line};
        chosen = chosen == NONE ? line : chosen;
    }
    chosen = chosen == NONE ? line : chosen;
    return (struct calling_lines){chosen, chosen};
}

static uint64_t key_for(const struct model_entry *entry, struct calling_lines ids)
{
    return table_hash(&ids, sizeof ids, entry->id);
}

static struct caller_row row_for(struct model *model, const struct model_entry *entry,
                                 struct calling_lines ids)
{
    struct line line = *query_line(model, ids.for_place);
    const char *name = name_at(model, ids.for_name);
    AUTO_FREE char *place =
        line.file ? text_format("%s:%u", text_file_name(line.file), line.number) : text_copy("");
    return (struct caller_row){
        key_for(entry, ids),
        0,
        entry->id,
        line.function,
        model_label_with_build(model, entry->module, entry->name),
        name,
        line.file,
        line.number,
        string_pool_add(&model->strings, place),
        line.file && model_module(model, SCRIPT_MODULE)
            ? source_file_line(model_source(model, SCRIPT_MODULE, line.file), line.number)
            : ""};
}

static int compare_rows(const void *a, const void *b)
{
    const struct caller_row *left = a, *right = b;
    return COMPARE(right->ns, left->ns) ?: COMPARE(left->entry, right->entry) ?: strcmp(left->place, right->place) ?: strcmp(left->function_name, right->function_name);
}

static void add_time(struct model *model, struct table *lines, const struct model_entry *entry,
                     uint32_t stack, uint64_t ns)
{
    struct calling_lines ids = calling_lines(model, stack, entry);
    if (ids.for_place == NONE)
        return;
    struct caller_row *row = table_intern_row(lines, &(uint64_t){key_for(entry, ids)});
    if (!row->place)
        *row = row_for(model, entry, ids);
    row->ns += ns;
}

/* The script frames inside the entry's own are those of a callback. */
static uint32_t stack_of_call(const struct model *model, uint32_t stack, const struct model_entry *entry)
{
    for (uint32_t id = stack; id != NO_STACK;) {
        const struct stack_node *node = query_stack_node(model, id);
        if (module_at(model, node) == entry->module)
            return id;
        id = node->caller;
    }
    return stack;
}

static void add_samples(struct model *model, struct table *lines, uint32_t entry_id)
{
    for (size_t i = 0; model->scripts.are_sampled && i < model->cells.count; i++) {
        const struct cell *cell = table_row(&model->cells, i);
        bool is_wanted = (!entry_id || cell->key.entry == entry_id) && cell->key.flags & SAMPLE_HAS_SCRIPT &&
                         !(cell->key.flags & CELL_IS_CONVERSION);
        const struct model_entry *entry = is_wanted ? model_entry(model, cell->key.entry) : NULL;
        if (entry && !(model->settings->callers && model_entry_has_callers(model, entry)))
            add_time(model, lines, entry, stack_of_call(model, cell->key.script_stack, entry),
                     cell->weight_ns + cell->delay_ns);
    }
}

struct caller_row *callers_list(struct model *model, uint32_t entry_id, size_t *count)
{
    CLEANUP(table_done) struct table lines;
    table_init(&lines, sizeof(uint64_t), sizeof(struct caller_row));
    for (size_t i = 0; i < model->callers.sums.count; i++) {
        const struct caller_sum *sum = table_row(&model->callers.sums, i);
        if (sum->ns && (!entry_id || sum->entry == entry_id))
            add_time(model, &lines, model_entry(model, sum->entry), sum->stack, sum->ns);
    }
    add_samples(model, &lines, entry_id);
    struct caller_row *rows = NULL;
    *count = 0;
    for (size_t i = 0; i < lines.count; i++)
        *APPEND(rows, *count) = *(const struct caller_row *)table_row(&lines, i);
    memory_sort(rows, *count, sizeof *rows, compare_rows);
    return rows;
}

const struct described_call *callers_find_call(const struct model *model, uint32_t entry, uint64_t start)
{
    for (size_t i = 0; i < model->callers.slowest_count; i++)
        if (model->callers.slowest[i].entry == entry && model->callers.slowest[i].start == start)
            return &model->callers.slowest[i];
    return NULL;
}

char *callers_describe_call(struct model *model, const struct described_call *call)
{
    const struct model_entry *entry = model_entry(model, call->entry);
    struct calling_lines ids = calling_lines(model, call->stack, entry);
    struct caller_row row =
        ids.for_place == NONE ? (struct caller_row){.function_name = "a script"} : row_for(model, entry, ids);
    char *text = text_copy("");
    for (const char *rest = call->arguments, *end; (end = strchr(rest, '\n')); rest = end + 1) {
        AUTO_FREE char *shorter = text;
        text = text_format("%s%s%.*s", shorter, *shorter ? ", " : "", (int)(end - rest), rest);
    }
    AUTO_FREE char *arguments = text;
    return text_format("from %s%s%s", row.file ? row.place : row.function_name, *arguments ? " with " : "",
                       arguments);
}

static int compare_sizes(const void *a, const void *b)
{
    return COMPARE(((const struct sized_call *)a)->elements, ((const struct sized_call *)b)->elements);
}

/* Fits a straight line through the logarithms, if three sizes that span a factor of four lie close to one. */
static void fit(struct scaling *scaling)
{
    /* Under this, a call's fixed cost hides its growth. */
    uint64_t floor_ns = MAX(2 * MICROSECOND, scaling->points[scaling->count - 1].ns / 1000);
    double count = 0, x = 0, y = 0, xx = 0, xy = 0, yy = 0, lowest = INFINITY, highest = 0;
    for (const struct sized_call *point = scaling->points; point < scaling->points + scaling->count;
         point++) {
        if (point->ns < floor_ns || !point->elements)
            continue;
        double size = log2((double)point->elements), time = log2((double)point->ns);
        count++, x += size, y += time, xx += size * size, xy += size * time, yy += time * time;
        lowest = fmin(lowest, size);
        highest = fmax(highest, size);
    }
    double across = count * xx - x * x, along = count * yy - y * y, both = count * xy - x * y;
    scaling->has_exponent =
        count >= 3 && highest - lowest >= 2 && both > 0.25 * across && both * both >= 0.95 * across * along;
    scaling->exponent = scaling->has_exponent ? both / across : 0;
}

void scaling_init(struct scaling *scaling, const struct model *model, uint32_t entry)
{
    *scaling = (struct scaling){0};
    for (size_t i = 0; i < model->callers.sizes.count; i++) {
        const struct size_bin *bin = table_row(&model->callers.sizes, i);
        if (bin->entry == entry)
            *APPEND(scaling->points, scaling->count) = bin->typical;
    }
    memory_sort(scaling->points, scaling->count, sizeof *scaling->points, compare_sizes);
    if (scaling->count)
        fit(scaling);
}

void scaling_done(struct scaling *scaling)
{
    free(scaling->points);
}
