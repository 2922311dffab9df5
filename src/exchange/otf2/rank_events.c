/* The standard events of messages, collectives and one-sided transfers. */
#include "base/text.h"
#include "exchange/otf2/reader.h"

/* Leaves the callback if the archive is Parlens's own. */
#define TAKE(thread)                                                \
    struct pl_otf2_thread *thread = pl_reach_event(context, ticks); \
    if (pl_take_own_operation(thread, attributes))                  \
    return OTF2_CALLBACK_SUCCESS

static OTF2_CallbackCode operate(struct pl_otf2_thread *thread, enum pl_kind kind,
                                 const struct pl_op *ops, size_t count)
{
    static const char *const names[PL_KIND_COUNT] = {[PL_KIND_SEND] = "(send)",
                                                     [PL_KIND_RECEIVE] = "(receive)",
                                                     [PL_KIND_PUT] = "(put)",
                                                     [PL_KIND_GET] = "(get)",
                                                     [PL_KIND_ATOMIC] = "(atomic)",
                                                     [PL_KIND_LOCK] = "(lock)",
                                                     [PL_KIND_COLLECTIVE] = "(collective)",
                                                     [PL_KIND_COMPLETION] = "(completion)"};
    if (thread->is_looking_ahead)
        return OTF2_CALLBACK_SUCCESS;
    if (ops->code == PL_OP_COMPLETED || ops->code == PL_OP_RECEIVED ||
        (ops->group && ops->peer != PL_OUTSIDE))
        pl_nest_operate(&thread->nest, thread->time, thread->time, names[kind], kind, ops, count);
    else
        thread->used--;
    return OTF2_CALLBACK_SUCCESS;
}

static const char *call_name(const struct pl_otf2_thread *thread)
{
    const struct pl_routine *call = pl_nest_call(&thread->nest);
    return call ? call->name : "";
}

static struct pl_op op_with(struct pl_otf2_thread *thread, enum pl_op_code code,
                            enum pl_entry_sort sort, uint32_t id, uint32_t member)
{
    const struct pl_known_group *group = pl_known_group(thread->process, sort, id);
    return (struct pl_op){.code = (uint8_t)code,
                          .group = group->number,
                          .peer = member == OTF2_UNDEFINED_UINT32
                                      ? PL_NO_PEER
                                      : pl_peer_in(thread->process, group, member)};
}

static struct pl_op message(struct pl_otf2_thread *thread, enum pl_op_code code, uint32_t member,
                            uint32_t comm, uint32_t tag, uint64_t bytes)
{
    struct pl_op op = op_with(thread, code, PL_COMM, comm, member);
    const struct pl_routine *call = pl_nest_call(&thread->nest);
    op.peer = op.peer < 0 ? PL_OUTSIDE : op.peer;
    op.flags = code == PL_OP_SEND && call ? call->model.flags : 0;
    op.tag = (int32_t)(tag & INT32_MAX);
    op.bytes = bytes;
    return op;
}

/* Requests. In the first pass their ids lead to outcomes, and in the second to their numbers. */

/* NULL in the first pass. */
static const struct pl_op *post(struct pl_otf2_thread *thread, uint64_t request)
{
    struct pl_otf2_process *process = thread->process;
    pl_map_take(&thread->requests, request, 0);
    if (thread->is_looking_ahead) {
        pl_map_set(&thread->requests, request, 0, process->outcomes.count);
        PL_SPILL_APPEND(&process->spill, process->outcomes);
        return NULL;
    }
    uint32_t index = process->posts++;
    return index < process->outcomes.count ? PL_SPILL_AT(process->outcomes, index) : NULL;
}

static OTF2_CallbackCode start(struct pl_otf2_thread *thread, uint64_t request, enum pl_kind kind,
                               struct pl_op op)
{
    uint64_t before = thread->nest.requests;
    op.flags |= PL_NONBLOCKING;
    operate(thread, kind, &op, 1);
    if (thread->nest.requests > before)
        pl_map_set(&thread->requests, request, 0, (uint32_t)thread->nest.requests & INT32_MAX);
    return OTF2_CALLBACK_SUCCESS;
}

