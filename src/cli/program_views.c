#include "cli/program_views.h"

#include "symbols/flow.h"

enum {
    USUAL_ROWS = 30,
    TREE_ROWS = 120,
    MOMENTS_SHOWN = 12,
};

const char pl_structure_rows[] =
    "WITH RECURSIVE merged AS ("
    "    SELECT node_id, parent_id, depth, path, name, kind, file, line, last_line, "
    "        total(total_s) AS total_s, total(total_s) / " PL_ALL_TIME " AS share, "
    "        total(self_s) AS self_s, sum(calls) AS calls, sum(operations) AS operations, "
    "        sum(bytes_sent) AS bytes_sent, sum(bytes_received) AS bytes_received "
    "    FROM structure WHERE selected(rank) GROUP BY node_id), " PL_IN_TREE_ORDER("node_id");

/* A function of a library is listed for each of the user's that called it. */
const char pl_counter_rows_query[] =
    "WITH own AS ("
    "    SELECT name, kind, file, line, counter, total(value) AS value, "
    "        CASE WHEN kind != 'function' OR file IS NULL THEN caller END AS called_from "
    "    FROM stored_counters JOIN paths USING (path_id) WHERE selected(rank) "
    "    GROUP BY name, kind, called_from, file, line, counter) "
    "SELECT name, kind, called_from, file, line, counter, value FROM own UNION ALL "
    "SELECT name, kind, called_from, file, line, ratio, "
    "    total(CASE counter WHEN part THEN value END) / total(CASE counter WHEN whole THEN value "
    "END) "
    "FROM own JOIN stored_ratios ON counter IN (part, whole) "
    "WHERE part IN (SELECT counter FROM own) AND whole IN (SELECT counter FROM own) "
    "GROUP BY name, kind, called_from, file, line, ratio";

const char pl_memory_rows[] =
    "SELECT * FROM ("
    "    SELECT rank, process, '(resident)' AS name, NULL AS called_from, NULL AS file, "
    "        NULL AS line, max(peak_bytes) AS peak_bytes, NULL AS peak_blocks, "
    "        min(CASE peak_bytes WHEN most THEN time_s END) AS peak_at_s, NULL AS calls, NULL AS "
    "bytes "
    "    FROM (SELECT *, max(peak_bytes) OVER (PARTITION BY rank, process) AS most FROM memory) "
    "    GROUP BY rank, process UNION ALL "
    "    SELECT rank, process, name, caller, file, line, sum(peak_bytes), sum(peak_blocks), "
    "        peak_at_s, sum(calls), sum(bytes) "
    "    FROM allocations GROUP BY rank, process, name, caller, file, line) "
    "WHERE selected(rank) ORDER BY calls IS NOT NULL, peak_bytes DESC, rank";

/* A function that allocates for three others or more, such as xmalloc, says little by itself. */
#define THROUGH_WRAPPERS                                                                   \
    "WITH own AS ("                                                                        \
    "    SELECT rank, process, wrapper.name AS through, wrapper.caller AS name, "          \
    "wrapper.call_file AS file, "                                                          \
    "        wrapper.call_line AS line, sum(peak_bytes) AS held "                          \
    "    FROM stored_allocations JOIN paths AS call USING (path_id) "                      \
    "    JOIN paths AS wrapper ON wrapper.path_id = call.parent_id "                       \
    "    WHERE peak_bytes AND wrapper.name = call.caller AND wrapper.caller IS NOT NULL "  \
    "    GROUP BY 1, 2, 3, 4, 5, 6) "                                                      \
    "SELECT * FROM own WHERE through IN (SELECT through FROM own GROUP BY through HAVING " \
    "count(DISTINCT name) > 2)"

const char pl_io_rows[] =
    "SELECT filename, name, caller AS called_from, file, line, rank_list(rank) AS ranks, "
    "    sum(calls) AS calls, sum(bytes_read) AS bytes_read, sum(bytes_written) AS bytes_written, "
    "    total(total_s) AS total_s "
    "FROM stored_io JOIN paths USING (path_id) WHERE selected(rank) "
    "GROUP BY filename, name, caller, file, line ORDER BY total_s DESC, filename";

static bool has_rows(struct pl_report *report, const char *table)
{
    PL_AUTO_FREE char *sql = pl_format("SELECT 1 FROM %s WHERE selected(rank)", table);
    sqlite3_stmt *statement = NULL;
    bool any = !pl_failed(pl_tables_prepare(report->tables, sql, &statement)) &&
               sqlite3_step(statement) == SQLITE_ROW;
    sqlite3_finalize(statement);
    return any;
}

