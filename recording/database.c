#include "recording/database.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    WRITER_PATIENCE_MS = 5000
};

struct known_statement {
    const char *sql;
    sqlite3_stmt *statement;
};

static bool check(struct database *database, int result)
{
    if (result != SQLITE_OK && result != SQLITE_DONE && result != SQLITE_ROW && !database->failure) {
        int cause =
            result == SQLITE_CANTOPEN || result == SQLITE_IOERR ? sqlite3_system_errno(database->handle) : 0;
        database->failure = result;
        snprintf(database->reason, sizeof database->reason, "%s",
                 cause ? strerror(cause) : sqlite3_errmsg(database->handle));
    }
    return !database->failure;
}

static void open_with_vfs(struct database *database, const char *path, int flags, const char *vfs)
{
    *database = (struct database){0};
    table_init(&database->statements, sizeof(const char *), sizeof(struct known_statement));
    /* SQLite gives names such as "file:x" a meaning of their own. */
    AUTO_FREE char *name = path ? text_format("%s%s", *path == '/' ? "" : "./", path) : text_copy(":memory:");
    check(database, sqlite3_open_v2(name, &database->handle, flags | SQLITE_OPEN_NOMUTEX, vfs));
}

void database_init(struct database *database, const char *path, int flags)
{
    open_with_vfs(database, path, flags, NULL);
}

void database_init_private(struct database *database, const char *path)
{
    open_with_vfs(database, path, SQLITE_OPEN_READWRITE, "unix-none");
    database_script(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
}

void database_done(struct database *database)
{
    for (size_t i = 0; i < database->statements.count; i++)
        sqlite3_finalize(((struct known_statement *)table_row(&database->statements, i))->statement);
    table_done(&database->statements);
    sqlite3_close(database->handle);
    database->handle = NULL;
}

static void distrust(struct database *database)
{
    if (database->failure)
        return;
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    /* An untrusted trigger could run for ever. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
}

void database_init_unlocked(struct database *database, const char *path)
{
    open_with_vfs(database, path, SQLITE_OPEN_READONLY, "unix-none");
    distrust(database);
    database_script(database, "BEGIN");
}

void database_init_untrusted(struct database *database, const char *path, int flags)
{
    database_init(database, path, flags);
    distrust(database);
    if (!database->failure)
        sqlite3_busy_timeout(database->handle, WRITER_PATIENCE_MS);
    /* SQLite takes its lock, and looks for a journal, only at the first read. */
    database_script(database, "BEGIN; PRAGMA schema_version");
}

void database_require_table(struct database *database, const char *name)
{
    if (database->failure || sqlite3_table_column_metadata(database->handle, "main", name, NULL, NULL, NULL,
                                                           NULL, NULL, NULL) == SQLITE_OK)
        return;
    AUTO_FREE char *reason = text_format("no such table: %s", name);
    database_reject(database, reason);
}

void database_copy(struct database *to, struct database *from)
{
    if (to->failure)
        return;
    sqlite3_backup *backup = sqlite3_backup_init(to->handle, "main", from->handle, "main");
    if (backup)
        sqlite3_backup_step(backup, -1);
    check(to, backup ? sqlite3_backup_finish(backup) : sqlite3_errcode(to->handle));
}

void database_move_to_memory(struct database *database)
{
    if (database->failure)
        return;
    struct database copy;
    database_init(&copy, NULL, SQLITE_OPEN_READWRITE);
    distrust(&copy);
    database_copy(&copy, database);
    database_done(database);
    *database = copy;
}

void database_script(struct database *database, const char *sql)
{
    if (!database->failure)
        check(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *statement_for(struct database *database, const char *sql)
{
    struct known_statement *known = table_intern_row(&database->statements, &sql);
    if (!known->statement && !database->failure)
        check(database, sqlite3_prepare_v2(database->handle, sql, -1, &known->statement, NULL));
    return database->failure ? NULL : known->statement;
}

void database_run(struct database *database, const char *sql, const struct value *values, size_t count)
{
    sqlite3_stmt *statement = statement_for(database, sql);
    if (!statement)
        return;
    for (int i = 0; i < (int)count; i++) {
        if (values[i].kind == VALUE_NUMBER) {
            sqlite3_bind_int64(statement, i + 1, values[i].number);
        } else if (values[i].kind == VALUE_TEXT && values[i].bytes) {
            AUTO_FREE char *valid = text_as_utf8(values[i].bytes);
            sqlite3_bind_text(statement, i + 1, valid, -1, SQLITE_TRANSIENT);
        } else if (values[i].kind == VALUE_BYTES) {
            sqlite3_bind_blob64(statement, i + 1, values[i].bytes, (sqlite3_uint64)values[i].number,
                                SQLITE_TRANSIENT);
        } else {
            sqlite3_bind_null(statement, i + 1);
        }
    }
    check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

sqlite3_stmt *database_next_row(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = statement_for(database, sql);
    int result = statement ? sqlite3_step(statement) : SQLITE_DONE;
    if (result == SQLITE_ROW)
        return statement;
    check(database, result);
    sqlite3_reset(statement);
    return NULL;
}

int64_t database_number(struct database *database, const char *table, const char *sql)
{
    database_require_table(database, table);
    int64_t number = 0;
    for (sqlite3_stmt *row; (row = database_next_row(database, sql));)
        number = sqlite3_column_int64(row, 0);
    return database->failure ? 0 : number;
}

void database_bind(struct database *database, const char *sql, int64_t number)
{
    sqlite3_stmt *statement = statement_for(database, sql);
    if (statement)
        sqlite3_bind_int64(statement, 1, number);
}

void database_reject(struct database *database, const char *reason)
{
    if (!database->failure)
        snprintf(database->reason, sizeof database->reason, "%s", reason);
    database->failure = database->failure ?: SQLITE_CORRUPT;
}
