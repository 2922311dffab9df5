/* The views of `parlens report`. Times are sums over the selected ranks and their threads. */
#include "cli/advice_view.h"
#include "cli/program_views.h"

enum {
    USUAL_ROWS = 30,
    TREE_ROWS = 120,
    MATRIX_RANKS = 12,
    MATRIX_CELL = 10
};

/* As in the summary: without the runtime's start and end, and helper threads' idle time. */
#define WORKING_TIME                                                                  \
    "(SELECT total(computing_s + transferring_s + io_s "                              \
    "    + (waiting_s + synchronising_s + asleep_s) * is_worker) FROM threads WHERE " \
    "selected(rank))"

/* Columns that merge the profile rows of a group. `low` and `high` number its rows by their
 * extremes. */
#define MERGED_CALLS                                                                        \
    "sum(calls) AS calls, min(min_s) AS min_s, total(in_calls_s) / sum(calls) AS mean_s, "  \
    "max(max_s) AS max_s, "                                                                 \
    "root(total(calls * stddev_s * stddev_s + total_s * total_s / calls) / sum(calls) "     \
    "     - total(in_calls_s) * total(in_calls_s) / sum(calls) / sum(calls)) AS stddev_s, " \
    "max(CASE WHEN low = 1 AND calls THEN rank END) AS min_rank, "                          \
    "max(CASE low WHEN 1 THEN min_instance END) AS min_instance, "                          \
    "max(CASE WHEN high = 1 AND calls THEN rank END) AS max_rank, "                         \
    "max(CASE high WHEN 1 THEN max_instance END) AS max_instance, "                         \
    "max(CASE high WHEN 1 THEN max_at_s END) AS max_at_s, "                                 \
    "total(switched_out_s) AS switched_out_s, sum(bytes_sent) AS bytes_sent, "              \
    "sum(bytes_received) AS bytes_received "

#define PROFILE_BY(group)                                                                   \
    "(SELECT *, row_number() OVER (PARTITION BY " group " ORDER BY min_s, rank) AS low, "   \
    "        row_number() OVER (PARTITION BY " group " ORDER BY max_s DESC, rank) AS high " \
    " FROM (SELECT *, CASE WHEN calls THEN total_s END AS in_calls_s, "                     \
    "           CASE WHEN calls AND kind != 'function' THEN caller END AS called_from "     \
    "       FROM stored_profile JOIN paths USING (path_id) WHERE selected(rank))) "         \
    "GROUP BY " group " "

#define LONGEST_CALL \
    "'rank ' || max_rank || coalesce(', call ' || max_instance, '') AS [longest was]"

/* The caller is shown only where it tells rows apart. */
#define NAME_AND_CALLER                                                                            \
    "name || CASE WHEN (SELECT count(DISTINCT caller) FROM paths WHERE paths.name = rows.name) > " \
    "1 "                                                                                           \
    "THEN coalesce(' in ' || called_from, '') ELSE '' END"

static const char SUMMARY[] =
    "SELECT run.*, total(computing_s) AS computing_s, total(waiting_s) AS waiting_s, "
    "       total(transferring_s) AS transferring_s, total(io_s) AS io_s, total(asleep_s) AS "
    "asleep_s, "
    "       total(startup_s) AS startup_s, total(switched_out_s) AS switched_out_s, "
    "       total(synchronising_s) AS synchronising_s "
    "FROM run LEFT JOIN threads ON selected(rank)";

/* A recursive function's total counts only where it is not already on the path. */
static const char FLAT[] =
    "SELECT name, kind, called_from, file, line, total(self_s) AS self_s, "
    "       total(self_s) / " PL_ALL_TIME " AS share, total(npt_s) AS npt_s, "
    "       total(CASE instr(';' || path, ';' || name || ';') WHEN 0 THEN total_s END) AS "
    "total_s, " MERGED_CALLS
    "FROM " PROFILE_BY("name, kind, called_from, file, line") "ORDER BY self_s DESC, name";

static const char TREE[] =
    "WITH RECURSIVE merged AS ("
    "    SELECT path_id, parent_id, depth, path, name, kind, file, line, call_file, call_line, "
    "        total(total_s) AS total_s, total(total_s) / " PL_ALL_TIME " AS share, "
    "        total(self_s) AS self_s, " MERGED_CALLS
    "    FROM " PROFILE_BY("path_id") "), " PL_IN_TREE_ORDER("path_id");

