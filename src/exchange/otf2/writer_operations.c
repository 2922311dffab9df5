/* Each operation is one event, which carries it as attributes too. One that OTF2 has no event for
 * is a parameter. */
#include "base/text.h"
#include "exchange/otf2/writer.h"
#include "format/fold.h"
#include "format/signature.h"

struct call {
    struct pl_otf2_writer *writer;
    const struct pl_run_thread *thread;
    struct pl_otf2_location *location;
    uint64_t time;
    const struct pl_slice *slice;
    const struct pl_path *path;
};

/* Both are true, so that a function can return them to say that it has written the event. */
#define WRITE(event, ...)                                                                 \
    (OTF2_EvtWriter_##event(call->location->events, call->writer->attributes, call->time, \
                            ##__VA_ARGS__),                                               \
     true)
#define WRITE_BARE(event, ...) \
    (OTF2_EvtWriter_##event(call->location->events, NULL, call->time, ##__VA_ARGS__), true)

void pl_add_otf2_operation(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                           const struct pl_op *op)
{
    const struct pl_group *group = pl_find_group(&thread->process->traced, op->group);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_HEAD, op->head);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_GROUP,
                          op->flags & PL_OTHER_THREAD ? pl_otf2_stream(thread->process, op->group)
                          : group                     ? pl_otf2_comm(writer, group) + 1
                                                      : 0);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_PEER, (uint32_t)op->peer);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_TAG, (uint32_t)op->tag);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_BYTES, op->bytes);
    pl_add_otf2_attribute(writer, PL_ATTRIBUTE_EXTRA, op->extra);
}

/* Its place among the members, or on the other side if there is one; else OTF2_UNDEFINED_UINT32. */
static uint32_t index_of(const struct pl_group *group, int32_t rank)
{
    uint64_t first = group->facts.other_size ? group->facts.size : 0;
    uint64_t place = 0;
    PL_EACH (run, group->members) {
        int64_t distance = (int64_t)rank - run->first;
        int64_t steps = run->stride ? distance / run->stride : 0;
        if (rank >= 0 && steps >= 0 && steps < run->count && steps * run->stride == distance &&
            place + (uint64_t)steps >= first)
            return (uint32_t)(place + (uint64_t)steps - first);
        place += run->count;
    }
    return OTF2_UNDEFINED_UINT32;
}

static size_t count_ops(const struct call *call, enum pl_op_code code)
{
    size_t count = 0;
    for (size_t i = 0; i < call->slice->op_count; i++)
        count += call->slice->ops[i].op.code == code;
    return count;
}

/* Collectives */

static OTF2_CollectiveOp collective_of(const char *name, const struct pl_op *op)
{
    static const char *const names[] = {"Barrier",
                                        "Bcast",
                                        "Gather",
                                        "Gatherv",
                                        "Scatter",
                                        "Scatterv",
                                        "Allgather",
                                        "Allgatherv",
                                        "Alltoall",
                                        "Alltoallv",
                                        "Alltoallw",
                                        "Allreduce",
                                        "Reduce",
                                        "Reduce_scatter",
                                        "Scan",
                                        "Exscan",
                                        "Reduce_scatter_block"};
    for (size_t i = 0; pl_starts_with(name, "MPI_") && i < PL_COUNT(names); i++)
        if (pl_equal(name + strlen("MPI_"), names[i]))
            return (OTF2_CollectiveOp)i;
    union pl_terms terms = {.tag = op->tag};
    if (pl_ends_with(name, "_free") || pl_ends_with(name, "inalize"))
        return OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
    switch (op->detail) {
    case PL_SHAPE_BARRIER:
        return OTF2_COLLECTIVE_OP_BARRIER;
    case PL_SHAPE_FROM_ROOT:
        return terms.balance == PL_BALANCE_SCATTERS ? OTF2_COLLECTIVE_OP_SCATTER
                                                    : OTF2_COLLECTIVE_OP_BCAST;
    case PL_SHAPE_TO_ROOT:
        return terms.balance == PL_BALANCE_GATHERS ? OTF2_COLLECTIVE_OP_GATHER
                                                   : OTF2_COLLECTIVE_OP_REDUCE;
    case PL_SHAPE_PREFIX:
        return OTF2_COLLECTIVE_OP_SCAN;
    default:
        return terms.balance == PL_BALANCE_GATHERS    ? OTF2_COLLECTIVE_OP_ALLGATHER
               : terms.balance == PL_BALANCE_SCATTERS ? OTF2_COLLECTIVE_OP_REDUCE_SCATTER
               : terms.reduction                      ? OTF2_COLLECTIVE_OP_ALLREDUCE
               : terms.which || op->bytes             ? OTF2_COLLECTIVE_OP_ALLTOALL
                                                      : OTF2_COLLECTIVE_OP_CREATE_HANDLE;
    }
}

