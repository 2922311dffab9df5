#include "debug/incidents.h"

void pl_incidents_deinit(struct pl_incidents *incidents)
{
    PL_EACH (incident, incidents->all)
        PL_RELEASE(incident->deeds);
    PL_RELEASE(incidents->all);
    pl_map_deinit(&incidents->index);
}

struct pl_incident *pl_add_incident(struct pl_incidents *incidents, enum pl_problem_kind kind,
                                    const struct pl_deed *deeds, size_t count)
{
    uint64_t key = 0;
    /* Winners and losers of a race would make as many pairs as there are calls. */
    for (size_t i = 0; i < count; i++)
        if (kind != PL_PROBLEM_MESSAGE_RACE || i != 1)
            key = pl_hash(key, pl_pair(deeds[i].thread->index, deeds[i].site));
    struct pl_incident *incident = PL_FIND_OR_ADD(incidents->all, incidents->index, kind, key);
    if (incident->count++)
        return NULL;
    incident->kind = kind;
    for (size_t i = 0; i < count; i++)
        PL_PUSH(incident->deeds, deeds[i]);
    return incident;
}
