#include "profile/query/tree.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/query/calls.h"
#include "profile/query/stacks.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOT_SHARE = 20,           /* A row with a twentieth of the time opens by itself. */
    MOST_UNASKED_ROWS = 5000, /* Once the tree is this large, no more rows open by themselves. */
};

/* This is a part of a row's time, with the path that the row has reached along its stack. */
struct time_part {
    uint32_t path, function;
    uint64_t ns;
};

struct branch {
    uint32_t function;
    uint64_t ns;
    struct time_part *parts;
    size_t count;
};

struct tree_builder {
    const struct frames *frames;
    const struct tree_request *request;
    struct path_times *times; /* Only a top-down tree has these. */
    bool *matches;            /* These are indexed by function. It is NULL with no filter. */
    bool *leads_to_match;     /* These are indexed by path, in a top-down tree. */
    uint32_t *branch_of;      /* Each function has its branch + 1 here. All are 0 between uses. */
    uint64_t whole_ns;
    struct tree_row *rows;
    size_t count;
};

static int compare_branches(const void *a, const void *b)
{
    const struct branch *left = a, *right = b;
    return COMPARE(right->ns, left->ns) ?: COMPARE(left->function, right->function);
}

/* Groups the parts by function. The branches point into `grouped`. */
static struct branch *split(struct tree_builder *builder, const struct time_part *parts, size_t count,
                            struct time_part *grouped, size_t *branch_count)
{
    struct branch *branches = NULL;
    *branch_count = 0;
    for (const struct time_part *part = parts; part < parts + count; part++) {
        if (!builder->branch_of[part->function]) {
            APPEND(branches, *branch_count)->function = part->function;
            builder->branch_of[part->function] = (uint32_t)*branch_count;
        }
        struct branch *branch = &branches[builder->branch_of[part->function] - 1];
        branch->ns += part->ns;
        branch->count++;
    }
    for (size_t i = 0; i < *branch_count; i++) {
        branches[i].parts = grouped;
        grouped += branches[i].count;
        branches[i].count = 0;
    }
    for (const struct time_part *part = parts; branches && part < parts + count; part++) {
        struct branch *branch = &branches[builder->branch_of[part->function] - 1];
        assert(branch->parts);
        branch->parts[branch->count++] = *part;
    }
    for (size_t i = 0; i < *branch_count; i++)
        builder->branch_of[branches[i].function] = 0;
    memory_sort(branches, *branch_count, sizeof *branches, compare_branches);
    return branches;
}

static struct time_part *callees_from(const struct tree_builder *builder, uint32_t first, size_t most,
                                      size_t *count)
{
    struct time_part *parts = NULL;
    *count = 0;
    for (uint32_t id = first; id != NONE && *count < most; id = frames_path(builder->frames, id)->next)
        if (builder->times[id].total_ns && (!builder->leads_to_match || builder->leads_to_match[id]))
            *APPEND(parts, *count) = (struct time_part){id, frames_path(builder->frames, id)->function,
                                                        builder->times[id].total_ns};
    return parts;
}

static struct time_part *parts_beyond(const struct tree_builder *builder, const struct branch *branch,
                                      size_t most, size_t *count)
{
    if (builder->times)
        return callees_from(builder, frames_path(builder->frames, branch->parts->path)->first_callee, most,
                            count);
    struct time_part *parts = NULL;
    *count = 0;
    for (const struct time_part *part = branch->parts; part < branch->parts + branch->count && *count < most;
         part++) {
        uint32_t caller = frames_path(builder->frames, part->path)->caller;
        if (caller != NONE)
            *APPEND(parts, *count) =
                (struct time_part){caller, frames_path(builder->frames, caller)->function, part->ns};
    }
    return parts;
}

