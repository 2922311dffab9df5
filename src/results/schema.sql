-- The tables of a run. docs/tables.md explains them. Names that start with "stored_" are not for users.

CREATE TABLE run (
    command TEXT, ended TEXT, exit_status INTEGER, wall_s REAL, ranks INTEGER, calls INTEGER,
    overhead_s REAL, clock_error_s REAL, hosts INTEGER, threads INTEGER, started TEXT,
    traced_until_s REAL, workers INTEGER, stopped_s REAL);

CREATE TABLE environment (rank INTEGER, key TEXT, value TEXT);

CREATE TABLE paths (
    path_id INTEGER PRIMARY KEY, parent_id INTEGER, depth INTEGER, path TEXT, name TEXT, kind TEXT,
    file TEXT, line INTEGER, call_file TEXT, call_line INTEGER, caller TEXT, among_threads INTEGER,
    owner_id INTEGER);

CREATE INDEX stored_names ON paths (name, caller);

CREATE TABLE threads (
    rank INTEGER, process INTEGER, thread INTEGER, host TEXT, pid INTEGER, start_s REAL, end_s REAL,
    calls INTEGER, computing_s REAL, waiting_s REAL, transferring_s REAL, io_s REAL, asleep_s REAL,
    startup_s REAL, switched_out_s REAL, overhead_s REAL, traced_until_s REAL,
    synchronising_s REAL, is_worker INTEGER);

CREATE TABLE stored_profile (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, calls INTEGER, total_s REAL,
    self_s REAL, raw_s REAL, min_s REAL, max_s REAL, stddev_s REAL, bytes_sent INTEGER,
    bytes_received INTEGER, min_instance INTEGER, max_instance INTEGER, min_at_s REAL,
    max_at_s REAL, switched_out_s REAL, samples INTEGER, failed_polls INTEGER, npt_s REAL);

CREATE VIEW profile AS
SELECT rank, process, thread, path_id, path, name, kind, file, line, calls, total_s, self_s, raw_s,
       min_s, max_s, stddev_s, bytes_sent, bytes_received, min_instance, max_instance, min_at_s,
       max_at_s, switched_out_s, samples, failed_polls, npt_s
FROM stored_profile JOIN paths USING (path_id);

CREATE TABLE stored_lines (
    rank INTEGER, name TEXT, file TEXT, line INTEGER, self_s REAL, asleep_s REAL,
    switched_out_s REAL, io_s REAL);

CREATE VIEW lines AS
SELECT rank, name, file, line, total(self_s) AS self_s, total(asleep_s) AS asleep_s,
       total(switched_out_s) AS switched_out_s, total(io_s) AS io_s
FROM stored_lines GROUP BY rank, name, file, line;

CREATE TABLE stored_nodes (
    node_id INTEGER PRIMARY KEY, parent_id INTEGER, depth INTEGER, path TEXT, name TEXT, kind TEXT,
    file TEXT, line INTEGER, last_line INTEGER);

CREATE TABLE stored_structure (
    rank INTEGER, process INTEGER, thread INTEGER, node_id INTEGER, calls INTEGER, total_s REAL,
    self_s REAL, operations INTEGER, bytes_sent INTEGER, bytes_received INTEGER);

CREATE VIEW structure AS
SELECT rank, process, thread, node_id, parent_id, depth, path, name, kind, file, line, last_line,
       calls, total_s, self_s, operations, bytes_sent, bytes_received
FROM stored_structure JOIN stored_nodes USING (node_id);

CREATE TABLE phases (
    rank INTEGER, process INTEGER, thread INTEGER, name TEXT, count INTEGER, start_s REAL,
    end_s REAL, raw_s REAL);

CREATE TABLE stored_counters (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, counter TEXT, value NUMERIC);

CREATE VIEW counters AS
SELECT rank, process, thread, path_id, path, name, kind, file, line, counter, value
FROM stored_counters JOIN paths USING (path_id);

CREATE TABLE stored_ratios (ratio TEXT, part TEXT, whole TEXT);

INSERT INTO stored_ratios VALUES
    ('instructions_per_cycle', 'instructions', 'cycles'),
    ('cache_miss_rate', 'cache-misses', 'cache-references'),
    ('branch_miss_rate', 'branch-misses', 'branches'),
    ('l1_miss_rate', 'L1-dcache-load-misses', 'L1-dcache-loads'),
    ('llc_miss_rate', 'LLC-load-misses', 'LLC-loads'),
    ('tlb_miss_rate', 'dTLB-load-misses', 'dTLB-loads'),
    ('memory_share', 'memory-stalls', 'cycles');

CREATE VIEW counter_ratios AS
SELECT rank, process, thread, path_id, path, name, ratio,
       total(CASE counter WHEN part THEN value END)
           / total(CASE counter WHEN whole THEN value END) AS value
FROM counters JOIN stored_ratios ON counter IN (part, whole)
WHERE part IN (SELECT counter FROM stored_counters)
GROUP BY rank, process, thread, path_id, ratio
HAVING total(CASE counter WHEN whole THEN value END) > 0;

CREATE TABLE memory (
    rank INTEGER, process INTEGER, time_s REAL, resident_bytes INTEGER, peak_bytes INTEGER);

CREATE TABLE stored_allocations (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, calls INTEGER, bytes INTEGER,
    peak_blocks INTEGER, peak_bytes INTEGER, peak_at_s REAL);

CREATE VIEW allocations AS
SELECT rank, process, thread, path_id, path, name, caller, file, line, sum(calls) AS calls,
       sum(bytes) AS bytes, sum(peak_blocks) AS peak_blocks, sum(peak_bytes) AS peak_bytes, peak_at_s
