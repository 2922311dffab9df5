#include "results/outlook.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"

enum {
    MOST_USUAL_CORES = 256,
    GUARDED_WORK = 1000 /* an iteration with less spends its time at its atomic updates */
};

/* Round figures for libgomp and libomp on one node. */
static const double FORK_S = 1e-6;
static const double OPERATION_S = 0.3e-9;

struct node {
    uint32_t parent;
    uint32_t region; /* the first node of the same code */
    uint64_t file;
    int line, last_line;
    double instances, iterations, work, longest;
    double own_work, region_work, region_s;
    double own_s, total_s;
    bool is_parallel, is_guarded;
    double gain, gain_inside;
    bool is_settled; /* it or a loop around it is chosen */
};

typedef PL_ARRAY(struct node) nodes;

/* By its base name, since the two builds may be in different places. */
static uint64_t file_in(sqlite3_stmt *row, int column)
{
    const char *file = (const char *)sqlite3_column_text(row, column);
    return file ? pl_hash_text(0, pl_base_name(file)) : 0;
}

static void read_nodes(sqlite3 *database, nodes *out)
{
    sqlite3_stmt *row = NULL;
    struct pl_map regions PL_CLEANUP(pl_map_deinit) = {0};
    sqlite3_prepare_v2(database,
                       "SELECT parent_id, node.file, node.line, last_line, node.instances, "
                       "    node.iterations, node.work, longest, verdict != 'serial', "
                       "    guards IS NOT NULL, coalesce(loop_id, 0) "
                       "FROM parallelism AS node LEFT JOIN loop_advice USING (loop_id) "
                       "ORDER BY node_id",
                       -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        struct node node = {(uint32_t)sqlite3_column_int(row, 0),
                            (uint32_t)out->count,
                            file_in(row, 1),
                            sqlite3_column_int(row, 2),
                            sqlite3_column_int(row, 3),
                            fmax(sqlite3_column_double(row, 4), 1),
                            sqlite3_column_double(row, 5),
                            fmax(sqlite3_column_double(row, 6), 0),
                            sqlite3_column_double(row, 7),
                            .is_parallel = sqlite3_column_int(row, 8),
                            .is_guarded = sqlite3_column_int(row, 9)};
        uint64_t place = (uint64_t)sqlite3_column_int(row, 10) << 32 | (uint32_t)node.line;
        if (node.parent >= PL_MAX(out->count, 1))
            break;
        if (pl_map_get(&regions, node.file, place) == PL_NONE)
            pl_map_set(&regions, node.file, place, node.region);
        node.region = pl_map_get(&regions, node.file, place);
        node.own_work = node.work;
        if (out->count)
            out->at[node.parent].own_work -= node.work;
        PL_PUSH(*out, node);
    }
    sqlite3_finalize(row);
}

/* The innermost code that has the line, or else the program. */
static struct node *region_at(const nodes *all, uint64_t file, int line)
{
    struct node *best = all->at;
    for (uint32_t i = 1; i < all->count; i++) {
        struct node *node = &all->at[i];
        if (node->region == i && node->file == file && node->line <= line &&
            line <= node->last_line &&
            (best == all->at || node->last_line - node->line <= best->last_line - best->line))
            best = node;
    }
    return best;
}

/* A sample belongs to the innermost frame that the advisor knows. So the time of a template or an
 * intrinsic counts for the line that uses it. */
static void read_times(sqlite3 *measured, nodes *all)
{
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(
        measured, "SELECT path_id, parent_id, call_file, call_line FROM paths ORDER BY path_id", -1,
        &row, NULL);
    PL_ARRAY(struct node *) callers = {0};
    while (sqlite3_step(row) == SQLITE_ROW) {
        uint32_t parent = sqlite3_column_type(row, 1) == SQLITE_NULL
                              ? PL_NONE
                              : (uint32_t)sqlite3_column_int(row, 1);
        struct node *caller = region_at(all, file_in(row, 2), sqlite3_column_int(row, 3));
        caller =
            caller == all->at && callers.at && parent < callers.count ? callers.at[parent] : caller;
        PL_PUSH(callers, caller);
    }
    sqlite3_finalize(row);
    sqlite3_prepare_v2(measured,
                       "SELECT path_id, file, line, total(time_s) FROM stored_charges "
                       "GROUP BY path_id, file, line",
                       -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        size_t path = (size_t)sqlite3_column_int(row, 0);
        struct node *region = region_at(all, file_in(row, 1), sqlite3_column_int(row, 2));
        region =
            region == all->at && callers.at && path < callers.count ? callers.at[path] : region;
        region->region_s += sqlite3_column_double(row, 3);
    }
    sqlite3_finalize(row);
    PL_RELEASE(callers);
}

