/* The file of `check`, and the XML that is made of it. */
#include "compare/junit.h"
#include "support/fixture.h"
#include "target.h"

static int give_up(void *unused)
{
    (void)unused;
    return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct pl_tables *tables;
    if (!tables) {
        given("r0 1..2 Barrier");
        REQUIRE(!pl_tables_open(run_path(), &IN_MEMORY, false, &tables));
        /* A query may rightly be endless. */
        sqlite3_progress_handler(tables->database, 100000, give_up, NULL);
    }
    PL_AUTO_FREE char *text = text_of(bytes, size);
    pl_assertions assertions PL_CLEANUP(pl_assertions_deinit) = {0};
    PL_AUTO_BUFFER xml = {0};
    if (!pl_failed(pl_parse_assertions("file", text, &assertions)) &&
        !pl_failed(pl_test_assertions("file", tables, &assertions)))
        pl_put_junit("file", &assertions, &xml);
    return 0;
}