FROM stored_allocations JOIN paths USING (path_id) GROUP BY rank, process, thread, path_id;

CREATE TABLE stored_io (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, filename TEXT, calls INTEGER,
    bytes_read INTEGER, bytes_written INTEGER, total_s REAL);

CREATE VIEW io AS
SELECT rank, process, thread, path_id, path, name, caller, file, line, filename, sum(calls) AS calls,
       sum(bytes_read) AS bytes_read, sum(bytes_written) AS bytes_written, total(total_s) AS total_s
FROM stored_io JOIN paths USING (path_id) GROUP BY rank, process, thread, path_id, filename;

CREATE TABLE stored_traffic (
    origin INTEGER, target INTEGER, kind TEXT, path_id INTEGER, size_class INTEGER,
    messages INTEGER, bytes INTEGER, object TEXT,
    PRIMARY KEY (origin, target, kind, path_id, size_class, object)) WITHOUT ROWID;

CREATE VIEW traffic AS
SELECT origin, target, stored_traffic.kind AS kind, path_id, path, size_class, messages, bytes,
    name, file, line, nullif(object, '') AS object
FROM stored_traffic JOIN paths USING (path_id);

CREATE TABLE stored_waits (
    rank INTEGER, process INTEGER, thread INTEGER, pattern TEXT, path_id INTEGER, count INTEGER,
    wait_s REAL, partner INTEGER, partner_path_id INTEGER, partner_s REAL);

CREATE VIEW waits AS
SELECT rank, process, thread, pattern, path_id, path, name, file, line, count, wait_s, partner,
       partner_path_id, partner_s
FROM stored_waits JOIN paths USING (path_id);

CREATE TABLE stored_charges (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, file TEXT, line INTEGER,
    time_s REAL, critical_s REAL, direct_s REAL, indirect_s REAL, slack_s REAL, mean_slack_s REAL,
    waiter_path_id INTEGER);

CREATE VIEW causes AS
SELECT rank, process, thread, own.path_id AS path_id, own.path AS path, own.name AS name,
       own.kind AS kind, charge.file AS file, charge.line AS line, direct_s, indirect_s,
       waiter_path_id, waiter.name AS waiter_name, waiter.file AS waiter_file,
       waiter.line AS waiter_line
FROM stored_charges AS charge JOIN paths AS own USING (path_id)
LEFT JOIN paths AS waiter ON waiter.path_id = waiter_path_id
WHERE direct_s + indirect_s > 0;

CREATE VIEW critical_path AS
SELECT rank, process, thread, path_id, path, name, kind, charge.file AS file, charge.line AS line,
       critical_s AS time_s
FROM stored_charges AS charge JOIN paths USING (path_id) WHERE critical_s > 0;

CREATE VIEW slack AS
SELECT rank, process, thread, path_id, path, name, kind, charge.file AS file, charge.line AS line,
       time_s, critical_s, slack_s, mean_slack_s
FROM stored_charges AS charge JOIN paths USING (path_id) WHERE time_s > 0;

CREATE TABLE efficiency (name TEXT, value REAL);

CREATE TABLE account (name TEXT, time_s REAL);

CREATE TABLE stored_findings (
    position INTEGER PRIMARY KEY, why TEXT, path_id INTEGER, file TEXT, line INTEGER, ranks TEXT,
    start_s REAL, end_s REAL, lost_s REAL, gain_s REAL, advice TEXT, title TEXT, evidence TEXT,
    fix TEXT, predicted_s REAL, threads TEXT, loop TEXT);

CREATE VIEW findings AS
SELECT position, why, name, finding.file AS file, finding.line AS line, ranks, start_s, end_s,
       lost_s, gain_s, advice, path_id, path, title, evidence, fix, predicted_s, threads, loop
FROM stored_findings AS finding LEFT JOIN paths USING (path_id);

CREATE TABLE stored_unfinished (
    rank INTEGER, process INTEGER, thread INTEGER, path_id INTEGER, start_s REAL, end_s REAL,
    peer INTEGER, tag INTEGER);

CREATE VIEW unfinished AS
SELECT rank, process, thread, path_id, path, name, kind, file, line, start_s, end_s, peer, tag
FROM stored_unfinished JOIN paths USING (path_id);

CREATE TABLE loop_advice (
    name TEXT, file TEXT, line INTEGER, iterations INTEGER, verdict TEXT, parallelism REAL,
    advice TEXT, loop_id INTEGER PRIMARY KEY, instances INTEGER, work INTEGER, directive TEXT,
    guards TEXT, dependence TEXT, variable TEXT, source_line INTEGER, sink_line INTEGER,
    distance INTEGER);

CREATE TABLE parallelism (
    node_id INTEGER PRIMARY KEY, parent_id INTEGER, depth INTEGER, name TEXT, kind TEXT, file TEXT,
    line INTEGER, last_line INTEGER, loop_id INTEGER, instances INTEGER, iterations INTEGER,
    work INTEGER, span INTEGER, parallelism REAL, longest INTEGER, first_work INTEGER);

CREATE TABLE parallelism_over_time (step INTEGER, steps INTEGER, parallelism REAL);

CREATE TABLE advice_times (node_id INTEGER PRIMARY KEY, share REAL, own_share REAL, time_s REAL);

CREATE TABLE advice_gains (cores INTEGER, node_id INTEGER, gain REAL, PRIMARY KEY (cores, node_id));

CREATE TABLE stored_state (fingerprint INTEGER, clocks BLOB, is_verified INTEGER);
