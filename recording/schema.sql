-- This is format version 6, which docs/recordings.md explains. Times are in nanoseconds, and points in time count from
-- the start of the run.
-- Any change here needs a new version and an upgrade step; upgrade.h says how.
PRAGMA application_id = 1835366516;
PRAGMA user_version = 6;

CREATE TABLE run (
    id INTEGER PRIMARY KEY, finished INTEGER, pid INTEGER, host TEXT, rate_hz INTEGER, all_code INTEGER,
    clock_at_start INTEGER, wall_ns INTEGER, reset_ns INTEGER, exit_code INTEGER, exit_signal INTEGER,
    lost_samples INTEGER, hosts_ns INTEGER, others_ns INTEGER, shortest_call_ns INTEGER,
    crash_signal INTEGER, crash_pid INTEGER, crash_tid INTEGER, crash_stack INTEGER, callers INTEGER,
    has_kernel_time INTEGER, allowed_cpus INTEGER, vector_bits INTEGER, checks INTEGER, written_whole INTEGER);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY, job TEXT, machine TEXT, cpus TEXT, rank INTEGER, array_task INTEGER, job_size INTEGER,
    pid INTEGER, started_at INTEGER, wall_ns INTEGER, update_ns INTEGER, allowed_cpus INTEGER, finished INTEGER,
    exit_code INTEGER, exit_signal INTEGER, file TEXT);
CREATE TABLE crash (
    id INTEGER PRIMARY KEY, cause INTEGER, address INTEGER, entry INTEGER, unloaded_module INTEGER, in_call INTEGER,
    on_worker INTEGER, survived INTEGER, endless INTEGER, script_stack INTEGER, message TEXT);
CREATE TABLE texts (list TEXT, position INTEGER, text TEXT, PRIMARY KEY (list, position)) WITHOUT ROWID;

CREATE TABLE processes (
    pid INTEGER PRIMARY KEY, host TEXT, of_interest INTEGER, is_copy INTEGER, calls INTEGER, peak_resident_bytes INTEGER,
    real_pid INTEGER, task INTEGER, rank INTEGER);
CREATE TABLE arguments (pid INTEGER, position INTEGER, text TEXT, PRIMARY KEY (pid, position)) WITHOUT ROWID;
CREATE TABLE threads (
    id INTEGER PRIMARY KEY, pid INTEGER, tid INTEGER, name TEXT, cpu_ns INTEGER, system_ns INTEGER, queued_ns INTEGER,
    paused_ns INTEGER, faults INTEGER, first_in_call_ns INTEGER, last_in_call_ns INTEGER, first_in_script_ns INTEGER,
    last_in_script_ns INTEGER);
CREATE TABLE modules (
    id INTEGER PRIMARY KEY, name TEXT, build INTEGER, has_other_builds INTEGER, path TEXT, build_id TEXT,
    built INTEGER, watched INTEGER, is_part_of_host INTEGER, source_names TEXT, stale_since_ns INTEGER, is_own INTEGER,
    pinned_by TEXT);

CREATE TABLE entries (
    id INTEGER PRIMARY KEY, module INTEGER, name TEXT, symbol TEXT, address INTEGER, kind INTEGER, probe INTEGER,
    reason TEXT, calls INTEGER, errors INTEGER, open INTEGER, joined INTEGER, total_ns INTEGER, self_ns INTEGER,
    min_ns INTEGER, max_ns INTEGER, p50_ns INTEGER, p99_ns INTEGER, gap_ns INTEGER,
    speed_count INTEGER, speed_sum INTEGER, speed_squares INTEGER, coerced_from TEXT, coerced_to TEXT,
    coerced_bytes INTEGER, coercions_vary INTEGER);
CREATE TABLE entry_shares (
    pid INTEGER, entry INTEGER, calls INTEGER, errors INTEGER, total_ns INTEGER, self_ns INTEGER,
    PRIMARY KEY (pid, entry)) WITHOUT ROWID;
CREATE TABLE latencies (entry INTEGER, from_ns INTEGER, calls INTEGER, PRIMARY KEY (entry, from_ns)) WITHOUT ROWID;
CREATE TABLE slowest (
    entry INTEGER, position INTEGER, start_ns INTEGER, duration_ns INTEGER, PRIMARY KEY (entry, position)) WITHOUT ROWID;
CREATE TABLE trends (entry INTEGER, step INTEGER, ns INTEGER, PRIMARY KEY (entry, step)) WITHOUT ROWID;
CREATE TABLE calls (
    id INTEGER PRIMARY KEY, entry INTEGER, pid INTEGER, tid INTEGER, start_ns INTEGER, duration_ns INTEGER,
    outcome INTEGER);

CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT);
CREATE TABLE functions (
    id INTEGER PRIMARY KEY, module INTEGER, name TEXT, file INTEGER, inlined INTEGER, unoptimized INTEGER);
