/* SQLite, with the first failure kept so that a run of statements needs one check. */
#pragma once

#include "base/table.h"

#include <sqlite3.h>
#include <stdbool.h>

#define RECORDING_APPLICATION_ID 1835366516 /* "mext" */

struct database {
    sqlite3 *handle;
    struct table statements; /* by the address of their text */
    int failure;             /* an SQLite code, or 0 */
    char reason[200];
};

/* NULL is a database in memory. Call database_done whatever happens. */
void database_init(struct database *database, const char *path, int flags);
void database_done(struct database *database);

/* The same for a file that anyone may have made. Its views and triggers never run. It is held in one read
 * transaction, which waits a while for a writer. */
void database_init_untrusted(struct database *database, const char *path, int flags);

/* Lets go of the file, and goes on with an untrusted copy in memory, which may be written. */
void database_move_to_memory(struct database *database);

void database_script(struct database *database, const char *sql);

struct value {
    enum {
        VALUE_NULL,
        VALUE_NUMBER,
        VALUE_TEXT,
        VALUE_BYTES
    } kind;
    int64_t number; /* or the count of bytes */
    const void *bytes;
};

#define NUMBER(n) ((struct value){VALUE_NUMBER, (int64_t)(n), NULL})
#define NUMBER_IF(condition, n) ((struct value){(condition) ? VALUE_NUMBER : VALUE_NULL, (int64_t)(n), NULL})
#define TEXT(text) ((struct value){VALUE_TEXT, 0, text})
#define BYTES(bytes, count) ((struct value){VALUE_BYTES, (int64_t)(count), bytes})

/* `sql` is a literal. Text is stored as valid UTF-8, which other programs insist on. */
void database_run(struct database *database, const char *sql, const struct value *values, size_t count);
#define RUN(database, sql, ...) \
    database_run(database, sql, (const struct value[]){__VA_ARGS__}, \
                 sizeof((const struct value[]){__VA_ARGS__}) / sizeof(struct value))

/* For `while ((row = database_next_row(database, "SELECT ...")))`. */
sqlite3_stmt *database_next_row(struct database *database, const char *sql);

/* Marks the file as damaged, unless something has failed already. */
void database_reject(struct database *database, const char *reason);
