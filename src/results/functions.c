#include "results/functions.h"

#include <math.h>

#include "base/text.h"

static void selected(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const pl_ranges *ranks = sqlite3_user_data(context);
    sqlite3_result_int(
        context, !ranks->count || pl_ranges_contain(ranks, (uint32_t)sqlite3_value_int(values[0])));
}

static void add_to_rank_list(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    pl_ranges *ranks = sqlite3_aggregate_context(context, sizeof *ranks);
    if (ranks && sqlite3_value_type(values[0]) == SQLITE_INTEGER)
        pl_ranges_add(ranks, (uint32_t)sqlite3_value_int(values[0]));
}

static void finish_rank_list(sqlite3_context *context)
{
    pl_ranges *ranks = sqlite3_aggregate_context(context, 0);
    if (ranks && ranks->count) {
        sqlite3_result_text(context, pl_ranges_text(ranks), -1, free);
        pl_ranges_deinit(ranks);
    }
}

static void place(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const char *file = (const char *)sqlite3_value_text(values[0]);
    int line = sqlite3_value_int(values[1]);
    if (file)
        sqlite3_result_text(context,
                            line ? pl_format("%s:%d", pl_base_name(file), line)
                                 : pl_copy_text(pl_base_name(file)),
                            -1, free);
}

/* SQLite's own sqrt is a build option. */
static void root(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    if (sqlite3_value_type(values[0]) != SQLITE_NULL)
        sqlite3_result_double(context, sqrt(fmax(sqlite3_value_double(values[0]), 0)));
}

void pl_add_functions(sqlite3 *database, pl_ranges *ranks)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(database, "selected", 1, flags, ranks, selected, NULL, NULL);
    sqlite3_create_function(database, "rank_list", 1, flags, NULL, NULL, add_to_rank_list,
                            finish_rank_list);
    sqlite3_create_function(database, "place", 2, flags, NULL, place, NULL, NULL);
    sqlite3_create_function(database, "root", 1, flags, NULL, root, NULL, NULL);
}