static const char LINES[] =
    "SELECT name, file, line, total(self_s) AS self_s, total(self_s) / " PL_ALL_TIME " AS share, "
    "       total(asleep_s) AS asleep_s, total(switched_out_s) AS switched_out_s "
    "FROM stored_lines WHERE selected(rank) GROUP BY name, file, line ORDER BY self_s DESC, name, "
    "line";

/* A rank that never ran a function has spent 0 in it. */
static const char BALANCE[] =
    "WITH spent AS ("
    "    SELECT '(all computing)' AS name, 'function' AS kind, rank, total(computing_s) AS time_s "
    "    FROM threads GROUP BY rank UNION ALL "
    "    SELECT '(all waiting)', 'wait', rank, total(waiting_s) FROM threads GROUP BY rank UNION "
    "ALL "
    "    SELECT name, 'function', rank, total(self_s) FROM stored_lines GROUP BY name, rank UNION "
    "ALL "
    "    SELECT name, kind, rank, total(self_s) FROM profile WHERE kind != 'function' GROUP BY "
    "name, kind, rank), "
    "everyone AS (SELECT count(DISTINCT rank) AS ranks FROM threads WHERE selected(rank)), "
    "spread AS ("
    "    SELECT name, kind, CASE count(*) WHEN ranks THEN min(time_s) ELSE 0.0 END AS min_s, "
    "           total(time_s) / ranks AS mean_s, max(time_s) AS max_s, "
    "           max(CASE WHEN low = 1 AND present = ranks THEN rank END) AS min_rank, "
    "           max(CASE high WHEN 1 THEN rank END) AS max_rank "
    "    FROM (SELECT *, count(*) OVER same AS present, row_number() OVER (same ORDER BY time_s, "
    "rank) AS low, "
    "                 row_number() OVER (same ORDER BY time_s DESC, rank) AS high "
    "          FROM spent WHERE selected(rank) WINDOW same AS (PARTITION BY name, kind)), everyone "
    "    GROUP BY name, kind) "
    "SELECT *, max_s - mean_s AS excess_s, mean_s / max_s AS balance FROM spread WHERE max_s > 0 "
    "ORDER BY name LIKE '(all %' DESC, CASE WHEN name LIKE '(all %' THEN name END, excess_s DESC";

static const char RANKS[] =
    "SELECT rank, min(host) AS host, count(*) AS threads, sum(calls) AS calls, "
    "       total(computing_s) AS computing_s, total(waiting_s) AS waiting_s, "
    "       total(transferring_s) AS transferring_s, total(io_s) AS io_s, total(asleep_s) AS "
    "asleep_s, "
    "       total(startup_s) AS startup_s, total(switched_out_s) AS switched_out_s, "
    "       total(synchronising_s) AS synchronising_s "
    "FROM threads WHERE selected(rank) GROUP BY rank";

static const char THREADS[] = "SELECT * FROM threads WHERE selected(rank)";

static const char TRAFFIC[] =
    "SELECT origin, target, kind, size_class, sum(messages) AS messages, sum(bytes) AS bytes "
    "FROM stored_traffic WHERE selected(origin) GROUP BY origin, target, kind, size_class";

