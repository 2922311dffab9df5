/* Who reads which message. */
#include "flow/calls.h"
#include "flow/cycles.h"
#include "flow/failures.h"
#include "flow/placement.h"
#include "flow/rank.h"
#include "flow/standstill.h"
#include "flow/workers.h"

typedef void reader(int sender, struct pl_cursor *in);

void pl_read_message(int sender, enum pl_message type, struct pl_cursor *in)
{
    static reader *const readers[PL_MESSAGE_COUNT] = {
        [PL_SITE] = pl_read_site,     [PL_CALL] = pl_read_call,
        [PL_ROUTE] = pl_read_route,   [PL_DATA] = pl_read_data,
        [PL_DONE] = pl_read_done,     [PL_RELEASE] = pl_read_release,
        [PL_FAILED] = pl_read_failed, [PL_NOTICED] = pl_read_noticed,
        [PL_WIDEN] = pl_read_widen,   [PL_CANCEL] = pl_read_cancel,
        [PL_LOAD] = pl_read_load,     [PL_ASK] = pl_read_ask,
        [PL_ANSWER] = pl_read_answer, [PL_LIST] = pl_read_list,
        [PL_WAITS] = pl_read_waits,   [PL_STOP] = pl_read_stop};
    if (type < PL_MESSAGE_COUNT)
        readers[type](sender, in);
    if (type >= PL_MESSAGE_COUNT || in->failed)
        pl_give_up("rank %d sent a message that makes no sense; all ranks must run the same "
                   "program, and it must not use MPI itself",
                   sender);
}