static uint32_t root_of(const struct call *call, const struct pl_group *group,
                        const struct pl_op *op)
{
    bool has_root = op->detail == PL_SHAPE_FROM_ROOT || op->detail == PL_SHAPE_TO_ROOT;
    if (!has_root || !group->facts.other_size)
        return has_root ? index_of(group, op->peer) : OTF2_COLLECTIVE_ROOT_NONE;
    return op->peer == (int32_t)call->thread->process->rank ? OTF2_COLLECTIVE_ROOT_SELF
           : op->peer < 0                                   ? OTF2_COLLECTIVE_ROOT_THIS_GROUP
                                                            : index_of(group, op->peer);
}

static bool is_of_window(const struct call *call)
{
    return pl_paradigm_of(call->path) != OTF2_PARADIGM_MPI ||
           pl_matches(call->path->name, "MPI_Win_fence MPI_Win_free");
}

static const struct pl_group *group_of(const struct call *call, const struct pl_paired_op *paired)
{
    const struct pl_op *op = &paired->posted;
    bool has_failed = call->slice->mishap && call->slice->mishap != PL_OP_UNFINISHED;
    return has_failed || (op->code == PL_OP_COLLECTIVE && op->detail == PL_SHAPE_NEIGHBOURS)
               ? NULL
               : pl_find_group(&call->thread->process->traced, op->group);
}

static bool write_collective(struct call *call, const struct pl_paired_op *paired,
                             const struct pl_group *group, OTF2_CommRef comm)
{
    const struct pl_op *op = &paired->posted;
    bool posts = paired->op.code == PL_OP_COLLECTIVE;
    OTF2_CollectiveOp which = collective_of(posts ? call->path->name : "", op);
    uint32_t root = root_of(call, group, op);
    if (paired->request)
        return posts ? WRITE(NonBlockingCollectiveRequest, paired->request)
                     : WRITE(NonBlockingCollectiveComplete, which, comm, root, op->bytes, op->extra,
                             paired->request);
    if (!is_of_window(call))
        return WRITE(MpiCollectiveEnd, which, comm, root, op->bytes, op->extra);
    OTF2_RmaSyncLevel level = (op->detail == PL_SHAPE_BARRIER ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0) |
                              (op->flags & PL_SYNCHRONOUS ? OTF2_RMA_SYNC_LEVEL_PROCESS : 0);
    return WRITE(RmaCollectiveEnd, which, level, pl_otf2_window(call->writer, comm), root,
                 op->bytes, op->extra);
}

/* Messages */

static bool write_message(struct call *call, const struct pl_paired_op *paired,
                          const struct pl_group *group, OTF2_CommRef comm)
{
    const struct pl_op *op = &paired->op;
    uint32_t peer = index_of(group, op->peer);
    uint32_t tag = (uint32_t)op->tag;
    if (op->flags & PL_CANCELLED)
        return WRITE(MpiRequestCancelled, paired->request);
    if (op->code == PL_OP_RECEIVE)
        return paired->request && WRITE(MpiIrecvRequest, paired->request);
    if (op->code == PL_OP_COMPLETED)
        return paired->posted.code == PL_OP_SEND && WRITE(MpiIsendComplete, paired->request);
    if (peer == OTF2_UNDEFINED_UINT32)
        return false;
    if (op->code == PL_OP_SEND)
        return paired->request ? WRITE(MpiIsend, peer, comm, tag, op->bytes, paired->request)
                               : WRITE(MpiSend, peer, comm, tag, op->bytes);
    return paired->request ? WRITE(MpiIrecv, peer, comm, tag, op->bytes, paired->request)
                           : WRITE(MpiRecv, peer, comm, tag, op->bytes);
}

/* One-sided. The transfers under way in a window share one id. */

enum {
    BLOCKING_ID,
    DEFERRED_ID
};

