/* Random models go to a recording and come back the same, whether it was written at once or as they grew. */
#include "tests/unit/unit.h"

#include "base/file.h"
#include "profile/update/update.h"
#include "recording/database.h"
#include "recording/recorder.h"
#include "recording/recording.h"
#include "ui/export/export.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SEEDS = 25,
    MODULES = 4,
    ENTRIES = 5,
    ADDRESSES = 60
};

static uint64_t below(uint64_t limit)
{
    return (uint64_t)random() % limit;
}

static const char *odd_text(struct model *model, uint64_t variety)
{
    static const char *const pieces[] = {"fir",        "a;b",         "\"q\" 'q'", "</script>",
                                         "two\nlines", "caf\xc3\xa9", "%s\\",      "x 2"};
    AUTO_FREE char *text = text_format("%s%d", pieces[below(COUNT_OF(pieces))], (int)below(variety));
    return string_pool_add(&model->strings, text);
}

static void apply(struct model *model, struct event head, const void *tail, size_t size)
{
    AUTO_FREE struct event *event = memory_zeroed(sizeof head + size);
    *event = head;
    event->time = head.time ?: MAX(model->latest, 1000 * SECOND) + below(20 * MILLISECOND);
    event->tail_size = (uint32_t)size;
    memcpy(event + 1, tail, size);
    model_apply(model, event, -1);
}

static void apply_texts(struct model *model, struct event head, const char *first, const char *second,
                        const char *third)
{
    AUTO_FREE char *tail = text_format("%s%c%s%c%s", first, 0, second, 0, third);
    apply(model, head, tail, strlen(first) + strlen(second) + strlen(third) + 3);
}

static void add_code(struct model *model, uint32_t id)
{
    const char *file = odd_text(model, 1000), *text = odd_text(model, 1000);
    source_file_set_text(model_source(model, id, file), text, strlen(text));
    model_source(model, id, file)->is_newer = below(2);
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        struct source_frame frames[3];
        size_t count = 1 + below(COUNT_OF(frames));
        for (size_t i = 0; i < count; i++)
            frames[i] = (struct source_frame){odd_text(model, 3),
                                              file,
                                              below(4) ? file : NULL,
                                              (unsigned)below(4),
                                              i + 1 < count,
                                              false,
                                              false};
        stacks_name(
            &model->stacks,
            table_intern_row(&model->stacks.locations, &(struct event_frame){address, id, FRAME_NATIVE}),
            frames, count);
    }
    struct model_module *module = model_module(model, id);
    struct machine_code *code = *APPEND(module->code, module->code_count) = memory_zeroed(sizeof *code);
    *code = (struct machine_code){
        .range = {0, ADDRESSES}, .name = odd_text(model, 9), .bytes = memory_zeroed(ADDRESSES)};
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        code->bytes[address] = (uint8_t)below(256);
        if (!below(4))
            *APPEND(code->marks, code->mark_count) =
                (struct code_mark){address, file, (unsigned)below(9), below(2) ? text : NULL};
    }
}

static void begin(struct model *model)
{
    apply(model, (struct event){.type = EVENT_STARTED, .pid = 1}, "", 0);
    for (int32_t pid = 1; pid <= 3; pid++)
        apply_texts(model, (struct event){.type = EVENT_PROCESS, .pid = pid, .process = {true, false}}, "r",
                    odd_text(model, 9), "");
    for (uint32_t id = 1; id <= MODULES; id++) {
        apply_texts(
            model,
            (struct event){.type = EVENT_MODULE,
                           .module = {.id = id, .watched = id < 3, .built = 9, .is_part_of_host = id == 4}},
            below(2) ? "/twice.mex" : odd_text(model, 9), "c0ffee", "");
        add_code(model, id);
    }
    for (uint32_t id = 1; id <= ENTRIES; id++)
        apply_texts(model,
                    (struct event){
                        .type = EVENT_ENTRY,
                        .entry = {id, 1 + id % 2, (uint32_t)below(3), (uint32_t)below(3), below(ADDRESSES)}},
                    odd_text(model, 9), odd_text(model, 9), odd_text(model, 9));
}

