#include "results/tables.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/build_id.h"
#include "base/files.h"
#include "base/text.h"
#include "results/events_table.h"
#include "results/schema.h"
#include "results/seal.h"
#include "trace/directory.h"

void pl_tables_unload_run(struct pl_tables *tables)
{
    pl_paths_deinit(&tables->paths);
    pl_run_destroy(tables->run);
    tables->run = NULL;
}

static void disconnect(struct pl_tables *tables)
{
    sqlite3_close(tables->database);
    tables->database = NULL;
}

void pl_tables_close(struct pl_tables *tables)
{
    if (!tables)
        return;
    disconnect(tables);
    pl_tables_unload_run(tables);
    pl_texts_deinit(&tables->metrics);
    free(tables->run_path);
    free(tables);
}

/* A file is never changed once in place, so it needs no locks, which network file systems do badly.
 */
static bool connect_to(struct pl_tables *tables, const char *path, int flags)
{
    PL_AUTO_FREE char *name =
        path ? pl_format("%s%s", path[0] == '/' ? "" : "./", path) : pl_copy_text(":memory:");
    if (sqlite3_open_v2(name, &tables->database, flags | SQLITE_OPEN_NOMUTEX, "unix-none") ==
            SQLITE_OK &&
        pl_register_events_table(tables) == SQLITE_OK)
        return true;
    disconnect(tables);
    return false;
}

static struct pl_error *read_run(struct pl_tables *tables, struct pl_team *team)
{
    struct pl_error *error = pl_run_open(tables->run_path, team, &tables->run);
    if (!error)
        pl_paths_init(&tables->paths, tables->run);
    return error;
}

