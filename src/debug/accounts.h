/* The ledgers of all threads, set against each other: which messages are on their way, which
 * receives are posted, and who has entered which collective. It needs no trace. */
#pragma once

#include "debug/agreement.h"
#include "trace/run.h"

/* Messages from one rank in one class of tags, sent or being sent, and not yet received. */
struct pl_offer {
    struct pl_deed latest; /* its op has the code, and the tag if `count` is 1; else their mean */
    uint64_t group;        /* its id */
    uint64_t count;
    uint16_t tag_class;
    bool is_blocking; /* it is the one of a call that has not returned */
    uint32_t next;    /* from the same sender, or PL_NONE */
};

/* A request, or an operation of the call that a thread is in. */
struct pl_open_deed {
    struct pl_deed deed;
    uint64_t group;  /* its id, or 0 if that is not known */
    uint64_t number; /* of a request, or 0 */
    uint32_t turn;   /* of a collective, in its group */
    bool is_taken;   /* the message of the call has been received, and the call goes on */
};

typedef PL_ARRAY(struct pl_open_deed) pl_open_deeds;

struct pl_account {
    const struct pl_process *process; /* NULL for a rank that was not measured */
    PL_ARRAY(struct pl_offer) offers; /* to this rank */
    pl_open_deeds open;               /* of each thread: its requests in order, and then its call */
};

struct pl_accounts {
    PL_ARRAY(struct pl_account) of_ranks;
    struct pl_map group_numbers; /* by rank and id */
    struct pl_map first_offers;  /* by receiver and sender */
    PL_ARRAY(pl_deeds) holds;
    struct pl_map hold_index; /* by group and name */
};

void pl_accounts_init(struct pl_accounts *accounts, const struct pl_run *run);
void pl_accounts_deinit(struct pl_accounts *accounts);

/* Whether every rank has come to the end of its runtime, so that it has done all it will. */
bool pl_has_wound_up(const struct pl_run *run);

/* NULL if the rank was not measured. */
const struct pl_account *pl_account_of(const struct pl_accounts *accounts, int32_t rank);

/* The rank's group with this id, or NULL. */
const struct pl_group *pl_group_at(const struct pl_accounts *accounts, int32_t rank, uint64_t id);

/* False if the rank's ledger may have lost its rows for the group. */
bool pl_remembers_group(const struct pl_accounts *accounts, int32_t rank, uint64_t id);

/* The operations of the call that the thread is in, in order; NULL past the last. */
const struct pl_op *pl_open_op(const struct pl_run_thread *thread, size_t index);

static inline uint64_t pl_name_lock(const struct pl_op *op)
{
    return pl_hash(op->extra, pl_pair((uint32_t)op->peer, (uint32_t)op->tag));
}

/* The calls that took this lock between ranks and still hold it, in the order of their ranks. */
const pl_deeds *pl_holds_of(const struct pl_accounts *accounts, uint64_t group,
                            const struct pl_op *lock);

enum pl_attendance {
    PL_ABSENT,
    PL_PRESENT, /* `out` then has its part, unless that is too long ago and its thread is NULL */
};

enum pl_attendance pl_attendance_of(const struct pl_accounts *accounts, int32_t rank,
                                    uint64_t group, uint32_t turn, struct pl_deed *out);

/* Adds the ranks of both sides, or with `only_peers`, those that it can exchange messages with. */
void pl_list_members(const struct pl_group *group, uint32_t job_size, bool only_peers,
                     pl_indices *out);