/* `ranks` are those that wait at least a quarter as long as the one that waits most. */
static const char WAITS[] =
    "WITH own AS ("
    "    SELECT *, total(wait_s) OVER (PARTITION BY pattern, name, caller, file, line, rank) AS "
    "of_rank, "
    "           total(partner_s) OVER (PARTITION BY pattern, name, caller, file, line, partner, "
    "partner_path_id) AS of_partner "
    "    FROM stored_waits JOIN paths USING (path_id) "
    "    JOIN (SELECT rank, process, thread, is_worker FROM threads) USING (rank, process, thread) "
    "    WHERE selected(rank)), "
    "ranked AS (SELECT *, max(of_rank) OVER site AS most, "
    "                  row_number() OVER (site ORDER BY of_partner DESC, partner, partner_path_id) "
    "AS lead "
    "           FROM own WINDOW site AS (PARTITION BY pattern, name, caller, file, line)), "
    "merged AS (SELECT pattern, name, caller AS called_from, file, line, total(wait_s) AS wait_s, "
    "                  total(wait_s) / " WORKING_TIME " AS share, sum(count) AS count, "
    "                  rank_list(CASE WHEN of_rank >= most / 4 THEN rank END) AS ranks, "
    "                  max(CASE lead WHEN 1 THEN partner END) AS partner, "
    "                  max(CASE lead WHEN 1 THEN of_partner END) AS partner_s, "
    "                  max(CASE lead WHEN 1 THEN partner_path_id END) AS partner_path_id, "
    "                  max(among_threads AND lead = 1 AND partner = rank) AS among_threads, "
    "                  max(is_worker) AS of_workers "
    "           FROM ranked GROUP BY pattern, name, caller, file, line) "
    "SELECT merged.*, other.name AS partner_name, other.caller AS partner_called_from, "
    "       other.file AS partner_file, other.line AS partner_line "
    "FROM merged JOIN paths AS other ON other.path_id = partner_path_id ORDER BY wait_s DESC";

/* `ranks` are those with at least a quarter of what the worst rank has. */
static const char CAUSES[] =
    "WITH own AS ("
    "    SELECT *, total(direct_s + indirect_s) OVER (PARTITION BY name, caller, file, line, rank) "
    "            AS of_rank, "
    "        total(direct_s) OVER (PARTITION BY name, caller, file, line, waiter_name, "
    "            waiter_file, waiter_line) AS of_waiter "
    "    FROM causes JOIN (SELECT path_id, caller FROM paths) USING (path_id) "
    "    WHERE selected(rank)), "
    "ranked AS ("
    "    SELECT *, max(of_rank) OVER same AS most, "
    "        row_number() OVER (same ORDER BY of_waiter DESC, waiter_path_id) AS lead "
    "    FROM own WINDOW same AS (PARTITION BY name, caller, file, line)) "
    "SELECT name, caller AS called_from, file, line, "
    "    rank_list(CASE WHEN of_rank >= most / 4 THEN rank END) AS ranks, "
    "    total(direct_s) AS direct_s, total(indirect_s) AS indirect_s, "
    "    total(direct_s + indirect_s) / (SELECT total(wait_s) FROM waits) AS share, "
    "    max(CASE lead WHEN 1 THEN waiter_name END) AS waiter_name, "
    "    max(CASE lead WHEN 1 THEN waiter_file END) AS waiter_file, "
    "    max(CASE lead WHEN 1 THEN waiter_line END) AS waiter_line "
    "FROM ranked GROUP BY name, caller, file, line "
    "ORDER BY total(direct_s + indirect_s) DESC, name, line";

/* A row for each function and caller, with the line of it that has most of the path. */
static const char CRITICAL[] =
    "WITH own AS ("
    "    SELECT *, total(critical_s) OVER (PARTITION BY name, caller, site, rank) AS of_rank, "
    "        total(critical_s + time_s / 1e6) OVER (PARTITION BY name, caller, file, line) "
    "            AS of_line "
    "    FROM (SELECT *, CASE WHEN kind != 'function' THEN place(file, line) END AS site "
    "          FROM slack JOIN (SELECT path_id, caller FROM paths) USING (path_id) "
    "          WHERE selected(rank))), "
    "ranked AS ("
    "    SELECT *, max(of_rank) OVER same AS most, "
    "        row_number() OVER (same ORDER BY of_line DESC, line) AS lead "
    "    FROM own WINDOW same AS (PARTITION BY name, caller, site)) "
    "SELECT name, kind, caller AS called_from, max(CASE lead WHEN 1 THEN file END) AS file, "
    "    max(CASE lead WHEN 1 THEN line END) AS line, "
    "    rank_list(CASE WHEN of_rank >= most / 4 AND most > 0 THEN rank END) AS ranks, "
    "    total(critical_s) AS critical_s, "
    "    total(critical_s) / (SELECT total(time_s) FROM critical_path) AS share, "
    "    total(time_s) / (SELECT count(DISTINCT rank) FROM threads WHERE selected(rank)) "
    "        AS mean_s, "
    "    min(slack_s) AS slack_s, total(mean_slack_s * time_s) / total(time_s) AS mean_slack_s "
    "FROM ranked GROUP BY name, caller, site "
    "ORDER BY max(total(critical_s), total(time_s) / count(DISTINCT rank)) DESC, name, line";

