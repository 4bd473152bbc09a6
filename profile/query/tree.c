#include "profile/query/tree.h"

#include "base/memory.h"
#include "profile/model/model.h"
#include "profile/query/calls.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    HOT_SHARE = 20,           /* a row with a twentieth of the time opens by itself... */
    MOST_UNASKED_ROWS = 5000, /* ...while the tree is smaller than this */
};

/* Some of a row's time, and how far along its stack the row is. */
struct strand {
    uint32_t path, function;
    uint64_t ns;
};

struct branch {
    uint32_t function;
    uint64_t ns;
    struct strand *strands;
    size_t count;
};

struct growth {
    const struct frames *frames;
    const struct tree_request *request;
    struct path_times *times; /* top-down only */
    bool *matches;            /* by function, or NULL with no filter */
    bool *leads_to_match;     /* by path, top-down */
    uint32_t *branch_of;      /* by function, + 1; zero between uses */
    uint64_t whole_ns;
    struct tree_row *rows;
    size_t count;
};

static int compare_branches(const void *a, const void *b)
{
    const struct branch *left = a, *right = b;
    return COMPARE(right->ns, left->ns) ?: COMPARE(left->function, right->function);
}

/* Groups the strands by function. The branches point into `grouped`. */
static struct branch *split(struct growth *growth, const struct strand *strands, size_t count,
                            struct strand *grouped, size_t *branch_count)
{
    struct branch *branches = NULL;
    *branch_count = 0;
    for (const struct strand *strand = strands; strand < strands + count; strand++) {
        if (!growth->branch_of[strand->function]) {
            APPEND(branches, *branch_count)->function = strand->function;
            growth->branch_of[strand->function] = (uint32_t)*branch_count;
        }
        struct branch *branch = &branches[growth->branch_of[strand->function] - 1];
        branch->ns += strand->ns;
        branch->count++;
    }
    for (size_t i = 0; i < *branch_count; i++) {
        branches[i].strands = grouped;
        grouped += branches[i].count;
        branches[i].count = 0;
    }
    for (const struct strand *strand = strands; branches && strand < strands + count; strand++) {
        struct branch *branch = &branches[growth->branch_of[strand->function] - 1];
        assert(branch->strands);
        branch->strands[branch->count++] = *strand;
    }
    for (size_t i = 0; i < *branch_count; i++)
        growth->branch_of[branches[i].function] = 0;
    memory_sort(branches, *branch_count, sizeof *branches, compare_branches);
    return branches;
}

static struct strand *callees_from(const struct growth *growth, uint32_t first, size_t most, size_t *count)
{
    struct strand *strands = NULL;
    *count = 0;
    for (uint32_t id = first; id != NONE && *count < most; id = frames_path(growth->frames, id)->next)
        if (growth->times[id].total_ns && (!growth->leads_to_match || growth->leads_to_match[id]))
            *APPEND(strands, *count) =
                (struct strand){id, frames_path(growth->frames, id)->function, growth->times[id].total_ns};
    return strands;
}

static struct strand *strands_beyond(const struct growth *growth, const struct branch *branch, size_t most,
                                     size_t *count)
{
    if (growth->times)
        return callees_from(growth, frames_path(growth->frames, branch->strands->path)->first_callee, most,
                            count);
    struct strand *strands = NULL;
    *count = 0;
    for (const struct strand *strand = branch->strands;
         strand < branch->strands + branch->count && *count < most; strand++) {
        uint32_t caller = frames_path(growth->frames, strand->path)->caller;
        if (caller != NONE)
            *APPEND(strands, *count) =
                (struct strand){caller, frames_path(growth->frames, caller)->function, strand->ns};
    }
    return strands;
}

