-- The tables that a glance at a run fills too. schema.sql has the others.

CREATE TABLE notices (name TEXT, count INTEGER, detail TEXT);

CREATE TABLE status (
    rank INTEGER, process INTEGER, thread INTEGER, state TEXT, path_id INTEGER, path TEXT, name TEXT,
    file TEXT, line INTEGER, start_s REAL, for_s REAL, awaited_ranks TEXT, awaited_threads TEXT,
    detail TEXT);

CREATE TABLE crashes (
    rank INTEGER, process INTEGER, thread INTEGER, time_s REAL, signal TEXT, reason TEXT,
    address TEXT, path_id INTEGER, path TEXT, file TEXT, line INTEGER, registers TEXT);

CREATE TABLE problems (
    id INTEGER, kind TEXT, severity TEXT, rank INTEGER, process INTEGER, thread INTEGER, name TEXT,
    file TEXT, line INTEGER, detail TEXT, path_id INTEGER, path TEXT, caller TEXT, title TEXT,
    advice TEXT);

CREATE TABLE unverified (detail TEXT);

CREATE TABLE stored_branches (id INTEGER, thread INTEGER, call INTEGER, peer INTEGER);
