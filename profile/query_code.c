#include "profile/query_code.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct sums {
    uint64_t self_ns, total_ns, wait_ns, self_wait_ns;
    uint64_t charged_ns, library_ns, charged_wait_ns;
    const struct cell *last_cell; /* so that recursion counts once */
    bool is_users;
};

struct walk {
    struct model *model;
    struct sums *functions, *lines; /* by id */
    size_t function_count, line_count;
};

static bool is_system_path(const char *path)
{
    return text_starts_with(path, "/usr/include/") || text_starts_with(path, "/usr/lib") ||
           text_starts_with(path, "/lib") || strstr(path, "/include/c++/") || strstr(path, "/lib/gcc/") ||
           fnmatch("*/@(Rcpp*|BH|cpp11)/include/*", path, FNM_EXTMATCH) == 0;
}

static bool is_users_line(const struct model *model, const struct line *line)
{
    const struct function *function = table_row(&model->stacks.functions, line->function);
    const struct model_module *module = model_module(model, function->module);
    return line->file && !is_system_path(line->file) &&
           (model->has_watched ? module->watched : !is_system_path(module->path));
}

/* Resolving an address may have added lines and functions. */
static void keep_up(struct walk *walk)
{
    const struct stacks *stacks = &walk->model->stacks;
    while (walk->function_count < stacks->functions.count)
        APPEND(walk->functions, walk->function_count);
    while (walk->line_count < stacks->lines.count) {
        bool is_users = is_users_line(walk->model, table_row(&stacks->lines, walk->line_count));
        APPEND(walk->lines, walk->line_count)->is_users = is_users;
    }
}

static void add_to(struct sums *sums, const struct cell *cell, bool innermost)
{
    bool waiting = cell->key.flags & SAMPLE_WAITING;
    if (innermost)
        *(waiting ? &sums->self_wait_ns : &sums->self_ns) += cell->weight_ns;
    if (sums->last_cell != cell)
        *(waiting ? &sums->wait_ns : &sums->total_ns) += cell->weight_ns;
    sums->last_cell = cell;
}

static void charge(struct sums *line, const struct cell *cell, bool innermost)
{
    line->charged_ns += cell->weight_ns;
    if (cell->key.flags & SAMPLE_WAITING)
        line->charged_wait_ns += cell->weight_ns;
    else if (!innermost)
        line->library_ns += cell->weight_ns;
}

static struct module_row *module_row_of(const struct profile *profile, const struct model *model,
                                        const struct line *line)
{
    const struct function *function = table_row(&model->stacks.functions, line->function);
    uint32_t number = table_find(&model->modules, &function->module);
    return number == TABLE_NONE ? NULL : &profile->modules[number];
}

static void walk_stack(struct walk *walk, struct profile *profile, const struct cell *cell)
{
    const struct stacks *stacks = &walk->model->stacks;
    const struct module_row *watched_module = NULL; /* the innermost */
    bool innermost = true, charged = false;
    for (uint32_t stack = cell->key.stack; stack != NO_STACK;) {
        const struct stack_node *node = table_row(&stacks->nodes, stack);
        size_t count;
        const uint32_t *ids = model_lines_of(walk->model, node, &count);
        keep_up(walk);
        for (size_t i = 0; i < count; i++, innermost = false) {
            const struct line *line = table_row(&stacks->lines, ids[i]);
            struct sums *sums = &walk->lines[ids[i]];
            add_to(sums, cell, innermost);
            add_to(&walk->functions[line->function], cell, innermost);

            struct module_row *module = watched_module ? NULL : module_row_of(profile, walk->model, line);
            if (module && innermost && !(cell->key.flags & SAMPLE_WAITING))
                module->self_ns += cell->weight_ns;
            if (module && module->module.watched) {
                module->ns_without_lines += line->file ? 0 : cell->weight_ns;
                module->reached_ns += cell->weight_ns;
                watched_module = module;
            }
            /* Time in an extension with no lines must not land on a line of another that called it. */
            if (!charged && sums->is_users &&
                (!watched_module || watched_module == module_row_of(profile, walk->model, line))) {
                charge(sums, cell, innermost);
                charged = true;
            }
        }
        stack = node->caller;
    }
    profile->selected_ns += cell->weight_ns;
}

static const char *pooled(struct model *model, char *text)
{
    const char *kept = string_pool_add(&model->strings, text);
    free(text);
    return kept;
}

static int compare_lines(const void *a, const void *b)
{
    const struct line_row *left = a, *right = b;
    int order = COMPARE(left->function, right->function) ?: COMPARE(right->self_ns, left->self_ns);
    order = order ?: COMPARE(right->total_ns + right->wait_ns, left->total_ns + left->wait_ns);
    return order ?: COMPARE(left->number, right->number);
}

