#include "results/events_table.h"

#include "analysis/call_summary.h"
#include "results/writer.h"
#include "trace/whole_calls.h"

/* clang-format off */
#define COLUMNS(X)                                                                            \
    X(rank, INTEGER) X(process, INTEGER) X(thread, INTEGER) X(start_s, REAL) X(end_s, REAL)   \
    X(path_id, INTEGER) X(path, TEXT) X(name, TEXT) X(kind, TEXT) X(peer, INTEGER)            \
    X(bytes, INTEGER) X(calls, INTEGER) X(inside_s, REAL) X(tag, INTEGER) X(file, TEXT)       \
    X(line, INTEGER) X(bytes_sent, INTEGER) X(bytes_received, INTEGER) X(outcome, TEXT) X(value, REAL)
/* clang-format on */

#define COLUMN_ID(name, type) COLUMN_##name,
enum column {
    COLUMNS(COLUMN_ID)
};

/* The limits that a plan passes on, as bits of its number, in the order of its arguments. */
enum {
    LIMIT_RANK = 1,
    LIMIT_START = 2
};

struct table {
    sqlite3_vtab base;
    struct pl_tables *tables;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct pl_tables *tables;
    size_t next_thread, end_thread;
    double latest_start;
    struct pl_call_reader reader;
    const struct pl_event *event;
    int64_t row; /* within the thread, so that a row has the same id under every plan */
};

static int connect_table(sqlite3 *database, void *tables, int count, const char *const *arguments,
                         sqlite3_vtab **out, char **message)
{
    (void)count, (void)arguments, (void)message;
#define COLUMN_TEXT(name, type) ", " #name " " #type
    static const char columns[] = COLUMNS(COLUMN_TEXT);
    PL_AUTO_FREE char *sql = pl_format("CREATE TABLE events (%s)", &columns[1]);
    int status = sqlite3_declare_vtab(database, sql);
    if (status != SQLITE_OK)
        return status;
    struct table *table = pl_alloc(1, sizeof *table);
    table->tables = tables;
    *out = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* SQLite still checks every condition itself. */
static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    int arguments = 0;
    info->estimatedCost = 1e9;
    for (int limit = LIMIT_RANK; limit <= LIMIT_START; limit++) {
        for (int i = 0; i < info->nConstraint && !(info->idxNum & limit); i++) {
            const struct sqlite3_index_constraint *each = &info->aConstraint[i];
            bool fits = limit == LIMIT_RANK
                            ? each->iColumn == COLUMN_rank && each->op == SQLITE_INDEX_CONSTRAINT_EQ
                            : (each->iColumn == COLUMN_start_s || each->iColumn == COLUMN_end_s) &&
                                  (each->op == SQLITE_INDEX_CONSTRAINT_LT ||
                                   each->op == SQLITE_INDEX_CONSTRAINT_LE);
            if (fits && each->usable) {
                info->idxNum |= limit;
                info->aConstraintUsage[i].argvIndex = ++arguments;
                info->estimatedCost /= limit == LIMIT_RANK ? 10 : 2;
            }
        }
    }
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out)
{
    struct pl_tables *tables = ((struct table *)base)->tables;
    struct pl_error *error = pl_tables_load_run(tables);
    if (error) {
        base->zErrMsg = sqlite3_mprintf("%s", error->message);
        pl_error_destroy(error);
        return SQLITE_ERROR;
    }
    struct cursor *cursor = pl_alloc(1, sizeof *cursor);
    cursor->tables = tables;
    *out = &cursor->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    pl_call_reader_deinit(&((struct cursor *)base)->reader);
    free(base);
    return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    const struct pl_run *run = cursor->tables->run;
    cursor->row++;
    for (;;) {
        cursor->event = cursor->event ? pl_next_whole_call(&cursor->reader) : NULL;
        if (cursor->event && ((double)cursor->event->start / 1e9 <= cursor->latest_start ||
                              pl_is_in_scope(&cursor->reader)))
            return SQLITE_OK;
        pl_call_reader_deinit(&cursor->reader);
        cursor->event = NULL;
        if (cursor->next_thread == cursor->end_thread)
            return SQLITE_OK;
        pl_call_reader_init(&cursor->reader, run, &cursor->tables->paths,
                            run->threads.at[cursor->next_thread++]);
        cursor->event = &cursor->reader.scope;
        cursor->row = 0;
    }
}

static bool is_number(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_INTEGER || sqlite3_value_type(value) == SQLITE_FLOAT;
}