static struct pl_error *say(struct pl_report *report, const char *text)
{
    pl_print_wrapped(&report->screen, PL_STYLE_PLAIN, 0, text);
    return NULL;
}

static struct pl_error *print_further(struct pl_report *report, const struct pl_view *view,
                                      const char *caption, const char *query)
{
    fputc('\n', report->screen.file);
    return pl_print_view_query(report, view, caption, query, USUAL_ROWS);
}

struct pl_error *pl_print_structure(struct pl_report *report, const struct pl_view *view)
{
    PL_AUTO_FREE char *query = pl_format(
        "SELECT total_s, share AS share_p, share AS _bar, self_s, calls AS calls_n, "
        "    CASE WHEN kind IN ('function', 'loop', 'region') THEN nullif(operations, 0) END AS "
        "operations_n, "
        "    nullif(bytes_sent, 0) AS sent_b, nullif(bytes_received, 0) AS received_b, "
        "    printf('%%*s%%s', min(depth, 40), '', name) AS name, "
        "    place(file, line) || CASE WHEN last_line > line THEN '-' || last_line ELSE '' END AS "
        "line "
        "FROM rows %s",
        report->all_rows
            ? ""
            : "WHERE share >= 0.002 OR bytes_sent > (SELECT max(bytes_sent) FROM rows) / 100");
    PL_AUTO_FREE char *caption =
        pl_format("Routines and loops, summed over ranks. Operations and bytes include all that is "
                  "inside.%s%s",
                  report->all_rows ? "" : " Small ones need --all.",
                  pl_can_read_code() ? "" : " This build cannot find loops; see parlens doctor.");
    struct pl_error *error = pl_print_view_query(report, view, caption, query, TREE_ROWS);
    if (error || !has_rows(report, "phases"))
        return error;
    return print_further(
        report, view, "Phases. --phase NAME confines a view to one.",
        "SELECT min(start_s) AS from_s, max(end_s) AS to_s, max(count) AS times_n, "
        "    avg(raw_s) AS mean_s, name "
        "FROM phases WHERE selected(rank) GROUP BY name ORDER BY 1");
}

/* A column for each counter, and then for each ratio. Their names are the user's text. */
static struct pl_error *list_counter_columns(struct pl_report *report, pl_buffer *out)
{
    PL_AUTO_FREE char *sql = pl_format(
        "WITH rows AS (%s) SELECT printf('sum(CASE counter WHEN %%Q THEN value END) AS "
        "\"%%w%%s\", ', counter, counter, "
        "    CASE WHEN counter GLOB '*_rate' OR counter = 'memory_share' THEN CASE WHEN is_ratio "
        "THEN '_p' ELSE ' ' END "
        "         WHEN is_read AND counter GLOB '*-clock' THEN ' ns_n' WHEN is_read THEN '_n' ELSE "
        "' ' END) "
        "FROM (SELECT DISTINCT counter, counter IN (SELECT ratio FROM stored_ratios) AS is_ratio, "
        "          instr(';' || (SELECT value FROM environment WHERE key = 'counters'), ';' || "
        "counter || ';') AS is_read FROM rows) "
        "ORDER BY is_ratio, NOT coalesce(is_read, 0), is_read, counter LIMIT 20",
        pl_counter_rows_query);
    sqlite3_stmt *columns = NULL;
    struct pl_error *error = pl_tables_prepare(report->tables, sql, &columns);
    while (!error && sqlite3_step(columns) == SQLITE_ROW)
        pl_buffer_printf(out, "%s", sqlite3_column_text(columns, 0));
    sqlite3_finalize(columns);
    return error;
}

struct pl_error *pl_print_counters(struct pl_report *report, const struct pl_view *view)
{
    if (!has_rows(report, "stored_counters") &&
        has_rows(report, "(SELECT rank FROM environment WHERE key = 'counters')"))
        return say(report, "All counters stayed at 0.");
    if (!has_rows(report, "stored_counters"))
        return say(report, "The run has no counts. Ask for some with parlens run --counters "
                           "NAME,...; parlens doctor lists those of this machine.");
    PL_AUTO_BUFFER columns = {0};
    struct pl_error *error = list_counter_columns(report, &columns);
    PL_AUTO_FREE char *query = pl_format(
        "SELECT %s name || coalesce(' in ' || called_from, '') AS name, place(file, line) AS line "
        "FROM rows GROUP BY rows.name, kind, called_from, rows.file, rows.line ORDER BY 1 DESC, 2 "
        "DESC",
        pl_buffer_text(&columns));
    return error ? error
                 : pl_print_view_query(
                       report, view,
                       "Counts by function and call, without what those call, summed over ranks.",
                       query, USUAL_ROWS);
}

