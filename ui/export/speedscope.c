/* This writes speedscope's format, with one sampled profile for each thread. The samples are sums, in no
 * order of time. */

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "profile/query/stacks.h"
#include "profile/ranks/job.h"
#include "ui/export/export.h"
#include "ui/report/json.h"
#include "ui/wording.h"

#include <inttypes.h>

enum {
    MOST_PROFILES = 32 /* The last one takes all further threads. */
};

struct scope {
    struct report *report;
    FILE *stream;
    /* These name the frames that are no function. Their numbers follow the functions'. */
    struct table extras;
    uint32_t *profile_of; /* These are indexed by thread. */
};

static size_t extra_frame(struct scope *scope, const char *name)
{
    return query_id_counts(scope->report->model).functions_in_frames + table_intern(&scope->extras, &name);
}

static void write_profile(struct scope *scope, uint32_t number, const char *name)
{
    struct model *model = scope->report->model;
    const struct profile *profile = scope->report->exported;
    FILE *stream = scope->stream;
    CLEANUP(export_stack_done) struct export_stack stack = {0};
    AUTO_FREE uint64_t *weights = NULL;
    size_t count = 0;
    uint64_t total = 0;
    fputs(number ? ",{\"name\":" : "{\"name\":", stream);
    json_write(json_text(name), stream, false);
    fputs(",\"type\":\"sampled\",\"unit\":\"nanoseconds\",\"samples\":[", stream);
    for (const struct leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        if (scope->profile_of[leaf->cell->key.thread] != number)
            continue;
        export_stack_fill(&stack, model, leaf);
        fprintf(stream, "%s[%zu", count ? ",\n" : "",
                extra_frame(scope, export_root_name(model, leaf, *stack.frames)));
        for (size_t depth = 0; depth < stack.count; depth++)
            fprintf(stream, ",%u", query_frame(model, stack.frames[depth])->function);
        if (leaf->times.wait_ns)
            fprintf(stream, ",%zu", extra_frame(scope, EXPORT_WAITING));
        fputc(']', stream);
        total += *APPEND(weights, count) = times_sum(leaf->times);
    }
    fputs("],\"weights\":[", stream);
    for (size_t i = 0; i < count; i++)
        fprintf(stream, "%s%" PRIu64, i ? "," : "", weights[i]);
    fprintf(stream, "],\"startValue\":0,\"endValue\":%" PRIu64 "}\n", total);
}

static char *name_thread(struct model *model, const struct model_thread *thread)
{
    int32_t rank = thread->tid == POOL_TID ? NO_RANK : query_whereabouts(model, thread->pid).rank;
    return rank == NO_RANK ? text_format("%s (thread %d)", thread->name ?: "", thread->tid)
                           : text_format("%s (thread %d of rank %d)", thread->name ?: "", thread->tid, rank);
}

static void write_profiles(struct scope *scope)
{
    const struct profile *profile = scope->report->exported;
    AUTO_FREE bool *is_sampled = memory_zeroed(query_id_counts(scope->report->model).threads);
    for (size_t i = 0; i < profile->leaf_count; i++)
        is_sampled[profile->leaves[i].cell->key.thread] = true;
    struct model_thread first_threads[MOST_PROFILES] = {0};
    uint32_t count = 0;
    for (const struct thread_row *row = profile->threads; row < profile->threads + profile->thread_count;
         row++) {
        if (is_sampled[row->key] && count < MOST_PROFILES)
            first_threads[count] = row->thread;
        scope->profile_of[row->key] = MIN(count, MOST_PROFILES - 1);
        count += is_sampled[row->key];
    }
    if (!count)
        write_profile(scope, 0, "no samples");
    for (uint32_t i = 0; i < MIN(count, MOST_PROFILES); i++) {
        AUTO_FREE char *name = i == MOST_PROFILES - 1 && count > MOST_PROFILES
                                   ? text_format("%u more threads", count - i)
                                   : name_thread(scope->report->model, &first_threads[i]);
        write_profile(scope, i, name);
    }
}

void export_speedscope(struct report *report, FILE *stream)
{
    struct model *model = report->model;
    AUTO_FREE uint32_t *profile_of = memory_zeroed(query_id_counts(model).threads * sizeof *profile_of);
    struct scope scope = {.report = report, .stream = stream, .profile_of = profile_of};
    table_init(&scope.extras, sizeof(const char *), sizeof(const char *));
    AUTO_FREE char *command = word_command(model);
    fputs("{\"$schema\":\"https://www.speedscope.app/"
          "file-format-schema.json\",\"exporter\":\"mextop\",\"name\":",
          stream);
    json_write(json_text(command), stream, false);
    fputs(",\"activeProfileIndex\":0,\"profiles\":[", stream);
    write_profiles(&scope);

    AUTO_FREE const char **names = export_function_names(report, query_run(model).settings->callers);
    json_t *frames = json_array();
    for (uint32_t id = 0; id < query_id_counts(model).functions_in_frames; id++) {
        const struct function *function = query_function(model, id);
        const struct model_module *module = query_module(model, function->module);
        json_array_append_new(
            frames, OBJECT({"name", json_text(names[id])}, {"file", json_text(function->file
                                                                                  ?: module ? module->path
                                                                                            : "")}));
    }
    for (size_t i = 0; i < scope.extras.count; i++)
        json_array_append_new(frames,
                              OBJECT({"name", json_text(*(const char **)table_row(&scope.extras, i))}));
    fputs("],\"shared\":", stream);
    json_write(OBJECT({"frames", frames}), stream, false);
    fputs("}\n", stream);
    table_done(&scope.extras);
}
