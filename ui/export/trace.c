/* This writes the calls on each thread, as Chrome's trace events, which Perfetto opens. */

#include "base/memory.h"
#include "profile/query/modules.h"
#include "profile/query/run.h"
#include "ui/export/export.h"
#include "ui/report/json.h"
#include "ui/wording.h"

#include <inttypes.h>
#include <string.h>

/* A caller comes before the calls inside it. */
static int compare_calls(const void *a, const void *b)
{
    const struct timed_call *left = a, *right = b;
    return COMPARE(left->pid, right->pid) ?: COMPARE(left->tid, right->tid) ?: COMPARE(left->start, right->start)
           ?: COMPARE(right->duration_ns, left->duration_ns);
}

/* A stream gets a number above any thread's. */
static int32_t track_of(const struct timed_call *call)
{
    return call->name ? (1 << 23) + (call->tid & 0xffffff) : call->tid;
}

static void write_name(FILE *stream, const char *kind, int32_t pid, int32_t tid, const char *name)
{
    json_write(OBJECT({"ph", json_text("M")}, {"name", json_text(kind)}, {"pid", json_integer(pid)},
                      {"tid", json_integer(tid)}, {"args", OBJECT({"name", json_text(name)})}),
               stream, false);
    fputs(",\n", stream);
}

static void write_slice(FILE *stream, const struct model *model, const struct timed_call *call,
                        uint64_t start, uint64_t end)
{
    const struct model_entry *entry = query_entry(model, call->entry);
    const struct model_module *module = entry ? query_module(model, entry->module) : NULL;
    fprintf(stream, "{\"ph\":\"X\",\"cat\":\"%s\",\"name\":", call->name ? "gpu" : "call");
    json_write(json_text(call->name ?: entry ? entry->name : ""), stream, false);
    fprintf(stream,
            ",\"pid\":%d,\"tid\":%d,\"ts\":%" PRIu64 ".%03" PRIu64 ",\"dur\":%" PRIu64 ".%03" PRIu64
            ",\"args\":",
            call->pid, track_of(call), start / MICROSECOND, start % MICROSECOND, (end - start) / MICROSECOND,
            (end - start) % MICROSECOND);
    json_t *details = call->name ? OBJECT({"entry", json_text(entry ? entry->name : NULL)})
                                 : OBJECT({"module", json_text(module ? module->name : "")},
                                          {"build", json_count(module ? module->build : 1)});
    if (call->outcome != CALL_RETURNED)
        json_object_set_new(details, call->outcome == CALL_FAILED ? "error" : "open", json_true());
    json_write(details, stream, false);
    fputs("},\n", stream);
}

/* Slices must nest, and two readings of a clock may disagree by nanoseconds. */
static void write_slices(FILE *stream, const struct model *model, const struct timeline *timeline)
{
    size_t count = timeline->count;
    AUTO_FREE struct timed_call *calls = memory_resize(NULL, count * sizeof *calls);
    if (count)
        memcpy(calls, timeline->calls, count * sizeof *calls);
    memory_sort(calls, count, sizeof *calls, compare_calls);
    AUTO_FREE uint64_t *ends = memory_resize(NULL, count * sizeof *ends);
    size_t depth = 0;
    uint64_t started = query_run(model).started;
    for (const struct timed_call *call = calls; call < calls + count; call++) {
        if (call == calls || call->pid != call[-1].pid || call->tid != call[-1].tid) {
            const char *name = query_thread_name(model, call->pid, call->tid);
            AUTO_FREE char *title =
                call->name ? text_format("CUDA stream %d", call->tid) : text_copy(name ?: "thread");
            write_name(stream, "thread_name", call->pid, track_of(call), title);
            depth = 0;
        }
        uint64_t start = clock_between(started, call->start), end = start + call->duration_ns;
        while (depth && ends[depth - 1] <= start)
            depth--;
        ends[depth] = depth ? MIN(end, ends[depth - 1]) : end;
        write_slice(stream, model, call, start, ends[depth++]);
    }
}

static char *describe_omissions(const struct timeline *timeline, uint64_t left_out, bool has_uncounted)
{
    if (!left_out)
        return text_copy(has_uncounted ? "Entries that have no probe are missing." : "Every call is shown.");
    AUTO_FREE char *floor = timeline->shortest_ns ? text_format("those under %s, to keep the list short; ",
                                                                word_duration(timeline->shortest_ns).text)
                                                  : text_copy("");
    return text_format(
        "%" PRIu64
        " calls are left out: %smost under 20 us after an entry's first 1,024; and any that came too fast "
        "to list, or were not timed. The report counts them all.",
        left_out, floor);
}

void export_trace(struct report *report, FILE *stream)
{
    const struct model *model = report->model;
    const struct profile *profile = &report->profile;
    const struct timeline *timeline = query_call_timeline(model);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", stream);
    for (const struct process_row *row = profile->processes;
         row < profile->processes + profile->process_count; row++) {
        AUTO_FREE char *name =
            *row->rank ? text_format("rank %s: %s", row->rank, row->command) : text_copy(row->command);
        write_name(stream, "process_name", row->process.pid, row->process.pid, name);
    }
    write_slices(stream, model, timeline);
    write_slices(stream, model, query_gpu_timeline(model));

    int32_t pid = query_run(model).pid;
    uint64_t counted = 0;
    bool has_uncounted = false;
    for (size_t i = 0; i < profile->entry_count; i++) {
        counted += profile->entries[i].calls;
        has_uncounted |= profile->entries[i].entry.probe == PROBE_NONE;
    }
    uint64_t left_out = counted - MIN(counted, timeline->count);
    AUTO_FREE char *of_calls = describe_omissions(timeline, left_out, has_uncounted);
    uint64_t shortest_work = query_gpu_timeline(model)->shortest_ns;
    AUTO_FREE char *note = text_format(shortest_work ? "%s GPU work under %s is left out." : "%s", of_calls,
                                       word_duration(shortest_work).text);
    /* Perfetto shows no metadata beside the tracks, so the note is an event too. */
    json_write(OBJECT({"ph", json_text("i")}, {"s", json_text("p")}, {"name", json_text(note)},
                      {"pid", json_integer(pid)}, {"tid", json_integer(pid)}, {"ts", json_count(0)}),
               stream, false);
    fputs("\n],\"otherData\":", stream);
    json_write(OBJECT({"calls", json_count(counted)}, {"calls_left_out", json_count(left_out)},
                      {"note", json_text(note)}),
               stream, false);
    fputs("}\n", stream);
}
