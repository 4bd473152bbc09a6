/* Opening a file that may be anything, and saying what is wrong with it. */
#include "recording/recording.h"

#include "base/file.h"
#include "recording/tables.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Places in an SQLite file's header. */
enum {
    PAGE_SIZE_AT = 16,
    PAGE_COUNT_AT = 28,
    VERSION_AT = 60,
    APPLICATION_AT = 68,
    HEADER_SIZE = 100,
};

enum {
    WRITER_PATIENCE_MS = 5000
};

static uint32_t number_at(const uint8_t *header, size_t offset)
{
    uint32_t number;
    memcpy(&number, header + offset, sizeof number);
    return be32toh(number);
}

static bool check_header(const char *path, bool has_journal, struct error *error)
{
    static const char magic[] = "SQLite format 3";
    struct stat status;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail(error, "cannot open %s: %s. Make a recording with mextop -o FILE.mextop", path,
                    strerror(errno));
    uint8_t header[HEADER_SIZE] = {0};
    size_t size = S_ISREG(status.st_mode) ? MIN((size_t)status.st_size, sizeof header) : 0;
    bool is_sqlite =
        size && file_read_at(fd, header, size, 0) && memcmp(header, magic, MIN(size, sizeof magic)) == 0;
    if (!is_sqlite ||
        (size == sizeof header && number_at(header, APPLICATION_AT) != RECORDING_APPLICATION_ID))
        return fail(error, "%s is not a mextop recording: it is %s. Make one with mextop -o FILE.mextop",
                    path,
                    !S_ISREG(status.st_mode) ? "no regular file"
                    : !size                  ? "empty"
                    : is_sqlite              ? "another program's SQLite database"
                    : *header == '{'         ? "JSON, which mextop only writes"
                                             : "not an SQLite file");
    uint32_t version = number_at(header, VERSION_AT);
    if (version > RECORDING_VERSION)
        return fail(error,
                    "%s is from a newer mextop: its format is version %u, and this one reads up to %d. "
                    "Upgrade mextop",
                    path, version, RECORDING_VERSION);
    uint64_t whole = (uint64_t)(number_at(header, PAGE_SIZE_AT) >> 16) * number_at(header, PAGE_COUNT_AT);
    if (size < sizeof header || ((uint64_t)status.st_size < whole && !has_journal))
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
            tables_reject(database, "its pages do not fit together");
    progress_step(progress, 0, 1);
}

bool recording_init(struct recording *recording, const char *path, char **source_folders,
                    size_t source_folder_count, struct error *error)
{
    recording->settings =
        (struct run_settings){.source_folders = source_folders, .source_folder_count = source_folder_count};
    model_init(&recording->model, &recording->settings);
    recording->model.sources.is_closed = true;
    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *journal = text_format("%s-journal", real_path ?: path);
    bool has_journal = access(journal, F_OK) == 0;
    if (!check_header(path, has_journal, error))
        return false;

    /* To undo an update that a kill cut short takes writing. */
    CLEANUP(database_done) struct database database;
    database_init(&database, path, has_journal ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    if (!database.failure) {
        sqlite3_db_config(database.handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
        sqlite3_db_config(database.handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL); /* one could run for ever */
        sqlite3_busy_timeout(database.handle, WRITER_PATIENCE_MS);
    }
    CLEANUP(progress_done) struct progress progress = progress_begin("reading", path);
    database_script(&database, "BEGIN");
    check_pages(&database, &progress);
    tables_read(&database, recording, &progress);
    if (database.failure == SQLITE_BUSY)
        return fail(error, "cannot read %s: another program has locked it. Try again when that is done",
                    path);
    if (database.failure == SQLITE_READONLY)
        return fail(error,
                    "%s was being written when mextop ended, and cannot be repaired here. Copy it and its "
                    "-journal file to a folder of your own",
                    path);
    return !database.failure ||
           fail(error, "%s is damaged: %s. Copy it again from where it was made, or record again", path,
                database.reason);
}

void recording_done(struct recording *recording)
{
    model_done(&recording->model);
    free((void *)recording->settings.command);
    free(recording->settings.module_patterns);
    free(recording->settings.entry_names);
}
