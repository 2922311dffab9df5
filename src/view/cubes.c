#include "view/cubes.h"

#include "base/text.h"

#define SUM(column) "total(" #column ") AS " #column
#define COUNT(column) "sum(" #column ") AS " #column
#define KEPT "rank, thread, kept_path(path_id) AS path_id"

/* clang-format off */
const struct pl_cube pl_cubes[] = {
    /* As in the summary, a helper thread's sleeping and waiting hold nothing up. */
    {"threads", {"rank", "thread"},
     SUM(computing_s) ", " SUM(waiting_s) ", " SUM(transferring_s) ", " SUM(synchronising_s) ", "
     SUM(io_s) ", " SUM(asleep_s) ", " SUM(startup_s) ", " SUM(switched_out_s) ", " COUNT(workers),
     "SELECT rank, thread, computing_s, waiting_s * is_worker AS waiting_s, transferring_s, io_s, "
     "    synchronising_s * is_worker AS synchronising_s, asleep_s * is_worker AS asleep_s, "
     "    startup_s, switched_out_s, is_worker AS workers FROM threads"},
    {"profile", {"rank", "thread", "path_id"},
     SUM(self_s) ", " SUM(switched_out_s) ", " COUNT(calls) ", " COUNT(bytes_sent) ", "
     COUNT(bytes_received),
     "SELECT " KEPT ", self_s, switched_out_s, bytes_sent, bytes_received, "
     "    CASE kept_path(path_id) WHEN path_id THEN calls END AS calls FROM stored_profile"},
    {"structure", {"rank", "thread", "node_id"},
     SUM(total_s) ", " SUM(self_s) ", " COUNT(calls) ", " COUNT(operations) ", " COUNT(bytes_sent),
     "SELECT * FROM stored_structure WHERE kept_node(node_id) = node_id"},
    {"waits", {"rank", "thread", "path_id", "pattern"},
     SUM(wait_s) ", " COUNT(count),
     "SELECT " KEPT ", pattern, wait_s, count FROM stored_waits"},
    {"charges", {"rank", "thread", "path_id"},
     SUM(caused_s) ", " SUM(critical_s),
     "SELECT " KEPT ", direct_s + indirect_s AS caused_s, critical_s FROM stored_charges "
     "WHERE direct_s + indirect_s + critical_s > 0"},
    {"counters", {"rank", "thread", "path_id", "counter"},
     SUM(value),
     "SELECT " KEPT ", counter, value FROM stored_counters"},
    {"io", {"rank", "thread", "path_id"},
     COUNT(bytes),
     "SELECT " KEPT ", bytes_read + bytes_written AS bytes FROM stored_io"},
    {"allocations", {"rank", "thread", "path_id"},
     COUNT(peak_bytes) ", " COUNT(bytes),
     "SELECT " KEPT ", peak_bytes, bytes FROM stored_allocations"},
    /* A line's own time has its POSIX and stdio calls already. */
    {"lines", {"rank", "file", "line"},
     SUM(time_s) ", " SUM(wait_s) ", " SUM(caused_s),
     "SELECT * FROM ("
     "    SELECT rank, file, line, self_s AS time_s, 0 AS wait_s, 0 AS caused_s FROM stored_lines "
     "    UNION ALL SELECT rank, file, line, self_s, 0, 0 FROM stored_profile JOIN paths USING (path_id) "
     "    WHERE kind NOT IN ('function', 'region', 'asleep', 'switched_out') "
     "        AND NOT (kind = 'io' AND among_threads) "
     "    UNION ALL SELECT rank, file, line, 0, wait_s, 0 FROM waits "
     "    UNION ALL SELECT rank, file, line, 0, 0, direct_s + indirect_s FROM stored_charges) "
     "WHERE file NOT NULL AND line NOT NULL AND time_s + wait_s + caused_s > 0"},
    {"traffic", {"rank", "target", "kind", "size_class", "path_id"},
     COUNT(bytes) ", " COUNT(messages),
     "SELECT origin AS rank, target, kind, size_class, kept_path(path_id) AS path_id, bytes, messages "
     "FROM stored_traffic"},
    {0},
};
/* clang-format on */

