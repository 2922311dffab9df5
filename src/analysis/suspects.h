/* What may become a finding. Each gets all but its gain and its time. */
#pragma once

#include "analysis/findings.h"

struct pl_inquiry {
    const struct pl_makeup *makeup;
    const struct pl_blame *blame;
    double least_gain; /* what cannot gain this much is no suspect */
    double seats;      /* as in pl_workers, and at least 1 */
    bool shares_cores;
    pl_findings suspects;
};

#define PL_NO_SPOT ((struct pl_spot){.path = PL_NONE})

struct pl_finding *pl_add_suspect(struct pl_inquiry *inquiry, enum pl_why why, enum pl_fix fix);

/* Sets `most` and `mean` among seats from a time for each lane, and `ranks` and `threads` to those
 * that have at least `from` plus a quarter of the way from there to the most. */
void pl_spread_over_ranks(const struct pl_inquiry *inquiry, const double *times, double from,
                          struct pl_finding *suspect);

/* Sets `spot`, `hottest` and `companion` from the parts of `selection`, by their weights. */
void pl_locate_work(const struct pl_inquiry *inquiry, const struct pl_selection *selection,
                    double (*weigh)(const struct pl_charge *), struct pl_finding *suspect);

/* Imbalance and serial sections; the hottest code; and all that concerns calls. */
void pl_suspect_uneven_work(struct pl_inquiry *inquiry);
void pl_suspect_hot_code(struct pl_inquiry *inquiry);
void pl_suspect_calls(struct pl_inquiry *inquiry);

static inline double pl_weigh_time(const struct pl_charge *charge)
{
    return charge->time;
}

static inline double pl_weigh_cost(const struct pl_charge *charge)
{
    return charge->direct + charge->indirect;
}

/* Sets the innermost loop of the suspect's function that holds most of the selection, if one does.
 */
void pl_locate_loop(const struct pl_inquiry *inquiry, const struct pl_selection *selection,
                    double (*weigh)(const struct pl_charge *), struct pl_finding *suspect);
