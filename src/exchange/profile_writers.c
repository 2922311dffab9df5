/* The table `profile` for pprof, by the numbers of its profile.proto, and as folded stacks. */
#include "base/names.h"
#include "exchange/export.h"
#include "exchange/output.h"
#include "exchange/protobuf.h"

/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE = 2, MAPPING = 3, LOCATION = 4, FUNCTION = 5, TEXT = 6, DURATION = 10,
       DEFAULT_TYPE = 14 };
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_LINES = 9 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_NAME = 2, FUNCTION_FILE = 4, FUNCTION_LINE = 5 };
/* clang-format on */

/* Its texts are indices. */
struct node {
    uint32_t parent, name, file, line, call_line;
};

struct writer {
    pl_buffer *out;
    struct pl_names texts;
    PL_ARRAY(struct node) nodes;
    struct pl_map functions, locations;
    pl_buffer message, part;
};

static uint32_t text_at(struct writer *writer, sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return pl_names_add(&writer->texts, text ? text : "");
}

static uint32_t function_of(struct writer *writer, const struct node *node)
{
    uint32_t id = pl_map_get(&writer->functions, node->name, node->file);
    if (id != PL_NONE)
        return id;
    pl_map_set(&writer->functions, node->name, node->file,
               id = (uint32_t)writer->functions.count + 1);
    PL_AUTO_BUFFER function = {0};
    pl_put_number_field(&function, ID, id);
    pl_put_number_field(&function, FUNCTION_NAME, node->name);
    pl_put_number_field(&function, FUNCTION_FILE, node->file);
    pl_put_number_field(&function, FUNCTION_LINE, node->line);
    pl_put_message_field(writer->out, FUNCTION, &function);
    return id;
}

static uint32_t location_of(struct writer *writer, const struct node *node, uint32_t line)
{
    uint32_t function = function_of(writer, node);
    uint32_t id = pl_map_get(&writer->locations, function, line);
    if (id != PL_NONE)
        return id;
    pl_map_set(&writer->locations, function, line, id = (uint32_t)writer->locations.count + 1);
    PL_AUTO_BUFFER location = {0};
    pl_put_number_field(&location, ID, id);
    pl_put_number_field(&location, LOCATION_MAPPING, 1);
    pl_put_number_field(&writer->part, LINE_FUNCTION, function);
    pl_put_number_field(&writer->part, LINE_NUMBER, line);
    pl_put_message_field(&location, LOCATION_LINE, &writer->part);
    pl_put_message_field(writer->out, LOCATION, &location);
    return id;
}

static void put_heading(struct writer *writer, sqlite3_stmt *run)
{
    static const char *const types[][2] = {
        {"calls", "count"}, {"sent", "bytes"}, {"waiting", "nanoseconds"}, {"time", "nanoseconds"}};
    for (size_t i = 0; i < PL_COUNT(types); i++) {
        pl_put_number_field(&writer->part, TYPE_NAME, pl_names_add(&writer->texts, types[i][0]));
        pl_put_number_field(&writer->part, TYPE_UNIT, pl_names_add(&writer->texts, types[i][1]));
        pl_put_message_field(writer->out, SAMPLE_TYPE, &writer->part);
    }
    pl_put_number_field(writer->out, DEFAULT_TYPE, pl_names_add(&writer->texts, "time"));
    pl_put_number_field(writer->out, DURATION, (uint64_t)sqlite3_column_int64(run, 0));
    pl_put_number_field(&writer->part, ID, 1);
    pl_put_number_field(&writer->part, MAPPING_FILE, text_at(writer, run, 1));
    /* So that pprof does not look for the program's file. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_LINES; field++)
        pl_put_number_field(&writer->part, field, 1);
    pl_put_message_field(writer->out, MAPPING, &writer->part);
}

static void add_node(struct writer *writer, sqlite3_stmt *row)
{
    uint32_t parent = (uint32_t)sqlite3_column_int64(row, 0);
    PL_PUSH(writer->nodes,
            (struct node){parent < writer->nodes.count ? parent : PL_NONE, text_at(writer, row, 1),
                          text_at(writer, row, 2), (uint32_t)sqlite3_column_int(row, 3),
                          (uint32_t)sqlite3_column_int(row, 4)});
}

static void put_sample(struct writer *writer, sqlite3_stmt *row)
{
    const struct node *callee = NULL;
    for (uint32_t path = (uint32_t)sqlite3_column_int(row, 0); path < writer->nodes.count;
         path = callee->parent) {
        const struct node *node = &writer->nodes.at[path];
        uint32_t line = callee && callee->call_line ? callee->call_line : node->line;
        pl_put_number_field(&writer->message, SAMPLE_LOCATION, location_of(writer, node, line));
        callee = node;
    }
    for (int column = 1; column <= 4; column++)
        pl_put_number_field(&writer->message, SAMPLE_VALUE,
                            (uint64_t)sqlite3_column_int64(row, column));
    /* As texts, since pprof drops a number that is 0. */
    for (int column = 5; column <= 6; column++) {
        pl_put_number_field(&writer->part, LABEL_KEY,
                            pl_names_add(&writer->texts, column == 5 ? "rank" : "thread"));
        pl_put_number_field(&writer->part, LABEL_TEXT, text_at(writer, row, column));
        pl_put_message_field(&writer->message, SAMPLE_LABEL, &writer->part);
    }
    pl_put_message_field(writer->out, SAMPLE, &writer->message);
}

