#include "adapters/mpi/one_sided.h"

#include <stdlib.h>

#include "adapters/mpi/actions.h"
#include "record/poll.h"

/* Post, start, complete and wait */

enum signal {
    POSTED,
    COMPLETED
};

static void set_partners(struct pl_mpi_partners *partners, MPI_Group group)
{
    PL_KEEP_ERRNO;
    if (!pl_mpi_group_members(group, &partners->ranks, &partners->count))
        partners->count = 0;
}

static void add_signals(struct pl_mpi_ops *ops, const struct pl_mpi_object *window,
                        const struct pl_mpi_partners *partners, struct pl_op op)
{
    op.flags = PL_EPOCH;
    op.group = window->members->facts.number;
    for (uint32_t i = 0; i < partners->count; i++) {
        op.peer = partners->ranks[i];
        pl_mpi_ops_add(ops, op);
    }
}

/* A library may wait for the post when the access starts, or only when it completes. */
static void describe_epoch(struct pl_mpi_ops *ops, struct pl_mpi_object *window,
                           enum pl_mpi_variant variant, MPI_Group group)
{
    struct pl_mpi_partners *accessed = &window->accessed;
    struct pl_mpi_partners *exposed_to = &window->exposed_to;
    switch (variant) {
    case PL_MPI_POST:
        set_partners(exposed_to, group);
        add_signals(ops, window, exposed_to, (struct pl_op){.code = PL_OP_SIGNAL, .tag = POSTED});
        break;
    case PL_MPI_START:
        set_partners(accessed, group);
        add_signals(ops, window, accessed,
                    (struct pl_op){.code = PL_OP_AWAIT, .detail = PL_PEEKS, .tag = POSTED});
        break;
    case PL_MPI_COMPLETE:
        add_signals(ops, window, accessed, (struct pl_op){.code = PL_OP_AWAIT, .tag = POSTED});
        add_signals(ops, window, accessed, (struct pl_op){.code = PL_OP_SIGNAL, .tag = COMPLETED});
        break;
    default:
        add_signals(ops, window, exposed_to, (struct pl_op){.code = PL_OP_AWAIT, .tag = COMPLETED});
    }
}

PL_MPI_ACTION(epoch)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_object *window = pl_mpi_window_of(args->window);
    struct pl_mpi_ops ops;
    pl_mpi_ops_init(&ops, &call, false);
    if (window)
        describe_epoch(&ops, window, wrapper->variant, args->group);
    pl_mpi_ops_flush(&ops);
    return pl_mpi_end_timed(&call, wrapper->invoke(args));
}

PL_MPI_ACTION(test_epoch)
{
    struct pl_call call;
    if (!pl_poll_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    int result = wrapper->invoke(args);
    if (result == MPI_SUCCESS && !*args->flag) {
        pl_poll_failed(&call);
        return result;
    }
    pl_poll_succeeded(&call, NULL, 0);
    struct pl_mpi_object *window = pl_mpi_window_of(args->window);
    if (result != MPI_SUCCESS || !window)
        return pl_mpi_leave(&call, result);
    struct pl_mpi_ops ops;
    pl_mpi_ops_init(&ops, &call, true);
    describe_epoch(&ops, window, PL_MPI_PLAIN, args->group);
    pl_call_leave(&call, ops.at, ops.count);
    return result;
}

/* Locks and flushes.
 *
 * Each target has a lock. Locking all conflicts with any exclusive one, which two more names stand
 * for. A library may take a lock only once it is needed, so the next flush or unlock acquires too.
 */

enum lock_name {
    OF_TARGET,
    ANY_EXCLUSIVE,
    ALL_SHARED
};

enum lock_state {
    IS_EXCLUSIVE = 1 << 0,
    MAY_BE_PUT_OFF = 1 << 1
};

struct locking {
    struct pl_op ops[5];
    size_t count;
    uint32_t group;
    int32_t peer; /* PL_ANY for all */
};

static void add_lock_ops(struct locking *locking, enum pl_op_code code, bool is_exclusive)
{
    bool acquires = code == PL_OP_ACQUIRE;
    struct pl_op op = {.code = (uint8_t)code, .group = locking->group, .peer = PL_NO_PEER};
    if (locking->peer == PL_ANY || is_exclusive) {
        op.tag = acquires == is_exclusive ? ALL_SHARED : ANY_EXCLUSIVE;
        locking->ops[locking->count++] = op;
    }
    op.detail = is_exclusive ? 0 : PL_SHARED;
    op.peer = locking->peer;
    op.tag = OF_TARGET;
    if (locking->peer != PL_ANY)
        locking->ops[locking->count++] = op;
}

static void set_lock_state(struct pl_mpi_object *window, uint32_t rank, unsigned state)
{
    atomic_store_explicit(&window->locks[rank], (uint8_t)state, memory_order_relaxed);
}

/* These two note the step, and return the state that holds during it. */
static unsigned step_for_target(struct pl_mpi_object *window, enum pl_mpi_variant variant,
                                const struct pl_mpi_args *args)
{
    uint32_t rank = (uint32_t)args->sent.rank;
    bool takes = variant == PL_MPI_LOCK;
    unsigned state =
        takes ? MAY_BE_PUT_OFF | (args->lock_type == MPI_LOCK_EXCLUSIVE ? IS_EXCLUSIVE : 0)
              : atomic_load_explicit(&window->locks[rank], memory_order_relaxed);
    set_lock_state(window, rank, takes ? state : state & IS_EXCLUSIVE);
    return state;
}

static unsigned step_for_all(struct pl_mpi_object *window, enum pl_mpi_variant variant)
{
    bool takes = variant == PL_MPI_LOCK_ALL;
    if (!takes && !atomic_load_explicit(&window->has_put_off_all, memory_order_relaxed))
        return 0;
    atomic_store_explicit(&window->has_put_off_all, takes, memory_order_relaxed);
    for (uint32_t rank = 0; takes && rank < window->members->peer_count; rank++)
        set_lock_state(window, rank, MAY_BE_PUT_OFF);
    return MAY_BE_PUT_OFF;
}

static void describe_passive(struct locking *locking, struct pl_mpi_object *window,
                             const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args)
{
    enum pl_mpi_variant variant = wrapper->variant;
    bool is_all = variant >= PL_MPI_LOCK_ALL;
    locking->group = window->members->facts.number;
    locking->peer = is_all ? PL_ANY : pl_mpi_peer(window->members, args->sent.rank);
    if (locking->peer == PL_NO_PEER || !window->locks)
        return;
    unsigned state =
        is_all ? step_for_all(window, variant) : step_for_target(window, variant, args);
    if (state & MAY_BE_PUT_OFF)
        add_lock_ops(locking, PL_OP_ACQUIRE, state & IS_EXCLUSIVE);
    if (variant != PL_MPI_LOCK && variant != PL_MPI_LOCK_ALL)
        locking->ops[locking->count++] =
            (struct pl_op){.code = PL_OP_FLUSH, .group = locking->group, .peer = locking->peer};
    if (variant == PL_MPI_UNLOCK || variant == PL_MPI_UNLOCK_ALL)
        add_lock_ops(locking, PL_OP_RELEASE, state & IS_EXCLUSIVE);
}

PL_MPI_ACTION(passive)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_object *window = pl_mpi_window_of(args->window);
    struct locking locking;
    locking.count = 0;
    if (window)
        describe_passive(&locking, window, wrapper, args);
    pl_call_enter(&call, locking.ops, locking.count);
    return pl_mpi_end_timed(&call, wrapper->invoke(args));
}