/* False if this thread has not started it. */
static bool finish(struct pl_otf2_thread *thread, uint64_t request, struct pl_op outcome,
                   struct pl_op end)
{
    uint32_t number = pl_map_take(&thread->requests, request, 0);
    if (number != PL_NONE && thread->is_looking_ahead) {
        *PL_SPILL_AT(thread->process->outcomes, number) = outcome;
    } else if (number != PL_NONE) {
        end.extra = (thread->nest.requests + 1 - number) & INT32_MAX;
        operate(thread, PL_KIND_COMPLETION, &end, 1);
    }
    return number != PL_NONE;
}

static OTF2_CallbackCode start_as_it_ends(struct pl_otf2_thread *thread, uint64_t request,
                                          enum pl_kind kind)
{
    const struct pl_op *outcome = post(thread, request);
    if (outcome && (outcome->code == PL_OP_RECEIVE || outcome->code == PL_OP_COLLECTIVE))
        return start(thread, request, kind, *outcome);
    thread->catalogue->draft->gaps[PL_GAP_ENDS] += outcome && !outcome->code;
    return OTF2_CALLBACK_SUCCESS;
}

static const struct pl_op COMPLETED = {.code = PL_OP_COMPLETED};

/* Messages */

PL_ON_EVENT(MpiSend, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    TAKE(thread);
    struct pl_op op = message(thread, PL_OP_SEND, receiver, comm, tag, bytes);
    return operate(thread, PL_KIND_SEND, &op, 1);
}

/* One without an end is taken to have needed none. */
PL_ON_EVENT(MpiIsend, uint32_t receiver, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
            uint64_t request)
{
    TAKE(thread);
    struct pl_op op = message(thread, PL_OP_SEND, receiver, comm, tag, bytes);
    const struct pl_op *outcome = post(thread, request);
    if (outcome && outcome->code)
        return start(thread, request, PL_KIND_SEND, op);
    op.flags = PL_BUFFERED;
    return operate(thread, PL_KIND_SEND, &op, 1);
}