static void something_happens(struct model *model)
{
    struct event event = {.pid = 1 + (int32_t)below(3), .tid = 1 + (int32_t)below(3)};
    uint32_t entry = 1 + (uint32_t)below(ENTRIES);
    uint64_t ns = 1 + below(SECOND / 10), kind = below(100);
    struct event_frame frames[12];
    size_t depth = below(COUNT_OF(frames));
    for (size_t i = 0; i < depth; i++)
        frames[i] = (struct event_frame){below(ADDRESSES), (uint32_t)below(MODULES + 1), FRAME_NATIVE};
    if (kind < 20) {
        event.type = EVENT_TOTALS;
        event.totals = (struct event_totals){
            entry, 2, (int64_t)below(2), 1, !below(9), (int64_t)ns, (int64_t)ns / 2, ns, ns};
        apply(model, event, &(struct event_bucket){latency_bucket(ns), 1}, sizeof(struct event_bucket));
    } else if (kind < 35) {
        apply(model,
              (struct event){EVENT_CALL, .pid = event.pid, .tid = event.tid,
                             .call = {entry, below(2), !below(9), 0, ns}},
              "", 0);
    } else if (kind < 42) {
        apply_texts(model, (struct event){EVENT_THREAD, .pid = event.pid, .tid = event.tid, .thread = {ns}},
                    odd_text(model, 9), "", "");
    } else if (kind == 42) {
        apply_texts(model, (struct event){.type = below(2) ? EVENT_WARNING : EVENT_LOST, .lost = {ns}},
                    odd_text(model, 9), "", "");
    } else if (kind == 43 && !below(8)) {
        model_reset(model, model->latest);
    } else if (kind == 44 && !below(4)) {
        apply(model,
              (struct event){EVENT_CRASH, .pid = event.pid, .tid = event.tid,
                             .crash = {{.signal = 11}, (uint16_t)depth, 0}},
              frames, depth * sizeof *frames);
    } else {
        apply(model,
              (struct event){EVENT_SAMPLE, .pid = event.pid, .tid = event.tid,
                             .sample = {below(4) ? entry : 0, (uint32_t)below(64), 0, ns}},
              frames, depth * sizeof *frames);
    }
}

static void expect_same_outputs(struct model *models[2])
{
    static void (*const writers[])(struct report *, FILE *) = {
        report_write_json, report_write_text, export_callgrind, export_folded, export_trace, export_html};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        char *texts[2];
        size_t size;
        for (int side = 0; side < 2; side++) {
            CLEANUP(report_done) struct report report;
            report_init(&report, models[side]);
            FILE *stream = open_memstream(&texts[side], &size);
            writers[i](&report, stream);
            fclose(stream);
        }
        assert_string_equal(texts[0], texts[1]);
        free(texts[0]);
        free(texts[1]);
    }
}

static void expect_same_rows(const struct table *left, const struct table *right)
{
    assert_int_equal(left->count, right->count);
    if (left->count)
        assert_memory_equal(left->rows, right->rows, left->count * left->row_size);
}

/* Compares the details that no output shows. */
static void expect_same_details(struct model *model, struct model *loaded)
{
    expect_same_rows(&model->cells, &loaded->cells);
    expect_same_rows(&model->stacks.nodes, &loaded->stacks.nodes);
    for (uint32_t id = 1; id <= MODULES; id++) {
        const struct machine_code *code = model_code_at(model, id, 0), *copy = model_code_at(loaded, id, 0);
        assert_memory_equal(code->bytes, copy->bytes, ADDRESSES);
        assert_string_equal(code->name, copy->name);
        assert_int_equal(code->mark_count, copy->mark_count);
        for (size_t i = 0; i < code->mark_count; i++) {
            assert_int_equal(code->marks[i].address * 100 + code->marks[i].line,
                             copy->marks[i].address * 100 + copy->marks[i].line);
            assert_string_equal(code->marks[i].target ?: "none", copy->marks[i].target ?: "none");
        }
    }
    for (size_t i = 0; i < ENTRIES; i++) {
        const struct model_entry *entry = table_row(&model->entries, i),
                                 *copy = table_row(&loaded->entries, i);
        assert_memory_equal(entry->trend_ns, copy->trend_ns, sizeof entry->trend_ns);
        for (unsigned bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
            assert_int_equal(entry->buckets ? entry->buckets[bucket] : 0,
                             copy->buckets ? copy->buckets[bucket] : 0);
    }
}

static void write_file(const char *path, struct model *model)
{
    struct error error;
    assert_int_equal(truncate(path, 0), 0);
    assert_true(recorder_create(path, model, &error));
}

static void expect_the_model_in(const char *path, struct model *model)
{
    struct error error = {""};
    CLEANUP(recording_done) struct recording recording;
    recording_init(&recording, path, &(struct view_settings){0}, &error);
    assert_string_equal(error.text, "");
    expect_same_details(model, &recording.model);
    expect_same_outputs((struct model *[]){model, &recording.model});
}

TEST(a_recording_loses_nothing)
{
    char path[] = "/tmp/mextop-test-XXXXXX";
    close(mkstemp(path));
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        srandom(seed);
        struct error error;
        CLEANUP(model_done) struct model model;
        model_init(&model,
                   &(struct run_settings){.command = seed % 2 ? (char *[]){"R", "", "a b", NULL} : NULL,
                                          .rate_hz = 500,
                                          .all = seed % 3 == 0});
        begin(&model);
        write_file(path, NULL);
        struct recorder *recorder = recorder_open(path);
        for (int step = 0; step < 600; step++) {
            something_happens(&model);
            assert_true(below(60) || recorder_update(recorder, &model, false, &error));
        }
        if (below(3))
            apply(&model,
                  (struct event){.type = EVENT_HOST_EXIT, .host_exit = {seed % 2 ? 0 : 3, seed % 2 ? 9 : 0}},
                  "", 0);
        apply(&model, (struct event){.type = EVENT_ENDED}, "", 0);
        assert_true(recorder_update(recorder, &model, true, &error));
        recorder_free(recorder);
        expect_the_model_in(path, &model);
        write_file(path, &model);
        expect_the_model_in(path, &model);
    }
    unlink(path);
}

