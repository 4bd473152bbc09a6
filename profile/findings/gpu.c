#include "profile/findings/gpu.h"

#include "base/memory.h"
#include "profile/findings/evidence.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
    FEWEST_CALLS = 3 /* With fewer, nothing can be said to happen on every call. */
};

struct usage {
    const struct gpu_entry_row *gpu;
    const struct entry_row *entry;
    uint64_t wall_ns;
    bool skips_first;
};

struct cost {
    uint64_t count, errors, ns, bytes;
    const char *first_name; /* This names the costliest, or the first that failed. */
};

static struct cost cost_of(const struct subject *subject, const struct usage *usage, enum gpu_sum_kind kind,
                           const char *names)
{
    const struct gpu_list *list = &subject->profile->gpu.lists[kind];
    struct cost cost = {0};
    for (const struct gpu_row *row = list->rows; row < list->rows + list->count; row++) {
        if (row->sum.key.entry != usage->gpu->key || fnmatch(names, row->sum.key.name, FNM_EXTMATCH) != 0)
            continue;
        cost.first_name =
            !cost.first_name || (row->sum.errors && !cost.errors) ? row->sum.key.name : cost.first_name;
        cost.count += row->sum.count;
        cost.errors += row->sum.errors;
        cost.bytes += row->sum.bytes;
        cost.ns += row->sum.ns - (usage->skips_first ? row->first_call_ns : 0);
    }
    return cost;
}

/* With `needs_source`, the remedy is a change to the code, so an installed package is passed over. */
static void for_each_entry(const struct subject *subject, bool needs_source,
                           void (*judge)(const struct subject *subject, const struct usage *usage))
{
    const struct gpu_profile *gpu = &subject->profile->gpu;
    for (const struct gpu_entry_row *row = gpu->entries; row < gpu->entries + gpu->entry_count; row++) {
        const struct entry_row *entry = profile_entry(subject->profile, (uint32_t)row->key);
        bool skips_first = row->later_wall_ns;
        if (entry && entry->calls && subject->profile->is_whole &&
            (!needs_source || is_users_entry(subject, entry)))
            judge(subject,
                  &(struct usage){row, entry, MAX(row->wall_ns - (skips_first ? row->first_wall_ns : 0), 1),
                                  skips_first});
    }
}

static double percent_of_wall(uint64_t ns, const struct usage *usage)
{
    return 100 * (double)ns / (double)usage->wall_ns;
}

static bool resets_context(const struct usage *usage)
{
    return usage->gpu->contexts > MAX(usage->gpu->first_calls, 1) &&
           usage->gpu->contexts * 2 > usage->entry->calls;
}

static void judge_resets(const struct subject *subject, const struct usage *usage)
{
    struct cost resets =
        cost_of(subject, usage, SUM_API,
                "@(cudaDeviceReset|cudaThreadExit|cuDevicePrimaryCtxRe@(set|lease)|cuCtxDestroy)");
    struct cost work = cost_of(subject, usage, SUM_API, "@(*Synchronize|*Memcpy*)"),
                all = cost_of(subject, usage, SUM_API, "*");
    if (resets_context(usage) && resets.count > in_each_task(subject, 1))
        add_finding(
            subject, usage->entry->entry.name, all.ns - work.ns,
            text_format(
                "%s made its CUDA context %" PRIu64 " times in %" PRIu64
                " calls, after %s. Remove that: mextop does not need it, and it destroys gpuArrays too.",
                usage->gpu->label, usage->gpu->contexts, usage->entry->calls, resets.first_name));
}

#define ALLOCATORS "@(cudaMalloc|cudaMallocHost|cudaHostAlloc|cudaMallocPitch|cudaMallocManaged|cuMemAlloc)"

/* Where the first call only asked whether there is a GPU, a later call's allocation has made the context. */
static uint64_t late_start_up_ns(const struct subject *subject, const struct usage *usage)
{
    const struct table *sums = &subject->model->gpu.sums;
    uint64_t slowest_ns = 0;
    bool is_late = false;
    for (size_t i = 0; i < sums->count; i++) {
        const struct gpu_sum *sum = table_row(sums, i);
        if (sum->key.entry != usage->gpu->key || sum->key.in_first_call)
            continue;
        is_late |= sum->key.kind == SUM_CONTEXT && sum->count;
        if (sum->key.kind == SUM_API && fnmatch(ALLOCATORS, sum->key.name, FNM_EXTMATCH) == 0)
            slowest_ns = MAX(slowest_ns, sum->max_ns);
    }
    return is_late ? in_each_task(subject, slowest_ns) : 0;
}

static void judge_allocations(const struct subject *subject, const struct usage *usage)
{
    struct cost made = cost_of(subject, usage, SUM_API, ALLOCATORS),
                freed = cost_of(subject, usage, SUM_API, "@(cudaFree|cudaFreeHost|cuMemFree)"),
                kernels = cost_of(subject, usage, SUM_KERNEL, "*");
    /* A free may have waited for the kernels. */
    uint64_t calls = usage->entry->calls, ns = clock_between(late_start_up_ns(subject, usage), made.ns) +
                                               clock_between(kernels.ns, freed.ns);
    if (calls >= in_each_task(subject, FEWEST_CALLS) && MIN(made.count, freed.count) * 2 > calls &&
        percent_of_wall(ns, usage) > 10 && !resets_context(usage))
        add_finding(
            subject, usage->entry->entry.name, ns,
            text_format("%s calls %s %" PRIu64 " times in %" PRIu64
                        " calls, and allocating takes at least %.0f%% of its time. Keep the buffers between "
                        "calls, or use cudaMallocAsync.",
                        usage->gpu->label, made.first_name, made.count, calls, percent_of_wall(ns, usage)));
}

