/* Chrome's JSON. Whatever is imported must open. */
#include <sys/stat.h>

#include "exchange/import.h"
#include "support/fixture.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    given("r0 1..2 Barrier");
    const char *run = run_file("imported");
    REQUIRE(mkdir(run, 0700) == 0);
    pl_notices notices PL_CLEANUP(pl_notices_deinit) = {0};
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    if (!pl_failed(pl_import_trace(file_of(bytes, size), run, NULL, &notices)))
        REQUIRE(!pl_tables_open(run, &IN_MEMORY, false, &tables));
    return 0;
}