CREATE TABLE locations (id INTEGER PRIMARY KEY, module INTEGER, address INTEGER, kind INTEGER);
CREATE TABLE location_lines (
    location INTEGER, depth INTEGER, function INTEGER, file INTEGER, line INTEGER,
    PRIMARY KEY (location, depth)) WITHOUT ROWID;
CREATE TABLE called_names (location INTEGER, module INTEGER, name TEXT, PRIMARY KEY (location, module)) WITHOUT ROWID;
CREATE TABLE stacks (id INTEGER PRIMARY KEY, caller INTEGER, location INTEGER);
CREATE TABLE samples (
    id INTEGER PRIMARY KEY, stack INTEGER, entry INTEGER, thread INTEGER, flags INTEGER, samples INTEGER,
    weight_ns INTEGER, in_scope INTEGER, script_stack INTEGER, delay_ns INTEGER);
CREATE TABLE sample_shares (thread INTEGER PRIMARY KEY, shares BLOB);

CREATE TABLE sources (module INTEGER, file INTEGER, is_newer INTEGER, text TEXT, PRIMARY KEY (module, file));
CREATE TABLE code (id INTEGER PRIMARY KEY, module INTEGER, address INTEGER, name TEXT, bytes BLOB);
CREATE TABLE code_marks (
    code INTEGER, address INTEGER, file INTEGER, line INTEGER, target TEXT, PRIMARY KEY (code, address)) WITHOUT ROWID;

CREATE TABLE heap (id INTEGER PRIMARY KEY, has_begun INTEGER, peak_bytes INTEGER, dropped INTEGER);
CREATE TABLE heap_sums (
    id INTEGER PRIMARY KEY, stack INTEGER, entry INTEGER, process INTEGER, verdict INTEGER, allocations INTEGER,
    bytes INTEGER, live_allocations INTEGER, live_bytes INTEGER, peak_bytes INTEGER, leaked_bytes INTEGER,
    growth_bytes INTEGER, resource INTEGER, leaked_allocations INTEGER, leaking_calls INTEGER, calls INTEGER);
CREATE TABLE problems (
    id INTEGER PRIMARY KEY, kind INTEGER, action INTEGER, family INTEGER, argument INTEGER, entry INTEGER,
    byte_offset INTEGER, size INTEGER, count INTEGER, stack INTEGER, allocated_stack INTEGER, freed_stack INTEGER);
CREATE TABLE coverage (id INTEGER PRIMARY KEY, count INTEGER);

CREATE TABLE callers (id INTEGER PRIMARY KEY, stack INTEGER, entry INTEGER, ns INTEGER);
CREATE TABLE described_calls (
    id INTEGER PRIMARY KEY, stack INTEGER, entry INTEGER, start_ns INTEGER, duration_ns INTEGER, arguments TEXT);
CREATE TABLE sizes (id INTEGER PRIMARY KEY, entry INTEGER, bin INTEGER, calls INTEGER, elements INTEGER, ns INTEGER);

CREATE TABLE gpu (
    id INTEGER PRIMARY KEY, state INTEGER, reason TEXT, is_expected INTEGER, dropped INTEGER, untimed INTEGER,
    peak_bytes INTEGER, shortest_work_ns INTEGER);
CREATE TABLE gpu_sums (
    id INTEGER PRIMARY KEY, kind INTEGER, name TEXT, entry INTEGER, memory INTEGER, in_first_call INTEGER,
    count INTEGER, errors INTEGER, ns INTEGER, max_ns INTEGER, bytes INTEGER, live_bytes INTEGER, outlived_ns INTEGER,
    grid_x INTEGER, grid_y INTEGER, grid_z INTEGER, block_x INTEGER, block_y INTEGER, block_z INTEGER,
    registers INTEGER, shared_bytes INTEGER, geometry_varies INTEGER, live_count INTEGER);
CREATE TABLE gpu_work (
    id INTEGER PRIMARY KEY, sum INTEGER, pid INTEGER, stream INTEGER, start_ns INTEGER, duration_ns INTEGER);

CREATE VIEW entry_times AS
    SELECT entries.name, modules.name AS module, build, calls, errors, total_ns / 1e9 AS total_s,
           p50_ns / 1e9 AS p50_s, p99_ns / 1e9 AS p99_s, max_ns / 1e9 AS max_s
    FROM entries JOIN modules ON modules.id = entries.module
    WHERE calls OR total_ns ORDER BY total_ns DESC;
CREATE VIEW rank_entry_times AS
    SELECT job, machine, coalesce(processes.rank, array_task) AS rank, real_pid AS pid, entries.name, modules.name AS module,
           build, shares.calls, shares.errors, shares.total_ns / 1e9 AS total_s
    FROM entry_shares shares JOIN processes USING (pid) JOIN tasks ON tasks.id = processes.task
    JOIN entries ON entries.id = shares.entry JOIN modules ON modules.id = entries.module ORDER BY total_s DESC;