static const char ACCOUNT[] =
    "SELECT account.name, time_s, time_s / (ranks * wall_s) AS share, value AS efficiency "
    "FROM run, account LEFT JOIN efficiency ON efficiency.name = "
    "    CASE account.name WHEN 'computing' THEN 'parallel' WHEN 'imbalance' THEN 'load_balance' "
    "ELSE account.name END "
    "UNION ALL SELECT name, NULL, NULL, value FROM efficiency WHERE rowid > 4";

static const char ENVIRONMENT[] =
    "SELECT key, value, rank_list(rank) AS ranks FROM environment WHERE selected(rank) "
    "GROUP BY key, value ORDER BY key GLOB '[A-Z]*', key != 'host', key, min(rank)";

struct pl_error *pl_print_view_query(struct pl_report *report, const struct pl_view *view,
                                     const char *caption, const char *query, size_t limit)
{
    PL_AUTO_FREE char *sql = pl_format("WITH rows AS (%s) %s", view->rows, query);
    sqlite3_stmt *statement = NULL;
    struct pl_error *error = pl_tables_prepare(report->tables, sql, &statement);
    if (error)
        return error;
    pl_print_wrapped(&report->screen, PL_STYLE_FAINT, 0, caption);
    return pl_print_readable(&report->screen, statement,
                             (struct pl_layout){limit, view->spare, report->all_rows});
}

static struct pl_error *print_tree(struct pl_report *report, const struct pl_view *view)
{
    PL_AUTO_FREE char *query =
        pl_format("%s %s", view->readable, report->all_rows ? "" : "WHERE share >= 0.002");
    PL_AUTO_FREE char *caption =
        pl_format("%s%s", view->caption, report->all_rows ? "" : " Paths under 0.2% need --all.");
    return pl_print_view_query(report, view, caption, query, TREE_ROWS);
}

static struct pl_error *print_matrix(struct pl_report *report, const struct pl_view *view)
{
    sqlite3_stmt *targets = NULL;
    struct pl_error *error = pl_tables_prepare(
        report->tables,
        "SELECT DISTINCT target FROM stored_traffic WHERE selected(origin) ORDER BY 1", &targets);
    if (error)
        return error;
    PL_AUTO_BUFFER query = {0};
    int count = 0;
    pl_buffer_printf(&query, "SELECT origin AS [from]");
    for (; count <= MATRIX_RANKS && sqlite3_step(targets) == SQLITE_ROW; count++)
        pl_buffer_printf(&query, ", sum(CASE target WHEN %1$d THEN bytes END) AS [to %1$d_b]",
                         sqlite3_column_int(targets, 0));
    pl_buffer_printf(&query, ", sum(messages) AS messages_n FROM rows GROUP BY origin");
    sqlite3_finalize(targets);
    bool fits =
        !report->screen.is_terminal || (unsigned)(count + 2) * MATRIX_CELL <= report->screen.width;
    if (count <= MATRIX_RANKS && fits)
        return pl_print_view_query(report, view,
                                   "Bytes sent from rank to rank, without collectives.",
                                   pl_buffer_text(&query), USUAL_ROWS);
    return pl_print_view_query(
        report, view, "The pairs of ranks with the most bytes, without collectives.",
        "SELECT origin AS [from], target AS [to], sum(messages) AS messages_n, "
        "sum(bytes) AS bytes_b "
        "FROM rows GROUP BY origin, target ORDER BY bytes_b DESC, origin, target",
        USUAL_ROWS);
}