static bool write_transfer(struct call *call, const struct pl_op *op, OTF2_RmaWinRef window,
                           uint32_t peer)
{
    uint64_t id = op->detail & PL_DEFERRED ? DEFERRED_ID : BLOCKING_ID;
    if (op->code == PL_OP_ATOMIC)
        (void)WRITE(RmaAtomic, window, peer,
                    op->detail & PL_FETCHES ? OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE
                                            : OTF2_RMA_ATOMIC_TYPE_ACCUMULATE,
                    pl_bytes_out(op), pl_bytes_in(op), id);
    else
        (void)(op->code == PL_OP_PUT ? WRITE(RmaPut, window, peer, op->bytes, id)
                                     : WRITE(RmaGet, window, peer, op->bytes, id));
    if (id == BLOCKING_ID)
        return WRITE_BARE(RmaOpCompleteBlocking, window, id);
    PL_EACH (known, call->location->unfinished)
        if (*known == window)
            return true;
    PL_PUSH(call->location->unfinished, window);
    return true;
}

static void complete_transfers(struct call *call)
{
    PL_EACH (window, call->location->unfinished)
        (void)WRITE_BARE(RmaOpCompleteNonBlocking, *window, DEFERRED_ID);
    call->location->unfinished.count = 0;
}

/* The first signal of an epoch stands for those to all its partners. */
static bool write_epoch(struct call *call, const struct pl_op *op, OTF2_RmaWinRef window)
{
    if (op != &call->slice->ops->op)
        return false;
    struct pl_otf2_group partners = {OTF2_PARADIGM_MPI};
    for (size_t i = 0; i < call->slice->op_count; i++) {
        const struct pl_op *each = &call->slice->ops[i].op;
        if (each->code == op->code && (uint32_t)each->peer < call->writer->export->run->size)
            PL_PUSH(partners.members, (uint64_t)each->peer);
    }
    bool opens = op->code == PL_OP_SIGNAL || op->detail & PL_PEEKS;
    return WRITE(RmaGroupSync,
                 opens ? OTF2_RMA_SYNC_LEVEL_NONE
                       : OTF2_RMA_SYNC_LEVEL_PROCESS | OTF2_RMA_SYNC_LEVEL_MEMORY,
                 window, pl_otf2_group(call->writer, partners));
}

static bool write_one_sided(struct call *call, const struct pl_op *op, const struct pl_group *group,
                            OTF2_CommRef comm)
{
    OTF2_RmaWinRef window = pl_otf2_window(call->writer, comm);
    uint32_t peer = index_of(group, op->peer);
    if (pl_is_one_sided(op->code))
        return peer != OTF2_UNDEFINED_UINT32 && write_transfer(call, op, window, peer);
    if (op->flags & PL_EPOCH)
        return write_epoch(call, op, window);
    if (op->code == PL_OP_AWAIT)
        return WRITE(RmaWaitChange, window);
    if (op->peer < 0 && count_ops(call, op->code) > 1)
        return false;
    if (op->code == PL_OP_RELEASE)
        return WRITE(RmaReleaseLock, window, peer, op->extra);
    bool is_shared = op->detail & PL_SHARED || pl_ends_with(call->path->name, "_all");
    return op->code == PL_OP_ACQUIRE && !count_ops(call, PL_OP_FLUSH) &&
           WRITE(RmaAcquireLock, window, peer, op->extra,
                 is_shared ? OTF2_LOCK_SHARED : OTF2_LOCK_EXCLUSIVE);
}

/* Threads */

static bool write_lock(struct call *call, const struct pl_op *op)
{
    struct pl_otf2_writer *writer = call->writer;
    uint32_t *acquisitions =
        PL_FIND_OR_ADD(writer->acquisitions, writer->lock_ids,
                       pl_hash((uintptr_t)call->thread->process, (uint32_t)op->tag), op->extra);
    uint32_t id = (uint32_t)(acquisitions - writer->acquisitions.at);
    OTF2_Paradigm paradigm = pl_paradigm_of(call->path);
    if (op->code == PL_OP_ACQUIRE) {
        pl_map_set(&writer->lock_orders, call->thread->index, id, ++*acquisitions);
        return WRITE(ThreadAcquireLock, paradigm, id, *acquisitions);
    }
    /* A lock that was free is only counted, so its release may be the first sign of it. */
    uint32_t order = pl_map_take(&writer->lock_orders, call->thread->index, id);
    if (order == PL_NONE)
        OTF2_EvtWriter_ThreadAcquireLock(call->location->events, NULL, call->time, paradigm, id,
                                         order = ++*acquisitions);
    return WRITE(ThreadReleaseLock, paradigm, id, order);
}

