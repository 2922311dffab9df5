/* The accounts' receives and offers, counted by group, peer and tag. Each question takes constant
 * time, so a rank with thousands of either is not searched once for each. */
#pragma once

#include "debug/accounts.h"

struct pl_pile {
    uint64_t count;
    bool is_fresh; /* one of its senders has just moved */
};

/* The receives, posted before an open deed, that may get its message. */
struct pl_queue {
    uint64_t twins; /* of its own pattern and thread */
    uint64_t rivals;
};

struct pl_stray {
    const struct pl_offer *offer;
    int32_t receiver;
};

struct pl_envelopes {
    PL_ARRAY(struct pl_pile) piles;
    struct pl_map pile_index;
    PL_ARRAY(struct pl_queue) queues; /* for each open deed */
    pl_indices first_queues;          /* by rank */
    PL_ARRAY(struct pl_stray) strays;
    struct pl_map stray_index;
};

/* `has_just_moved` is by rank. The accounts must outlive the envelopes. */
void pl_envelopes_init(struct pl_envelopes *envelopes, const struct pl_accounts *accounts,
                       const bool *has_just_moved);
void pl_envelopes_deinit(struct pl_envelopes *envelopes);

struct pl_prospects {
    uint64_t offered; /* messages that are left for it */
    uint64_t rivals;  /* earlier receives of another pattern, which may take them */
    bool is_fresh;
};

/* Of a receive, probe or await among the account's open deeds. Receives of the same pattern are
 * served in their order. Which message went to an earlier one of another pattern is not known. */
struct pl_prospects pl_prospects_of(const struct pl_envelopes *envelopes,
                                    const struct pl_account *account,
                                    const struct pl_open_deed *taker);

struct pl_takers {
    uint64_t count;
    bool any_peer, any_tag; /* whether one of them has that wildcard */
};

/* The receives that are posted for one of the offer's messages. */
struct pl_takers pl_takers_of(const struct pl_envelopes *envelopes, int32_t receiver,
                              const struct pl_offer *offer);

/* The offer's messages that no posted receive will take; 0 for signals. */
uint64_t pl_count_spare(const struct pl_envelopes *envelopes, int32_t receiver,
                        const struct pl_offer *offer);

/* The messages on their way to the receiver in this group, from one sender or PL_ANY, and in the
 * class of one tag or PL_ANY. */
uint64_t pl_count_messages(const struct pl_envelopes *envelopes, int32_t receiver, uint64_t group,
                           int32_t sender, int32_t tag);

/* A spare message that the receive would take, had it been sent to its rank; or NULL. */
const struct pl_stray *pl_find_stray(const struct pl_envelopes *envelopes, uint64_t group,
                                     const struct pl_op *receive);
