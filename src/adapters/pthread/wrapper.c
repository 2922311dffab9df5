#include "adapters/pthread/wrapper.h"

bool pl_begin_blocking(struct pl_call *call, const struct pl_call_type *type, const void *frame,
                       const struct pl_op *ops, size_t count)
{
    struct pl_thread *thread = pl_calling_thread(frame);
    if (!thread)
        return false;
    pl_flush_tallies(thread);
    if (!pl_call_begin(call, type, frame))
        return false;
    pl_call_enter(call, ops, count);
    return true;
}

void pl_end_blocking(struct pl_call *call, bool is_met)
{
    static const struct pl_op unmet = {.code = PL_OP_UNMET};
    pl_call_stop(call);
    pl_call_leave(call, &unmet, !is_met);
}

void pl_end_cancelled(void *call)
{
    pl_end_blocking(call, false);
}