static int writes_left;

static ssize_t write_until_killed(int fd, const void *bytes, size_t size, off_t offset)
{
    if (writes_left-- == 0)
        raise(SIGKILL);
    return pwrite(fd, bytes, size, offset);
}

/* Makes a child update the file with more events, and kills it after that many writes. Returns false if the
 * child finished first. */
static bool kill_an_update(const char *path, struct model *model, int writes)
{
    write_file(path, NULL);
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        struct recorder *recorder = recorder_open(path);
        bool is_written = recorder_update(recorder, model, false, &error);
        for (int step = 0; step < 600; step++)
            something_happens(model);
        sqlite3_vfs *system = sqlite3_vfs_find(NULL);
        system->xSetSystemCall(system, "pwrite", (sqlite3_syscall_ptr)write_until_killed);
        system->xSetSystemCall(system, "pwrite64", (sqlite3_syscall_ptr)write_until_killed);
        writes_left = writes;
        _exit(!is_written || !recorder_update(recorder, model, false, &error));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static uint64_t hash_of_file(const char *path)
{
    size_t size;
    AUTO_FREE char *bytes = file_read_whole(path, &size);
    assert_non_null(bytes);
    uint64_t hash = size;
    for (size_t i = 0; i < size; i++)
        hash = hash * 1000003 + (uint8_t)bytes[i];
    return hash;
}

TEST(an_update_killed_at_any_write_leaves_the_one_before_and_reading_changes_nothing)
{
    char path[] = "/tmp/mextop-test-XXXXXX";
    close(mkstemp(path));
    AUTO_FREE char *journal = text_format("%s-journal", path);
    srandom(1);
    CLEANUP(model_done) struct model model;
    model_init(&model, &(struct run_settings){.rate_hz = 500});
    begin(&model);
    for (int step = 0; step < 100; step++)
        something_happens(&model);
    struct error error;
    write_file(path, NULL);
    struct recorder *recorder = recorder_open(path);
    assert_true(recorder_update(recorder, &model, false, &error));
    recorder_free(recorder);
    CLEANUP(recording_done) struct recording expected;
    assert_true(recording_init(&expected, path, &(struct view_settings){0}, &error));
    uint64_t untouched = hash_of_file(path);

    int half_written = 0;
    for (int writes = 0; kill_an_update(path, &model, writes); writes++) {
        uint64_t file_before = hash_of_file(path), journal_before = hash_of_file(journal);
        half_written += file_before != untouched;
        expect_the_model_in(path, &expected.model);
        assert_int_equal(hash_of_file(path), file_before);
        assert_int_equal(hash_of_file(journal), journal_before);
        unlink(journal);
    }
    assert_true(half_written > 5);
    unlink(path);
}

TEST(a_full_timeline_keeps_its_longest_calls)
{
    struct timeline timeline = {0};
    size_t long_calls = 0;
    for (uint64_t i = 0; i < 5 * MOST_TIMED_CALLS; i++)
        timeline_add(&timeline, (struct timed_call){.duration_ns = i % 1000 ? below(SECOND) : 2 * SECOND});
    for (size_t i = 0; i < timeline.count; i++)
        long_calls += timeline.calls[i].duration_ns == 2 * SECOND;
    assert_in_range(timeline.count, MOST_TIMED_CALLS / 3, MOST_TIMED_CALLS);
    assert_int_equal(long_calls, 5 * MOST_TIMED_CALLS / 1000);
    free(timeline.calls);
}

RUN_TESTS(cmocka_unit_test(a_recording_loses_nothing),
          cmocka_unit_test(an_update_killed_at_any_write_leaves_the_one_before_and_reading_changes_nothing),
          cmocka_unit_test(a_full_timeline_keeps_its_longest_calls))
