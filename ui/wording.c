#include "ui/wording.h"

#include "base/clock.h"
#include "base/memory.h"
#include "profile/query/run.h"
#include "profile/ranks/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct short_text word_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, ns ? units[unit] : "s");
    return result;
}

struct short_text word_count(uint64_t count)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64, count);
    return result;
}

struct short_text word_rate(uint64_t in_a_thousand_seconds)
{
    double rate = (double)in_a_thousand_seconds / 1000;
    const char *unit = rate >= 999500 ? "M" : rate >= 999.5 ? "k" : "";
    rate /= *unit == 'M' ? 1e6 : *unit ? 1e3 : 1;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f%s", rate >= 9.95 ? 0 : rate >= 0.995 ? 1 : 2, rate, unit);
    return result;
}

struct short_text word_share(uint64_t part, uint64_t whole)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.1f%%", whole ? 100 * (double)part / (double)whole : 0);
    return result;
}

char *word_command(const struct model *model)
{
    const char *const *arguments = query_run(model).command;
    char *command = text_copy("");
    for (size_t i = 0; arguments && arguments[i]; i++) {
        AUTO_FREE char *shorter = command;
        const char *quote = !*arguments[i] || strchr(arguments[i], ' ') ? "'" : "";
        command = text_format("%s%s%s%s%s", shorter, i ? " " : "", quote, arguments[i], quote);
    }
    return command;
}

char *word_origin(const struct model *model)
{
    struct task first = query_task(model, 0);
    size_t count = query_job(model).task_count;
    bool is_one_job = *first.placement.job;
    for (size_t i = 1; i < count; i++)
        is_one_job &= strcmp(query_task(model, i).placement.job, first.placement.job) == 0;
    return count == 1 ? text_format("pid %d", first.root)
                      : text_copy(is_one_job ? first.placement.job : "merged");
}

static char *word_job(struct job_facts job)
{
    static const char *const states[] = {
        [TASK_RUNNING] = "running", [TASK_SILENT] = "stale", [TASK_FAILED] = "failed", [TASK_DONE] = "ended"};
    char *text = text_format("%zu %s:", job.task_count, job.has_ranks ? "ranks" : "tasks");
    for (enum task_state state = 0; state < TASK_STATES; state++) {
        AUTO_FREE char *shorter = text;
        text = job.in_state[state]
                   ? text_format("%s%s %zu %s", shorter, text_ends_with(shorter, ":") ? "" : ",",
                                 job.in_state[state], states[state])
                   : text_copy(shorter);
    }
    return text;
}

char *word_state(const struct model *model)
{
    struct run_facts run = query_run(model);
    struct job_facts job = query_job(model);
    if (job.task_count > 1)
        return word_job(job);
    if (run.is_merged && job.in_state[TASK_RUNNING])
        return text_format("running, data %.0f s old", clock_seconds(job.greatest_age_ns));
    if (run.exit.known && run.exit.signal)
        return text_format("host %s %s",
                           run.crash.pid == run.pid && !run.crash.facts.has_survived ? "crashed with"
                                                                                     : "killed by",
                           text_of_signal(run.exit.signal).text);
    if (run.exit.known)
        return text_format("host exited with status %d", run.exit.code);
    return text_copy(run.is_cut_short ? "recording unfinished"
                     : run.has_ended  ? "profiling ended, host left running"
                                      : "running");
}

char *word_time_split(const struct profile *profile, const struct model *model)
{
    if (!query_run(model).settings->rate_hz)
        return text_format("CPU %s in all; not sampled", word_duration(profile->kernel_cpu_ns).text);
    const char *in_mpi = profile->mpi_ns > profile->wait_ns - profile->wait_ns / 20 ? " in MPI"
                         : profile->mpi_ns > profile->wait_ns / 2                   ? ", most in MPI"
                                                                                    : "";
    AUTO_FREE char *waiting =
        profile->wait_ns > profile->cpu_ns / 1000
            ? text_format(" + %s waiting%s", word_duration(profile->wait_ns).text, in_mpi)
            : text_copy("");
    AUTO_FREE char *ours = profile->overhead_ns > (profile->cpu_ns + profile->host_ns) / 100
                               ? text_format(", mextop %s", word_duration(profile->overhead_ns).text)
                               : text_copy("");
    if (profile->everything_in_scope)
        return text_format("all code %s CPU%s%s", word_duration(profile->cpu_ns).text, waiting, ours);
    uint64_t inside = profile->cpu_ns + profile->wait_ns;
    return text_format("extensions %s CPU%s (%s), host %s%s", word_duration(profile->cpu_ns).text, waiting,
                       word_share(inside, inside + profile->host_ns).text,
                       word_duration(profile->host_ns).text, ours);
}

char *word_samples(const struct profile *profile, const struct model *model)
{
    struct run_facts run = query_run(model);
    return text_format("%" PRIu64 " samples at %s%u Hz: %" PRIu64 " in scope, %" PRIu64 " truncated, %" PRIu64
                       " lost",
                       profile->taken, profile->has_low_rate ? "up to " : "", run.settings->rate_hz,
                       profile->in_scope, profile->truncated, run.lost_samples);
}

char *word_wrap(const char **text, int columns)
{
    const char *start = *text;
    size_t length = strlen(start), room = (size_t)MAX(columns, 1);
    if (length > room) {
        const char *space = memrchr(start, ' ', room + 1);
        length = space && space > start ? (size_t)(space - start) : room;
        while ((start[length] & 0xc0) == 0x80) /* The break must not fall inside a character. */
            length++;
    }
    *text = start + length + (start[length] == ' ');
    AUTO_FREE char *line = text_format("%.*s", (int)length, start);
    return text_for_terminal(line, columns * 2, NULL);
}

char *word_heap(const struct model *model)
{
    struct heap_facts heap = query_heap(model);
    return text_format("Heap: %s live, %s at the peak", text_of_bytes(heap.live_bytes).text,
                       text_of_bytes(heap.peak_bytes).text);
}

char *word_note(const struct note *note)
{
    if (!note->id)
        return text_copy(note->text);
    return note->at_stake_ns ? text_format("[%s, %s at stake] %s", note->id,
                                           word_duration(note->at_stake_ns).text, note->text)
                             : text_format("[%s] %s", note->id, note->text);
}

char *word_scaling(const struct scaling *scaling)
{
    if (scaling->has_exponent)
        return text_format("time grows as n^%.1f, for n elements in the largest argument", scaling->exponent);
    return text_copy(scaling->count < 3 ? "too few sizes to tell how time grows"
                                        : "time follows no power of the largest argument's size");
}
