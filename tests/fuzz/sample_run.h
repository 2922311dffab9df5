/* For targets that need a run. */
#pragma once

#include <sys/stat.h>

#include "exchange/import.h"
#include "support/fixture.h"
#include "target.h"

#define SAMPLE_RUN                                                         \
    "group 2 0 1\n r0 1..2 IRecv peer=1 bytes=8 any_peer @main:2>f:3\n"    \
    "r0 6 sample @main:4>g:5\n r0 10..30 Test polls=5 each=2\n"            \
    "r0 30..33 Test request=1\n r0 50..61 Barrier group=2\n"               \
    "r0 91..92 Put peer=1 bytes=8 at=64\n r0 97..99 Fence\n"               \
    "r0 100..101 Create\n r0.1 101..101 Start\n r0.1 102..104 Lock id=2\n" \
    "r1 20..21 Send peer=0 bytes=8\n r1 60..61 Barrier group=2\n"          \
    "r1 98..99 Fence\n"

/* The trace is refused, or gives a run that opens. The run of the fixture lends its directory. */
static inline void require_sound_import(const char *trace)
{
    PL_AUTO_FREE char *run = pl_copy_text(run_file("imported"));
    REQUIRE(mkdir(run, 0700) == 0);
    pl_notices notices PL_CLEANUP(pl_notices_deinit) = {0};
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    if (!pl_failed(pl_import_trace(trace, run, NULL, &notices)))
        REQUIRE(!pl_tables_open(run, &IN_MEMORY, false, &tables));
    pl_remove_tree(run);
}