/* One comparison for each range would pass SQLite's limit on depth, and a list does not. */
static struct pl_error *put_list_filter(const char *dimension, const char *list, pl_buffer *sql)
{
    enum {
        MOST_MEMBERS = 1 << 20
    };
    PL_AUTO_RANGES ranges = {0};
    if (!pl_ranges_parse(list, &ranges) || pl_ranges_tidy(&ranges) > MOST_MEMBERS)
        return pl_errorf("the %s is not a list such as 0-3,8", dimension);
    pl_buffer_printf(sql, " AND %s IN (-1", dimension);
    PL_EACH (range, ranges)
        for (uint32_t member = range->first; member <= range->last; member++)
            pl_buffer_printf(sql, ",%u", member);
    PL_PUSH(*sql, ')');
    return NULL;
}

static struct pl_error *put_filters(struct pl_scope *scope, const struct pl_cube *cube,
                                    const struct pl_cut *cut, pl_buffer *sql, const char **texts)
{
    if (cut->filters[0] && !pl_ranges_parse(cut->filters[0], &scope->ranks))
        return pl_errorf("the ranks are not a list such as 0-3,8");
    pl_buffer_printf(sql, " WHERE %s", cut->filters[0] ? "selected(rank)" : "1");
    struct pl_error *error = NULL;
    for (size_t i = 1; cube->dimensions[i] && !error; i++) {
        const char *dimension = cube->dimensions[i];
        if (cut->filters[i] && pl_matches(dimension, "thread target path_id node_id line")) {
            error = put_list_filter(dimension, cut->filters[i], sql);
        } else if (cut->filters[i]) {
            pl_buffer_printf(sql, " AND CAST(%s AS TEXT) = ?", dimension);
            *texts++ = cut->filters[i];
        }
    }
    return error;
}

struct pl_error *pl_put_cube(struct pl_scope *scope, const struct pl_cube *cube,
                             const struct pl_cut *cut, pl_buffer *out, size_t *count)
{
    PL_AUTO_BUFFER sql = {0};
    unsigned kept = 0;
    pl_buffer_printf(&sql, "SELECT ");
    for (size_t i = 0; cube->dimensions[i]; i++) {
        const char *dimension = cube->dimensions[i];
        kept += cut->keeps[i];
        if (cut->keeps[i] && pl_matches(dimension, "rank target"))
            pl_buffer_printf(&sql, "%s - %s %% %u AS ", dimension, dimension, cut->block);
        if (cut->keeps[i])
            pl_buffer_printf(&sql, "%s, ", dimension);
    }
    pl_buffer_printf(&sql, "%s FROM (%s)", cube->sums, cube->rows);
    const char *texts[PL_MOST_DIMENSIONS + 1] = {0};
    size_t rows = 0;
    struct pl_error *error = put_filters(scope, cube, cut, &sql, texts);
    for (unsigned column = 1; column <= kept; column++)
        pl_buffer_printf(&sql, column == 1 ? " GROUP BY %u" : ", %u", column);
    pl_buffer_printf(&sql, " ORDER BY %u DESC LIMIT %zu", kept + 1, cut->most_rows);
    error = error ? error : pl_scope_rows(scope, pl_buffer_text(&sql), texts, out, &rows);
    pl_buffer_printf(out, ",\"block\":%u,\"is_cut\":%s}", cut->block,
                     rows == cut->most_rows ? "true" : "false");
    scope->ranks.count = 0;
    if (count)
        *count = rows;
    return error;
}

struct pl_error *pl_put_whole_cube(struct pl_scope *scope, const struct pl_cube *cube,
                                   size_t most_rows, pl_buffer *out)
{
    struct pl_cut cut = {.block = 1, .most_rows = most_rows};
    memset(cut.keeps, true, sizeof cut.keeps);
    double ranks = pl_scope_number(scope, "SELECT ranks FROM run");
    for (size_t start = out->count, rows;; out->count = start) {
        struct pl_error *error = pl_put_cube(scope, cube, &cut, out, &rows);
        bool has_threads = cut.keeps[1] && pl_equal(cube->dimensions[1], "thread");
        if (error || rows < most_rows || (!has_threads && cut.block >= ranks))
            return error;
        if (has_threads)
            cut.keeps[1] = false;
        else
            cut.block *= 2;
    }
}
