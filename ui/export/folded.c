/* This writes folded stacks, for flamegraph.pl and its kin. A count is time, in periods of the rate that was
 * asked for. */

#include "base/memory.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "ui/export/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct folded_stack {
    const char *root; /* The key ends with `is_waiting`. */
    uint32_t path, is_waiting;
    const struct leaf *leaf;
    uint64_t ns;
};

static char *safe_name(const char *name)
{
    char *safe = export_on_one_line(name);
    for (char *at = safe; (at = strchr(at, ';'));)
        *at = ':';
    /* "stage 2" would be read as "stage", with a count. */
    for (char *space; (space = strrchr(safe, ' ')) && !space[1 + strspn(space + 1, "0123456789.")];)
        *space = '_';
    return safe;
}

void export_folded(struct report *report, FILE *stream)
{
    struct model *model = report->model;
    const struct profile *profile = report->exported;
    CLEANUP(export_stack_done) struct export_stack stack = {0};
    CLEANUP(table_done) struct table stacks;
    table_init(&stacks, offsetof(struct folded_stack, leaf), sizeof(struct folded_stack));
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        export_stack_fill(&stack, model, leaf);
        struct folded_stack *folded =
            table_intern_row(&stacks, &(struct folded_stack){export_root_name(model, leaf, *stack.frames),
                                                             query_frame(model, leaf->frame)->path,
                                                             leaf->times.wait_ns > 0, NULL, 0});
        folded->leaf = leaf;
        folded->ns += times_sum(leaf->times);
    }

    const struct run_settings *settings = query_run(model).settings;
    size_t name_count = query_id_counts(model).functions_in_frames;
    AUTO_FREE const char **whole_names = export_function_names(report, settings->callers);
    AUTO_FREE char **names = memory_zeroed(name_count * sizeof *names);
    for (size_t i = 0; i < profile->function_count; i++)
        names[profile->functions[i].key] = safe_name(whole_names[profile->functions[i].key]);
    /* What rounding takes from one stack goes to the next, so that the sum is right. */
    uint64_t period = SECOND / MAX(settings->rate_hz, 1), carried = period / 2;
    for (size_t i = 0; i < stacks.count; i++) {
        const struct folded_stack *folded = table_row(&stacks, i);
        uint64_t count = (folded->ns + carried) / period;
        carried = (folded->ns + carried) % period;
        if (!count)
            continue;
        AUTO_FREE char *root = safe_name(folded->root);
        fputs(root, stream);
        export_stack_fill(&stack, model, folded->leaf);
        for (size_t depth = 0; depth < stack.count; depth++)
            fprintf(stream, ";%s", names[query_frame(model, stack.frames[depth])->function] ?: "?");
        fprintf(stream, "%s %" PRIu64 "\n", folded->is_waiting ? ";" EXPORT_WAITING : "", count);
    }
    for (size_t i = 0; i < name_count; i++)
        free(names[i]);
}
