/* This wraps SQLite and keeps the first failure, so that a series of statements needs only one check. */
#pragma once

#include "base/table.h"

#include <sqlite3.h>
#include <stdbool.h>

#define RECORDING_APPLICATION_ID 1835366516 /* The four bytes spell "mext". */

struct database {
    sqlite3 *handle;
    struct table statements; /* Prepared statements are found by the address of their SQL text. */
    int failure;             /* This is SQLite's code for the first failure, or 0 if there was none. */
    char reason[200];
};

/* Opens the database, which is in memory if `path` is NULL. Call database_done even after a failure. */
void database_init(struct database *database, const char *path, int flags);
void database_done(struct database *database);

/* Opens a file that nobody else is using. It takes no locks, which some clusters' file systems lack. */
void database_init_private(struct database *database, const char *path);

/* Works like database_init, for a file that anyone may have made. Its triggers never run. It is
 * held in one read transaction, which waits a while for a writer. */
void database_init_untrusted(struct database *database, const char *path, int flags);

/* Opens such a file for reading, and takes no locks. */
void database_init_unlocked(struct database *database, const char *path);

/* Call this before reading an untrusted table. A view of that name could run for ever. */
void database_require_table(struct database *database, const char *name);

void database_copy(struct database *to, struct database *from);

/* Closes the file, and continues with a copy in memory. The copy may be written, but is still untrusted. */
void database_move_to_memory(struct database *database);

void database_script(struct database *database, const char *sql);

struct value {
    enum {
        VALUE_NULL,
        VALUE_NUMBER,
        VALUE_TEXT,
        VALUE_BYTES
    } kind;
    int64_t number; /* For VALUE_BYTES, this holds the number of bytes. */
    const void *bytes;
};

#define NUMBER(n) ((struct value){VALUE_NUMBER, (int64_t)(n), NULL})
#define NUMBER_IF(condition, n) ((struct value){(condition) ? VALUE_NUMBER : VALUE_NULL, (int64_t)(n), NULL})
#define TEXT(text) ((struct value){VALUE_TEXT, 0, text})
#define BYTES(bytes, count) ((struct value){VALUE_BYTES, (int64_t)(count), bytes})

/* Runs one statement. `sql` must be a string literal. Text is stored as valid UTF-8, which other programs
 * insist on. */
void database_run(struct database *database, const char *sql, const struct value *values, size_t count);
#define RUN(database, sql, ...) \
    database_run(database, sql, (const struct value[]){__VA_ARGS__}, \
                 sizeof((const struct value[]){__VA_ARGS__}) / sizeof(struct value))

/* Returns the query's next row, or NULL at the end. Use it as in `while ((row = database_next_row(database,
 * "SELECT ...")))`. */
sqlite3_stmt *database_next_row(struct database *database, const char *sql);

/* Returns the first column of a query of that untrusted table, or 0 after a failure. */
int64_t database_number(struct database *database, const char *table, const char *sql);

/* Gives a query's only parameter its value, before the first row is asked for. */
void database_bind(struct database *database, const char *sql, int64_t number);

/* Marks the file as damaged, unless something has failed already. */
void database_reject(struct database *database, const char *reason);
