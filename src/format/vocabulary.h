/* The generic operations. Adapters map each programming model onto these, and nothing after the
 * adapters knows a model. All numbers here are stored in runs: add at the end, never renumber. */
#pragma once

#include "base/compiler.h"

/* What a call, or a node of a call path, is. */
#define PL_KINDS(X)                 \
    X(FUNCTION, "function")         \
    X(LOOP, "loop")                 \
    X(REGION, "region")             \
    X(SEND, "send")                 \
    X(RECEIVE, "receive")           \
    X(PROBE, "probe")               \
    X(START, "start")               \
    X(COMPLETION, "completion")     \
    X(BARRIER, "barrier")           \
    X(COLLECTIVE, "collective")     \
    X(PUT, "put")                   \
    X(GET, "get")                   \
    X(ATOMIC, "atomic")             \
    X(LOCK, "lock")                 \
    X(SIGNAL, "signal")             \
    X(WAIT, "wait")                 \
    X(FORK, "fork")                 \
    X(JOIN, "join")                 \
    X(WORK_SHARING, "work_sharing") \
    X(TASK, "task")                 \
    X(IO, "io")                     \
    X(MEMORY, "memory")             \
    X(SETUP, "setup")               \
    X(STARTUP, "startup")           \
    X(SHUTDOWN, "shutdown")         \
    X(ASLEEP, "asleep")             \
    X(SWITCHED_OUT, "switched_out") \
    X(COUNTER, "counter")

#define PL_KIND_ID(id, name) PL_KIND_##id,
enum pl_kind {
    PL_KINDS(PL_KIND_ID) PL_KIND_COUNT
};

const char *pl_kind_name(enum pl_kind kind);

static inline bool pl_starts_or_ends_runtime(unsigned kind)
{
    return kind == PL_KIND_STARTUP || kind == PL_KIND_SHUTDOWN;
}

/* A function or region is two calls of no length, one at each end. The scopes of one kind nest. */
static inline bool pl_is_scope(unsigned kind)
{
    return kind <= PL_KIND_REGION;
}

/* Whether calls of the kind have no length. */
static inline bool pl_is_moment(unsigned kind)
{
    return pl_is_scope(kind) || kind == PL_KIND_COUNTER;
}

/* What else a site says of its calls. These are added to its kind. */
enum pl_trait {
    PL_LOCAL = 1 << 6,      /* they concern only the threads of their own process */
    PL_ENDS_SCOPE = 1 << 7, /* the other sites of a scope's kind begin one */
    PL_PHASE = 1 << 8,      /* the region is a phase of the program */
    PL_STEP = 1 << 9,       /* a replay checks them, and may force their outcome */
    PL_CHOOSES = 1 << 10,   /* they end whichever requests are ready */
    PL_POLLS = 1 << 11,     /* they do not wait */
    PL_TRAITS = PL_LOCAL | PL_ENDS_SCOPE | PL_PHASE | PL_STEP | PL_CHOOSES | PL_POLLS,
};

/* What a call did. Fields that a code does not mention are 0. Peers are ranks of the whole job.
 *
 * Locks, conditions, tasks and the like have a name: `group`, `peer`, `tag` and `extra` together,
 * with group 0 for those of the own process. A call gives at its start, and is satisfied at its
 * end by the latest that was given under the name. */
enum pl_op_code {
    PL_OP_SEND = 1,   /* group, peer, tag, bytes, extra (a signature) */
    PL_OP_RECEIVE,    /* posts one: group, peer and tag or PL_ANY, bytes of room, extra as above */
    PL_OP_RECEIVED,   /* ends one: peer, tag, bytes, and a request, or 0 for the call's own */
    PL_OP_COMPLETED,  /* ends any other request */
    PL_OP_PROBE,      /* looks for a message: group, peer and tag or PL_ANY */
    PL_OP_PROBED,     /* found one, and left it: group, peer, tag, bytes */
    PL_OP_COLLECTIVE, /* group, detail (a pl_shape), peer (the root), tag (a pl_terms), bytes sent,
                         extra (received) */
    PL_OP_NEIGHBOUR,  /* one edge of the collective before it: peer, bytes; perhaps PL_INCOMING */
    PL_OP_FAILED,     /* the call returned an error, and its other operations did not happen */
    PL_OP_ABANDONED,  /* an exception or a long jump left the call */
    PL_OP_UNFINISHED, /* the call never returned; only readers make this one */
    PL_OP_PUT,     /* group, peer, bytes, tag (an object or 0), extra (a symmetric address or 0) */
    PL_OP_GET,     /* as PL_OP_PUT */
    PL_OP_ATOMIC,  /* as PL_OP_PUT */
    PL_OP_ACQUIRE, /* a lock */
    PL_OP_RELEASE,
    /* A condition. With PL_EPOCH: the n-th signal to `peer` is for its n-th await. Else, with a
     * group: awaits a write to `bytes` at the symmetric address `extra`. */
    PL_OP_SIGNAL,
    PL_OP_AWAIT,
    PL_OP_SPAWN,  /* makes work for a thread, a team or as a task; detail is a pl_spawned */
    PL_OP_RUN,    /* takes up that work; for a thread, `bytes` is the name of its end */
    PL_OP_JOIN,   /* waits for all that have finished under the name */
    PL_OP_FINISH, /* the end of a thread or task */
    PL_OP_MEET,   /* a barrier of whichever threads are in it when the first leaves */
    PL_OP_FLUSH,  /* completes the puts and gets to `peer`, or PL_ANY, of `group` */
    PL_OP_UNMET,  /* the call ended without what the operations before this one waited for */
    PL_OP_RESUME, /* this is no new call, but more of one that was left to run a task */
    PL_OP_CLAIM, /* the work that follows goes to whichever thread asks first; of `group`, if any */
    PL_OP_FILE,  /* tag (the file, an object), bytes (read), extra (written) */
    PL_OP_ADD,   /* to the counter that the site names; `bytes` holds a double */
    PL_OP_SET,   /* likewise */
    PL_OP_CHOSEN, /* of the requests that the call was given, it ended the one at index `tag` */
    PL_OP_ROOM,   /* for the message that a probe took as the request of age `tag`: bytes, extra */
};

