/* How a client and the ranks of a job talk: through files in the run, which only its owner can use.
 *
 * One client at a time, the holder of the lock, rewrites the order. An order is a state and not a
 * command, so reading it twice does no harm. Each process answers in a status file of its own. */
#pragma once

#include "base/compiler.h"

#define PL_STEERING_DIRECTORY "steering"
#define PL_ORDER_FILE "order"
#define PL_TASK_FILE "task"
#define PL_LOCK_FILE "lock"
/* A rank that wants the job stopped makes this longer. */
#define PL_BELL_FILE "bell"
/* A port is a directory of files VISIT-RANK.npy, named with this in front. */
#define PL_PORT_PREFIX "port-"

/* A process's files are HOST-PID with these endings. */
#define PL_STATUS_ENDING ".status"
#define PL_REPLY_ENDING ".reply"
#define PL_JOURNAL_ENDING ".journal"

enum {
    PL_POINT_NAME_BYTES = 128,
    PL_HOST_BYTES = 72
};

enum pl_stage {
    PL_STAGE_FREE,
    PL_STAGE_ASK,     /* stop at the next visit, and say which that is */
    PL_STAGE_AIM,     /* stop at the target */
    PL_STAGE_PASS,    /* do the task at the target, and go on */
    PL_STAGE_HELD,    /* all are at the target, for as long as the client renews the order */
    PL_STAGE_STOPPED, /* the same, until there is another order */
    PL_STAGE_ENDED,
};

/* What a stop is for. Any but the first outlasts its client. */
enum pl_purpose {
    PL_FOR_MOMENT,
    PL_FOR_PAUSE,
    PL_FOR_STEP, /* as a pause, but the target may be far off */
};

struct pl_order {
    uint64_t serial; /* rises with each rewriting */
    uint64_t round;  /* rises with each attempt to stop */
    uint64_t target; /* a visit, from 1 */
    uint64_t task;   /* the number of the one in the task file, or 0 */
    int64_t patience_ns;
    uint32_t stage, purpose;
    char failure[400]; /* why the ranks were let go, for a client that was waiting */
};

struct pl_status {
    uint64_t serial; /* of the latest order seen */
    uint64_t visits;
    uint64_t next;    /* the visit at which it is stopped, or is to stop */
    uint64_t gave_up; /* the round in which its wait ran out */
    uint64_t task;    /* whose reply is in its file */
    int64_t started_ns;
    int32_t rank, size, pid;
    uint8_t is_rank; /* a runtime has said so, and not only the launcher */
    uint8_t is_held, wants_stop, is_gone;
    char host[PL_HOST_BYTES];
    char point[PL_POINT_NAME_BYTES]; /* of its latest stay */
};

_Static_assert(sizeof(struct pl_status) == 264, "it has no padding");

/* A rank that hears nothing for this long goes on. The client's patience runs out first. */
static inline int64_t pl_lease_ns(const struct pl_order *order)
{
    return order->patience_ns + order->patience_ns / 2 + 2000000000;
}
