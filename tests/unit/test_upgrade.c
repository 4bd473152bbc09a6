/* Older recordings open through the upgrade steps, and the schema, the steps and the samples agree. */
#include "tests/unit/unit.h"

#include "base/file.h"
#include "recording/recorder.h"
#include "recording/recording.h"
#include "recording/upgrade.h"
#include "ui/report/report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEPS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define TO_MILLISAMPLES "UPDATE samples SET samples = samples * 1000;"
#define FROM_MILLISAMPLES "UPDATE samples SET samples = samples / 1000;"
#define ENDLESS "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"

static char scratch[] = "/tmp/mextop-test-XXXXXX";

static char *sample_path(uint32_t version)
{
    return text_format("%.*s../fixtures/recordings/version-%u.mextop",
                       (int)(text_file_name(__FILE__) - (const char *)__FILE__), __FILE__, version);
}

static void write_scratch(const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = open(scratch, O_WRONLY | O_TRUNC);
    assert_true(bytes && file_write(fd, bytes, size));
}

/* Copies the newest sample, and alters it with `sql` to look like that version of an imagined format. */
static void make_file(uint32_t version, const char *sql)
{
    size_t size;
    AUTO_FREE char *path = sample_path(upgrade_latest_version(upgrade_steps));
    AUTO_FREE char *bytes = file_read_whole(path, &size);
    write_scratch(bytes, size);
    AUTO_FREE char *script =
        text_format("PRAGMA synchronous = OFF; PRAGMA user_version = %u; %s", version, sql);
    CLEANUP(database_done) struct database database;
    database_init(&database, scratch, SQLITE_OPEN_READWRITE);
    database_script(&database, script);
    assert_string_equal(database.reason, "");
}

/* Returns the file's JSON report, or else the error. Either way the file must stay as it was. */
static char *read_with(const char *const *steps)
{
    size_t size, size_after, text_size;
    AUTO_FREE char *before = file_read_whole(scratch, &size);
    struct error error;
    CLEANUP(recording_done) struct recording recording;
    bool opens = recording_init_with_steps(&recording, scratch, &(struct view_settings){0}, steps, &error);
    AUTO_FREE char *after = file_read_whole(scratch, &size_after);
    assert_int_equal(size, size_after);
    assert_memory_equal(before, after, size);
    if (!opens)
        return text_copy(error.text);
    char *text;
    CLEANUP(report_done) struct report report;
    report_init(&report, &recording.model);
    FILE *stream = open_memstream(&text, &text_size);
    report_write_json(&report, stream);
    fclose(stream);
    return text;
}

/* Checks that the file made by `sql` reads as the sample does, and only thanks to the steps. */
static void expect_whole(uint32_t version, const char *sql, const char *const *steps)
{
    make_file(1, "");
    AUTO_FREE char *expected = read_with(STEPS(NULL));
    assert_int_equal(*expected, '{');
    make_file(1, sql);
    AUTO_FREE char *without_steps = read_with(STEPS(NULL));
    assert_string_not_equal(without_steps, expected);
    make_file(version, sql);
    AUTO_FREE char *upgraded = read_with(steps);
    assert_string_equal(upgraded, expected);
}

static void expect_error(uint32_t version, const char *sql, const char *const *steps, const char *message)
{
    make_file(version, sql);
    AUTO_FREE char *error = read_with(steps);
    if (!strstr(error, message) || !strstr(error, scratch))
        assert_string_equal(error, message);
}

TEST(a_step_adds_a_column_with_a_default)
{
    expect_whole(1, "ALTER TABLE run DROP COLUMN finished",
                 STEPS("ALTER TABLE run ADD COLUMN finished INTEGER DEFAULT 1"));
}

TEST(a_step_adds_a_table)
{
    expect_whole(1, "DROP TABLE heap",
                 STEPS("CREATE TABLE heap (id INTEGER PRIMARY KEY, has_begun, peak_bytes, dropped)"));
}

TEST(a_step_changes_a_unit)
{
    expect_whole(1, TO_MILLISAMPLES, STEPS(FROM_MILLISAMPLES));
}

TEST(steps_run_in_order_from_the_files_own_version)
{
    const char *const *steps =
        STEPS("ALTER TABLE samples RENAME COLUMN hits TO samples", "", FROM_MILLISAMPLES);
    expect_whole(1, TO_MILLISAMPLES "ALTER TABLE samples RENAME COLUMN samples TO hits", steps);
    expect_whole(2, TO_MILLISAMPLES, steps);
    expect_whole(3, TO_MILLISAMPLES, steps);
}

TEST(a_failing_step_is_named_with_its_cause)
{
    expect_error(1, "", STEPS("", "UPDATE absent SET ns = 0", ""),
                 "cannot be upgraded from format version 2 to 3 (no such table: absent)");
}

TEST(a_newer_version_is_refused)
{
    expect_error(4, "", STEPS("", ""), "newer mextop: its format is version 4, and this one reads up to 3");
}

TEST(only_an_older_file_is_copied)
{
    make_file(1, "");
    for (uint32_t version = 1; version <= 2; version++) {
        CLEANUP(database_done) struct database database;
        database_init_untrusted(&database, scratch, SQLITE_OPEN_READONLY);
        upgrade_database(&database, version, STEPS(""));
        assert_int_equal(database.failure, 0);
        assert_int_equal(*sqlite3_db_filename(database.handle, "main") != '\0', version == 2);
    }
}