/* Code that runs on several paths has its time split between them as its work is. */
static void spread_times(nodes *all, bool is_measured)
{
    PL_EACH (node, *all) {
        node->own_work = fmax(node->own_work, 1);
        all->at[node->region].region_work += node->own_work;
    }
    for (size_t i = all->count; i-- > 0;) {
        struct node *node = &all->at[i];
        const struct node *region = &all->at[node->region];
        node->own_s = is_measured ? region->region_s * node->own_work / region->region_work
                                  : node->own_work * OPERATION_S;
        node->total_s += node->own_s;
        if (i)
            all->at[node->parent].total_s += node->total_s;
    }
}

static double gain_of(const struct node *node, unsigned cores)
{
    double iterations = node->iterations / node->instances;
    if (!node->is_parallel || iterations < 2 || node->work <= 0 ||
        (node->is_guarded && node->work < GUARDED_WORK * node->iterations))
        return 0;
    double share = fmax(ceil(iterations / cores) / ceil(iterations), node->longest / node->work);
    return node->total_s * (1 - share) - node->instances * FORK_S * log2(cores);
}

/* Of loops that are inside each other only one is chosen, and the outer if it gains about as much.
 */
static void write_gains(struct pl_writer *writer, nodes *all, unsigned cores)
{
    static const double about = 0.98;
    PL_EACH (node, *all)
        node->gain_inside = 0;
    for (size_t i = all->count; i-- > 1;) {
        struct node *node = &all->at[i];
        node->gain = gain_of(node, cores);
        node->gain = node->gain > about * node->gain_inside ? node->gain : 0;
        all->at[node->parent].gain_inside += node->gain > 0 ? node->gain : node->gain_inside;
    }
    for (size_t i = 1; i < all->count; i++) {
        struct node *node = &all->at[i];
        node->is_settled = all->at[node->parent].is_settled || node->gain > 0;
        if (node->gain > 0 && !all->at[node->parent].is_settled)
            PL_INSERT(writer, "advice_gains", pl_integer(cores), pl_integer(i),
                      pl_real(node->gain / all->at->total_s));
    }
}

void pl_write_outlook(struct pl_writer *writer, sqlite3 *measured, unsigned cores)
{
    nodes all = {0};
    read_nodes(writer->database, &all);
    pl_writer_execute(writer, "DELETE FROM advice_times; DELETE FROM advice_gains");
    if (measured && all.count)
        read_times(measured, &all);
    spread_times(&all, measured);
    PL_EACH (node, all)
        PL_INSERT(writer, "advice_times", pl_integer((uint64_t)(node - all.at)),
                  pl_real(node->total_s / all.at->total_s), pl_real(node->own_s / all.at->total_s),
                  pl_only_if(measured, pl_real(node->total_s)));
    for (unsigned usual = 2; usual <= MOST_USUAL_CORES; usual *= 2)
        if (usual != cores)
            write_gains(writer, &all, usual);
    if (cores)
        write_gains(writer, &all, cores);
    PL_RELEASE(all);
}

bool pl_has_advice(struct pl_tables *tables)
{
    sqlite3_stmt *row = NULL;
    bool has = !pl_failed(pl_tables_prepare(tables, "SELECT 1 FROM parallelism", &row)) &&
               sqlite3_step(row) == SQLITE_ROW;
    sqlite3_finalize(row);
    return has;
}

struct pl_error *pl_revise_outlook(struct pl_tables *tables, struct pl_tables *measured,
                                   unsigned cores)
{
    pl_tables_unlock(tables);
    struct pl_writer writer = {tables->database};
    pl_writer_execute(&writer, "CREATE TABLE advice_for (cores INTEGER)");
    PL_INSERT(&writer, "advice_for", pl_integer(cores));
    pl_write_outlook(&writer, measured ? measured->database : NULL, cores);
    struct pl_error *error = pl_writer_finish(&writer);
    pl_tables_lock(tables);
    return error;
}
