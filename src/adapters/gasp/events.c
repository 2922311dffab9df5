#include "adapters/gasp/events.h"

#define EVENT(constant, tag, name, kind, action, ...)                          \
    {                                                                          \
#constant, {name, PL_KIND_##kind }, tag, PL_GASP_##action, __VA_ARGS__ \
    }

const struct pl_gasp_event pl_gasp_events[PL_GASP_EVENT_COUNT] = {
    EVENT(C_FUNC, 1, "", REGION, FUNCTION, ""),
    EVENT(C_MALLOC, 2, "malloc", MEMORY, TIMED, ""),
    EVENT(C_REALLOC, 3, "realloc", MEMORY, TIMED, ""),
    EVENT(C_FREE, 4, "free", MEMORY, TIMED, ""),
    EVENT(UPC_COLLECTIVE_EXIT, 5, "upc_exit", SHUTDOWN, COLLECTIVE, ""),
    EVENT(UPC_NONCOLLECTIVE_EXIT, 6, "upc_global_exit", SHUTDOWN, TIMED, ""),
    EVENT(UPC_NOTIFY, 7, "upc_notify", BARRIER, NOTIFY, ""),
    EVENT(UPC_WAIT, 8, "upc_wait", BARRIER, WAIT, ""),
    EVENT(UPC_BARRIER, 9, "upc_barrier", BARRIER, COLLECTIVE, ""),
    EVENT(UPC_FENCE, 10, "upc_fence", COMPLETION, FLUSH, ""),
    EVENT(UPC_FORALL, 11, "upc_forall", REGION, FORALL, ""),
    EVENT(UPC_GLOBAL_ALLOC, 12, "upc_global_alloc", MEMORY, TIMED, ""),
    EVENT(UPC_ALL_ALLOC, 13, "upc_all_alloc", MEMORY, COLLECTIVE, ""),
    EVENT(UPC_ALLOC, 14, "upc_alloc", MEMORY, TIMED, ""),
    EVENT(UPC_FREE, 15, "upc_free", MEMORY, TIMED, ""),
    EVENT(UPC_GLOBAL_LOCK_ALLOC, 16, "upc_global_lock_alloc", MEMORY, TIMED, ""),
    EVENT(UPC_ALL_LOCK_ALLOC, 17, "upc_all_lock_alloc", MEMORY, COLLECTIVE, ""),
    EVENT(UPC_LOCK_FREE, 18, "upc_lock_free", MEMORY, TIMED, ""),
    EVENT(UPC_LOCK, 19, "upc_lock", LOCK, LOCK, "r"),
    EVENT(UPC_LOCK_ATTEMPT, 20, "upc_lock_attempt", LOCK, ATTEMPT, "r"),
    EVENT(UPC_UNLOCK, 21, "upc_unlock", LOCK, UNLOCK, "r"),
    EVENT(UPC_MEMCPY, 22, "upc_memcpy", PUT, TRANSFER, "tfn"),
    EVENT(UPC_MEMGET, 23, "upc_memget", GET, TRANSFER, "pfn"),
    EVENT(UPC_MEMPUT, 24, "upc_memput", PUT, TRANSFER, "tpn"),
    EVENT(UPC_MEMSET, 25, "upc_memset", PUT, TRANSFER, "tin"),
    EVENT(UPC_GET, 26, "upc_get", GET, TRANSFER, "ipfn"),
    EVENT(UPC_PUT, 27, "upc_put", PUT, TRANSFER, "itpn"),
    EVENT(UPC_NB_GET_INIT, 28, "upc_get_nb", GET, TRANSFER, "ipfn", PL_DEFERRED),
    EVENT(UPC_NB_PUT_INIT, 30, "upc_put_nb", PUT, TRANSFER, "itpn", PL_DEFERRED),
    EVENT(UPC_NB_SYNC, 32, "upc_sync", COMPLETION, FLUSH, ""),
    EVENT(UPC_CACHE_MISS, 33, "upc_cache_miss", MEMORY, TIMED, ""),
    EVENT(UPC_CACHE_HIT, 34, "upc_cache_hit", MEMORY, TIMED, ""),
    EVENT(UPC_CACHE_INVALIDATE, 35, "upc_cache_invalidate", MEMORY, TIMED, ""),
    EVENT(UPC_ALL_BROADCAST, 36, "upc_all_broadcast", COLLECTIVE, COLLECTIVE, "prn",
          PL_SHAPE_FROM_ROOT),
    EVENT(UPC_ALL_SCATTER, 37, "upc_all_scatter", COLLECTIVE, COLLECTIVE, "prS",
          PL_SHAPE_FROM_ROOT),
    EVENT(UPC_ALL_GATHER, 38, "upc_all_gather", COLLECTIVE, COLLECTIVE, "rpG", PL_SHAPE_TO_ROOT),
    EVENT(UPC_ALL_GATHER_ALL, 39, "upc_all_gather_all", COLLECTIVE, COLLECTIVE, "ppG",
          PL_SHAPE_ALL_TO_ALL),
    EVENT(UPC_ALL_EXCHANGE, 40, "upc_all_exchange", COLLECTIVE, COLLECTIVE, "ppX",
          PL_SHAPE_ALL_TO_ALL),
    EVENT(UPC_ALL_PERMUTE, 41, "upc_all_permute", COLLECTIVE, COLLECTIVE, "pppn",
          PL_SHAPE_ALL_TO_ALL),
    EVENT(UPC_ALL_REDUCE, 42, "upc_all_reduce", COLLECTIVE, COLLECTIVE, "", PL_SHAPE_ALL_TO_ALL),
    EVENT(UPC_ALL_PREFIX_REDUCE, 43, "upc_all_prefix_reduce", COLLECTIVE, COLLECTIVE, "",
          PL_SHAPE_ALL_TO_ALL),
};