static int compare_hot_lines(const void *a, const void *b)
{
    const struct line_row *left = a, *right = b;
    return COMPARE(right->charged_ns, left->charged_ns) ?: COMPARE(left->key, right->key);
}

/* A template's line belongs to many functions, and is one line to its author. */
static void add_hot_line(struct profile *profile, struct table *places, const struct line_row *row)
{
    uint32_t number = table_intern(places, (const char *[]){row->file, row->place});
    if (number == profile->hot_line_count) {
        *APPEND(profile->hot_lines, profile->hot_line_count) = *row;
        return;
    }
    struct line_row *sum = &profile->hot_lines[number];
    sum->self_ns += row->self_ns;
    sum->charged_ns += row->charged_ns;
    sum->library_ns += row->library_ns;
    sum->charged_wait_ns += row->charged_wait_ns;
}

static void list_lines(struct profile *profile, const struct walk *walk)
{
    CLEANUP(table_done) struct table places;
    table_init(&places, 2 * sizeof(char *), 2 * sizeof(char *));
    struct model *model = walk->model;
    for (uint32_t id = 0; id < walk->line_count; id++) {
        const struct line *line = table_row(&model->stacks.lines, id);
        const struct sums *sums = &walk->lines[id];
        if (!line->file || !sums->last_cell)
            continue;
        const struct function *function = table_row(&model->stacks.functions, line->function);
        struct line_row row = {
            .key = id,
            .function = line->function,
            .file = line->file,
            .function_name = function->name,
            .number = line->number,
            .place = profile_module_label(
                model, function->module,
                pooled(model, text_format("%s:%u", text_file_name(line->file), line->number))),
            .self_ns = sums->self_ns,
            .total_ns = sums->total_ns,
            .wait_ns = sums->wait_ns,
            .charged_ns = sums->charged_ns,
            .library_ns = sums->library_ns,
            .charged_wait_ns = sums->charged_wait_ns,
        };
        *APPEND(profile->lines, profile->line_count) = row;
        if (row.charged_ns)
            add_hot_line(profile, &places, &row);
    }
    memory_sort(profile->lines, profile->line_count, sizeof *profile->lines, compare_lines);
    memory_sort(profile->hot_lines, profile->hot_line_count, sizeof *profile->hot_lines, compare_hot_lines);
}

static int compare_functions(const void *a, const void *b)
{
    const struct function_row *left = a, *right = b;
    int order = COMPARE(right->self_ns, left->self_ns);
    order = order ?: COMPARE(right->total_ns + right->wait_ns, left->total_ns + left->wait_ns);
    return order ?: COMPARE(left->key, right->key);
}

static void list_functions(struct profile *profile, const struct walk *walk)
{
    struct model *model = walk->model;
    size_t next_line = 0;
    for (uint32_t id = 0; id < walk->function_count; id++) {
        const struct sums *sums = &walk->functions[id];
        if (!sums->last_cell)
            continue;
        const struct function *function = table_row(&model->stacks.functions, id);
        const struct model_module *module = model_module(model, function->module);
        struct function_row *row = APPEND(profile->functions, profile->function_count);
        *row = (struct function_row){
            .key = id,
            .function = *function,
            .label = function->inlined ? pooled(model, text_format("%s (inlined)", function->name))
                                       : function->name,
            .module = module ? module->name : "",
            .module_label = profile_module_label(model, function->module, module ? module->name : ""),
            .build = module ? module->build : 1,
            .self_ns = sums->self_ns,
            .total_ns = sums->total_ns,
            .wait_ns = sums->wait_ns,
            .cost_ns = sums->self_ns + sums->self_wait_ns,
            .hottest = "",
        };
        for (; next_line < profile->line_count && profile->lines[next_line].function == id; next_line++) {
            if (!row->line_count++) {
                row->lines = &profile->lines[next_line];
                row->hottest = row->lines->place;
            }
        }
    }
    memory_sort(profile->functions, profile->function_count, sizeof *profile->functions, compare_functions);
}

void query_code(struct profile *profile, struct model *model, const struct cell *const *cells, size_t count)
{
    struct walk walk = {.model = model, .functions = memory_zeroed(0), .lines = memory_zeroed(0)};
    for (size_t i = 0; i < count; i++)
        walk_stack(&walk, profile, cells[i]);
    list_lines(profile, &walk);
    list_functions(profile, &walk);
    free(walk.functions);
    free(walk.lines);
}
