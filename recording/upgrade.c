#include "recording/upgrade.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>

const char *const upgrade_steps[] = {
    "ALTER TABLE run ADD COLUMN has_kernel_time INTEGER DEFAULT 0;"
    "ALTER TABLE entries ADD COLUMN speed_count INTEGER DEFAULT 0;"
    "ALTER TABLE entries ADD COLUMN speed_sum INTEGER DEFAULT 0;"
    "ALTER TABLE entries ADD COLUMN speed_squares INTEGER DEFAULT 0;"
    "ALTER TABLE threads ADD COLUMN system_ns INTEGER;"
    "ALTER TABLE threads ADD COLUMN queued_ns INTEGER;"
    "ALTER TABLE threads ADD COLUMN paused_ns INTEGER",

    "ALTER TABLE run ADD COLUMN allowed_cpus INTEGER;"
    "ALTER TABLE run ADD COLUMN vector_bits INTEGER;"
    "ALTER TABLE processes ADD COLUMN peak_resident_bytes INTEGER;"
    "ALTER TABLE threads ADD COLUMN faults INTEGER;"
    "ALTER TABLE threads ADD COLUMN first_in_call_ns INTEGER;"
    "ALTER TABLE threads ADD COLUMN last_in_call_ns INTEGER;"
    "ALTER TABLE modules ADD COLUMN is_own INTEGER;"
    "ALTER TABLE modules ADD COLUMN pinned_by TEXT;"
    "ALTER TABLE entries ADD COLUMN coerced_from TEXT;"
    "ALTER TABLE entries ADD COLUMN coerced_to TEXT;"
    "ALTER TABLE entries ADD COLUMN coerced_bytes INTEGER;"
    "ALTER TABLE entries ADD COLUMN coercions_vary INTEGER;"
    "CREATE TABLE called_names (location INTEGER, module INTEGER, name TEXT, PRIMARY KEY (location, module)) "
    "WITHOUT ROWID",

    "ALTER TABLE threads ADD COLUMN first_in_script_ns INTEGER;"
    "ALTER TABLE threads ADD COLUMN last_in_script_ns INTEGER;"
    "ALTER TABLE samples ADD COLUMN script_stack INTEGER;"
    "ALTER TABLE samples ADD COLUMN delay_ns INTEGER",

    "ALTER TABLE run ADD COLUMN checks INTEGER DEFAULT 0;"
    "ALTER TABLE heap_sums ADD COLUMN resource INTEGER DEFAULT 0;"
    "ALTER TABLE heap_sums ADD COLUMN leaked_allocations INTEGER;"
    "ALTER TABLE heap_sums ADD COLUMN leaking_calls INTEGER;"
    "ALTER TABLE heap_sums ADD COLUMN calls INTEGER;"
    "CREATE TABLE crash (id INTEGER PRIMARY KEY, cause INTEGER, address INTEGER, entry INTEGER, "
    "unloaded_module INTEGER, in_call INTEGER, on_worker INTEGER, survived INTEGER, endless INTEGER, "
    "script_stack INTEGER, "
    "message TEXT);"
    "CREATE TABLE problems (id INTEGER PRIMARY KEY, kind INTEGER, action INTEGER, family INTEGER, argument "
    "INTEGER, "
    "entry INTEGER, byte_offset INTEGER, size INTEGER, count INTEGER, stack INTEGER, allocated_stack "
    "INTEGER, "
    "freed_stack INTEGER);"
    "CREATE TABLE coverage (id INTEGER PRIMARY KEY, count INTEGER)",

    "ALTER TABLE run ADD COLUMN written_whole INTEGER DEFAULT 0;"
    "ALTER TABLE processes ADD COLUMN real_pid INTEGER;"
    "ALTER TABLE processes ADD COLUMN task INTEGER DEFAULT 0;"
    "ALTER TABLE processes ADD COLUMN rank INTEGER;"
    "UPDATE processes SET real_pid = pid;"
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY, job TEXT, machine TEXT, cpus TEXT, rank INTEGER, "
    "array_task INTEGER, job_size INTEGER, pid INTEGER, started_at INTEGER, wall_ns INTEGER, "
    "update_ns INTEGER, allowed_cpus INTEGER, finished INTEGER, exit_code INTEGER, exit_signal INTEGER, file "
    "TEXT);"
    "INSERT INTO tasks (id, pid, wall_ns, allowed_cpus, finished, exit_code, exit_signal) "
    "SELECT 0, pid, wall_ns, allowed_cpus, finished, exit_code, exit_signal FROM run LIMIT 1;"
    "CREATE TABLE entry_shares (pid INTEGER, entry INTEGER, calls INTEGER, errors INTEGER, total_ns INTEGER, "
    "self_ns INTEGER, PRIMARY KEY (pid, entry)) WITHOUT ROWID;"
    "CREATE TABLE sample_shares (thread INTEGER PRIMARY KEY, shares BLOB)",
    NULL,
};

uint32_t upgrade_latest_version(const char *const *steps)
{
    uint32_t version = 1;
    while (steps[version - 1])
        version++;
    return version;
}

/* Anyone can add triggers, views and indexes to a file, and these could subvert a step or make it fail. */
static void keep_only_tables(struct database *database)
{
    static const char query[] =
        "SELECT group_concat(printf('DROP %s IF EXISTS \"%w\"', type, name), ';') FROM sqlite_master "
        "WHERE lower(type) IN ('trigger', 'view', 'index') AND sql IS NOT NULL";
    AUTO_FREE char *script = NULL;
    for (sqlite3_stmt *row; (row = database_next_row(database, query));)
        script = script ?: text_copy((const char *)sqlite3_column_text(row, 0) ?: "");
    database_script(database, script ?: "");
}

void upgrade_database(struct database *database, uint32_t version, const char *const *steps)
{
    uint32_t latest = upgrade_latest_version(steps);
    if (database->failure || version >= latest)
        return;
    database_move_to_memory(database);
    keep_only_tables(database);
    for (; !database->failure && version < latest; version++) {
        database_script(database, steps[version - 1]);
        if (database->failure) {
            AUTO_FREE char *cause = text_copy(database->reason);
            snprintf(database->reason, sizeof database->reason,
                     "it cannot be upgraded from format version %u to %u (%s)", version, version + 1, cause);
        }
    }
}