static int start_scan(sqlite3_vtab_cursor *base, int limits, const char *unused, int count,
                      sqlite3_value **arguments)
{
    (void)unused;
    struct cursor *cursor = (struct cursor *)base;
    const struct pl_run *run = cursor->tables->run;
    cursor->next_thread = 0;
    cursor->end_thread = run->threads.count;
    cursor->latest_start = INFINITY;
    cursor->event = NULL;
    if (limits & LIMIT_RANK && is_number(arguments[0])) {
        int64_t rank = sqlite3_value_int64(arguments[0]);
        cursor->next_thread =
            PL_COUNT_LEADING(run->threads, thread, (*thread)->process->rank < rank);
        cursor->end_thread =
            PL_COUNT_LEADING(run->threads, thread, (*thread)->process->rank <= rank);
    }
    if (limits & LIMIT_START && is_number(arguments[count - 1]))
        cursor->latest_start = sqlite3_value_double(arguments[count - 1]);
    return advance(base);
}

static int at_end(sqlite3_vtab_cursor *base)
{
    return ((struct cursor *)base)->event == NULL;
}

static const char *outcome_of(const struct pl_event *event)
{
    return event->mishap         ? pl_mishap_name(event->mishap)
           : event->failed_polls ? "nothing_found"
                                 : "done";
}

static struct pl_value transfer_value(const struct pl_event *event, enum column column)
{
    struct pl_call_summary call = pl_summarise_call(event->ops, event->op_count);
    if (event->mishap)
        call.bytes_sent = call.bytes_received = 0;
    switch (column) {
    case COLUMN_peer:
        return pl_natural(call.peer);
    case COLUMN_tag:
        return pl_natural(call.tag);
    case COLUMN_bytes_sent:
        return pl_integer(call.bytes_sent);
    case COLUMN_bytes_received:
        return pl_integer(call.bytes_received);
    default:
        return pl_integer(call.bytes_sent + call.bytes_received +
                          (event->mishap ? 0 : call.file_bytes));
    }
}

static struct pl_value value_of(const struct pl_event *event, uint32_t id,
                                const struct pl_path *path, enum column column)
{
    switch (column) {
    case COLUMN_rank:
        return pl_integer(event->thread->process->rank);
    case COLUMN_process:
        return pl_integer(event->thread->process->number);
    case COLUMN_thread:
        return pl_integer(event->thread->number);
    case COLUMN_start_s:
        return pl_time(event->start);
    case COLUMN_end_s:
        return pl_time(event->end);
    case COLUMN_path_id:
        return pl_integer(id);
    case COLUMN_name:
        return pl_text(path->name);
    case COLUMN_kind:
        return pl_text(pl_kind_name(path->kind));
    case COLUMN_calls:
        return pl_integer(pl_summarise_call(event->ops, event->op_count).is_resumed
                              ? 0
                              : PL_MAX(event->failed_polls, 1));
    case COLUMN_inside_s:
        return pl_time(event->inside);
    case COLUMN_file:
        return pl_text(path->file);
    case COLUMN_line:
        return pl_nonzero(path->line);
    case COLUMN_outcome:
        return pl_text(outcome_of(event));
    case COLUMN_value:
        return path->kind == PL_KIND_COUNTER && event->op_count
                   ? pl_real((union pl_amount){.bits = event->ops->bytes}.value)
                   : pl_null();
    default:
        return transfer_value(event, column);
    }
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    const struct cursor *cursor = (struct cursor *)base;
    const struct pl_paths *paths = &cursor->tables->paths;
    uint32_t id = pl_site_path(paths, cursor->event->thread, cursor->event->site);
    if (column == COLUMN_path) {
        sqlite3_result_text(result, pl_path_text(paths, id), -1, free);
        return SQLITE_OK;
    }
    struct pl_value value = value_of(cursor->event, id, &paths->nodes.at[id], (enum column)column);
    if (value.type == SQLITE_INTEGER)
        sqlite3_result_int64(result, value.integer);
    else if (value.type == SQLITE_FLOAT)
        sqlite3_result_double(result, value.real);
    else if (value.type == SQLITE_TEXT)
        sqlite3_result_text(result, value.bytes, -1, SQLITE_STATIC);
    return SQLITE_OK;
}

static int read_row_id(sqlite3_vtab_cursor *base, sqlite3_int64 *out)
{
    const struct cursor *cursor = (struct cursor *)base;
    *out = (int64_t)cursor->event->thread->index << 36 | cursor->row;
    return SQLITE_OK;
}

int pl_register_events_table(struct pl_tables *tables)
{
    static const sqlite3_module module = {.xCreate = connect_table,
                                          .xConnect = connect_table,
                                          .xBestIndex = plan,
                                          .xDisconnect = disconnect_table,
                                          .xDestroy = disconnect_table,
                                          .xOpen = open_cursor,
                                          .xClose = close_cursor,
                                          .xFilter = start_scan,
                                          .xNext = advance,
                                          .xEof = at_end,
                                          .xColumn = read_column,
                                          .xRowid = read_row_id};
    return sqlite3_create_module(tables->database, "parlens_events", &module, tables);
}
