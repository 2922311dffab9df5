#include "compare/tally.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/text.h"

const char *const pl_aspect_names[] = {"run", "function", "path", "wait", "traffic"};

#define CALLER "coalesce(' in ' || caller, '')"
#define LABEL "name || CASE WHEN kind IN ('function', 'region') THEN '' ELSE " CALLER " END"

#define SPENT                                                                           \
    "SELECT rank, process, thread, path_id, self_s AS time_s, 0 AS critical_s, calls "  \
    "FROM stored_profile UNION ALL "                                                    \
    "SELECT rank, process, thread, path_id, -wait_s, 0, 0 FROM stored_waits UNION ALL " \
    "SELECT rank, process, thread, path_id, 0, critical_s, 0 FROM stored_charges"

/* Gives a name, a place and the measures. Time in a library, asleep or switched out counts for
 * the user's function, as it does on the critical path. */
#define BY(label, parts, calls, bytes)                                                            \
    "WITH named AS (SELECT own.path_id AS path_id, lasting(" label ") AS label, file, line, "     \
    "    own.path_id = paths.path_id AS is_own "                                                  \
    "    FROM (SELECT child.path_id, coalesce(above.owner_id, child.owner_id) AS owner_id "       \
    "        FROM paths AS child LEFT JOIN paths AS above ON above.path_id = child.parent_id "    \
    "        AND child.name IN ('(asleep)', '(switched out)')) AS own "                           \
    "    JOIN paths ON paths.path_id = own.owner_id), "                                           \
    "by_thread AS (SELECT label, file, line, max(time_s), total(time_s) AS time_s, "              \
    "    total(critical_s) AS critical_s, total(" calls ") AS calls, total(" bytes ") AS bytes "  \
    "    FROM (" parts ") JOIN named USING (path_id) GROUP BY label, rank, process, thread) "     \
    "SELECT label, file, line, total(time_s) / ?, max(time_s), total(critical_s), total(calls), " \
    "    total(bytes) FROM by_thread GROUP BY label"

static const char *const QUERIES[PL_ASPECT_COUNT] = {
    "SELECT 'run time', NULL, NULL, time_s, time_s, time_s, calls, "
    "    (SELECT total(bytes) FROM stored_traffic) "
    "FROM (SELECT wall_s - coalesce(overhead_s, 0) - stopped_s AS time_s, calls FROM run)",
    BY(LABEL, SPENT, "calls * is_own", "0"),
    BY("path", SPENT, "calls * is_own", "0"),
    BY(LABEL, "SELECT *, wait_s AS time_s, 0 AS critical_s FROM stored_waits", "count", "0"),
    BY(LABEL,
       "SELECT rank, process, thread, path_id, time_s, critical_s, 0 AS messages, 0 AS bytes "
       "FROM (" SPENT ") WHERE path_id IN (SELECT path_id FROM stored_traffic) UNION ALL "
       "SELECT origin, 0, 0, path_id, 0, 0, messages, bytes FROM stored_traffic",
       "messages", "bytes"),
};

void pl_tally_deinit(struct pl_tally *tally)
{
    PL_EACH (item, tally->items)
        PL_RELEASE(item->runs);
    PL_RELEASE(tally->items);
    PL_RELEASE(tally->runs);
    pl_map_deinit(&tally->index);
    pl_names_deinit(&tally->texts);
}

/* A function without a symbol is named by its address, and a lambda by its number. A rebuild
 * changes those. */