PL_ON_EVENT(MpiIsendComplete, uint64_t request)
{
    TAKE(thread);
    finish(thread, request, COMPLETED, COMPLETED);
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(MpiRequestCancelled, uint64_t request)
{
    TAKE(thread);
    finish(thread, request, COMPLETED,
           (struct pl_op){.code = PL_OP_COMPLETED, .flags = PL_CANCELLED});
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(MpiRequestTest, uint64_t request PL_UNUSED)
{
    TAKE(thread);
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(MpiIrecvRequest, uint64_t request)
{
    TAKE(thread);
    return start_as_it_ends(thread, request, PL_KIND_RECEIVE);
}

static OTF2_CallbackCode receive(struct pl_otf2_thread *thread, struct pl_op op,
                                 const uint64_t *request)
{
    struct pl_op ops[] = {
        op, {.code = PL_OP_RECEIVED, .peer = op.peer, .tag = op.tag, .bytes = op.bytes}};
    return request && finish(thread, *request, ops[0], ops[1])
               ? OTF2_CALLBACK_SUCCESS
               : operate(thread, PL_KIND_RECEIVE, ops, 2);
}

PL_ON_EVENT(MpiRecv, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes)
{
    TAKE(thread);
    return receive(thread, message(thread, PL_OP_RECEIVE, sender, comm, tag, bytes), NULL);
}

PL_ON_EVENT(MpiIrecv, uint32_t sender, OTF2_CommRef comm, uint32_t tag, uint64_t bytes,
            uint64_t request)
{
    TAKE(thread);
    return receive(thread, message(thread, PL_OP_RECEIVE, sender, comm, tag, bytes), &request);
}

/* Collectives */

static enum pl_shape shape_of(OTF2_CollectiveOp which)
{
    switch (which) {
    case OTF2_COLLECTIVE_OP_BARRIER:
    case OTF2_COLLECTIVE_OP_DESTROY_HANDLE:
        return PL_SHAPE_BARRIER;
    case OTF2_COLLECTIVE_OP_BCAST:
    case OTF2_COLLECTIVE_OP_SCATTER:
    case OTF2_COLLECTIVE_OP_SCATTERV:
        return PL_SHAPE_FROM_ROOT;
    case OTF2_COLLECTIVE_OP_REDUCE:
    case OTF2_COLLECTIVE_OP_GATHER:
    case OTF2_COLLECTIVE_OP_GATHERV:
        return PL_SHAPE_TO_ROOT;
    case OTF2_COLLECTIVE_OP_SCAN:
    case OTF2_COLLECTIVE_OP_EXSCAN:
        return PL_SHAPE_PREFIX;
    default:
        return PL_SHAPE_ALL_TO_ALL;
    }
}

static struct pl_op collective(struct pl_otf2_thread *thread, OTF2_CollectiveOp which,
                               enum pl_entry_sort sort, uint32_t id, uint32_t root, uint64_t sent,
                               uint64_t received)
{
    enum pl_shape shape = shape_of(which);
    bool names_root = (shape == PL_SHAPE_FROM_ROOT || shape == PL_SHAPE_TO_ROOT) &&
                      root < OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    struct pl_op op =
        op_with(thread, PL_OP_COLLECTIVE, sort, id, names_root ? root : OTF2_UNDEFINED_UINT32);
    op.peer = root == OTF2_COLLECTIVE_ROOT_SELF ? (int32_t)thread->process->rank : op.peer;
    op.detail = (uint16_t)shape;
    op.bytes = sent;
    op.extra = received;
    /* Only these prove that everyone has entered. */
    if ((which == OTF2_COLLECTIVE_OP_BARRIER && sort == PL_COMM) ||
        (received &&
         (which == OTF2_COLLECTIVE_OP_ALLREDUCE || which == OTF2_COLLECTIVE_OP_ALLGATHER ||
          which == OTF2_COLLECTIVE_OP_ALLTOALL)))
        op.flags = PL_SYNCHRONOUS;
    return op;
}

PL_ON_EVENT(MpiCollectiveBegin)
{
    TAKE(thread);
    /* eztrace's only sign of a non-blocking one. */
    thread->catalogue->draft->gaps[PL_GAP_ENDS] +=
        pl_starts_with(call_name(thread), "MPI_I") && !pl_matches(call_name(thread), "MPI_In*");
    return OTF2_CALLBACK_SUCCESS;
}

PL_ON_EVENT(MpiCollectiveEnd, OTF2_CollectiveOp which, OTF2_CommRef comm, uint32_t root,
            uint64_t sent, uint64_t received)
{
    TAKE(thread);
    struct pl_op op = collective(thread, which, PL_COMM, comm, root, sent, received);
    return operate(thread, PL_KIND_COLLECTIVE, &op, 1);
}

PL_ON_EVENT(NonBlockingCollectiveRequest, uint64_t request)
{
    TAKE(thread);
    return start_as_it_ends(thread, request, PL_KIND_COLLECTIVE);
}

PL_ON_EVENT(NonBlockingCollectiveComplete, OTF2_CollectiveOp which, OTF2_CommRef comm,
            uint32_t root, uint64_t sent, uint64_t received, uint64_t request)
{
    TAKE(thread);
    finish(thread, request, collective(thread, which, PL_COMM, comm, root, sent, received),
           COMPLETED);
    return OTF2_CALLBACK_SUCCESS;
}

/* One-sided */

PL_ON_EVENT(RmaCollectiveEnd, OTF2_CollectiveOp which, OTF2_RmaSyncLevel level,
            OTF2_RmaWinRef window, uint32_t root, uint64_t sent, uint64_t received)
{
    TAKE(thread);
    struct pl_op op = collective(thread, which, PL_WINDOW, window, root, sent, received);
    if (which == OTF2_COLLECTIVE_OP_BARRIER)
        op.flags = pl_equal(call_name(thread), "MPI_Win_fence") ? PL_EPOCH
                   : level & OTF2_RMA_SYNC_LEVEL_PROCESS        ? PL_SYNCHRONOUS
                                                                : 0;
    return operate(thread, PL_KIND_COLLECTIVE, &op, 1);
}

static OTF2_CallbackCode transfer(struct pl_otf2_thread *thread, enum pl_op_code code,
                                  uint32_t window, uint32_t target, uint64_t bytes, unsigned manner)
{
    struct pl_op op = op_with(thread, code, PL_WINDOW, window, target);
    op.peer = op.peer < 0 ? PL_OUTSIDE : op.peer;
    op.detail = (uint16_t)(PL_DEFERRED | manner);
    op.bytes = bytes;
    return operate(thread, PL_KIND_PUT + (code - PL_OP_PUT), &op, 1);
}

PL_ON_EVENT(RmaPut, OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t id PL_UNUSED)
{
    TAKE(thread);
    return transfer(thread, PL_OP_PUT, window, target, bytes, 0);
}

PL_ON_EVENT(RmaGet, OTF2_RmaWinRef window, uint32_t target, uint64_t bytes, uint64_t id PL_UNUSED)
{
    TAKE(thread);
    return transfer(thread, PL_OP_GET, window, target, bytes, 0);
}

PL_ON_EVENT(RmaAtomic, OTF2_RmaWinRef window, uint32_t target, OTF2_RmaAtomicType type PL_UNUSED,
            uint64_t sent, uint64_t received, uint64_t id PL_UNUSED)
{
    TAKE(thread);
    return transfer(thread, PL_OP_ATOMIC, window, target, PL_MAX(sent, received),
                    (received ? PL_FETCHES : 0U) | (sent ? 0U : PL_READS_ONLY));
}

/* It ends the call's own transfer, or else earlier ones. */
static OTF2_CallbackCode complete(struct pl_otf2_thread *thread, uint32_t window)
{
    struct pl_op *last = thread->nest.ops.count ? &PL_LAST(thread->nest.ops) : NULL;
    struct pl_op op = op_with(thread, PL_OP_FLUSH, PL_WINDOW, window, OTF2_UNDEFINED_UINT32);
    op.peer = PL_ANY;
    if (last && pl_is_one_sided(last->code))
        last->detail &= (uint16_t)~PL_DEFERRED;
    else if (pl_nest_call(&thread->nest) && !(last && last->code == PL_OP_FLUSH))
        operate(thread, PL_KIND_COMPLETION, &op, 1);
    return OTF2_CALLBACK_SUCCESS;
}

#define ON_COMPLETION(what)                                         \
    PL_ON_EVENT(what, OTF2_RmaWinRef window, uint64_t id PL_UNUSED) \
    {                                                               \
        TAKE(thread);                                               \
        return complete(thread, window);                            \
    }

ON_COMPLETION(RmaOpCompleteBlocking)
ON_COMPLETION(RmaOpCompleteNonBlocking)
ON_COMPLETION(RmaOpCompleteRemote)

static OTF2_CallbackCode lock(struct pl_otf2_thread *thread, enum pl_op_code code, uint32_t window,
                              uint32_t target, uint64_t id, bool is_shared)
{
    struct pl_op op = op_with(thread, code, PL_WINDOW, window, target);
    uint64_t name = pl_hash(pl_pair(window, target), id);
    if (code == PL_OP_RELEASE)
        is_shared = pl_map_take(&thread->requests, name, 1) != PL_NONE;
    else if (is_shared)
        pl_map_set(&thread->requests, name, 1, 0);
    op.detail = is_shared ? PL_SHARED : 0;
    op.extra = id;
    return operate(thread, PL_KIND_LOCK, &op, 1);
}

#define ON_LOCK(what)                                                                          \
    PL_ON_EVENT(what, OTF2_RmaWinRef window, uint32_t target, uint64_t id, OTF2_LockType type) \
    {                                                                                          \
        TAKE(thread);                                                                          \
        return lock(thread, PL_OP_ACQUIRE, window, target, id, type == OTF2_LOCK_SHARED);      \
    }

ON_LOCK(RmaRequestLock)
ON_LOCK(RmaAcquireLock)

PL_ON_EVENT(RmaReleaseLock, OTF2_RmaWinRef window, uint32_t target, uint64_t id)
{
    TAKE(thread);
    return lock(thread, PL_OP_RELEASE, window, target, id, false);
}

/* Only the call's name says which step of an epoch it is. */
PL_ON_EVENT(RmaGroupSync, OTF2_RmaSyncLevel level PL_UNUSED, OTF2_RmaWinRef window,
            OTF2_GroupRef group)
{
    enum {
        POSTED,
        DONE
    };
    static const struct {
        const char *names;
        struct pl_op op;
    } steps[] = {{"MPI_Win_post", {.code = PL_OP_SIGNAL, .tag = POSTED}},
                 {"MPI_Win_start", {.code = PL_OP_AWAIT, .detail = PL_PEEKS, .tag = POSTED}},
                 {"MPI_Win_complete", {.code = PL_OP_AWAIT, .tag = POSTED}},
                 {"MPI_Win_complete", {.code = PL_OP_SIGNAL, .tag = DONE}},
                 {"MPI_Win_wait MPI_Win_test", {.code = PL_OP_AWAIT, .tag = DONE}}};
    TAKE(thread);
    pl_rank_list partners = {0};
    pl_list_ranks(thread->catalogue, group, thread->process->rank, &partners);
    for (size_t i = 0; i < PL_COUNT(steps); i++) {
        struct pl_op op = steps[i].op;
        op.flags = PL_EPOCH;
        op.group = pl_known_group(thread->process, PL_WINDOW, window)->number;
        for (size_t k = 0; k < partners.count && pl_matches(call_name(thread), steps[i].names);
             k++) {
            op.peer = partners.at[k];
            operate(thread, PL_KIND_COMPLETION, &op, 1);
        }
    }
    PL_RELEASE(partners);
    return OTF2_CALLBACK_SUCCESS;
}

/* These add nothing to their calls. */
#define ON_BARE(what, ...)            \
    PL_ON_EVENT(what, ##__VA_ARGS__)  \
    {                                 \
        TAKE(thread);                 \
        return OTF2_CALLBACK_SUCCESS; \
    }

ON_BARE(RmaCollectiveBegin)
ON_BARE(RmaWaitChange, OTF2_RmaWinRef window PL_UNUSED)
ON_BARE(RmaWinCreate, OTF2_RmaWinRef window PL_UNUSED)
ON_BARE(RmaWinDestroy, OTF2_RmaWinRef window PL_UNUSED)
ON_BARE(CommCreate, OTF2_CommRef comm PL_UNUSED)
ON_BARE(CommDestroy, OTF2_CommRef comm PL_UNUSED)

void pl_use_rank_events(OTF2_EvtReaderCallbacks *callbacks)
{
    PL_USE_EVENT(MpiSend), PL_USE_EVENT(MpiIsend), PL_USE_EVENT(MpiIsendComplete);
    PL_USE_EVENT(MpiRecv), PL_USE_EVENT(MpiIrecvRequest), PL_USE_EVENT(MpiIrecv);
    PL_USE_EVENT(MpiRequestCancelled), PL_USE_EVENT(MpiRequestTest);
    PL_USE_EVENT(MpiCollectiveBegin), PL_USE_EVENT(MpiCollectiveEnd);
    PL_USE_EVENT(NonBlockingCollectiveRequest), PL_USE_EVENT(NonBlockingCollectiveComplete);
    PL_USE_EVENT(RmaCollectiveBegin), PL_USE_EVENT(RmaCollectiveEnd), PL_USE_EVENT(RmaGroupSync);
    PL_USE_EVENT(RmaPut), PL_USE_EVENT(RmaGet), PL_USE_EVENT(RmaAtomic);
    PL_USE_EVENT(RmaOpCompleteBlocking), PL_USE_EVENT(RmaOpCompleteNonBlocking);
    PL_USE_EVENT(RmaOpCompleteRemote), PL_USE_EVENT(RmaWaitChange);
    PL_USE_EVENT(RmaRequestLock), PL_USE_EVENT(RmaAcquireLock), PL_USE_EVENT(RmaReleaseLock);
    PL_USE_EVENT(RmaWinCreate), PL_USE_EVENT(RmaWinDestroy);
    PL_USE_EVENT(CommCreate), PL_USE_EVENT(CommDestroy);
}