static bool is_open(const struct tree_builder *builder, const struct tree_row *row)
{
    uint32_t choice = table_find(builder->request->choices, &row->key);
    if (choice != TABLE_NONE)
        return ((const struct tree_choice *)table_row(builder->request->choices, choice))->is_open;
    return builder->count < MOST_UNASKED_ROWS &&
           (builder->leads_to_match || row->total_ns * HOT_SHARE >= builder->whole_ns);
}

static void add_rows(struct tree_builder *builder, const struct time_part *parts, size_t count,
                     uint64_t parent, uint32_t depth)
{
    size_t branch_count;
    AUTO_FREE struct time_part *grouped = memory_resize(NULL, count * sizeof *grouped);
    AUTO_FREE struct branch *branches = split(builder, parts, count, grouped, &branch_count);
    for (size_t i = 0; i < branch_count; i++) {
        const struct branch *branch = &branches[i];
        struct tree_row row = {.key = table_hash(&branch->function, sizeof branch->function, parent),
                               .function = branch->function,
                               .depth = depth,
                               .total_ns = branch->ns,
                               .self_ns = builder->times ? builder->times[branch->parts->path].self_ns
                                          : depth        ? 0
                                                         : branch->ns};
        size_t beyond_count;
        row.is_open = is_open(builder, &row);
        AUTO_FREE struct time_part *beyond =
            parts_beyond(builder, branch, row.is_open ? SIZE_MAX : 1, &beyond_count);
        row.has_branches = beyond_count;
        row.is_open &= row.has_branches;
        *APPEND(builder->rows, builder->count) = row;
        if (row.is_open)
            add_rows(builder, beyond, beyond_count, row.key, depth + 1);
    }
}

static bool *find_matches(const struct model *model, const char *filter)
{
    bool *matches = memory_zeroed(model->frames.function_count);
    for (size_t i = 0; i < model->frames.function_count; i++)
        matches[i] = strcasestr(query_function(model, i)->name, filter);
    return matches;
}

static bool *find_paths_to_matches(const struct tree_builder *builder)
{
    bool *leads = memory_zeroed(builder->frames->paths.count);
    for (uint32_t id = (uint32_t)builder->frames->paths.count; id-- > 0;) {
        const struct path *path = frames_path(builder->frames, id);
        leads[id] |= builder->matches[path->function] && builder->times[id].total_ns;
        if (leads[id] && path->caller != NONE)
            leads[path->caller] = true;
    }
    return leads;
}

static struct time_part *leaves_of(const struct tree_builder *builder, const struct profile *profile,
                                   size_t *count)
{
    struct time_part *parts = memory_resize(NULL, profile->leaf_count * sizeof *parts);
    *count = 0;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(builder->frames, leaf->frame);
        if (!builder->matches || builder->matches[frame->function])
            parts[(*count)++] = (struct time_part){frame->path, frame->function, times_sum(leaf->times)};
    }
    return parts;
}

struct tree_row *profile_tree(const struct profile *profile, const struct model *model,
                              const struct tree_request *request, size_t *count)
{
    AUTO_FREE struct path_times *times = request->bottom_up ? NULL : profile_path_times(profile, model);
    AUTO_FREE bool *matches = *request->filter ? find_matches(model, request->filter) : NULL;
    AUTO_FREE uint32_t *branch_of = memory_zeroed(model->frames.function_count * sizeof *branch_of);
    struct tree_builder builder = {.frames = &model->frames,
                                   .request = request,
                                   .times = times,
                                   .matches = matches,
                                   .branch_of = branch_of,
                                   .whole_ns = profile->selected_ns};
    AUTO_FREE bool *leads = times && matches ? find_paths_to_matches(&builder) : NULL;
    builder.leads_to_match = leads;

    size_t root_count;
    AUTO_FREE struct time_part *roots =
        times ? callees_from(&builder, model->frames.first_root, SIZE_MAX, &root_count)
              : leaves_of(&builder, profile, &root_count);
    add_rows(&builder, roots, root_count, request->bottom_up, 0);
    *count = builder.count;
    return builder.rows;
}