static void drop_numbers(sqlite3_context *context, int count, sqlite3_value **values)
{
    static const char *const changes[][2] = {
        {"+0x", " (no symbol)"}, {")#", ")"}, {"$_", "lambda"}};
    (void)count;
    PL_AUTO_BUFFER out = {0};
    for (const char *text = (const char *)sqlite3_value_text(values[0]); text && *text;) {
        size_t i = 0;
        while (i < PL_COUNT(changes) && !pl_starts_with(text, changes[i][0]))
            i++;
        if (i == PL_COUNT(changes)) {
            PL_PUSH(out, (uint8_t)*text++);
            continue;
        }
        pl_buffer_printf(&out, "%s", changes[i][1]);
        for (text += strlen(changes[i][0]); isxdigit((unsigned char)*text);)
            text++;
    }
    sqlite3_result_text(context, pl_buffer_finish(&out), -1, free);
}

static void add_item(struct pl_tally *tally, enum pl_aspect aspect, sqlite3_stmt *row)
{
    uint32_t name = pl_names_add(&tally->texts, (const char *)sqlite3_column_text(row, 0));
    struct pl_item *item = PL_FIND_OR_ADD(tally->items, tally->index, aspect, name);
    item->aspect = aspect;
    item->name = pl_names_text(&tally->texts, name);
    if (sqlite3_column_text(row, 1)) {
        item->file = pl_names_intern(&tally->texts, (const char *)sqlite3_column_text(row, 1));
        item->line = (uint32_t)sqlite3_column_int64(row, 2);
    }
    PL_EXTEND(item->runs, tally->runs.count);
    for (int measure = 0; measure < PL_MEASURE_COUNT; measure++)
        PL_LAST(item->runs).of[measure] = PL_MAX(sqlite3_column_double(row, 3 + measure), 0);
}

static struct pl_error *add_items(struct pl_tally *tally, struct pl_tables *tables,
                                  enum pl_aspect aspect)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error = pl_tables_prepare(tables, QUERIES[aspect], &row);
    if (error)
        return error;
    sqlite3_bind_int64(row, 1, PL_LAST(tally->runs).workers);
    while (sqlite3_step(row) == SQLITE_ROW)
        add_item(tally, aspect, row);
    if (sqlite3_finalize(row) != SQLITE_OK)
        return pl_errorf("cannot read %s: %s", tables->run_path, sqlite3_errmsg(tables->database));
    return NULL;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct pl_error *pl_tally_run(struct pl_tally *tally, const char *path, unsigned group,
                              pl_progress *progress)
{
    PL_EACH (run, tally->runs)
        if (run->group == group && is_same_file(run->path, path))
            return pl_errorf("%s is given twice, which would hide the noise; give it once", path);
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = progress};
    sqlite3_stmt *row = NULL;
    struct pl_error *error = pl_tables_open(path, &options, false, &tables);
    if (error || (error = pl_tables_prepare(
                      tables,
                      "SELECT max(workers, 1), ranks, ended = 'finished', "
                      "    NOT EXISTS (SELECT 1 FROM notices WHERE name = 'dropped_events'), "
                      "    EXISTS (SELECT 1 FROM notices WHERE name = 'shared_cores') FROM run",
                      &row)))
        return error;
    sqlite3_step(row);
    PL_PUSH(tally->runs, (struct pl_tallied_run){
                             path, (uint32_t)sqlite3_column_int64(row, 0),
                             (uint32_t)sqlite3_column_int64(row, 1), sqlite3_column_int(row, 2),
                             sqlite3_column_int(row, 3), sqlite3_column_int(row, 4), group});
    sqlite3_finalize(row);
    sqlite3_create_function(tables->database, "lasting", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                            NULL, drop_numbers, NULL, NULL);
    for (unsigned aspect = 0; aspect < PL_ASPECT_COUNT && !error; aspect++)
        error = add_items(tally, tables, aspect);
    return error;
}

struct pl_series pl_series_of(const struct pl_tally *tally, const struct pl_item *item,
                              enum pl_measure measure, unsigned group)
{
    struct pl_series series = {0};
    for (size_t i = 0; i < tally->runs.count; i++)
        if (tally->runs.at[i].group == group)
            pl_add_to_series(&series, i < item->runs.count ? item->runs.at[i].of[measure] : 0);
    return series;
}