static bool is_open(const struct growth *growth, const struct tree_row *row)
{
    uint32_t choice = table_find(growth->request->choices, &row->key);
    if (choice != TABLE_NONE)
        return ((const struct tree_choice *)table_row(growth->request->choices, choice))->is_open;
    return growth->count < MOST_UNASKED_ROWS &&
           (growth->leads_to_match || row->total_ns * HOT_SHARE >= growth->whole_ns);
}

static void grow(struct growth *growth, const struct strand *strands, size_t count, uint64_t parent,
                 uint32_t depth)
{
    size_t branch_count;
    AUTO_FREE struct strand *grouped = memory_resize(NULL, count * sizeof *grouped);
    AUTO_FREE struct branch *branches = split(growth, strands, count, grouped, &branch_count);
    for (size_t i = 0; i < branch_count; i++) {
        const struct branch *branch = &branches[i];
        struct tree_row row = {.key = table_hash(&branch->function, sizeof branch->function, parent),
                               .function = branch->function,
                               .depth = depth,
                               .total_ns = branch->ns,
                               .self_ns = growth->times ? growth->times[branch->strands->path].self_ns
                                          : depth       ? 0
                                                        : branch->ns};
        size_t beyond_count;
        row.is_open = is_open(growth, &row);
        AUTO_FREE struct strand *beyond =
            strands_beyond(growth, branch, row.is_open ? SIZE_MAX : 1, &beyond_count);
        row.has_branches = beyond_count;
        row.is_open &= row.has_branches;
        *APPEND(growth->rows, growth->count) = row;
        if (row.is_open)
            grow(growth, beyond, beyond_count, row.key, depth + 1);
    }
}

static bool *find_matches(const struct model *model, const char *filter)
{
    bool *matches = memory_zeroed(model->frames.function_count);
    for (size_t i = 0; i < model->frames.function_count; i++)
        matches[i] =
            strcasestr(((const struct function *)table_row(&model->stacks.functions, i))->name, filter);
    return matches;
}

static bool *find_ways_to_matches(const struct growth *growth)
{
    bool *leads = memory_zeroed(growth->frames->paths.count);
    for (uint32_t id = (uint32_t)growth->frames->paths.count; id-- > 0;) {
        const struct path *path = frames_path(growth->frames, id);
        leads[id] |= growth->matches[path->function] && growth->times[id].total_ns;
        if (leads[id] && path->caller != NONE)
            leads[path->caller] = true;
    }
    return leads;
}

static struct strand *leaves_of(const struct growth *growth, const struct profile *profile, size_t *count)
{
    struct strand *strands = memory_resize(NULL, profile->leaf_count * sizeof *strands);
    *count = 0;
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        const struct frame *frame = frames_at(growth->frames, leaf->frame);
        if (!growth->matches || growth->matches[frame->function])
            strands[(*count)++] = (struct strand){frame->path, frame->function, times_sum(leaf->times)};
    }
    return strands;
}

struct tree_row *profile_tree(const struct profile *profile, const struct model *model,
                              const struct tree_request *request, size_t *count)
{
    AUTO_FREE struct path_times *times = request->bottom_up ? NULL : profile_path_times(profile, model);
    AUTO_FREE bool *matches = *request->filter ? find_matches(model, request->filter) : NULL;
    AUTO_FREE uint32_t *branch_of = memory_zeroed(model->frames.function_count * sizeof *branch_of);
    struct growth growth = {.frames = &model->frames,
                            .request = request,
                            .times = times,
                            .matches = matches,
                            .branch_of = branch_of,
                            .whole_ns = profile->selected_ns};
    AUTO_FREE bool *leads = times && matches ? find_ways_to_matches(&growth) : NULL;
    growth.leads_to_match = leads;

    size_t root_count;
    AUTO_FREE struct strand *roots =
        times ? callees_from(&growth, model->frames.first_root, SIZE_MAX, &root_count)
              : leaves_of(&growth, profile, &root_count);
    grow(&growth, roots, root_count, request->bottom_up, 0);
    *count = growth.count;
    return growth.rows;
}
