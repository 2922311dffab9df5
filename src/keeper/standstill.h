/* Notices a thread that stays in one call from one pulse to the next. */
#pragma once

#include "format/state.h"

struct pl_stay {
    uint64_t since;
    uint32_t pulses;
};

/* Zeroed, it has seen nothing. */
struct pl_standstill_watch {
    PL_ARRAY(struct pl_stay)
    threads; /* as in the state */
};

/* Call this at each pulse. Touches PL_STANDSTILL_FILE once for each such call. `stem` is the path
 * of the process's files. */
void pl_watch_for_standstill(struct pl_standstill_watch *watch, const struct pl_state *state,
                             const char *stem);