/* The bits of `detail` in transfers, locks and awaits. */
enum pl_manner {
    PL_DEFERRED = 1 << 0,   /* the transfer may go on after its call */
    PL_FETCHES = 1 << 1,    /* the atomic returns data */
    PL_READS_ONLY = 1 << 2, /* the atomic changes nothing */
    PL_SHARED = 1 << 3,     /* the lock is taken for reading */
    PL_DEPENDENCE = 1 << 4, /* the lock is a task's data, and stands for the order of tasks */
    PL_PEEKS = 1 << 5,      /* the await leaves its signal for the next */
    PL_MAY_PASS = 1 << 6,   /* a deadline or another process may end the wait */
    PL_RESULT = 1 << 7,     /* the dependence is on a value that a task has made */
};

enum pl_spawned {
    PL_SPAWNED_THREAD,
    PL_SPAWNED_TEAM,
    PL_SPAWNED_TASK,  /* it is run once, and its name never used again */
    PL_SPAWNED_TASKS, /* several under one name */
};

static inline bool pl_is_one_sided(unsigned code)
{
    return code >= PL_OP_PUT && code <= PL_OP_ATOMIC;
}

enum pl_op_flag {
    /* The operation outlasts the call, as the thread's next request. They count from 1. */
    PL_NONBLOCKING = 1 << 0,
    /* The send cannot end before its receive is posted, or the collective before those whom it
     * needs have entered. Without this flag, either may. */
    PL_SYNCHRONOUS = 1 << 1,
    PL_BUFFERED = 1 << 2, /* the send never waits for its receive */
    PL_INCOMING = 1 << 3,
    PL_CANCELLED = 1 << 4,
    PL_DETACHED = 1 << 5, /* the request was given up, and its end not waited for */
    /* A request is named in `extra` by its age: 1 is the thread's latest. With this flag, `group`
     * is instead the stream of another thread, and `extra` the request's number there. */
    PL_OTHER_THREAD = 1 << 6,
    PL_EPOCH = 1 << 7, /* it opens or closes a time of one-sided access */
};

/* Who needs whom in a collective. */
enum pl_shape {
    PL_SHAPE_BARRIER,
    PL_SHAPE_ALL_TO_ALL,
    PL_SHAPE_FROM_ROOT,
    PL_SHAPE_TO_ROOT,
    PL_SHAPE_PREFIX,     /* each member needs those before it */
    PL_SHAPE_NEIGHBOURS, /* each member needs its incoming neighbours */
};

enum {
    PL_ANY = -1,
    PL_NO_PEER = -2,
    PL_OUTSIDE = -3, /* a process of another job */
};

struct pl_op {
    union {
        struct {
            uint8_t code, flags;
            uint16_t detail;
        };
        /* Hot code sets the three at once: a word that is read after its bytes were stored one by
         * one stalls the processor. */
        uint32_t head;
    };
    uint32_t group; /* the process's own number for a communicator or team, from 1 */
    int32_t peer, tag;
    uint64_t bytes, extra;
};
_Static_assert(sizeof(struct pl_op) == 32, "operations are stored in checkpoints");

#define PL_OP_HEAD(code, flags) ((uint32_t)(code) | (uint32_t)(flags) << 8)

/* Field by field: an operation that is built and then copied as a whole stalls the processor too.
 */
PL_HOT void pl_set_op(struct pl_op *op, uint32_t head, uint32_t group, int32_t peer, int32_t tag,
                      uint64_t bytes)
{
    op->head = head;
    op->group = group;
    op->peer = peer;
    op->tag = tag;
    op->bytes = bytes;
    op->extra = 0;
}

/* Whether an operation says that its call did not end normally. It is then the exit's first. */
static inline bool pl_is_mishap(unsigned code)
{
    return code >= PL_OP_FAILED && code <= PL_OP_UNFINISHED;
}

