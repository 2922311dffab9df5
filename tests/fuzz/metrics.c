/* The file of --metrics. */
#include "results/metrics.h"

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = pl_alloc(1, sizeof *tables);
    sqlite3_open(":memory:", &tables->database);
    sqlite3_exec(tables->database, "CREATE TABLE run AS SELECT 1 AS wall_s", NULL, NULL, NULL);
    pl_error_destroy(pl_load_metrics(tables, file_of(bytes, size)));
    sqlite3_stmt *row = NULL;
    REQUIRE(!pl_tables_prepare(tables, "SELECT sum(wall_s) FROM run", &row));
    REQUIRE(sqlite3_step(row) == SQLITE_ROW && sqlite3_column_int(row, 0) == 1);
    sqlite3_finalize(row);
    return 0;
}
