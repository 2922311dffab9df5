#include "debug/leftovers.h"

static void add_unreceived(const struct pl_envelopes *envelopes, const struct pl_account *account,
                           struct pl_incidents *incidents)
{
    /* A wildcard receive that was given up has taken a message that no ledger names. */
    PL_EACH (thread, account->process->threads)
        if (thread->state->fold.now.vague_ends)
            return;
    PL_EACH (offer, account->offers) {
        uint64_t left = pl_count_spare(envelopes, (int32_t)account->process->rank, offer);
        struct pl_incident *incident =
            left ? pl_add_incident(incidents, PL_PROBLEM_UNRECEIVED_MESSAGE, &offer->latest, 1)
                 : NULL;
        if (incident)
            incident->count = left;
    }
}

void pl_find_leftovers(const struct pl_standing *standing, struct pl_incidents *incidents)
{
    if (!pl_has_wound_up(standing->run) || pl_lacks_messages(standing->run))
        return;
    PL_EACH (account, standing->accounts.of_ranks) {
        PL_EACH (open, account->open)
            if (open->number)
                pl_add_incident(incidents, PL_PROBLEM_LEAKED_REQUEST, &open->deed, 1);
        if (account->process && !incidents->has_all_messages)
            add_unreceived(&standing->envelopes, account, incidents);
    }
}
