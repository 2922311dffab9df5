/* The bottleneck search. Suspects come from the causes, the critical path and the calls. Each has a
 * fix, which is replayed; those that would gain enough are the findings. Times are nanoseconds. */
#pragma once

#include "analysis/blame.h"
#include "analysis/scenario.h"
#include "base/ranges.h"

#define PL_WHYS(X)                                  \
    X(IMBALANCE, "imbalance")                       \
    X(SERIAL_SECTION, "serial_section")             \
    X(LATE_PARTNER, "late_partner")                 \
    X(SMALL_MESSAGES, "small_messages")             \
    X(SERIALISED_TRANSFERS, "serialised_transfers") \
    X(COLLECTIVE, "collective")                     \
    X(LOCK, "lock")                                 \
    X(FINE_GRAIN, "fine_grain")                     \
    X(IO, "io")                                     \
    X(SHARED_CORES, "shared_cores")                 \
    X(HOT_CODE, "hot_code")

#define PL_WHY_ID(id, name) PL_WHY_##id,
enum pl_why {
    PL_WHYS(PL_WHY_ID) PL_WHY_COUNT
};

enum pl_fix {
    PL_FIX_SHARE,     /* the selection is spread evenly */
    PL_FIX_LEVEL,     /* or so that threads' totals become even */
    PL_FIX_SCALE,     /* its time is multiplied by `factor` */
    PL_FIX_OWN_CORES, /* nothing is switched out */
};

struct pl_spot {
    uint32_t path; /* a function, or PL_NONE */
    uint32_t line;
    const char *file;
};

struct pl_finding {
    enum pl_why why;
    struct pl_spot spot;      /* the code to change */
    const char *loop;         /* the name of the one that it lies in, or NULL */
    pl_ranges ranks, threads; /* the latter only if ranks have several workers */
    struct pl_window when;    /* in measured time */
    double lost;              /* by all ranks together */
    double gain;
    /* The evidence. What does not apply is 0 or PL_NONE. */
    struct pl_spot hottest; /* if that is deeper than the spot */
    uint32_t companion;     /* the largest function of the selection outside the spot */
    uint32_t call, waiter;  /* paths: the operation at fault, and that which waits */
    double held_up;         /* how long that one waits for this */
    double most, mean;      /* of the time that a thread spends there */
    double calls, bytes;    /* in all; of a transfer or collective */
    bool is_moving;         /* the slow ranks change from step to step */
    bool is_joint;          /* it is the uneven work of all other suspects together */
    /* The fix. */
    enum pl_fix fix;
    double factor;
    struct pl_selection selection;
    struct pl_selection detached; /* calls that no longer wait, whatever the fix */
};

typedef PL_ARRAY(struct pl_finding) pl_findings;

void pl_finding_deinit(struct pl_finding *finding);
void pl_findings_deinit(pl_findings *findings);

/* Gives the findings by falling gain, or only the hottest code if there is none. The outcome on an
 * ideal network is found in the same pass. */
void pl_search(const struct pl_makeup *makeup, const struct pl_blame *blame, bool shares_cores,
               pl_findings *out, struct pl_outcome_times *ideal);
