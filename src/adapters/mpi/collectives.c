/* The action of collectives.
 *
 * Bytes are what the call takes from this rank's send buffer and puts into its receive buffer, its
 * own share included, also with MPI_IN_PLACE. Arguments that MPI ignores on this rank are not read:
 * they may be anything. */
#include "adapters/mpi/actions.h"

#include <stdlib.h>

/* The bytes for one peer. */
static uint64_t share(const struct pl_mpi_args *args, const struct pl_mpi_side *side, uint32_t peer)
{
    MPI_Count count = side->count;
    if (side->counts)
        count = args->large_counts ? ((const MPI_Count *)side->counts)[peer]
                                   : ((const int *)side->counts)[peer];
    return count > 0 ? pl_mpi_bytes(count, side->types ? side->types[peer] : side->type) : 0;
}

static uint64_t all_shares(const struct pl_mpi_args *args, const struct pl_mpi_side *side,
                           uint32_t peers)
{
    if (!side->counts)
        return peers * share(args, side, 0);
    uint64_t total = 0;
    for (uint32_t peer = 0; peer < peers; peer++)
        total += share(args, side, peer);
    return total;
}

/* Fills in what flows towards or away from a root: `near` is the root's side of it. */
static void describe_rooted(const struct pl_mpi_comm *comm, const struct pl_mpi_args *args,
                            bool to_root, bool one_for_all, struct pl_op *op)
{
    const struct pl_mpi_side *near = to_root ? &args->received : &args->sent;
    const struct pl_mpi_side *far = to_root ? &args->sent : &args->received;
    bool two_sided = comm->facts.other_size;
    bool is_root = args->root == (two_sided ? MPI_ROOT : (int)comm->facts.own_index);
    op->detail = to_root ? PL_SHAPE_TO_ROOT : PL_SHAPE_FROM_ROOT;
    op->peer = is_root ? pl_mpi_own_rank(comm) : pl_mpi_peer(comm, args->root);
    uint64_t near_bytes = 0;
    uint64_t far_bytes = 0;
    if (is_root)
        near_bytes = one_for_all ? share(args, near, 0) : all_shares(args, near, comm->peer_count);
    /* The root contributes like the others, except to its own broadcast. */
    bool contributes = is_root ? !two_sided && (to_root || !one_for_all) : op->peer != PL_NO_PEER;
    if (contributes)
        far_bytes = is_root && far->buffer == MPI_IN_PLACE
                        ? share(args, near, comm->facts.own_index)
                        : share(args, far, 0);
    op->bytes = to_root ? far_bytes : near_bytes;
    op->extra = to_root ? near_bytes : far_bytes;
}

static void describe_unrooted(const struct pl_mpi_comm *comm, const struct pl_mpi_args *args,
                              enum pl_mpi_variant variant, struct pl_op *op)
{
    uint32_t own = comm->facts.own_index;
    bool in_place = args->sent.buffer == MPI_IN_PLACE;
    op->detail = PL_SHAPE_ALL_TO_ALL;
    switch (variant) {
    case PL_MPI_BARRIER:
        op->detail = PL_SHAPE_BARRIER;
        break;
    case PL_MPI_SCAN:
    case PL_MPI_EXSCAN:
        op->detail = PL_SHAPE_PREFIX;
        op->bytes = share(args, &args->sent, 0);
        op->extra = variant == PL_MPI_EXSCAN && own == 0 ? 0 : op->bytes;
        break;
    case PL_MPI_REDUCE_SCATTER:
        op->bytes = all_shares(args, &args->received, comm->facts.size);
        op->extra = share(args, &args->received, own);
        break;
    case PL_MPI_ALLGATHER:
        op->bytes = in_place ? share(args, &args->received, own) : share(args, &args->sent, 0);
        op->extra = all_shares(args, &args->received, comm->peer_count);
        break;
    case PL_MPI_ALLTOALL:
        op->extra = all_shares(args, &args->received, comm->peer_count);
        op->bytes = in_place ? op->extra : all_shares(args, &args->sent, comm->peer_count);
        break;
    default:
        op->bytes = op->extra = share(args, &args->sent, 0);
    }
}