static struct pl_error *print_traffic(struct pl_report *report, const struct pl_view *view)
{
    struct pl_error *error = print_matrix(report, view);
    if (error)
        return error;
    fputc('\n', report->screen.file);
    if ((error = pl_print_view_query(report, view, view->caption, view->readable, SIZE_MAX)))
        return error;
    fputc('\n', report->screen.file);
    return pl_print_view_query(
        report, view, "The calls that made them.",
        "SELECT sum(messages) AS messages_n, sum(bytes) AS bytes_b, total(bytes) / "
        "sum(messages) AS mean_b, "
        "       name AS call, caller AS [in], place(file, line) AS line, nullif(object, '') AS "
        "object "
        "FROM stored_traffic JOIN paths USING (path_id) WHERE selected(origin) "
        "GROUP BY name, caller, paths.file, paths.line, object ORDER BY bytes_b DESC",
        USUAL_ROWS / 3);
}

const struct pl_view pl_views[] = {
    {"summary", "where the time went, and what to change first", SUMMARY,
     .print = pl_print_summary},
    {"findings", "all that is worth changing, and what it would gain", "SELECT * FROM findings",
     .print = pl_print_all_findings, .is_of_whole_run = true},
    {"flat", "time and calls by function, and by call site of each operation", FLAT,
     "Time by function, summed over ranks. What has no count of calls was sampled.",
     "SELECT self_s, share AS share_p, share AS _bar, total_s, nullif(npt_s, 0) AS NPT_s, calls AS "
     "calls_n, min_s, max_s, "
     "stddev_s "
     "AS deviation_s, "
     "       " LONGEST_CALL
     ", name || coalesce(' in ' || called_from, '') AS name, place(file, line) AS line FROM rows",
     .spare = {"longest was", "deviation_s", "min_s", "NPT_s", "_bar", "max_s"}},
    {"tree", "the same by call path", TREE, "Time by call path, summed over ranks.",
     "SELECT total_s, share AS share_p, share AS _bar, self_s, calls AS calls_n, max_s, "
     "       printf('%*s%s', min(depth, 40), '', name) AS name, place(call_file, call_line) AS "
     "[called at] FROM rows",
     print_tree, .spare = {"_bar", "max_s", "self_s"}},
    {"structure", "routines and loops, with their time, calls and bytes", pl_structure_rows,
     .print = pl_print_structure, .spare = {"_bar", "received_b", "self_s", "operations_n"}},
    {"lines", "computing time by source line", LINES,
     "Sampled time by line, summed over ranks. System libraries count for the line that called "
     "them.",
     "SELECT self_s, share AS share_p, share AS _bar, nullif(asleep_s, 0) AS asleep_s, "
     "       nullif(switched_out_s, 0) AS [switched out_s], place(file, line) AS line, name FROM "
     "rows",
     .spare = {"_bar", "asleep_s"}},
    {"balance", "how evenly each function and operation is spread over the ranks", BALANCE,
     "The least, mean and most time that a rank spent. Balance is mean over most.",
     "SELECT min_s, mean_s, max_s, max_rank AS [on rank], balance AS balance_p, balance AS _bar, "
     "name FROM rows",
     .spare = {"_bar", "min_s"}},
    {"ranks", "each rank's time", RANKS,
     "Time by rank, summed over its threads. Time switched out is part of the others.",
     "SELECT rank, host, nullif(threads, 1) AS threads, calls AS calls_n, computing_s, waiting_s, "
     "transferring_s, "
     "       nullif(synchronising_s, 0) AS synchronising_s, "
     "       nullif(io_s, 0) AS [I/O_s], nullif(asleep_s, 0) AS asleep_s, nullif(startup_s, 0) AS "
     "[start, end_s], "
     "       switched_out_s AS [switched out_s] FROM rows",
     .spare = {"start, end_s", "calls_n", "threads", "host", "asleep_s"}},
    {"threads", "each thread's time", THREADS,
     "Time by thread. Helpers do little, and count for neither balance nor efficiency.",
     "SELECT rank, nullif(process, 0) AS process, thread, CASE WHEN NOT is_worker THEN 'helper' "
     "END AS role, start_s, end_s, "
     "    computing_s, waiting_s, nullif(transferring_s, 0) AS transferring_s, "
     "nullif(synchronising_s, 0) AS synchronising_s, "
     "    nullif(asleep_s, 0) AS asleep_s, switched_out_s AS [switched out_s] FROM rows",
     .spare = {"start_s", "end_s", "asleep_s"}},
    {"traffic", "messages, puts and gets between ranks, by size", TRAFFIC, "Messages by size.",
     "SELECT size_class AS [up to_b], sum(messages) AS messages_n, "
     "       total(messages) / (SELECT total(messages) FROM rows) AS _bar, sum(bytes) AS bytes_b "
     "FROM rows GROUP BY size_class",
     print_traffic},
    {"waits", "time spent waiting for other ranks and threads, by source line", WAITS,
     "Time in calls before their partner had started, summed over ranks.",
     "SELECT wait_s, share AS share_p, share AS _bar, count AS count_n, replace(pattern, '_', ' ') "
     "AS "
     "pattern, ranks, "
     "       name || coalesce(' in ' || called_from, '') AS call, place(file, line) AS line, "
     "       CASE WHEN among_threads THEN 'a thread' ELSE 'rank ' || partner END || ' at ' || "
     "coalesce(place(partner_file, partner_line), "
     "partner_name) AS [longest for] "
     "FROM rows",
     .spare = {"_bar", "count_n", "longest for", "ranks"}},
    {"causes", "the work that made other ranks wait, and where they waited", CAUSES,
     "Which line waits for which, summed over ranks. Where several lines wait for the same work, "
     "the one that waits most is named. Indirect waits are those for a rank that was itself held "
     "up.",
     "SELECT direct_s, indirect_s, share AS _bar, "
     "    coalesce(place(waiter_file, waiter_line), waiter_name) AS [this line], "
     "    " NAME_AND_CALLER " AS [waits for], place(file, line) AS line, ranks AS [on ranks] "
     "FROM rows",
     .spare = {"_bar"}},
    {"critical", "the critical path by function, and each function's slack", CRITICAL,
     "Time on the longest chain of work and transfers, beside a rank's mean. Slack is how much "
     "later a piece of it could end without lengthening the run.",
     "SELECT critical_s AS [on path_s], share AS share_p, share AS _bar, mean_s, "
     "    slack_s AS [least slack_s], mean_slack_s AS [mean slack_s], ranks, "
     "    " NAME_AND_CALLER " AS name, place(file, line) AS line FROM rows",
     .spare = {"_bar", "least slack_s", "share_p"}},
    {"counters", "counts by function, with the ratios that follow from them", pl_counter_rows_query,
     .print = pl_print_counters},
    {"memory", "resident size, and the lines that hold the most at its peak", pl_memory_rows,
     .print = pl_print_memory, .spare = {"_bar", "in all_b", "calls_n"}},
    {"io", "time and bytes by file, and by call", pl_io_rows, .print = pl_print_io,
     .spare = {"ranks"}},
    {"efficiency", "an account of all time, with the efficiencies", ACCOUNT,
     "Ranks x wall time, for the whole run. The first efficiency is the product of the other "
     "three. With threads, it is also process x thread.",
     "SELECT time_s, share AS share_p, share AS _bar, replace(name, '_', ' ') AS [spent on], "
     "efficiency AS efficiency_p FROM rows WHERE time_s > 0 OR efficiency",
     .is_of_whole_run = true},
    {"advice", "loops that could be parallel, in a program built by cc --advise", pl_advice_rows,
     .print = pl_print_advice, .spare = {"iterations_n", "time_s"}, .is_of_whole_run = true},
    {"environment", "hosts, binding, MPI, compilers and settings", ENVIRONMENT,
     "What the ranks ran on.", "SELECT key, ranks, value FROM rows"},
    {0},
};

struct pl_error *pl_print_view(struct pl_report *report, const struct pl_view *view)
{
    if (report->format != PL_ROWS_TABLE) {
        sqlite3_stmt *statement = NULL;
        struct pl_error *error = pl_tables_prepare(report->tables, view->rows, &statement);
        return error ? error : pl_print_rows(&report->screen, statement, report->format);
    }
    struct pl_error *error =
        view->print ? view->print(report, view)
                    : pl_print_view_query(report, view, view->caption, view->readable, USUAL_ROWS);
    return error || view == pl_views ? error : pl_print_notices(report);
}

const struct pl_view *pl_find_view(const char *name)
{
    for (const struct pl_view *view = pl_views; view->name; view++)
        if (strcmp(view->name, name) == 0)
            return view;
    return NULL;
}
