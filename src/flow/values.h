/* Results, and how they reach the ranks that need them.
 *
 * A future never leaves the rank that made it, its owner, so that rank knows every consumer. It
 * tells the producer's rank where to send the result, hears when it is done, and in the end tells
 * each rank with a copy to let go of it. The data itself goes from producer to consumer. */
#pragma once

#include "flow/list.h"
#include "flow/sites.h"

struct pl_window;

struct pl_waiter {
    struct pl_item item;
    void (*wake)(struct pl_waiter *waiter);
};

/* The owner's account of a call, until it is done. */
struct pl_debt {
    struct pl_routine *routine;
    struct pl_window *windows[2];
    uint64_t bytes;
    struct pl_job *unplaced; /* the call, until it has a rank */
    struct pl_job *heir;     /* its first consumer, until that has one */
};

struct pl_value {
    uint64_t name;
    struct pl_blob *data; /* NULL until it is on this rank */
    uint32_t users;
    struct parlens_type type;
    int maker;   /* the rank of its call, or -1 while that has none */
    int holder;  /* a rank that has the data, once it is done */
    int sender;  /* of the copy here, until that is first used; else -1 */
    size_t size; /* once it is done */
    bool is_done, is_listed, is_pulled, has_consumer;
    struct pl_value *alias; /* the future that its call forwarded */
    struct pl_debt *debt;
    struct pl_list until_done, until_here; /* waiters */
    struct pl_list routes;
};

/* What is known when a call has its result. */
struct pl_outcome {
    int64_t ns;
    bool makes_calls;
};

/* With one user, and a new name. It takes `data`, which is NULL for the result of a call. */
struct pl_value *pl_value_create(struct parlens_type type, struct pl_blob *data);

/* This rank's entry for a name. The first user of a new one stands for its owner. */
struct pl_value *pl_value_named(uint64_t name);

static inline struct pl_value *pl_value_share(struct pl_value *value)
{
    value->users++;
    return value;
}

void pl_value_release(struct pl_value *value);

/* For the owner: has the data sent to the rank, now or when it is made, unless that was arranged.
 */
void pl_bring(struct pl_value *value, int rank);
bool pl_is_brought(const struct pl_value *value, int rank);

/* The data must be made here, or have been brought. */
void pl_await_data(struct pl_value *value, struct pl_waiter *waiter);

/* For the owner, when the value's call has got a rank and been sent there. */
void pl_value_placed(struct pl_value *value, int rank);

/* For the rank of the value's call. The first takes `data`. */
void pl_value_made(struct pl_value *value, struct pl_blob *data, struct pl_outcome outcome);
void pl_value_forwarded(struct pl_value *value, struct pl_value *future, struct pl_outcome outcome);

/* Takes `data`. */
void pl_value_arrives(uint64_t name, struct pl_blob *data, int sender);

/* Wakes the waiters that are due. They may make others so, and none of that recurses. */
void pl_wake_waiters(void);

/* For the tool. */
struct pl_flow_need pl_use(struct pl_value *value);

/* The results that stand for another future. */
void pl_each_forward(void (*visit)(uint64_t name, uint64_t future, void *context), void *context);

uint64_t pl_live_values(void);

void pl_read_route(int sender, struct pl_cursor *in);
void pl_read_done(int sender, struct pl_cursor *in);
void pl_read_release(int sender, struct pl_cursor *in);
