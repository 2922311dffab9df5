/* The calls as the search sees them. A spot is one operation on one line, by whichever path. */
#pragma once

#include "analysis/suspects.h"

enum {
    PL_MOST_OF_A_KIND = 2,
    PL_MANY_CALLS = 500, /* by a rank */
};

struct pl_call_spot {
    uint32_t path; /* its first */
    enum pl_kind kind;
    pl_indices pieces;
    double calls, transfer, waited;
    double sent, sent_bytes, messages, bytes; /* the latter two with what was received */
    double behind_work, behind_calls;         /* its waits, by what caused them */
    bool is_local, is_taken;
    bool is_deferred; /* a one-sided transfer that may go on after its call */
};

struct pl_calls {
    struct pl_inquiry *inquiry;
    const struct pl_makeup *makeup;
    PL_ARRAY(struct pl_call_spot) spots;
    uint32_t *spot_of; /* by path, for operations */
};

/* `inquiry`, `makeup` and `spot_of`, with room for each path, must be set. */
void pl_gather_spots(struct pl_calls *calls);

struct pl_call_spot *pl_spot_at(const struct pl_calls *calls, uint32_t path);

/* That of the user's function around the path, or NULL. Equal names have one address. */
const char *pl_caller_name(const struct pl_calls *calls, uint32_t path);

static inline bool pl_in_same_function(const struct pl_calls *calls, const struct pl_call_spot *a,
                                       const struct pl_call_spot *b)
{
    return pl_caller_name(calls, a->path) == pl_caller_name(calls, b->path);
}

/* The spot with the highest score that is worth a suspect and has none yet, or NULL. */
struct pl_call_spot *pl_take_best_spot(struct pl_calls *calls,
                                       double (*score)(const struct pl_calls *,
                                                       const struct pl_call_spot *));

void pl_select_spot(struct pl_selection *selection, const struct pl_call_spot *spot);

/* Names the call, unless `spot` is NULL, and finds the ranks and the time from the selection. */
void pl_describe_calls(const struct pl_calls *calls, const struct pl_call_spot *spot,
                       struct pl_finding *suspect);

/* Names the work that the suspect's detached calls wait for, of which `spot` waits most. */
void pl_blame_partners(const struct pl_calls *calls, const struct pl_call_spot *spot,
                       struct pl_finding *suspect);

/* Sets `waiter` to the call that waits most for the selected ones, if any does. */
void pl_find_held_up_call(const struct pl_calls *calls, struct pl_finding *suspect);

/* Locks, and constructs that are too small for their cost. */
void pl_suspect_synchronisation(struct pl_calls *calls);