TEST(what_others_added_to_a_file_neither_runs_nor_stops_a_step)
{
    expect_whole(1,
                 TO_MILLISAMPLES "ALTER TABLE samples ADD COLUMN obsolete;"
                                 "CREATE INDEX \"mine\"\"; DROP TABLE run; --\" ON samples (obsolete);"
                                 "CREATE VIEW broken AS SELECT * FROM absent;"
                                 "CREATE TRIGGER hangs AFTER UPDATE ON samples BEGIN " ENDLESS "; END",
                 STEPS(FROM_MILLISAMPLES "ALTER TABLE samples DROP COLUMN obsolete"));
    const char *endless_table = "DROP TABLE heap; CREATE VIEW heap (dropped) AS " ENDLESS;
    expect_error(1, endless_table, STEPS(""), "no such table: heap");
    expect_error(1, endless_table, STEPS("UPDATE run SET callers = (SELECT dropped FROM heap)"),
                 "no such table: heap");
}

TEST(damage_is_found_in_an_older_file_too)
{
    expect_error(1, "UPDATE stacks SET caller = id", STEPS(""), "'stacks' refers to");
    expect_error(1, "PRAGMA writable_schema = ON; UPDATE sqlite_master SET rootpage = 2 WHERE name = 'calls'",
                 STEPS(""), "its pages do not fit together");
    expect_error(1, "PRAGMA application_id = 7", STEPS(""), "another program's");
}

TEST(random_damage_to_an_older_file_gives_a_report_or_an_error)
{
    size_t size;
    make_file(1, "");
    AUTO_FREE char *intact = file_read_whole(scratch, &size);
    AUTO_FREE char *bytes = memory_zeroed(size);
    int refused = 0;
    for (int round = 0; round < 200; round++) {
        memcpy(bytes, intact, size);
        for (int i = 0; i < 20; i++)
            bytes[next_random() % size] = (char)next_random();
        write_scratch(bytes, size);
        AUTO_FREE char *text = read_with(STEPS(FROM_MILLISAMPLES "ALTER TABLE run ADD COLUMN more"));
        assert_true(*text == '{' || strstr(text, scratch));
        refused += *text != '{';
    }
    assert_in_range(refused, 1, 199);
}

/* Returns the answer to `query` about the file, after an upgrade from `version`. */
static char *describe(const char *path, uint32_t version, const char *query)
{
    CLEANUP(database_done) struct database database;
    database_init_untrusted(&database, path, SQLITE_OPEN_READONLY);
    upgrade_database(&database, version, upgrade_steps);
    sqlite3_stmt *row = database_next_row(&database, query);
    if (!row)
        print_error("%s: %s. See recording/upgrade.h.\n", path, database.reason);
    assert_non_null(row);
    return text_copy((const char *)sqlite3_column_text(row, 0));
}

static void expect_as_in_a_fresh_recording(uint32_t version, const char *query)
{
    write_scratch("", 0);
    assert_true(recorder_create(scratch, NULL, &(struct error){0}));
    AUTO_FREE char *path = sample_path(version);
    AUTO_FREE char *sample = describe(path, version, query);
    AUTO_FREE char *fresh = describe(scratch, upgrade_latest_version(upgrade_steps), query);
    assert_string_equal(sample, fresh);
}

/* If either of the next two tests fails, follow the list in recording/upgrade.h. */
TEST(the_schema_has_not_changed_without_a_new_version)
{
    uint32_t latest = upgrade_latest_version(upgrade_steps);
    expect_as_in_a_fresh_recording(latest, "SELECT group_concat(sql, ';') FROM sqlite_master");
    AUTO_FREE char *version = describe(scratch, latest, "PRAGMA user_version");
    assert_int_equal(strtoul(version, NULL, 10), latest);
    expect_as_in_a_fresh_recording(latest, "PRAGMA user_version");
}

TEST(every_upgraded_sample_has_todays_tables_and_columns)
{
    for (uint32_t version = 1; version <= upgrade_latest_version(upgrade_steps); version++)
        expect_as_in_a_fresh_recording(
            version, "SELECT group_concat(line, ', ') FROM ("
                     "SELECT printf('%s.%s %s %d', t.name, c.name, c.type, c.pk) AS line "
                     "FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY 1)");
}

__attribute__((constructor)) static void make_scratch(void)
{
    close(mkstemp(scratch));
    alarm(120); /* An endless query must fail the test, not hang it. */
}

__attribute__((destructor)) static void remove_scratch(void)
{
    unlink(scratch);
}

RUN_TESTS(cmocka_unit_test(a_step_adds_a_column_with_a_default), cmocka_unit_test(a_step_adds_a_table),
          cmocka_unit_test(a_step_changes_a_unit),
          cmocka_unit_test(steps_run_in_order_from_the_files_own_version),
          cmocka_unit_test(a_failing_step_is_named_with_its_cause),
          cmocka_unit_test(a_newer_version_is_refused), cmocka_unit_test(only_an_older_file_is_copied),
          cmocka_unit_test(what_others_added_to_a_file_neither_runs_nor_stops_a_step),
          cmocka_unit_test(damage_is_found_in_an_older_file_too),
          cmocka_unit_test(random_damage_to_an_older_file_gives_a_report_or_an_error),
          cmocka_unit_test(the_schema_has_not_changed_without_a_new_version),
          cmocka_unit_test(every_upgraded_sample_has_todays_tables_and_columns))
