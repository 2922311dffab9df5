/* Files and windows. Each is a group of its own, in which its calls are matched. */
#pragma once

#include "adapters/mpi/comms.h"

/* Ranks of the job. */
struct pl_mpi_partners {
    int32_t *ranks;
    uint32_t count;
};

struct pl_mpi_object {
    _Atomic uint64_t handle; /* 0 once closed */
    struct pl_mpi_comm *members;
    uint32_t number;                             /* as an object of the run */
    struct pl_mpi_partners accessed, exposed_to; /* in a window's open epochs */
    _Atomic uint8_t *locks;      /* by rank: how this process holds the window there */
    atomic_bool has_put_off_all; /* all were locked, and have not been flushed since */
    struct pl_mpi_object *next;
};

enum {
    PL_MPI_OBJECT_BUCKET_BITS = 8
};

/* Records are never given back to the allocator, so a stale entry here is safe to read. */
extern struct pl_mpi_object *_Atomic
    pl_mpi_recent_objects[1 << PL_MPI_OBJECT_BUCKET_BITS] PL_PER_MPI(recent_objects);

struct pl_mpi_object *pl_mpi_object_search(uint64_t handle) PL_PER_MPI(object_search);

PL_HOT size_t pl_mpi_object_bucket(uint64_t handle)
{
    return handle * PL_GOLDEN_RATIO >> (64 - PL_MPI_OBJECT_BUCKET_BITS);
}

/* NULL if it is not known. */
PL_HOT struct pl_mpi_object *pl_mpi_window_of(MPI_Win window)
{
    uint64_t handle = PL_MPI_HANDLE_BITS(window);
    struct pl_mpi_object *object = atomic_load_explicit(
        &pl_mpi_recent_objects[pl_mpi_object_bucket(handle)], memory_order_acquire);
    return PL_LIKELY(object && object->handle == handle && handle) ? object
                                                                   : pl_mpi_object_search(handle);
}