struct fields {
    void *to, *from, *root;
    size_t bytes;
    bool scatters, gathers;
};

static struct fields read_fields(const char *letters, va_list arguments)
{
    struct fields fields = {0};
    for (; *letters; letters++) {
        /* Each takes one word, whatever its type. */
        void *word = va_arg(arguments, void *);
        fields.to = *letters == 't' ? word : fields.to;
        fields.from = *letters == 'f' ? word : fields.from;
        fields.root = *letters == 'r' ? word : fields.root;
        fields.scatters |= *letters == 'S' || *letters == 'X';
        fields.gathers |= *letters == 'G' || *letters == 'X';
        if (*letters == 'n' || *letters == 'S' || *letters == 'G' || *letters == 'X')
            fields.bytes = (size_t)word;
    }
    return fields;
}

static size_t describe_transfer(const struct pl_gasp_event *event, const struct pl_gasp_job *job,
                                struct fields fields, struct pl_op *ops)
{
    struct pl_op op = {
        .detail = (uint16_t)event->detail, .group = job->group, .bytes = fields.bytes};
    int32_t from = fields.from && job->upc ? job->upc->thread_of(fields.from) : PL_NO_PEER;
    int32_t to = fields.to && job->upc ? job->upc->thread_of(fields.to) : PL_NO_PEER;
    size_t count = 0;
    /* A copy between shared arrays passes through this thread. */
    if (fields.from && !(fields.to && from == job->own)) {
        op.code = PL_OP_GET;
        op.peer = from;
        ops[count++] = op;
    }
    if (fields.to && !(count && to == job->own)) {
        op.code = PL_OP_PUT;
        op.peer = to;
        ops[count++] = op;
    }
    return count;
}

/* Only a barrier is sure to synchronise: the others have flags that say how far they do. Bytes are
 * counted as for MPI's. */
static struct pl_op describe_collective(const struct pl_gasp_event *event,
                                        const struct pl_gasp_job *job, struct fields fields)
{
    struct pl_op op = {.code = PL_OP_COLLECTIVE,
                       .detail = (uint16_t)event->detail,
                       .group = job->group,
                       .peer = PL_NO_PEER,
                       .bytes = fields.bytes * (fields.scatters ? job->size : 1),
                       .extra = fields.bytes * (fields.gathers ? job->size : 1)};
    if (event->type.kind == PL_KIND_BARRIER)
        op.flags = PL_SYNCHRONOUS | (event->action == PL_GASP_NOTIFY ? PL_NONBLOCKING : 0);
    if (fields.root && job->upc)
        op.peer = job->upc->thread_of(fields.root);
    else if (op.detail != PL_SHAPE_BARRIER)
        op.detail = PL_SHAPE_ALL_TO_ALL;
    bool is_root = op.peer == job->own;
    bool is_broadcast = op.detail == PL_SHAPE_FROM_ROOT && !fields.scatters;
    if (op.detail == PL_SHAPE_FROM_ROOT && !is_root)
        op.bytes = 0;
    if (is_root ? is_broadcast : op.detail == PL_SHAPE_TO_ROOT)
        op.extra = 0;
    return op;
}

size_t pl_gasp_describe(const struct pl_gasp_event *event, const struct pl_gasp_job *job,
                        va_list arguments, struct pl_op *ops)
{
    struct fields fields = read_fields(event->arguments, arguments);
    if (!job->upc &&
        (fields.to || fields.from || (fields.root && event->type.kind == PL_KIND_LOCK)))
        pl_count_loss(PL_LOSS_TIMED_ONLY);
    switch (event->action) {
    case PL_GASP_TRANSFER:
        return describe_transfer(event, job, fields, ops);
    case PL_GASP_NOTIFY:
    case PL_GASP_COLLECTIVE:
        ops[0] = describe_collective(event, job, fields);
        return 1;
    case PL_GASP_FLUSH:
        ops[0] = (struct pl_op){.code = PL_OP_FLUSH, .group = job->group, .peer = PL_ANY};
        return 1;
    case PL_GASP_LOCK:
    case PL_GASP_ATTEMPT:
    case PL_GASP_UNLOCK:
        if (!job->upc || !fields.root)
            return 0;
        ops[0] =
            (struct pl_op){.code = event->action == PL_GASP_UNLOCK ? PL_OP_RELEASE : PL_OP_ACQUIRE,
                           .group = job->group,
                           .peer = job->upc->thread_of(fields.root),
                           .extra = job->upc->address_of(fields.root)};
        return 1;
    default:
        return 0;
    }
}
