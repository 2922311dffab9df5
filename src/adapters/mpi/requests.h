/* The requests and matched messages that are under way, by handle. Safe from any thread.
 *
 * A handle need not be unique. Libraries return one shared handle for sends that completed at once,
 * and a handle that one thread's wait has just freed may already be another thread's new request.
 * So entries stack up, and a call takes the newest that was there before it began. */
#pragma once

#include "adapters/mpi/comms.h"
#include "adapters/mpi/wrapper.h"

struct pl_mpi_request {
    uint64_t key, serial;
    struct pl_mpi_request *next;
    struct pl_request_name name;
    int32_t peer;              /* of a receive, or PL_ANY */
    bool receives, also_sends; /* the send of MPI_Isendrecv is the request before `name` */
    bool inactive, cancelled;
    struct pl_mpi_comm *any_of;   /* for a receive from PL_ANY, which is a user of it */
    struct pl_mpi_recipe *recipe; /* what each start does, or what MPI_Isendrecv posted */
};

struct pl_mpi_recipe {
    bool persistent;
    size_t count;
    struct pl_op ops[];
};

struct pl_mpi_requests {
    struct pl_mpi_request **buckets;
    unsigned shift; /* 64 less the logarithm of their number */
    struct pl_mpi_request *unused;
    _Atomic uint64_t serial;
    struct pl_lock lock;
    size_t allocated;
};

extern struct pl_mpi_requests pl_mpi_requests PL_PER_MPI(requests);

/* Refills `unused`. The lock must be held. */
bool pl_mpi_requests_grow(void) PL_PER_MPI(requests_grow);

/* Copies the operations. NULL if there is no memory. */
struct pl_mpi_recipe *pl_mpi_recipe_create(const struct pl_op *ops, size_t count, bool persistent)
    PL_PER_MPI(recipe_create);
void pl_mpi_request_deinit(struct pl_mpi_recipe *recipe, struct pl_mpi_comm *any_of)
    PL_PER_MPI(request_deinit);

PL_HOT uint64_t pl_mpi_request_key(MPI_Request handle)
{
    return PL_MPI_HANDLE_BITS(handle);
}

PL_HOT uint64_t pl_mpi_message_key(MPI_Message handle)
{
    return PL_MPI_HANDLE_BITS(handle) ^ UINT64_C(1) << 62;
}

PL_HOT void pl_mpi_requests_lock(void)
{
    if (pl_mpi.threads)
        pl_lock(&pl_mpi_requests.lock);
}

PL_HOT void pl_mpi_requests_unlock(void)
{
    if (pl_mpi.threads)
        pl_unlock(&pl_mpi_requests.lock);
}

/* Read this before a call that may free handles. */
PL_HOT uint64_t pl_mpi_requests_now(void)
{
    return atomic_load_explicit(&pl_mpi_requests.serial, memory_order_relaxed);
}

PL_HOT struct pl_mpi_request **pl_mpi_request_bucket(uint64_t key)
{
    return &pl_mpi_requests.buckets[key * PL_GOLDEN_RATIO >> pl_mpi_requests.shift];
}

PL_HOT void pl_mpi_request_add(uint64_t key, struct pl_mpi_request request)
{
    pl_mpi_requests_lock();
    if (PL_LIKELY(pl_mpi_requests.unused) || pl_mpi_requests_grow()) {
        struct pl_mpi_request *entry = pl_mpi_requests.unused;
        struct pl_mpi_request **bucket = pl_mpi_request_bucket(key);
        pl_mpi_requests.unused = entry->next;
        request.key = key;
        request.serial = pl_mpi_requests_now() + 1;
        request.next = *bucket;
        atomic_store_explicit(&pl_mpi_requests.serial, request.serial, memory_order_relaxed);
        *entry = request;
        *bucket = entry;
    }
    pl_mpi_requests_unlock();
}

/* The link to the entry, which holds NULL if there is none. The lock must be held. */
PL_HOT struct pl_mpi_request **pl_mpi_request_link(uint64_t key, uint64_t as_of)
{
    struct pl_mpi_request **link = pl_mpi_request_bucket(key);
    while (*link && ((*link)->key != key || (*link)->serial > as_of))
        link = &(*link)->next;
    return link;
}

/* The lock must be held. */
PL_HOT void pl_mpi_request_remove(struct pl_mpi_request **link)
{
    struct pl_mpi_request *entry = *link;
    *link = entry->next;
    entry->next = pl_mpi_requests.unused;
    pl_mpi_requests.unused = entry;
}

/* The entry of a handle that the caller owns, and that stays valid; or NULL. */
static inline struct pl_mpi_request *pl_mpi_request_find(uint64_t key)
{
    pl_mpi_requests_lock();
    struct pl_mpi_request *entry = *pl_mpi_request_link(key, UINT64_MAX);
    pl_mpi_requests_unlock();
    return entry;
}

/* Copies the entry out, and removes it; a persistent one is only made inactive, unless `for_good`.
 * False if there is none. */
PL_HOT bool pl_mpi_request_take(uint64_t key, uint64_t as_of, bool for_good,
                                struct pl_mpi_request *out)
{
    pl_mpi_requests_lock();
    struct pl_mpi_request **link = pl_mpi_request_link(key, as_of);
    struct pl_mpi_request *entry = *link;
    if (entry) {
        *out = *entry;
        if (entry->recipe && entry->recipe->persistent && !for_good) {
            entry->inactive = true;
            entry->cancelled = false;
        } else {
            pl_mpi_request_remove(link);
        }
    }
    pl_mpi_requests_unlock();
    return entry != NULL;
}