struct pl_op pl_mpi_collective_op(const struct pl_mpi_comm *comm, enum pl_shape shape,
                                  unsigned flags)
{
    if (comm->has_outsiders)
        pl_count_loss(PL_LOSS_NO_WORLD);
    return (struct pl_op){.code = PL_OP_COLLECTIVE,
                          .flags = (uint8_t)flags,
                          .detail = (uint16_t)shape,
                          .group = comm->has_outsiders ? 0 : comm->facts.number,
                          .peer = PL_NO_PEER};
}

static enum pl_balance balance_of(const struct pl_mpi_args *args, enum pl_mpi_variant variant)
{
    switch (variant) {
    case PL_MPI_GATHER:
    case PL_MPI_ALLGATHER:
        return PL_BALANCE_GATHERS;
    case PL_MPI_SCATTER:
    case PL_MPI_REDUCE_SCATTER:
        return PL_BALANCE_SCATTERS;
    case PL_MPI_ALLTOALL:
        return args->received.counts ? PL_BALANCE_EXCHANGES : PL_BALANCE_SAME;
    default:
        return PL_BALANCE_SAME;
    }
}

/* The element is that of the side that faces the other ranks. In an exchange with variable counts,
 * each pair of ranks may have its own. */
static int32_t terms_of(const struct pl_mpi_comm *comm, const struct pl_mpi_wrapper *wrapper,
                        const struct pl_mpi_args *args, const struct pl_op *op)
{
    bool has_variable_counts = wrapper->variant != PL_MPI_GATHER &&
                               wrapper->variant != PL_MPI_SCATTER &&
                               (args->sent.counts || args->received.counts);
    bool is_root = op->peer == pl_mpi_own_rank(comm);
    bool by_received = wrapper->variant == PL_MPI_SCATTER  ? !is_root
                       : wrapper->variant == PL_MPI_GATHER ? is_root
                                                           : true;
    enum pl_balance balance = balance_of(args, wrapper->variant);
    const struct pl_mpi_side *side = by_received ? &args->received : &args->sent;
    bool has_type = !comm->facts.other_size && balance != PL_BALANCE_EXCHANGES &&
                    (side->counts ? op->bytes && op->extra : side->count > 0);
    return (union pl_terms){
        .which = (uint8_t)(2 * (wrapper->variant - PL_MPI_BARRIER + 1) + has_variable_counts),
        .reduction = (uint8_t)(op->bytes || op->extra ? pl_mpi_reduction_of(args->op) : 0),
        .element = has_type ? (uint8_t)pl_sole_element(pl_mpi_signature_of(side->type)) : 0,
        .balance = comm->facts.other_size ? 0 : balance & 7U,
        .is_unordered = wrapper->form == PL_MPI_PERSISTENT}
        .tag;
}

static void describe(const struct pl_mpi_comm *comm, const struct pl_mpi_args *args,
                     enum pl_mpi_variant variant, struct pl_op *op)
{
    bool to_root = variant == PL_MPI_REDUCE || variant == PL_MPI_GATHER;
    if (to_root || variant == PL_MPI_BCAST || variant == PL_MPI_SCATTER)
        describe_rooted(comm, args, to_root, variant == PL_MPI_REDUCE || variant == PL_MPI_BCAST,
                        op);
    else
        describe_unrooted(comm, args, variant, op);
    /* Only data that must come from everyone proves that everyone has entered. */
    if (variant == PL_MPI_BARRIER || (op->extra && !args->received.counts))
        op->flags |= PL_SYNCHRONOUS;
}

