/* Random jobs merge to the sum of their parts, in whatever order and grouping. */
#include "tests/unit/unit.h"

#include "base/file.h"
#include "profile/update/script_frames.h"
#include "recording/job_merge.h"
#include "recording/recorder.h"
#include "recording/recording.h"
#include "tests/unit/made_up_run.h"
#include "ui/report/report.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SEEDS = 12,
    MOST_PARTS = 6,
    BUILDS = 4,
    ADDRESSES = 12,
    SCRIPT_LINES = 4,
    MOST_CALLS = 4096,
    TICK = 1 << 20, /* Sums of these are exact in a float too. */
};

/* The last two are builds of one file. Each has one entry. */
static const char *const paths[BUILDS] = {"/a/fir.mex", "/a/iir.mex", "/a/fft.mex", "/a/fft.mex"};

static char folder[] = "/tmp/mextop-test-XXXXXX";
static const struct view_settings view;

/* The test keeps these sums by itself, as it makes up the events. */
struct truth {
    size_t parts, call_count[BUILDS];
    uint64_t durations[BUILDS][MOST_CALLS];
    uint64_t entry_ns[BUILDS][MOST_PARTS], function_ns[BUILDS][ADDRESSES][MOST_PARTS],
        line_ns[SCRIPT_LINES][MOST_PARTS];
    uint64_t allocations, launches;
};

static uint64_t below(uint64_t limit)
{
    return (uint64_t)random() % limit;
}

