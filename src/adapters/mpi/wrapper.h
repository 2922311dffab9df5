/* What a generated wrapper hands to its action: the call's identity and its arguments by role. */
#pragma once

#include "adapters/mpi/abi.h"
#include "record/call.h"

/* One direction of a transfer. */
struct pl_mpi_side {
    const void *buffer;
    MPI_Count count;
    const void *counts; /* for each peer: ints, or MPI_Counts with `large_counts` */
    MPI_Datatype type;
    const MPI_Datatype *types;
    int rank, tag;
};

struct pl_mpi_args {
    const void *frame; /* the wrapper's */
    struct pl_mpi_side sent, received;
    MPI_Comm comm, *new_comm;
    MPI_File file, *file_at;
    const char *path;
    MPI_Win window, *window_at;
    MPI_Group group;
    MPI_Op op;
    MPI_Datatype *type_at;
    int root, request_count, lock_type;
    MPI_Request *requests;
    MPI_Status *statuses; /* an action may put its own in place of MPI_STATUS_IGNORE */
    MPI_Message *message;
    int *flag, *indices, *done_count;
    struct pl_mpi_batch *batch; /* in a replay, what the action has noted of the requests */
    bool large_counts;
    uintptr_t other[13];
};

enum pl_mpi_form {
    PL_MPI_BLOCKING,
    PL_MPI_NONBLOCKING,
    PL_MPI_PERSISTENT
};

enum pl_mpi_variant {
    PL_MPI_PLAIN,
    PL_MPI_UNMATCHED, /* moves data that the recorder does not follow */
    PL_MPI_SYNCHRONOUS,
    PL_MPI_BUFFERED,
    PL_MPI_POLL,
    PL_MPI_WITH_STATUS, /* a read of a file, whose status says how much it got */
    /* How many of the requests. */
    PL_MPI_ONE,
    PL_MPI_ALL,
    PL_MPI_ANY,
    PL_MPI_SOME,
    /* Which collective. */
    PL_MPI_BARRIER,
    PL_MPI_BCAST,
    PL_MPI_REDUCE,
    PL_MPI_ALLREDUCE,
    PL_MPI_SCAN,
    PL_MPI_EXSCAN,
    PL_MPI_REDUCE_SCATTER,
    PL_MPI_GATHER,
    PL_MPI_SCATTER,
    PL_MPI_ALLGATHER,
    PL_MPI_ALLTOALL,
    PL_MPI_NEIGHBOURS,
    /* How a communicator is made, if not by all of its parent's members. */
    PL_MPI_COPY,
    PL_MPI_AMONG_MEMBERS,
    PL_MPI_PARENTLESS,
    /* What an atomic returns. */
    PL_MPI_FETCHES,
    PL_MPI_FETCHES_ONE,
    /* Which step of an epoch. Those for all targets come last. */
    PL_MPI_POST,
    PL_MPI_START,
    PL_MPI_COMPLETE,
    PL_MPI_LOCK,
    PL_MPI_UNLOCK,
    PL_MPI_FLUSH,
    PL_MPI_LOCK_ALL,
    PL_MPI_UNLOCK_ALL,
    PL_MPI_FLUSH_ALL,
};

struct pl_mpi_wrapper {
    const struct pl_call_type *type;
    int (*invoke)(const struct pl_mpi_args *args); /* makes the real call */
    enum pl_mpi_variant variant;
    enum pl_mpi_form form;
    bool replays;
};

/* An action records one call around `wrapper->invoke`, and returns its result. Those of frequent,
 * quick calls are inlined, and the compiler then folds both structures away, as long as no
 * pointer to the arguments or the call reaches a function that is not. Those get copies. */
#define PL_MPI_ACTION(name) \
    int pl_mpi_##name(const struct pl_mpi_wrapper *wrapper, struct pl_mpi_args *args)

PL_HOT void pl_mpi_leave_failed(struct pl_call *call)
{
    static const struct pl_op failed = {.code = PL_OP_FAILED};
    pl_call_leave(call, &failed, 1);
}

/* Ends a call that has no operations to add. Returns `result`. */
PL_HOT int pl_mpi_leave(struct pl_call *call, int result)
{
    if (PL_LIKELY(result == MPI_SUCCESS))
        pl_call_leave(call, NULL, 0);
    else
        pl_mpi_leave_failed(call);
    return result;
}

/* Operations in any number. They go with the call's entry, if it has not been entered yet. */
struct pl_mpi_ops {
    struct pl_call *call;
    bool entered;
    size_t count;
    struct pl_op at[PL_MAX_OPS];
};

PL_HOT void pl_mpi_ops_init(struct pl_mpi_ops *ops, struct pl_call *call, bool entered)
{
    ops->call = call;
    ops->entered = entered;
    ops->count = 0;
}

/* Writes those gathered, and enters the call if need be. */
static inline void pl_mpi_ops_flush(struct pl_mpi_ops *ops)
{
    if (!ops->entered)
        pl_call_enter(ops->call, ops->at, ops->count);
    else if (ops->count)
        pl_call_add_ops(ops->call, ops->at, ops->count);
    ops->entered = true;
    ops->count = 0;
}

/* Room for `needed` more, at `ops->at + ops->count`. */
PL_HOT struct pl_op *pl_mpi_ops_room(struct pl_mpi_ops *ops, size_t needed)
{
    if (PL_UNLIKELY(ops->count + needed > PL_MAX_OPS))
        pl_mpi_ops_flush(ops);
    return ops->at + ops->count;
}

PL_HOT void pl_mpi_ops_add(struct pl_mpi_ops *ops, struct pl_op op)
{
    *pl_mpi_ops_room(ops, 1) = op;
    ops->count++;
}
