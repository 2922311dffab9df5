#include "adapters/shmem/actions.h"

#include <stdlib.h>
#include <unistd.h>

#include "adapters/shmem/job.h"
#include "adapters/shmem/objects.h"
#include "base/text.h"
#include "record/calibrate.h"
#include "record/context.h"
#include "record/define.h"
#include "record/held.h"
#include "record/poll.h"
#include "record/symbols.h"

void *pl_shmem_look_up(struct pl_shmem_function *function)
{
    void *real = pl_shmem_symbol(function->type.name);
    function->real = real;
    return real ? real : (void *)pl_absent_function;
}

void pl_shmem_end(struct pl_shmem_call *call, uintptr_t result)
{
    if (PL_UNLIKELY(call->end)) {
        call->end(call, result);
        return;
    }
    pl_call_stop(&call->call);
    pl_call_leave(&call->call, NULL, 0);
}

/* Another library may have functions of the same names, and is left alone. */
PL_HOT bool begin(struct pl_shmem_call *call, const struct pl_shmem_function *function,
                  const void *frame)
{
    call->end = NULL;
    return pl_shmem_job.group && pl_call_begin(&call->call, &function->type, frame);
}

static struct pl_op meeting_of_all(void)
{
    return (struct pl_op){.code = PL_OP_COLLECTIVE,
                          .detail = PL_SHAPE_BARRIER,
                          .group = pl_shmem_job.group,
                          .peer = PL_NO_PEER};
}

/* Start and end */

/* A program need not call shmem_finalize. The library then shuts down in an exit handler, which
 * these two enclose: handlers run in the reverse order of their registration. */
static pid_t unfinalised; /* the process, or 0 */

static void begin_implied_finalize(int status, void *unused)
{
    static const struct pl_call_type type = {"shmem_finalize", PL_KIND_SHUTDOWN};
    (void)unused;
    if (status || unfinalised != getpid())
        return;
    pl_note_work_ends();
    struct pl_thread *thread = pl_thread_at_work();
    struct pl_op meeting = meeting_of_all();
    if (thread)
        pl_hold(thread, pl_site_in_context(thread, &type, NULL), &meeting, 1);
}

static void end_implied_finalize(int status, void *unused)
{
    (void)unused;
    if (!status && unfinalised == getpid() && pl_this_thread && pl_holds_call(pl_this_thread))
        pl_let_go(pl_this_thread, NULL, 0);
}

static void end_init(struct pl_shmem_call *call, uintptr_t result)
{
    (void)result;
    bool is_first = !pl_shmem_job.group;
    pl_shmem_join_job();
    struct pl_op meeting = meeting_of_all();
    if (is_first && meeting.group && on_exit(begin_implied_finalize, NULL) == 0)
        unfinalised = getpid();
    pl_call_stop(&call->call);
    pl_call_leave(&call->call, &meeting, is_first && meeting.group);
    pl_note_work_begins();
}

PL_SHMEM_ACTION(init)
{
    (void)args;
    if (!pl_process_ready() || !pl_shmem_symbol("shmem_n_pes"))
        return false;
    pl_calibrate();
    if (!pl_call_begin(&call->call, &function->type, frame))
        return false;
    if (!pl_shmem_job.group) {
        pl_define_launched_rank();
        pl_define_figure(PL_FIGURE_ONE_CALLER, !pl_ends_with(function->type.name, "_thread"));
        on_exit(end_implied_finalize, NULL);
    }
    call->end = end_init;
    pl_call_enter(&call->call, NULL, 0);
    return true;
}

PL_SHMEM_ACTION(finalize)
{
    (void)args;
    unfinalised = 0;
    if (pl_shmem_job.group)
        pl_note_work_ends();
    if (!begin(call, function, frame))
        return false;
    struct pl_op meeting = meeting_of_all();
    pl_call_enter(&call->call, &meeting, 1);
    return true;
}

PL_SHMEM_ACTION(timed)
{
    (void)args;
    if (!begin(call, function, frame))
        return false;
    if (function->type.kind == PL_KIND_SHUTDOWN)
        unfinalised = 0;
    if (function->variant == PL_SHMEM_UNMATCHED)
        pl_count_loss(PL_LOSS_TIMED_ONLY);
    pl_call_enter(&call->call, NULL, 0);
    return true;
}

static void end_allocate(struct pl_shmem_call *call, uintptr_t block)
{
    const struct pl_shmem_args *args = call->args;
    size_t size = args->count * args->size;
    if (args->remote && (block || !size))
        pl_shmem_remove_block(args->remote);
    if (block && size)
        pl_shmem_add_block(&call->call, block, size);
    pl_call_stop(&call->call);
    pl_call_leave(&call->call, NULL, 0);
}

PL_SHMEM_ACTION(allocate)
{
    if (!begin(call, function, frame))
        return false;
    call->args = args;
    call->end = end_allocate;
    struct pl_op meeting = meeting_of_all();
    pl_call_enter(&call->call, &meeting, 1);
    return true;
}