struct pl_error *pl_write_pprof(struct pl_tables *tables, struct pl_output *out)
{
    static const struct {
        void (*take)(struct writer *writer, sqlite3_stmt *row);
        const char *sql;
    } steps[] = {{put_heading, "SELECT wall_s * 1e9, coalesce((SELECT value FROM environment "
                               "WHERE key = 'executable'), command) FROM run"},
                 {add_node, "SELECT coalesce(parent_id, -1), name, "
                            "    CASE WHEN kind IN ('function', 'region') THEN file END, "
                            "    CASE WHEN kind IN ('function', 'region') THEN line END, call_line "
                            "FROM paths ORDER BY path_id"},
                 {put_sample,
                  "SELECT path_id, calls, bytes_sent, round(wait_s * 1e9), round(self_s * 1e9), "
                  "    rank, thread FROM stored_profile LEFT JOIN ("
                  "    SELECT rank, process, thread, path_id, total(wait_s) AS wait_s "
                  "    FROM stored_waits GROUP BY 1, 2, 3, 4) "
                  "USING (rank, process, thread, path_id) "
                  "WHERE selected(rank) AND (calls OR self_s)"}};
    struct writer writer = {&out->bytes};
    struct pl_error *error = NULL;
    pl_names_add(&writer.texts, "");
    for (size_t i = 0; i < PL_COUNT(steps) && !error; i++) {
        sqlite3_stmt *row = NULL;
        error = pl_tables_prepare(tables, steps[i].sql, &row);
        for (; !error && sqlite3_step(row) == SQLITE_ROW; pl_output_drain(out))
            steps[i].take(&writer, row);
        sqlite3_finalize(row);
    }
    PL_EACH (text, writer.texts.texts)
        pl_put_text_field(writer.out, TEXT, *text);
    pl_names_deinit(&writer.texts);
    PL_RELEASE(writer.nodes);
    pl_map_deinit(&writer.functions);
    pl_map_deinit(&writer.locations);
    pl_buffer_deinit(&writer.message);
    pl_buffer_deinit(&writer.part);
    return error;
}

/* The format has no way to escape its separators. */
struct pl_error *pl_write_folded(struct pl_tables *tables, struct pl_output *out)
{
    sqlite3_stmt *row = NULL;
    struct pl_error *error = pl_tables_prepare(
        tables,
        "WITH RECURSIVE clean AS (SELECT path_id, parent_id, "
        "    replace(replace(replace(name, ';', ','), char(10), ' '), char(13), ' ') AS name "
        "    FROM paths), "
        "stacks AS (SELECT path_id, name AS stack FROM clean WHERE parent_id IS NULL UNION ALL "
        "    SELECT clean.path_id, stack || ';' || name "
        "    FROM stacks JOIN clean ON parent_id = stacks.path_id) "
        "SELECT stack, round(total(self_s) * 1e6) AS time FROM stored_profile "
        "JOIN stacks USING (path_id) WHERE selected(rank) GROUP BY stack HAVING time > 0",
        &row);
    for (; !error && sqlite3_step(row) == SQLITE_ROW; pl_output_drain(out))
        pl_buffer_printf(&out->bytes, "%s %lld\n", sqlite3_column_text(row, 0),
                         sqlite3_column_int64(row, 1));
    sqlite3_finalize(row);
    return error;
}
