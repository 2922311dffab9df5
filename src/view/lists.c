#include "view/lists.h"

#include "base/json.h"
#include "results/metrics.h"

enum {
    METRIC_ROWS = 500 /* as in web/src/views/own_metrics.tsx */
};

struct list {
    const char *name, *sql;
};

static const struct list FACTS[] = {
    {"run", "SELECT *, (SELECT value FROM environment WHERE key = 'executable') AS executable, "
            "    (SELECT count(DISTINCT rank) FROM threads) AS measured_ranks, "
            "    (SELECT count(file) > 0 FROM paths) AS has_lines, "
            "    EXISTS (SELECT 1 FROM stored_io) AS has_io, "
            "    EXISTS (SELECT 1 FROM stored_allocations) AS has_allocations, "
            "    (SELECT total(end_s - start_s) FROM unfinished "
            "     WHERE kind NOT IN ('io', 'startup', 'shutdown')) AS stuck_s FROM run"},
    {"notices", "SELECT * FROM notices"},
    {"efficiency", "SELECT * FROM efficiency"},
    {"findings",
     "SELECT position, why, name, file, line, start_s, end_s, gain_s, predicted_s, title, "
     "    evidence, fix, advice, nullif(ranks, (SELECT rank_list(rank) FROM threads)) AS ranks, "
     "    nullif(threads, (SELECT rank_list(thread) FROM threads WHERE is_worker)) AS threads "
     "FROM findings LIMIT 50"},
    {"phases", "SELECT name, min(start_s) AS start_s, max(end_s) AS end_s FROM phases "
               "GROUP BY name ORDER BY 2 LIMIT 200"},
    {"counters", "SELECT DISTINCT counter AS name FROM stored_counters ORDER BY 1 LIMIT 100"},
    {"problems",
     "SELECT id, kind, severity, title, advice, name, caller, file, line, count(*) AS count, "
     "    rank_list(rank) AS ranks, min(place) AS place, rank, thread, detail "
     "FROM (SELECT *, rowid AS place, count(*) OVER (PARTITION BY id) AS calls FROM problems) "
     "GROUP BY id, name, file, line, CASE WHEN calls <= 16 THEN place END "
     "ORDER BY id, min(place) LIMIT 1000"},
    {"unverified", "SELECT * FROM unverified LIMIT 100"},
    {"crashes", "SELECT rank, thread, time_s, signal, reason, registers FROM crashes LIMIT 20"},
    {"waiters", "SELECT rank, thread, state, name, file, line, awaited_ranks, awaited_threads "
                "FROM status WHERE state IN ('deadlocked', 'blocked') "
                "ORDER BY state DESC, rank, thread LIMIT 2000"},
    {"stacks",
     "SELECT kept_path(path_id) AS path_id, state, file, line, count(*) AS count, "
     "    rank_list(rank) AS ranks, rank_list(thread) AS threads, max(for_s) AS for_s, rank, "
     "    detail, count(DISTINCT detail) > 1 AS details_differ "
     "FROM status WHERE state != 'ended' OR thread + process = 0 "
     "GROUP BY 1, state, file, line ORDER BY count LIMIT 500"},
    /* No node has a larger share than its parent, so the largest make a tree. */
    {"advice",
     "SELECT node_id AS id, parent_id AS parent, node.name, kind, node.file, node.line, "
     "    node.iterations, node.work, span, node.parallelism, share, time_s, verdict, advice "
     "FROM parallelism AS node JOIN advice_times USING (node_id) "
     "LEFT JOIN loop_advice USING (loop_id) ORDER BY share DESC, node_id LIMIT 2000"},
    {"advice_gains",
     "SELECT cores, node_id AS id, gain FROM advice_gains ORDER BY gain DESC LIMIT 8000"},
    {"advice_bins", "SELECT * FROM parallelism_over_time"},
    {0},
};

static const struct list TREES[] = {
    {"paths", "SELECT path_id AS id, parent_id AS parent, name, kind, file, line, call_file, "
              "    call_line, caller FROM paths WHERE kept_path(path_id) = path_id"},
    {"nodes", "SELECT node_id AS id, parent_id AS parent, name, kind, file, line, last_line "
              "FROM stored_nodes WHERE kept_node(node_id) = node_id"},
    {0},
};

static struct pl_error *put_lists(struct pl_scope *scope, const struct list *list, pl_buffer *out)
{
    struct pl_error *error = NULL;
    for (; list->name && !error; list++) {
        pl_json_key(out, list->name);
        error = pl_scope_rows(scope, list->sql, NULL, out, NULL);
        PL_PUSH(*out, '}');
    }
    return error;
}

struct pl_error *pl_put_facts(struct pl_scope *scope, pl_buffer *out)
{
    struct pl_error *error = put_lists(scope, FACTS, out);
    for (size_t i = 0; i < scope->tables->metrics.count && !error; i++) {
        const char *name = scope->tables->metrics.at[i];
        PL_AUTO_FREE char *key = pl_format("metric:%s", name);
        PL_AUTO_FREE char *all = pl_metric_query(name);
        PL_AUTO_FREE char *sql = pl_format("%s LIMIT %d", all, METRIC_ROWS + 1);
        error = put_lists(scope, (struct list[]){{key, sql}, {0}}, out);
    }
    return error;
}

struct pl_error *pl_put_trees(struct pl_scope *scope, pl_buffer *out)
{
    return put_lists(scope, TREES, out);
}
