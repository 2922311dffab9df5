/* The clocks of a run. Events carry ticks; readings tie the ticks to seconds and to the date. */
#pragma once

#include <time.h>

#include "base/compiler.h"

enum pl_tick_source {
    PL_TICKS_CYCLES,
    PL_TICKS_MONOTONIC
};

struct pl_clock_reading {
    uint64_t ticks;
    int64_t monotonic_ns, realtime_ns;
};

static inline int64_t pl_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

PL_HOT uint64_t pl_ticks(enum pl_tick_source source)
{
    return PL_LIKELY(source == PL_TICKS_CYCLES) ? __builtin_ia32_rdtsc()
                                                : (uint64_t)pl_clock_ns(CLOCK_MONOTONIC);
}

/* The tightest of a few attempts, so that an interruption cannot pull the clocks apart. */
static inline struct pl_clock_reading pl_read_clocks(enum pl_tick_source source)
{
    struct pl_clock_reading best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        uint64_t before = pl_ticks(source);
        int64_t monotonic = pl_clock_ns(CLOCK_MONOTONIC);
        int64_t realtime = pl_clock_ns(CLOCK_REALTIME);
        uint64_t span = pl_ticks(source) - before;
        if (span < tightest) {
            tightest = span;
            best = (struct pl_clock_reading){before + span / 2, monotonic, realtime};
        }
    }
    return best;
}