static void judge_transfers(const struct subject *subject, const struct usage *usage)
{
    struct cost copies = cost_of(subject, usage, SUM_COPY, "@(Hto[DA]|[DA]toH)"),
                kernels = cost_of(subject, usage, SUM_KERNEL, "*");
    if (copies.ns > kernels.ns && percent_of_wall(copies.ns, usage) > 30)
        add_finding(subject, usage->entry->entry.name, copies.ns,
                    text_format("%s spends %.0f%% of its time copying %s to and from the GPU, and %.0f%% in "
                                "kernels. Keep the data on the device between calls.",
                                usage->gpu->label, percent_of_wall(copies.ns, usage),
                                text_of_bytes(copies.bytes).text, percent_of_wall(kernels.ns, usage)));
}

static void judge_launches(const struct subject *subject, const struct usage *usage)
{
    const struct gpu_entry_row *gpu = usage->gpu;
    struct cost launches = cost_of(subject, usage, SUM_API, "cu?(da)Launch*"),
                kernels = cost_of(subject, usage, SUM_KERNEL, "*");
    if (gpu->launches >= 100 * usage->entry->calls && kernels.ns &&
        gpu->kernel_ns < gpu->launches * 10 * MICROSECOND && launches.ns >= kernels.ns)
        add_finding(
            subject, usage->entry->entry.name, launches.ns,
            text_format("%s launches %" PRIu64
                        " kernels a call, of %.1f us on average, and launching takes longer than they run, "
                        "though tracing adds to that. Fuse them, or replay them as a CUDA graph.",
                        gpu->label, gpu->launches / usage->entry->calls,
                        (double)gpu->kernel_ns / (double)gpu->launches / 1000));
}

static void judge_outliving(const struct subject *subject, const struct usage *usage)
{
    const struct gpu_entry_row *gpu = usage->gpu;
    uint64_t work_ns = gpu->kernel_ns + gpu->copy_ns;
    if (gpu->outlived_ns > in_each_task(subject, MILLISECOND) && gpu->outlived_ns > work_ns / 5)
        add_finding(
            subject, usage->entry->entry.name, gpu->outlived_ns,
            text_format("%.0f%% of the GPU work of %s runs after it has returned, so tic and toc show too "
                        "little and a later call pays. Call cudaDeviceSynchronize before you stop a timer.",
                        100 * (double)gpu->outlived_ns / (double)MAX(work_ns, gpu->outlived_ns), gpu->label));
}

/* Libraries probe the driver with calls that are meant to fail, and asking for the last error is not ignoring
 * it. */
static void judge_errors(const struct subject *subject, const struct usage *usage)
{
    struct cost calls = cost_of(subject, usage, SUM_API,
                                "@(cuda!(GetLastError|PeekAtLastError|*Query|*PeerAccess|*GetAttribute*)|"
                                "cuLaunch*|cuMemcpy*|cuMemAlloc)");
    if (calls.errors && !usage->entry->errors)
        add_finding(subject, usage->entry->entry.name, 0,
                    text_format("%" PRIu64 " CUDA calls of %s failed, %s among them, and it raised no error, "
                                "so its results may be wrong. Check what each call returns.",
                                calls.errors, usage->gpu->label, calls.first_name));
}

static void judge_leaks(const struct subject *subject, const struct usage *usage)
{
    const struct gpu_entry_row *gpu = usage->gpu;
    uint64_t suspects = usage->entry->errors ?: usage->entry->calls;
    if (gpu->later_live_count >= in_each_task(subject, FEWEST_CALLS) &&
        gpu->later_live_count * 2 >= suspects && !subject->model->gpu.dropped)
        add_finding(subject, usage->entry->entry.name, 0,
                    text_format("%s still holds %s of device memory, in %" PRIu64 " blocks from %" PRIu64
                                " calls. Unless those are results that you keep, call cudaFree on every way "
                                "out, errors included.",
                                gpu->label, text_of_bytes(gpu->later_live_bytes).text, gpu->later_live_count,
                                usage->entry->calls));
}

void find_context_resets(const struct subject *subject)
{
    for_each_entry(subject, true, judge_resets);
}

void find_allocation_per_call(const struct subject *subject)
{
    for_each_entry(subject, true, judge_allocations);
}

void find_transfer_bound(const struct subject *subject)
{
    for_each_entry(subject, false, judge_transfers);
}

void find_launch_bound(const struct subject *subject)
{
    for_each_entry(subject, true, judge_launches);
}

void find_outliving_work(const struct subject *subject)
{
    for_each_entry(subject, false, judge_outliving);
}

void find_ignored_errors(const struct subject *subject)
{
    for_each_entry(subject, false, judge_errors);
}

void find_device_leaks(const struct subject *subject)
{
    for_each_entry(subject, false, judge_leaks);
}