static bool write_thread_event(struct call *call, const struct pl_op *op)
{
    struct pl_otf2_writer *writer = call->writer;
    const struct pl_process *process = call->thread->process;
    bool is_met = !count_ops(call, PL_OP_UNMET) && !call->slice->mishap;
    if (op->code == PL_OP_RELEASE || (op->code == PL_OP_ACQUIRE && is_met))
        return !(op->detail & PL_DEPENDENCE) && write_lock(call, op);
    call->location->is_joining_team |= op->code == PL_OP_RUN && op->detail == PL_SPAWNED_TEAM;
    if (op->code < PL_OP_SPAWN || op->code > PL_OP_FINISH || !is_met ||
        pl_paradigm_of(call->path) != OTF2_PARADIGM_PTHREAD)
        return false;
    OTF2_CommRef all = pl_otf2_team(writer, process, OTF2_PARADIGM_PTHREAD);
    if (op->code == PL_OP_SPAWN)
        return WRITE(ThreadCreate, all, op->extra);
    if (op->code == PL_OP_RUN) {
        pl_map_set(&writer->thread_ends, (uintptr_t)process, op->bytes, call->thread->index);
        return WRITE(ThreadBegin, all, call->location->thread_number = op->extra);
    }
    if (op->code == PL_OP_FINISH)
        return WRITE(ThreadEnd, all, call->location->thread_number);
    uint32_t joined = pl_map_take(&writer->thread_ends, (uintptr_t)process, op->extra);
    return joined != PL_NONE && WRITE(ThreadWait, all, writer->locations[joined].thread_number);
}

static bool write_standard(struct call *call, const struct pl_paired_op *paired)
{
    const struct pl_op *op = &paired->op;
    if (op->code == PL_OP_ADD || op->code == PL_OP_SET) {
        pl_write_otf2_value(call->writer, call->thread, (int64_t)call->time, call->path->name, "#",
                            call->slice->value);
        return true;
    }
    if (!paired->posted.group)
        return write_thread_event(call, op);
    const struct pl_group *group = group_of(call, paired);
    if (!group)
        return false;
    OTF2_CommRef comm = pl_otf2_comm(call->writer, group);
    unsigned posted = paired->posted.code;
    if (posted == PL_OP_COLLECTIVE)
        return write_collective(call, paired, group, comm);
    if (posted == PL_OP_SEND || posted == PL_OP_RECEIVE)
        return write_message(call, paired, group, comm);
    return op->code >= PL_OP_PUT && op->code <= PL_OP_AWAIT &&
           write_one_sided(call, op, group, comm);
}

static bool belongs_at_end(const struct pl_paired_op *paired)
{
    switch (paired->op.code) {
    case PL_OP_COLLECTIVE:
        return !paired->request;
    case PL_OP_RECEIVED:
    case PL_OP_COMPLETED:
    case PL_OP_ACQUIRE:
    case PL_OP_AWAIT:
    case PL_OP_RUN:
    case PL_OP_JOIN:
        return true;
    default:
        return false;
    }
}

void pl_write_otf2_operations(struct pl_otf2_writer *writer, const struct pl_run_thread *thread,
                              int64_t time, const struct pl_slice *slice, bool at_end)
{
    struct call *call =
        &(struct call){writer,         thread, &writer->locations[thread->index],
                       (uint64_t)time, slice,  &writer->export->paths->nodes.at[slice->path]};
    bool is_late = false;
    for (size_t i = 0; i < slice->op_count; i++) {
        const struct pl_paired_op *paired = &slice->ops[i];
        const struct pl_op *op = &paired->op;
        bool is_blocking = op->code == PL_OP_COLLECTIVE && !paired->request;
        if (!at_end && is_blocking && group_of(call, paired))
            (void)(is_of_window(call) ? WRITE_BARE(RmaCollectiveBegin)
                                      : WRITE_BARE(MpiCollectiveBegin));
        if (at_end &&
            (op->code == PL_OP_FLUSH || (op->flags & PL_EPOCH && op->code == PL_OP_AWAIT) ||
             (is_blocking && is_of_window(call))))
            complete_transfers(call);
        if ((is_late |= belongs_at_end(paired)) != at_end)
            continue;
        pl_add_otf2_operation(writer, thread, op);
        if (!write_standard(call, paired))
            (void)WRITE(ParameterUnsignedInt, PL_PARAMETER_OPERATION, op->code);
    }
}