CREATE VIEW line_times AS
    SELECT functions.id AS function_id, functions.name, modules.name AS module, build, inlined, files.path, line,
           sum(weight_ns) / 1e9 AS self_s
    FROM samples JOIN stacks ON stacks.id = samples.stack
    JOIN location_lines ON location_lines.location = stacks.location AND depth = 0
    JOIN functions ON functions.id = location_lines.function
    LEFT JOIN modules ON modules.id = functions.module LEFT JOIN files ON files.id = location_lines.file
    WHERE in_scope AND NOT flags & 1 GROUP BY functions.id, files.id, line ORDER BY self_s DESC;
CREATE VIEW function_times AS
    SELECT name, module, build, inlined, sum(self_s) AS self_s FROM line_times GROUP BY function_id ORDER BY 5 DESC;
CREATE VIEW line_kernel_times AS
    SELECT functions.name, modules.name AS module, build, files.path, line,
           total(weight_ns * (flags & 64 != 0)) / 1e9 AS syscall_s, total(weight_ns * (flags & 128 != 0)) / 1e9 AS fault_s
    FROM samples JOIN stacks ON stacks.id = samples.stack
    JOIN location_lines ON location_lines.location = stacks.location AND depth = 0
    JOIN functions ON functions.id = location_lines.function
    LEFT JOIN modules ON modules.id = functions.module LEFT JOIN files ON files.id = location_lines.file
    WHERE in_scope AND flags & 192 AND NOT flags & 1 GROUP BY functions.id, files.id, line
    ORDER BY syscall_s + fault_s DESC;
CREATE VIEW entry_cpu_times AS
    SELECT entries.name, modules.name AS module, build, total(weight_ns * (flags & 512 = 0)) / 1e9 AS cpu_s,
           total(weight_ns * (flags & 576 = 64)) / 1e9 AS syscall_s, total(weight_ns * (flags & 640 = 128)) / 1e9 AS fault_s,
           total(weight_ns * (flags & 512 != 0)) / 1e9 AS mextop_s
    FROM samples JOIN entries ON entries.id = samples.entry JOIN modules ON modules.id = entries.module
    WHERE NOT flags & 131075 GROUP BY entries.id ORDER BY cpu_s DESC;
CREATE VIEW script_line_times AS
    WITH RECURSIVE
    callers_of(stack, node) AS (
        SELECT DISTINCT script_stack, script_stack FROM samples WHERE flags & 4096
        UNION ALL SELECT stack, caller FROM callers_of JOIN stacks ON stacks.id = node WHERE caller NOT NULL),
    lines_of AS (
        SELECT DISTINCT stack, file, line FROM callers_of JOIN stacks ON stacks.id = node
        JOIN locations ON locations.id = stacks.location AND kind
        JOIN location_lines ON location_lines.location = locations.id WHERE line),
    timed AS (SELECT script_stack, flags, (weight_ns + delay_ns) / 1e9 AS s FROM samples WHERE flags & 4096)
    SELECT path, line, total(s) AS total_s, total(s * (flags & 802817 = 0)) AS interpreter_s,
           total(s * (flags & 278529 = 262144)) AS extension_s, total(s * (flags & 540673 = 524288)) AS library_s,
           total(s * (flags & 16385 = 16384)) AS gc_s, total(s * (flags & 1)) AS wait_s
    FROM timed JOIN lines_of ON lines_of.stack = script_stack JOIN files ON files.id = lines_of.file
    GROUP BY files.id, line ORDER BY total_s DESC;
CREATE VIEW problem_lines AS
    WITH RECURSIVE
    frames_of(problem, node, height) AS (
        SELECT id, coalesce(stack, allocated_stack), 0 FROM problems
        UNION ALL SELECT problem, caller, height + 1 FROM frames_of JOIN stacks ON stacks.id = node WHERE caller NOT NULL),
    innermost AS (
        SELECT problem, min(height), functions.name, location_lines.file, line FROM frames_of
        JOIN stacks ON stacks.id = node JOIN location_lines ON location_lines.location = stacks.location AND depth = 0
        JOIN functions ON functions.id = location_lines.function JOIN modules ON modules.id = functions.module
        WHERE watched GROUP BY problem)
    SELECT CASE problems.kind WHEN 0 THEN 'overflow' WHEN 1 THEN 'underflow' WHEN 2 THEN 'use-after-free'
           WHEN 3 THEN 'double-free' WHEN 4 THEN 'wrong-free' WHEN 5 THEN 'input-modified' ELSE 'api-off-thread' END AS kind,
           entries.name AS entry, innermost.name AS function, path, line, count
    FROM problems LEFT JOIN entries ON entries.id = problems.entry LEFT JOIN innermost ON problem = problems.id
    LEFT JOIN files ON files.id = innermost.file;