/* Transfers */

PL_SHMEM_ACTION(transfer)
{
    static const uint32_t manners[] = {[PL_SHMEM_DEFERRED] = PL_DEFERRED << 16,
                                       [PL_SHMEM_FETCHES] = PL_FETCHES << 16,
                                       [PL_SHMEM_READS] = (PL_FETCHES | PL_READS_ONLY) << 16};
    if (!begin(call, function, frame))
        return false;
    struct pl_shmem_object object = pl_shmem_object_at(call->call.site, args->remote);
    uint32_t code = PL_OP_PUT + (function->type.kind - PL_KIND_PUT);
    struct pl_op op;
    pl_set_op(&op, code | manners[function->variant], pl_shmem_job.group, args->pe,
              (int32_t)object.number, args->count * args->size);
    /* Only writes can end a wait. */
    if (code != PL_OP_GET && function->variant != PL_SHMEM_READS)
        op.extra = args->remote + object.shift;
    pl_call_enter(&call->call, &op, 1);
    return true;
}

PL_SHMEM_ACTION(flush)
{
    (void)args;
    if (!begin(call, function, frame))
        return false;
    struct pl_op op = {.code = PL_OP_FLUSH, .group = pl_shmem_job.group, .peer = PL_ANY};
    pl_call_enter(&call->call, &op, 1);
    return true;
}

/* Waits and locks */

static struct pl_op op_at(const struct pl_shmem_call *call, enum pl_op_code code, uintptr_t address,
                          size_t bytes)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .group = pl_shmem_job.group,
                          .peer = PL_NO_PEER,
                          .bytes = bytes,
                          .extra = address + pl_shmem_object_at(call->call.site, address).shift};
}

PL_SHMEM_ACTION(await)
{
    if (!begin(call, function, frame))
        return false;
    struct pl_op op = op_at(call, PL_OP_AWAIT, args->remote,
                            function->variant == PL_SHMEM_LONG ? sizeof(long) : args->size);
    pl_call_enter(&call->call, &op, 1);
    return true;
}

PL_SHMEM_ACTION(lock)
{
    if (!begin(call, function, frame))
        return false;
    struct pl_op op =
        op_at(call, function->variant == PL_SHMEM_RELEASES ? PL_OP_RELEASE : PL_OP_ACQUIRE,
              args->remote, 0);
    pl_call_enter(&call->call, &op, 1);
    return true;
}

/* Testing a lock gives 0 for success, and testing a value 0 for failure. */
static void end_test(struct pl_shmem_call *call, uintptr_t result)
{
    bool is_lock = call->function->variant == PL_SHMEM_LOCK;
    if (((int)result != 0) == is_lock) {
        pl_poll_failed(&call->call);
        return;
    }
    struct pl_op op = op_at(call, is_lock ? PL_OP_ACQUIRE : PL_OP_AWAIT, call->args->remote,
                            is_lock ? 0 : call->args->size);
    pl_poll_succeeded(&call->call, &op, 1);
    pl_call_leave(&call->call, NULL, 0);
}

PL_SHMEM_ACTION(test)
{
    call->function = function;
    call->args = args;
    call->end = end_test;
    return pl_shmem_job.group && pl_poll_begin(&call->call, &function->type, frame);
}

/* Collectives. Bytes are counted as for MPI's. What others give to a collect is not known here. */

static void describe_data(enum pl_shmem_variant variant, const struct pl_shmem_args *args,
                          struct pl_op *op)
{
    uint64_t each = args->count * args->size;
    uint64_t all = each * (uint64_t)args->members;
    op->detail = PL_SHAPE_ALL_TO_ALL;
    op->bytes = variant == PL_SHMEM_ALLTOALL ? all : each;
    op->extra = variant == PL_SHMEM_ALLTOALL || variant == PL_SHMEM_FCOLLECT ? all : each;
    op->flags = each && variant != PL_SHMEM_COLLECT ? PL_SYNCHRONOUS : 0;
    if (variant != PL_SHMEM_BROADCAST)
        return;
    op->detail = PL_SHAPE_FROM_ROOT;
    op->peer = (int32_t)((uint32_t)args->first + ((uint32_t)args->pe << (args->log_stride & 31)));
    *(op->peer == pl_shmem_job.own ? &op->extra : &op->bytes) = 0;
    op->flags = op->extra ? PL_SYNCHRONOUS : 0;
}

PL_SHMEM_ACTION(collective)
{
    if (!begin(call, function, frame))
        return false;
    struct pl_op op = meeting_of_all();
    op.flags = PL_SYNCHRONOUS;
    if (args->members)
        op.group = pl_shmem_active_set(args->first, args->log_stride, args->members);
    if (function->variant != PL_SHMEM_BARRIER)
        describe_data(function->variant, args, &op);
    pl_call_enter(&call->call, &op, op.group != 0);
    return true;
}