struct pl_error *pl_tables_load_run(struct pl_tables *tables)
{
    if (tables->run)
        return NULL;
    struct pl_error *error = read_run(tables, NULL);
    sqlite3_stmt *statement = NULL;
    if (!error &&
        sqlite3_prepare_v2(tables->database, "SELECT clocks FROM stored_state", -1, &statement,
                           NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW) {
        const void *bytes = sqlite3_column_blob(statement, 0);
        pl_clocks_read(tables->run,
                       pl_cursor_over(bytes, (size_t)sqlite3_column_bytes(statement, 0)));
    }
    sqlite3_finalize(statement);
    return error;
}

static bool open_stored(struct pl_tables *tables, const char *path)
{
    struct pl_listing listing PL_CLEANUP(pl_listing_deinit) = {0};
    if (pl_failed(pl_list_run(tables->run_path, &listing)) || !pl_seal_is_intact(path) ||
        !connect_to(tables, path, SQLITE_OPEN_READONLY))
        return false;
    sqlite3_stmt *statement = NULL;
    bool current =
        sqlite3_prepare_v2(tables->database, "SELECT fingerprint FROM stored_state", -1, &statement,
                           NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW &&
        (uint64_t)sqlite3_column_int64(statement, 0) == pl_hash(listing.fingerprint, pl_build_id());
    sqlite3_finalize(statement);
    if (!current)
        disconnect(tables);
    return current;
}

static bool is_verified(struct pl_tables *tables)
{
    sqlite3_stmt *statement = NULL;
    bool is_set =
        sqlite3_prepare_v2(tables->database, "SELECT 1 FROM stored_state WHERE is_verified", -1,
                           &statement, NULL) == SQLITE_OK &&
        sqlite3_step(statement) == SQLITE_ROW;
    sqlite3_finalize(statement);
    return is_set;
}

/* Goes on with a copy of the stored tables, at `path` or in memory. */
static bool copy_tables(struct pl_tables *tables, const char *path)
{
    sqlite3 *stored = tables->database;
    bool is_copied = connect_to(tables, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE) &&
                     pl_copy_database(stored, tables->database, "main");
    sqlite3_close(is_copied ? stored : tables->database);
    tables->database = is_copied ? tables->database : stored;
    return is_copied;
}

static struct pl_error *complete_stored(struct pl_tables *tables, const char *path)
{
    struct pl_error *error = pl_tables_load_run(tables);
    if (error)
        return error;
    PL_AUTO_FREE char *draft = pl_temporary_name(path);
    bool is_on_disk = copy_tables(tables, draft);
    if (!is_on_disk && !copy_tables(tables, NULL))
        pl_out_of_memory();
    error = pl_fill_verification(tables->database, tables->run, &tables->paths);
    if (error || !is_on_disk || !pl_seal_tables(draft) || rename(draft, path) != 0)
        unlink(draft);
    return error;
}

static struct pl_error *build_stored(struct pl_tables *tables, const char *path,
                                     const struct pl_fill_options *options)
{
    PL_AUTO_FREE char *draft = pl_temporary_name(path);
    pl_remove_abandoned_drafts(tables->run_path);
    unlink(draft);
    if (!connect_to(tables, draft, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE)) {
        errno = access(tables->run_path, W_OK) == 0 ? EIO : errno;
        return pl_system_errorf("cannot store the tables in %s", tables->run_path);
    }
    struct pl_error *error = pl_fill_tables(tables->database, tables->run, &tables->paths, options);
    if (!error && (!pl_seal_tables(draft) || rename(draft, path) != 0))
        error = pl_system_errorf("cannot store the tables in %s", tables->run_path);
    if (error) {
        disconnect(tables);
        unlink(draft);
    }
    return error;
}

static struct pl_error *open_or_build(struct pl_tables *tables,
                                      const struct pl_fill_options *options, bool rebuild)
{
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    PL_AUTO_FREE char *path = pl_format("%s/" PL_TABLE_FILE, tables->run_path);
    bool is_standard = pl_is_whole_run(options->window) && !options->raw && !options->on_cpu;
    struct pl_error *error = pl_manifest_read(tables->run_path, &manifest);
    if (!error && is_standard && !rebuild && open_stored(tables, path))
        return is_verified(tables) ? NULL : complete_stored(tables, path);
    if (error || (error = read_run(tables, options->team)))
        return error;
    if (is_standard && tables->run->ended != PL_RUN_RUNNING) {
        error = build_stored(tables, path, options);
        if (!error || !error->number || rebuild)
            return error;
        /* The attempt has left its marks on the run. */
        pl_error_destroy(error);
        pl_tables_unload_run(tables);
        if ((error = read_run(tables, options->team)))
            return error;
    }
    if (!connect_to(tables, NULL, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE))
        pl_out_of_memory();
    return pl_fill_tables(tables->database, tables->run, &tables->paths, options);
}

static int allow_reading(void *unused, int action, const char *first, const char *second,
                         const char *schema, const char *view)
{
    (void)unused, (void)second, (void)schema, (void)view;
    if (action == SQLITE_PRAGMA)
        return first && pl_matches(first, "table_info table_xinfo table_list") ? SQLITE_OK
                                                                               : SQLITE_DENY;
    return action == SQLITE_ATTACH || action == SQLITE_TRANSACTION ? SQLITE_DENY : SQLITE_OK;
}

void pl_tables_lock(struct pl_tables *tables)
{
    sqlite3_exec(tables->database, "PRAGMA query_only = ON", NULL, NULL, NULL);
    sqlite3_set_authorizer(tables->database, allow_reading, NULL);
}

void pl_tables_unlock(struct pl_tables *tables)
{
    if (!copy_tables(tables, NULL))
        pl_out_of_memory();
}

struct pl_error *pl_tables_add_baseline(struct pl_tables *tables, struct pl_tables *baseline)
{
    pl_tables_unlock(tables);
    bool is_added = sqlite3_exec(tables->database, "ATTACH ':memory:' AS baseline", NULL, NULL,
                                 NULL) == SQLITE_OK &&
                    pl_copy_database(baseline->database, tables->database, "baseline");
    struct pl_error *error = is_added ? NULL
                                      : pl_errorf("cannot read %s: %s", baseline->run_path,
                                                  sqlite3_errmsg(tables->database));
    pl_tables_lock(tables);
    return error;
}

struct pl_error *pl_tables_open(const char *run_path, const struct pl_fill_options *options,
                                bool rebuild, struct pl_tables **out)
{
    struct pl_tables *tables = pl_alloc(1, sizeof *tables);
    tables->run_path = pl_copy_text(run_path);
    struct pl_error *error = open_or_build(tables, options, rebuild);
    if (error) {
        pl_tables_close(tables);
        return error;
    }
    pl_tables_lock(tables);
    *out = tables;
    return NULL;
}

struct pl_error *pl_tables_glance(const char *run_path, struct pl_tables **out)
{
    struct pl_tables *tables = pl_alloc(1, sizeof *tables);
    tables->run_path = pl_copy_text(run_path);
    struct pl_error *error = pl_run_glance(run_path, &tables->run);
    if (!error) {
        pl_paths_init_in_haste(&tables->paths, tables->run);
        if (!connect_to(tables, NULL, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE))
            pl_out_of_memory();
        error = pl_fill_glance(tables->database, tables->run, &tables->paths);
    }
    if (error)
        pl_tables_close(tables);
    else
        *out = tables;
    return error;
}

static bool is_only_comments(struct pl_tables *tables, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    while (*sql && sqlite3_prepare_v2(tables->database, sql, -1, &statement, &sql) == SQLITE_OK &&
           !statement)
        if (!*sql)
            return true;
    bool nothing = !*sql && !statement && sqlite3_errcode(tables->database) == SQLITE_OK;
    sqlite3_finalize(statement);
    return nothing;
}

struct pl_error *pl_tables_prepare(struct pl_tables *tables, const char *sql, sqlite3_stmt **out)
{
    sqlite3_stmt *statement = NULL;
    const char *rest = "";
    int status = sqlite3_prepare_v2(tables->database, sql, -1, &statement, &rest);
    struct pl_error *error = NULL;
    if (status == SQLITE_AUTH || (statement && !sqlite3_stmt_readonly(statement)))
        error = pl_errorf("a query can only read the run; use SELECT");
    else if (status != SQLITE_OK)
        error = pl_errorf("%s; parlens query --help lists the tables",
                          sqlite3_errmsg(tables->database));
    else if (!statement)
        error = pl_errorf("the query is empty; try \"SELECT * FROM run\"");
    else if (!is_only_comments(tables, rest))
        error = pl_errorf("the query has more than one statement; give one at a time");
    if (error)
        sqlite3_finalize(statement);
    else
        *out = statement;
    return error;
}
