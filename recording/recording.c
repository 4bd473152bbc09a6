/* This opens a file that may not be a valid recording, and says what is wrong with it. */
#include "recording/recording.h"

#include "base/file.h"
#include "base/memory.h"
#include "recording/recovery.h"
#include "recording/tables.h"
#include "recording/upgrade.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* These are byte offsets in an SQLite file's header. */
enum {
    PAGE_SIZE_AT = 16,
    JOURNAL_KIND_AT = 19, /* This byte is 2 if the file uses a write-ahead log. */
    PAGE_COUNT_AT = 28,
    VERSION_AT = 60,
    APPLICATION_AT = 68,
    HEADER_SIZE = 100,
};

static uint32_t number_at(const uint8_t *header, size_t offset)
{
    uint32_t number;
    memcpy(&number, header + offset, sizeof number);
    return be32toh(number);
}

static bool has_file_beside(const char *path, const char *suffix)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *other = text_format("%s%s", real_path ?: path, suffix);
    return access(other, F_OK) == 0;
}

static bool read_header(const char *path, uint8_t header[HEADER_SIZE], uint32_t latest_version,
                        struct error *error)
{
    static const char magic[] = "SQLite format 3";
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "cannot open %s: %s. Make a recording with mextop -o FILE.mextop", path,
                    strerror(errno));
    size_t size = S_ISREG(status.st_mode) ? MIN((size_t)status.st_size, HEADER_SIZE) : 0;
    bool is_sqlite =
        size && file_read_at(fd, header, size, 0) && memcmp(header, magic, MIN(size, sizeof magic)) == 0;
    if (!is_sqlite || (size == HEADER_SIZE && number_at(header, APPLICATION_AT) != RECORDING_APPLICATION_ID))
        return fail(error, "%s is not a mextop recording: it is %s. Make one with mextop -o FILE.mextop",
                    path,
                    !S_ISREG(status.st_mode) ? "no regular file"
                    : !size                  ? "empty"
                    : is_sqlite              ? "another program's SQLite database"
                    : *header == '{'         ? "JSON, which mextop only writes"
                                             : "not an SQLite file");
    uint32_t version = number_at(header, VERSION_AT);
    if (version > latest_version)
        return fail(error,
                    "%s is from a newer mextop: its format is version %u, and this one reads up to %u. "
                    "Upgrade mextop",
                    path, version, latest_version);
    uint64_t whole = (uint64_t)(number_at(header, PAGE_SIZE_AT) >> 16) * number_at(header, PAGE_COUNT_AT);
    if (size < HEADER_SIZE || ((uint64_t)status.st_size < whole && !has_file_beside(path, "-journal")))
        return fail(
            error,
            "%s is damaged: it has been cut short, to %lld bytes. Copy it again from where it was made", path,
            (long long)status.st_size);
    return true;
}

static void check_pages(struct database *database, struct progress *progress)
{
    for (sqlite3_stmt *row; (row = database_next_row(database, "PRAGMA quick_check(1)"));)
        if (strcmp((const char *)sqlite3_column_text(row, 0) ?: "", "ok") != 0)
            database_reject(database, "its pages do not fit together");
    progress_step(progress, 0, 1);
}

/* Such a file never changes, so it needs no locks, which some clusters' file systems lack. */
static bool open_if_written_whole(struct database *database, const char *path)
{
    database_init_unlocked(database, path);
    if (database_number(database, "run", "SELECT max(written_whole) FROM run"))
        return true;
    database_done(database);
    return false;
}

/* Even a read-only connection makes files beside a database with a write-ahead log, so such a database is
 * read from a copy. So is one whose journal must be rolled back, which a read-only connection refuses without
 * changing anything. */
static bool open_without_writing(struct database *database, const char *path, const uint8_t *header,
                                 struct error *error)
{
    bool has_log = header[JOURNAL_KIND_AT] == 2 || has_file_beside(path, "-wal");
    if (!has_log && !open_if_written_whole(database, path))
        database_init_untrusted(database, path, SQLITE_OPEN_READONLY);
    return (!has_log && database->failure != SQLITE_READONLY) || recovery_open_copy(database, path, error);
}

static bool read_file(struct recording *recording, const char *path, const struct view_settings *view,
                      const char *const *steps, struct reading reading, struct error *error)
{
    recording->settings = (struct run_settings){.view = *view};
    recording->settings.view.owner_patterns = NULL;
    recording->settings.view.owner_pattern_count = 0;
    model_init(&recording->model, &recording->settings);
    recording->model.sources.searches_only_folders = true;
    uint8_t header[HEADER_SIZE] = {0};
    CLEANUP(database_done) struct database database = {0};
    if (!read_header(path, header, upgrade_latest_version(steps), error) ||
        !open_without_writing(&database, path, header, error))
        return false;

    CLEANUP(progress_done)
    struct progress progress = reading.is_for_merge ? NO_PROGRESS : progress_begin("reading", path);
    /* A merge has no time to read all pages twice. SQLite still finds damage in those that are read. */
    if (!reading.is_for_merge)
        check_pages(&database, &progress);
    /* The versions begin at 1, and SQLite's own default is 0. */
    upgrade_database(&database, MAX(number_at(header, VERSION_AT), 1), steps);
    tables_read(&database, &recording->settings, &recording->model, reading, &progress);
    recording->cell_count = (size_t)database_number(&database, "samples", "SELECT max(id) + 1 FROM samples");
    recording->is_pooled = database_number(&database, "sample_shares", "SELECT 1 FROM sample_shares LIMIT 1");
    recording->is_derived = recording->model.task_count && *recording->model.tasks->path;
    if (recording->model.task_count == 1) {
        recording->model.tasks->path = string_pool_add(&recording->model.strings, path);
        recording->model.tasks->is_alone_in_file = true;
    }
    /* Today's patterns come after the run's, so they have the last word. */
    for (size_t i = 0; i < view->owner_pattern_count; i++)
        *APPEND(recording->settings.view.owner_patterns, recording->settings.view.owner_pattern_count) =
            view->owner_patterns[i];
    if (database.failure == SQLITE_BUSY)
        return fail(error, "cannot read %s: another program has locked it. Try again when that is done",
                    path);
    if (database.failure == SQLITE_NOMEM)
        return fail(error, "cannot read %s: there is not enough memory", path);
    return !database.failure ||
           fail(error, "%s is damaged: %s. Copy it again from where it was made, or record again", path,
                database.reason);
}

bool recording_init(struct recording *recording, const char *path, const struct view_settings *view,
                    struct error *error)
{
    return read_file(recording, path, view, upgrade_steps, (struct reading){0}, error);
}

bool recording_init_for_merge(struct recording *recording, const char *path, struct reading reading,
                              struct error *error)
{
    reading.is_for_merge = true;
    return read_file(recording, path, &(struct view_settings){0}, upgrade_steps, reading, error);
}

bool recording_init_with_steps(struct recording *recording, const char *path,
                               const struct view_settings *view, const char *const *steps,
                               struct error *error)
{
    return read_file(recording, path, view, steps, (struct reading){0}, error);
}

void recording_done(struct recording *recording)
{
    model_done(&recording->model);
    run_settings_done(&recording->settings);
}