/* `ops[0]` is the collective; its edges follow. Returns the number of all. */
static size_t describe_edges(const struct pl_mpi_comm *comm, const struct pl_mpi_args *args,
                             const struct pl_mpi_neighbours *neighbours, struct pl_op *ops)
{
    size_t count = 1;
    for (int i = 0; i < neighbours->source_count + neighbours->destination_count; i++) {
        bool incoming = i < neighbours->source_count;
        int32_t peer = pl_mpi_peer(comm, neighbours->ranks[i]);
        if (peer == PL_NO_PEER)
            continue;
        uint64_t bytes = incoming
                             ? share(args, &args->received, (uint32_t)i)
                             : share(args, &args->sent, (uint32_t)(i - neighbours->source_count));
        ops[count++] = (struct pl_op){.code = PL_OP_NEIGHBOUR,
                                      .flags = incoming ? PL_INCOMING : 0,
                                      .peer = peer,
                                      .bytes = bytes};
        *(incoming ? &ops[0].extra : &ops[0].bytes) += bytes;
    }
    return count;
}

static int record(const struct pl_mpi_wrapper *wrapper, const struct pl_mpi_args *args,
                  struct pl_call *call, struct pl_mpi_comm *comm, const struct pl_op *ops,
                  size_t count)
{
    if (wrapper->form == PL_MPI_PERSISTENT)
        return pl_mpi_prepare(wrapper, args, call, comm, ops, count);
    pl_call_enter(call, ops, PL_MIN(count, PL_MAX_OPS));
    for (size_t done = PL_MAX_OPS; done < count; done += PL_MAX_OPS)
        pl_call_add_ops(call, ops + done, PL_MIN(count - done, PL_MAX_OPS));
    int result = wrapper->invoke(args);
    pl_call_stop(call);
    return wrapper->form == PL_MPI_NONBLOCKING && count
               ? pl_mpi_leave_posted(call, result, args->requests, comm, ops)
               : pl_mpi_leave(call, result);
}

static int record_with_neighbours(const struct pl_mpi_wrapper *wrapper,
                                  const struct pl_mpi_args *args, struct pl_call *call,
                                  struct pl_mpi_comm *comm)
{
    const struct pl_mpi_neighbours *neighbours = pl_mpi_comm_neighbours(comm);
    if (!neighbours)
        return record(wrapper, args, call, comm, NULL, 0);
    size_t most = 1 + (size_t)neighbours->source_count + (size_t)neighbours->destination_count;
    struct pl_op few[2 * PL_MAX_OPS];
    int program_errno = errno;
    struct pl_op *ops = most <= PL_COUNT(few) ? few : malloc(most * sizeof *ops);
    errno = program_errno;
    if (!ops)
        return record(wrapper, args, call, comm, NULL, 0);
    ops[0] = pl_mpi_collective_op(comm, PL_SHAPE_NEIGHBOURS, pl_mpi_form_flag(wrapper));
    int result =
        record(wrapper, args, call, comm, ops, describe_edges(comm, args, neighbours, ops));
    if (ops != few) {
        PL_KEEP_ERRNO;
        free(ops);
    }
    return result;
}

PL_MPI_ACTION(collective)
{
    struct pl_call call;
    if (!pl_call_begin(&call, wrapper->type, args->frame))
        return wrapper->invoke(args);
    struct pl_mpi_comm *comm = pl_mpi_comm_of(args->comm);
    if (!comm)
        return record(wrapper, args, &call, comm, NULL, 0);
    if (wrapper->variant == PL_MPI_NEIGHBOURS)
        return record_with_neighbours(wrapper, args, &call, comm);
    struct pl_op op = pl_mpi_collective_op(comm, PL_SHAPE_ALL_TO_ALL, pl_mpi_form_flag(wrapper));
    describe(comm, args, wrapper->variant, &op);
    op.tag = terms_of(comm, wrapper, args, &op);
    return record(wrapper, args, &call, comm, &op, 1);
}
