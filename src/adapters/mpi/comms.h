/* What the recorder knows of each communicator. Safe from any thread.
 *
 * The members agree on a communicator's id without talking: it is a hash of its parent's id, its
 * members, and how many with those members that parent has had. They make those in the same order,
 * because making one is collective. */
#pragma once

#include "adapters/mpi/abi.h"

struct pl_mpi_neighbours {
    int source_count, destination_count;
    int ranks[]; /* the sources, then the destinations */
};

struct pl_mpi_comm {
    _Atomic(MPI_Comm) handle; /* 0 once freed */
    struct pl_group_facts facts;
    uint32_t peer_count;
    const int32_t *peers; /* their ranks in the job; NULL if those are their ranks here */
    int32_t *members;     /* the own side, then the other; NULL as above */
    bool has_outsiders;
    _Atomic uint32_t users;
    uint64_t members_hash;
    struct pl_mpi_offspring *offspring;
    struct pl_mpi_neighbours *_Atomic neighbours;
    struct pl_mpi_comm *next;
};

enum {
    PL_MPI_COMM_BUCKET_BITS = 8
};

/* Records are never given back to the allocator, so a stale entry here is safe to read. */
extern struct pl_mpi_comm *_Atomic
    pl_mpi_recent_comms[1 << PL_MPI_COMM_BUCKET_BITS] PL_PER_MPI(recent_comms);

/* After MPI_Init, or whatever else has started MPI. Returns the record of MPI_COMM_WORLD, or NULL.
 */
struct pl_mpi_comm *pl_mpi_comms_start(void) PL_PER_MPI(comms_start);

/* After MPI_Finalize, when MPI may no longer be asked anything. */
void pl_mpi_comms_stop(void) PL_PER_MPI(comms_stop);

/* `parent` may be NULL. With `is_copy`, MPI is not asked about `handle`, which may not be ready. */
struct pl_mpi_comm *pl_mpi_comm_add(MPI_Comm handle, struct pl_mpi_comm *parent, bool is_copy)
    PL_PER_MPI(comm_add);

/* Replaces `*members`, which is NULL or from malloc, by the group's ranks in the job. */
bool pl_mpi_group_members(MPI_Group group, int32_t **members, uint32_t *count)
    PL_PER_MPI(group_members);

/* Defines a group with the same members and no handle, which the caller releases; or NULL. */
struct pl_mpi_comm *pl_mpi_comm_new_group(struct pl_mpi_comm *parent) PL_PER_MPI(comm_new_group);

/* Before the handle is freed, since another thread may get it again at once. */
void pl_mpi_comm_remove(MPI_Comm handle) PL_PER_MPI(comm_remove);

/* A user that outlasts a call raises `users`, and calls this when it is done. */
void pl_mpi_comm_release(struct pl_mpi_comm *comm) PL_PER_MPI(comm_release);

struct pl_mpi_comm *pl_mpi_comm_search(MPI_Comm handle) PL_PER_MPI(comm_search);

/* NULL if the communicator has no topology. */
const struct pl_mpi_neighbours *pl_mpi_comm_neighbours(struct pl_mpi_comm *comm)
    PL_PER_MPI(comm_neighbours);

PL_HOT size_t pl_mpi_comm_bucket(MPI_Comm handle)
{
    return PL_MPI_HANDLE_BITS(handle) * PL_GOLDEN_RATIO >> (64 - PL_MPI_COMM_BUCKET_BITS);
}

/* NULL for a handle that is invalid, or when there is no MPI_COMM_WORLD. */
PL_HOT struct pl_mpi_comm *pl_mpi_comm_of(MPI_Comm handle)
{
    struct pl_mpi_comm *comm = atomic_load_explicit(
        &pl_mpi_recent_comms[pl_mpi_comm_bucket(handle)], memory_order_acquire);
    return PL_LIKELY(comm && comm->handle == handle && handle) ? comm : pl_mpi_comm_search(handle);
}

/* PL_NO_PEER for MPI_PROC_NULL and for ranks that the communicator does not have. */
PL_HOT int32_t pl_mpi_peer(const struct pl_mpi_comm *comm, int rank)
{
    if (!comm || (uint32_t)rank >= comm->peer_count)
        return PL_NO_PEER;
    if (!comm->peers)
        return rank;
    if (PL_UNLIKELY(comm->peers[rank] == PL_OUTSIDE))
        pl_count_loss(PL_LOSS_NO_WORLD);
    return comm->peers[rank];
}

PL_HOT int32_t pl_mpi_own_rank(const struct pl_mpi_comm *comm)
{
    return comm->members ? comm->members[comm->facts.own_index] : (int32_t)comm->facts.own_index;
}