const char *pl_mishap_name(unsigned code);

union pl_amount {
    double value;
    uint64_t bits;
};

/* Why a thread was not doing the program's work. */
enum pl_pause {
    PL_PAUSE_ASLEEP,
    PL_PAUSE_SWITCHED_OUT,
    PL_PAUSE_MEASURING,
    PL_PAUSE_COUNT
};

/* What the recorder could not record as it was. Each becomes a notice. */
#define PL_LOSSES(X)                                                                               \
    X(CUT_PATHS, "incomplete_call_paths",                                                          \
      "# stack(s) could not be followed to the top, being too deep or in code without unwind "     \
      "tables; see the paths under (unknown callers)")                                             \
    X(THREADS, "unmeasured_threads",                                                               \
      "# thread(s) could not be measured, for lack of memory or disk")                             \
    X(UNKNOWN_RUNTIME, "unsupported_runtime",                                                      \
      "this build has no back end for the program's MPI, so it was only sampled; see parlens "     \
      "doctor")                                                                                    \
    X(NO_WORLD, "calls_without_peers",                                                             \
      "# call(s) reached beyond MPI_COMM_WORLD, to a session or a spawned or connected job; "      \
      "they are timed, but have no traffic or waits")                                              \
    X(TIMED_ONLY, "timed_only_calls",                                                              \
      "# transfer(s) could only be timed, and have no traffic or waits: partitioned ones, or "     \
      "those of a runtime that does not name its peers")                                           \
    X(NO_SAMPLER, "unsampled_threads",                                                             \
      "# thread(s) could not be sampled: the system refused a timer, or the program blocks "       \
      "SIGURG")                                                                                    \
    X(UNSEEN_REGIONS, "unmeasured_openmp",                                                         \
      "the OpenMP runtime serves another tool, or an old interface was used; such regions are "    \
      "only sampled")                                                                              \
    X(SHARED_PROCESS, "shared_process",                                                            \
      "# UPC thread(s) shared a process with another; their calls are timed, but have no "         \
      "traffic or waits")                                                                          \
    X(DEPENDENCES, "dropped_dependences",                                                          \
      "# task dependence(s) were beyond the 12 that are kept for a task; predictions may be too "  \
      "good")                                                                                      \
    X(RECURSION, "folded_recursion",                                                               \
      "recursion made too many call paths; its further calls are counted at an outer call of the " \
      "same function")                                                                             \
    X(PROBES, "unusable_probes",                                                                   \
      "# file(s) had probes that could not be switched on, as the system forbids changing code; "  \
      "their functions are sampled")                                                               \
    X(STRAY_ENDS, "unmatched_region_ends",                                                         \
      "# region end(s) had no begin on the same thread; such an end is ignored")                   \
    X(COUNTERS, "missing_counters",                                                                \
      "# counter(s) of a thread could not be opened, or were closed by the program; their "        \
      "figures are too low")                                                                       \
    X(STEERING, "unsteered_processes",                                                             \
      "# process(es) could not load libparlens-live, or use the run's steering directory; see "    \
      "parlens doctor")

#define PL_LOSS_ID(id, name, text) PL_LOSS_##id,
enum pl_loss {
    PL_LOSSES(PL_LOSS_ID) PL_LOSS_COUNT
};

/* A frame is a module's number and an address in its ELF file. The address of a caller's frame is
 * the last byte of its call instruction. Module 0 stands for code that belongs to no file. */
enum {
    PL_FRAME_ADDRESS_BITS = 44
};

static inline uint64_t pl_frame(uint32_t module, uint64_t address)
{
    return (uint64_t)module << PL_FRAME_ADDRESS_BITS |
           (address & ((1ULL << PL_FRAME_ADDRESS_BITS) - 1));
}

static inline uint32_t pl_frame_module(uint64_t frame)
{
    return (uint32_t)(frame >> PL_FRAME_ADDRESS_BITS);
}

static inline uint64_t pl_frame_address(uint64_t frame)
{
    return frame & ((1ULL << PL_FRAME_ADDRESS_BITS) - 1);
}

/* The outermost frame of a stack that could not be followed to its end. */
#define PL_FRAME_CUT pl_frame(0, 1)
/* The frames within this one are a parallel region or task that those outside it have made. */
#define PL_FRAME_HANDOVER pl_frame(0, 2)
/* An interpreter that is running no script, as when it starts. */
#define PL_FRAME_INTERPRETER pl_frame(0, 3)

/* In place of a build id, these mark modules that are no files of code. A frame in the first is a
 * line of the source file that its path names. One in the second is the region of that name, with
 * the address in the frame outside it at which it began. One in the third is a line of an
 * interpreted function, and the path is "FIRST-LINE:NAME:FILE". */
#define PL_SOURCE_MODULE "source"
#define PL_REGION_MODULE "region"
#define PL_SCRIPT_MODULE "script"

/* The path of the module that stands for all the code of an imported trace. */
#define PL_IMPORTED_CODE "(imported trace)"
