#include "view/scope.h"

#include "base/json.h"
#include "results/functions.h"
#include "results/metrics.h"
#include "results/outlook.h"

static void find_kept(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const pl_indices *kept = sqlite3_user_data(context);
    uint64_t id = (uint64_t)sqlite3_value_int64(values[0]);
    if (!kept->count || sqlite3_value_type(values[0]) == SQLITE_NULL)
        sqlite3_result_value(context, values[0]);
    else if (id < kept->count && kept->at[id] != PL_NONE)
        sqlite3_result_int64(context, kept->at[id]);
}

static void add_functions(struct pl_scope *scope)
{
    pl_add_functions(scope->tables->database, &scope->ranks);
    for (int tree = 0; tree < 2; tree++)
        sqlite3_create_function(scope->tables->database, tree ? "kept_node" : "kept_path", 1,
                                SQLITE_UTF8, &scope->kept[tree], find_kept, NULL, NULL);
}

struct pl_error *pl_scope_open(const char *run, struct pl_window window, const char *metrics,
                               pl_progress *progress, struct pl_scope **out)
{
    struct pl_tables *tables = NULL;
    struct pl_fill_options options = {.window = window, .progress = progress};
    struct pl_error *error = pl_tables_open(run, &options, false, &tables);
    if (error || (error = pl_load_metrics(tables, metrics))) {
        pl_tables_close(tables);
        return error;
    }
    struct pl_scope *scope = *out = pl_alloc(1, sizeof *scope);
    *scope = (struct pl_scope){tables, window};
    add_functions(scope);
    return NULL;
}

void pl_scope_close(struct pl_scope *scope)
{
    if (!scope)
        return;
    pl_tables_close(scope->tables);
    pl_ranges_deinit(&scope->ranks);
    PL_RELEASE(scope->kept[0]);
    PL_RELEASE(scope->kept[1]);
    free(scope);
}

/* NULL if it fails, which gives no rows. */
static sqlite3_stmt *prepare(struct pl_scope *scope, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    pl_error_destroy(pl_tables_prepare(scope->tables, sql, &statement));
    return statement;
}

static bool prune_tree(struct pl_scope *scope, const char *tree, const char *wanted, unsigned most,
                       pl_indices *kept)
{
    pl_indices parents = {0};
    sqlite3_stmt *row = prepare(scope, tree);
    while (row && sqlite3_step(row) == SQLITE_ROW) {
        uint32_t parent = (uint32_t)sqlite3_column_int64(row, 0);
        PL_PUSH(parents, parent < parents.count ? parent : PL_NONE);
    }
    sqlite3_finalize(row);
    PL_AUTO_FREE bool *stays = pl_alloc(parents.count, sizeof *stays);
    row = parents.count > most ? prepare(scope, wanted) : NULL;
    for (unsigned count = 0; row && count < most && sqlite3_step(row) == SQLITE_ROW;)
        for (uint32_t id = (uint32_t)sqlite3_column_int64(row, 0); id < parents.count && !stays[id];
             id = parents.at[id], count++)
            stays[id] = true;
    sqlite3_finalize(row);
    for (uint32_t id = 0; parents.count > most && id < parents.count; id++)
        PL_PUSH(*kept, stays[id]                   ? id
                       : parents.at[id] == PL_NONE ? PL_NONE
                                                   : kept->at[parents.at[id]]);
    PL_RELEASE(parents);
    return kept->count;
}

bool pl_scope_prune(struct pl_scope *scope, unsigned most)
{
    bool paths = prune_tree(
        scope, "SELECT coalesce(parent_id, -1) FROM paths ORDER BY path_id",
        "SELECT * FROM (SELECT DISTINCT path_id FROM status WHERE path_id NOT NULL LIMIT 50) "
        "UNION ALL SELECT * FROM (SELECT path_id FROM stored_profile GROUP BY 1 "
        "    ORDER BY total(total_s) DESC)",
        most, &scope->kept[0]);
    bool nodes =
        prune_tree(scope, "SELECT coalesce(parent_id, -1) FROM stored_nodes ORDER BY node_id",
                   "SELECT node_id FROM stored_structure GROUP BY 1 ORDER BY total(total_s) DESC",
                   most, &scope->kept[1]);
    return paths || nodes;
}

static void put_value(sqlite3_stmt *row, int column, pl_buffer *out)
{
    int type = sqlite3_column_type(row, column);
    pl_json_next(out);
    if (type == SQLITE_INTEGER)
        pl_buffer_printf(out, "%lld", sqlite3_column_int64(row, column));
    else if (type == SQLITE_FLOAT)
        pl_json_number(out, sqlite3_column_double(row, column));
    else
        pl_json_text(out, (const char *)sqlite3_column_text(row, column));
}

struct pl_error *pl_scope_rows(struct pl_scope *scope, const char *sql, const char *const *texts,
                               pl_buffer *out, size_t *count)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error = pl_tables_prepare(scope->tables, sql, &row);
    if (error)
        return error;
    for (int i = 0; texts && texts[i]; i++)
        sqlite3_bind_text(row, i + 1, texts[i], -1, SQLITE_STATIC);
    pl_buffer_printf(out, "{\"columns\":[");
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        pl_json_next(out);
        pl_json_text(out, sqlite3_column_name(row, i));
    }
    pl_buffer_printf(out, "],\"rows\":[");
    size_t rows = 0;
    for (; sqlite3_step(row) == SQLITE_ROW; rows++) {
        pl_json_next(out);
        PL_PUSH(*out, '[');
        for (int i = 0; i < sqlite3_column_count(row); i++)
            put_value(row, i, out);
        PL_PUSH(*out, ']');
    }
    PL_PUSH(*out, ']');
    if (count)
        *count = rows;
    return sqlite3_finalize(row) == SQLITE_OK
               ? NULL
               : pl_errorf("%s", sqlite3_errmsg(scope->tables->database));
}

double pl_scope_number(struct pl_scope *scope, const char *sql)
{
    sqlite3_stmt *row = prepare(scope, sql);
    double value = row && sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_double(row, 0) : 0;
    sqlite3_finalize(row);
    return value;
}

void pl_scope_texts(struct pl_scope *scope, const char *sql, pl_texts *out)
{
    sqlite3_stmt *row = prepare(scope, sql);
    while (row && sqlite3_step(row) == SQLITE_ROW)
        if (sqlite3_column_text(row, 0))
            PL_PUSH(*out, pl_copy_text((const char *)sqlite3_column_text(row, 0)));
    sqlite3_finalize(row);
}

struct pl_error *pl_scope_time_advice(struct pl_scope *scope, char *const *runs, size_t count)
{
    for (size_t i = 0; i < count && pl_has_advice(scope->tables); i++) {
        struct pl_tables *other PL_CLEANUP(pl_tables_release) = NULL;
        struct pl_error *error =
            pl_tables_open(runs[i], &(struct pl_fill_options){PL_WHOLE_RUN}, false, &other);
        if (error)
            return error;
        if (pl_has_advice(other))
            continue;
        error = pl_revise_outlook(scope->tables, other, 0);
        add_functions(scope); /* to the copy that the tables now are */
        return error;
    }
    return NULL;
}