struct pl_error *pl_print_memory(struct pl_report *report, const struct pl_view *view)
{
    struct pl_error *error = pl_print_view_query(
        report, view,
        "The most memory that each rank had in RAM, with some 2 MiB of the recorder's.",
        "SELECT rank, nullif(process, 0) AS process, peak_bytes AS peak_b, "
        "    1.0 * peak_bytes / max(peak_bytes) OVER () AS _bar, peak_at_s AS [reached by_s] "
        "FROM rows WHERE calls IS NULL ORDER BY peak_bytes DESC",
        USUAL_ROWS / 2);
    PL_AUTO_FREE char *course =
        pl_format("SELECT max(time_s) AS [up to_s], max(resident_bytes) AS resident_b, "
                  "    1.0 * max(resident_bytes) / (SELECT max(peak_bytes) FROM rows) AS _bar "
                  "FROM memory WHERE selected(rank) GROUP BY CAST((time_s - (SELECT min(time_s) "
                  "FROM memory)) * %d / "
                  "    (SELECT max(time_s) - min(time_s) + 1e-9 FROM memory) AS INTEGER)",
                  MOMENTS_SHOWN);
    if (error || (error = print_further(report, view, "The largest rank over time.", course)))
        return error;
    if (!has_rows(report, "stored_allocations")) {
        fputc('\n', report->screen.file);
        return say(report, "parlens run --memory also finds the lines that allocated it.");
    }
    error = print_further(
        report, view,
        "What each line held when its rank had allocated the most; on the rank where that is "
        "largest.",
        "SELECT max(peak_bytes) AS held_b, 1.0 * peak_bytes / (SELECT max(peak_bytes) FROM rows "
        "WHERE calls) AS _bar, "
        "    peak_blocks AS blocks_n, rank, nullif(process, 0) AS process, "
        "    calls AS calls_n, bytes AS [in all_b], "
        "    name || coalesce(' in ' || called_from, '') AS call, place(file, line) AS line "
        "FROM rows WHERE calls AND peak_bytes GROUP BY name, called_from, rows.file, rows.line "
        "ORDER BY 1 DESC");
    if (error || !has_rows(report, "(" THROUGH_WRAPPERS ")"))
        return error;
    return print_further(
        report, view, "The same for the callers of functions that allocate for many.",
        "SELECT max(held) AS held_b, rank, through, name AS [called by], place(file, line) AS line "
        "FROM (" THROUGH_WRAPPERS
        ") WHERE selected(rank) GROUP BY through, name, file, line ORDER BY 1 DESC");
}

struct pl_error *pl_print_io(struct pl_report *report, const struct pl_view *view)
{
    if (!has_rows(report, "stored_io"))
        return say(report, "No file was used. Pipes, terminals and mapped files are not counted.");
    struct pl_error *error =
        pl_print_view_query(report, view, "Time and bytes by file, summed over ranks.",
                            "SELECT total(total_s) AS time_s, sum(calls) AS calls_n, "
                            "nullif(sum(bytes_read), 0) AS read_b, "
                            "    nullif(sum(bytes_written), 0) AS written_b, rank_list(rank) AS "
                            "ranks, filename AS file "
                            "FROM stored_io WHERE selected(rank) GROUP BY filename ORDER BY 1 DESC",
                            USUAL_ROWS / 2);
    return error
               ? error
               : print_further(
                     report, view, "The calls that used them.",
                     "SELECT total(total_s) AS time_s, sum(calls) AS calls_n, "
                     "nullif(sum(bytes_read), 0) AS read_b, "
                     "    nullif(sum(bytes_written), 0) AS written_b, name || coalesce(' in ' || "
                     "called_from, '') AS call, "
                     "    place(file, line) AS line, CASE count(DISTINCT filename) WHEN 1 THEN "
                     "filename "
                     "        ELSE count(DISTINCT filename) || ' files' END AS file "
                     "FROM rows GROUP BY name, called_from, rows.file, rows.line ORDER BY 1 DESC");
}
