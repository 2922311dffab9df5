#include "debug/leftovers.h"

static void add_unreceived(const struct pl_account *account, struct pl_incidents *incidents)
{
    /* A wildcard receive that was given up has taken a message that no ledger names. */
    PL_EACH (thread, account->process->threads)
        if (thread->state->fold.now.vague_ends)
            return;
    PL_EACH (offer, account->offers) {
        uint64_t left = offer->latest.op.code == PL_OP_SEND ? offer->count : 0;
        PL_EACH (open, account->open)
            left -= left && pl_may_take(open, offer);
        struct pl_incident *incident =
            left ? pl_add_incident(incidents, PL_PROBLEM_UNRECEIVED_MESSAGE, &offer->latest, 1)
                 : NULL;
        if (incident)
            incident->count = left;
    }
}

void pl_find_leftovers(const struct pl_run *run, const struct pl_accounts *accounts,
                       struct pl_incidents *incidents)
{
    if (!pl_has_wound_up(run) || pl_lacks_messages(run))
        return;
    PL_EACH (account, accounts->of_ranks) {
        PL_EACH (open, account->open)
            if (open->number)
                pl_add_incident(incidents, PL_PROBLEM_LEAKED_REQUEST, &open->deed, 1);
        if (account->process && !incidents->has_all_messages)
            add_unreceived(account, incidents);
    }
}
