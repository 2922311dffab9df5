/* Calls that are too cheap and frequent to time, such as taking a free lock. They are counted by
 * site, with no clock read, and become records some tens of times a second. */
#pragma once

#include "record/call.h"

/* The slow path of the function below. */
struct pl_site *pl_find_tally_site(struct pl_thread *thread, const struct pl_call_type *type,
                                   const void *frame);

/* Where such calls come by very many paths, unwinding would cost more than they do. Past a budget,
 * this gives a site with unknown callers. NULL if memory has run out. */
PL_HOT struct pl_site *pl_tally_site(struct pl_thread *thread, const struct pl_call_type *type,
                                     const void *frame)
{
    pl_set_wrapper(thread, frame);
    struct pl_site *site = pl_likely_site(thread, type, frame);
    site = PL_LIKELY(site) ? site : pl_find_tally_site(thread, type, frame);
    if (PL_UNLIKELY(!site))
        pl_set_wrapper(thread, NULL);
    return site;
}

/* After pl_tally_site, the call must be either tallied or entered. */
PL_HOT void pl_tally(struct pl_thread *thread, struct pl_site *site)
{
    if (PL_UNLIKELY(!site->tallied++)) {
        site->next_tallied = thread->tally.sites;
        thread->tally.sites = site;
    }
    thread->tally.unpaid++;
    pl_set_wrapper(thread, NULL);
}

PL_HOT void pl_tally_call(struct pl_thread *thread, const struct pl_call_type *type,
                          const void *frame)
{
    struct pl_site *site = pl_tally_site(thread, type, frame);
    if (site)
        pl_tally(thread, site);
}

/* For a thread that is in no call. One that may never go on calls this before it blocks. */
void pl_flush_tallies(struct pl_thread *thread);
void pl_tally_at_sample(struct pl_thread *thread);