static void shuffle(size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* Each part loads the builds in its own order, and so gives them other ids. */
static void load_build(struct model *model, uint32_t id, size_t build)
{
    AUTO_FREE char *tail = text_format("%s%cid%zu", paths[build], 0, build);
    send_event(
        model,
        (struct event){EVENT_MODULE, .module = {.id = id, .watched = true, .built = 100 + (int64_t)build}},
        tail, strlen(paths[build]) + 5);
    send_entry(model, id, id, text_file_name(paths[build]), PROBE_JUMP);
    for (unsigned address = 0; address < ADDRESSES; address++) {
        AUTO_FREE char *name = text_format("%zu_%u", build, address);
        name_address(model, (struct event_frame){address, id, FRAME_NATIVE}, name, "/a/code.c", address + 1);
    }
}

static void make_call(struct model *model, struct truth *truth, size_t part, size_t build, uint32_t id,
                      int32_t pid)
{
    uint64_t ns = 1 + below(UINT64_C(1) << below(30));
    send_event(model,
               (struct event){EVENT_TOTALS, .time = model->latest, .pid = pid,
                              .totals = {id, 1, 0, 0, 0, (int64_t)ns, (int64_t)ns, ns, ns}},
               &(struct event_bucket){latency_bucket(ns), 1}, sizeof(struct event_bucket));
    truth->durations[build][truth->call_count[build]++] = ns;
    truth->entry_ns[build][part] += ns;

    uint64_t weight = TICK * (1 + below(9)), address = below(ADDRESSES), line = below(SCRIPT_LINES);
    const struct event_frame frames[] = {
        {address, id, FRAME_NATIVE}, {below(ADDRESSES), id, FRAME_NATIVE}, {line + 1, 0, FRAME_SCRIPT}};
    send_event(model,
               (struct event){EVENT_SAMPLE, .time = model->latest + weight, .pid = pid, .tid = pid,
                              .sample = {id, SAMPLE_FROM_HOST | SAMPLE_HAS_SCRIPT, 0, weight}},
               frames, sizeof frames);
    truth->function_ns[build][address][part] += weight;
    truth->line_ns[line][part] += weight;

    *APPEND(model->heap.sums, model->heap.count) =
        (struct heap_sum){stacks_intern(&model->stacks, frames, 2, &(bool){false}), id, 1,
                          .counts = {.allocations = 2, .bytes = ns}};
    truth->allocations += 2;
    ((struct gpu_sum *)table_intern_row(
         &model->gpu.sums,
         &(struct gpu_sum_key){string_pool_add(&model->strings, "kernel"), id, SUM_KERNEL, 0, 0}))
        ->count++;
    truth->launches++;
}

/* Pids repeat from part to part, as they may from machine to machine. */
static void make_part(struct model *model, struct truth *truth, size_t part)
{
    static const struct run_settings settings = {.rate_hz = 500, .heap = true};
    model_init(model, &settings);
    int32_t pid = 10 + (int32_t)below(2);
    send_event(model, (struct event){EVENT_STARTED, .time = (1 + below(99)) * SECOND, .pid = pid}, "", 0);
    send_event(model,
               (struct event){EVENT_PROCESS, .pid = pid,
                              .process = {.of_interest = true, .has_rank = true, .rank = (int32_t)part}},
               "r\0R", 4);
    model->tasks->placement =
        (struct placement){"slurm-1.0", "node", "", (int32_t)part, NO_RANK, (uint32_t)truth->parts};
    for (uint32_t line = 0; line < SCRIPT_LINES; line++)
        script_frames_announce(model, (struct event_script_frame){.id = line + 1, .line = line + 1},
                               string_pool_add(&model->strings, "main"),
                               string_pool_add(&model->strings, "/a/job.R"), "");
    size_t builds[BUILDS], count = 1 + below(BUILDS);
    shuffle(builds, BUILDS);
    for (uint32_t i = 0; i < count; i++)
        load_build(model, i + 1, builds[i]);
    for (uint64_t calls = 1 + below(200); calls--;) {
        uint32_t i = (uint32_t)below(count);
        make_call(model, truth, part, builds[i], i + 1, pid);
    }
    send_event(model, (struct event){EVENT_ENDED, .time = model->latest}, "", 0);
}

static char *save(struct model *model, size_t number)
{
    char *path = text_format("%s/%zu.mextop", folder, number);
    close(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    assert_true(recorder_create(path, model, &(struct error){""}));
    return path;
}

static struct merger *merge(char *const *files, size_t count, size_t most_unpooled_cells)
{
    struct error error = {""};
    CLEANUP(job_files_done) struct job_files job;
    assert_true(job_files_init(&job, files, count, &error));
    struct merger *merger =
        job_merge(&job, (struct merge_request){&view, most_unpooled_cells, &NO_PROGRESS, NULL}, &error);
    assert_string_equal(error.text, "");
    return merger;
}

/* Returns the sum over the parts. */
static uint64_t expect_spread(struct spread spread, const uint64_t *ns, size_t parts)
{
    uint64_t least = UINT64_MAX, most = 0, sum = 0;
    for (size_t i = 0; i < parts; i++) {
        least = MIN(least, ns[i]);
        most = MAX(most, ns[i]);
        sum += ns[i];
    }
    assert_true(spread.is_known);
    assert_int_equal(spread.min_ns, least);
    assert_int_equal(spread.mean_ns, sum / parts);
    assert_int_equal(spread.max_ns, most);
    return sum;
}

static void expect_entry(const struct entry_row *row, struct truth *truth, size_t build)
{
    uint64_t *durations = truth->durations[build], count = truth->call_count[build];
    memory_sort_numbers(durations, count);
    assert_int_equal(row->calls, count);
    assert_int_equal(row->total_ns, expect_spread(row->spread, truth->entry_ns[build], truth->parts));
    assert_int_equal(row->min_ns, durations[0]);
    assert_int_equal(row->max_ns, durations[count - 1]);
    assert_int_equal(latency_bucket(row->p50_ns), latency_bucket(durations[(count * 50 + 99) / 100 - 1]));
    assert_int_equal(latency_bucket(row->p99_ns), latency_bucket(durations[(count * 99 + 99) / 100 - 1]));
}

static void expect_truth(struct model *model, struct truth *truth)
{
    CLEANUP(report_done) struct report report;
    report_init(&report, model);
    const struct profile *profile = &report.profile;
    uint64_t calls = 0, sampled_ns = 0, in_lines_ns = 0, in_threads_ns = 0, allocations = 0, launches = 0;
    for (const struct entry_row *row = profile->entries; row < profile->entries + profile->entry_count;
         row++) {
        const struct model_module *module = model_module(model, row->entry.module);
        size_t build = strtoul(module->build_id + strlen("id"), NULL, 10);
        expect_entry(row, truth, build);
        assert_int_equal(row->build, 1 + (build == BUILDS - 1 && module->has_other_builds));
        calls += row->calls;
    }
    for (const struct function_row *row = profile->functions;
         row < profile->functions + profile->function_count; row++) {
        char *rest;
        size_t build = strtoul(row->function.name, &rest, 10), address = strtoul(rest + 1, NULL, 10);
        assert_int_equal(row->self_ns,
                         expect_spread(row->spread, truth->function_ns[build][address], truth->parts));
        sampled_ns += row->self_ns;
    }
    for (const struct script_row *row = profile->script.lines;
         row < profile->script.lines + profile->script.line_count; row++) {
        assert_int_equal(row->times.total_ns,
                         expect_spread(row->spread, truth->line_ns[row->line - 1], truth->parts));
        in_lines_ns += row->times.total_ns;
    }
    for (size_t i = 0; i < profile->thread_count; i++)
        in_threads_ns += profile->threads[i].in_scope_ns;
    for (size_t i = 0; i < profile->heap.count; i++)
        allocations += profile->heap.rows[i].counts.allocations;
    for (size_t i = 0; i < profile->gpu.lists[SUM_KERNEL].count; i++)
        launches += profile->gpu.lists[SUM_KERNEL].rows[i].sum.count;
    uint64_t all_ns = 0;
    for (size_t i = 0; i < SCRIPT_LINES * MOST_PARTS; i++)
        all_ns += truth->line_ns[i / MOST_PARTS][i % MOST_PARTS];
    assert_int_equal(calls, truth->launches);
    assert_int_equal(profile->taken, calls);
    assert_int_equal(sampled_ns, all_ns);
    assert_int_equal(in_lines_ns, all_ns);
    assert_int_equal(in_threads_ns, all_ns);
    assert_int_equal(allocations, truth->allocations);
    assert_int_equal(launches, truth->launches);
    assert_int_equal(profile->process_count, truth->parts);
}

static char *json_of(struct model *model)
{
    char *text;
    size_t size;
    CLEANUP(report_done) struct report report;
    report_init(&report, model);
    FILE *stream = open_memstream(&text, &size);
    report_write_json(&report, stream);
    fclose(stream);
    return text;
}

struct made_up_job {
    struct truth truth;
    struct model parts[MOST_PARTS];
    char *files[MOST_PARTS];
};

/* The merge takes the parts in the order of their starts, so this changes the order of its work. */
static void save_with_random_starts(struct made_up_job *job)
{
    size_t order[MOST_PARTS];
    shuffle(order, job->truth.parts);
    for (size_t i = 0; i < job->truth.parts; i++) {
        job->parts[i].tasks->started_at = 1000 * SECOND + order[i];
        free(job->files[i]);
        job->files[i] = save(&job->parts[i], i);
    }
}

static void for_random_jobs(void (*check)(struct made_up_job *job))
{
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        srandom(seed);
        AUTO_FREE struct made_up_job *job = memory_zeroed(sizeof *job);
        job->truth.parts = 2 + below(MOST_PARTS - 1);
        for (size_t i = 0; i < job->truth.parts; i++)
            make_part(&job->parts[i], &job->truth, i);
        save_with_random_starts(job);
        check(job);
        for (size_t i = 0; i < job->truth.parts; i++) {
            model_done(&job->parts[i]);
            unlink(job->files[i]);
            free(job->files[i]);
        }
    }
}

static void check_sums(struct made_up_job *job)
{
    for (int round = 0; round < 4; round++) {
        save_with_random_starts(job);
        CLEANUP(job_merge_free)
        struct merger *merger = merge(job->files, job->truth.parts, round % 2 ? 0 : SIZE_MAX);
        assert_int_equal(merger->model.pooled != NULL, round % 2);
        expect_truth(&merger->model, &job->truth);
    }
}

TEST(a_merge_is_the_sum_of_its_parts_whichever_started_first_and_pooled_or_not)
{
    for_random_jobs(check_sums);
}

static void check_order(struct made_up_job *job)
{
    size_t order[MOST_PARTS];
    char *shuffled[MOST_PARTS];
    shuffle(order, job->truth.parts);
    for (size_t i = 0; i < job->truth.parts; i++)
        shuffled[i] = job->files[order[i]];
    CLEANUP(job_merge_free) struct merger *one = merge(job->files, job->truth.parts, SIZE_MAX);
    CLEANUP(job_merge_free) struct merger *other = merge(shuffled, job->truth.parts, SIZE_MAX);
    AUTO_FREE char *first = json_of(&one->model), *second = json_of(&other->model);
    assert_string_equal(first, second);
}

TEST(the_order_of_the_files_changes_no_byte_of_the_report)
{
    for_random_jobs(check_order);
}

static void check_grouping(struct made_up_job *job)
{
    size_t parts = job->truth.parts, split = 1 + below(parts - 1);
    CLEANUP(job_merge_free) struct merger *left = merge(job->files, split, below(2) ? 0 : SIZE_MAX);
    CLEANUP(job_merge_free)
    struct merger *right = merge(job->files + split, parts - split, below(2) ? 0 : SIZE_MAX);
    AUTO_FREE char *first = save(&left->model, MOST_PARTS), *second = save(&right->model, MOST_PARTS + 1);
    CLEANUP(job_merge_free) struct merger *both = merge((char *[]){first, second}, 2, SIZE_MAX);
    expect_truth(&both->model, &job->truth);

    AUTO_FREE char *whole = save(&both->model, MOST_PARTS);
    CLEANUP(recording_done) struct recording saved;
    assert_true(recording_init(&saved, whole, &view, &(struct error){""}));
    expect_truth(&saved.model, &job->truth);
    unlink(first);
    unlink(second);
}

TEST(saved_merges_merge_again_to_the_same_sums)
{
    for_random_jobs(check_grouping);
}

static void check_restart(struct made_up_job *job)
{
    CLEANUP(job_merge_free) struct merger *shown = merge(job->files + 1, 1, SIZE_MAX);
    free(json_of(&shown->model));
    struct model_entry before = *(struct model_entry *)table_row(&shown->model.entries, 0);
    for (int round = 0; round < 2; round++) {
        CLEANUP(job_merge_free)
        struct merger *news = merge(job->files, job->truth.parts, round ? 0 : SIZE_MAX);
        merger_restart(shown, news->pools_cells);
        merger_add(shown, &news->model);
        merger_finish(shown);
        expect_truth(&shown->model, &job->truth);
        assert_ptr_equal(model_entry(&shown->model, before.id)->name, before.name);
    }
}

TEST(a_merge_that_follows_its_job_keeps_its_ids_and_counts_nothing_twice)
{
    for_random_jobs(check_restart);
}

__attribute__((constructor)) static void make_folder(void)
{
    assert_non_null(mkdtemp(folder));
}

__attribute__((destructor)) static void remove_folder(void)
{
    rmdir(folder);
}

RUN_TESTS(cmocka_unit_test(a_merge_is_the_sum_of_its_parts_whichever_started_first_and_pooled_or_not),
          cmocka_unit_test(the_order_of_the_files_changes_no_byte_of_the_report),
          cmocka_unit_test(saved_merges_merge_again_to_the_same_sums),
          cmocka_unit_test(a_merge_that_follows_its_job_keeps_its_ids_and_counts_nothing_twice))
