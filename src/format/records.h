/* The records of a stream, and how to write them. docs/run-format.md gives their grammar.
 * Nothing here allocates. Each writer returns the end of what it wrote. */
#pragma once

#include "base/varint.h"
#include "format/import_gaps.h"
#include "format/vocabulary.h"

enum {
    PL_FORMAT_VERSION = 1,
    PL_DEFINITION_STREAM = 0,     /* a process's other streams are its threads */
    PL_KEEPER_STREAM = INT32_MAX, /* but for this: definitions of what the keeper saw */
    PL_MAX_OPS = 32,              /* in one record */
    PL_MAX_FRAMES = 1024,
    PL_MAX_POLL_SITES = 16,
    PL_MAX_COUNTERS = 8,
    PL_MAX_TEXT = 4096,
    PL_MAX_MEMBER_RUNS = 512, /* in one record */
    PL_MAX_RECORD = 16384,
};

enum pl_record_type {
    PL_RECORD_BEGIN,
    PL_RECORD_END,
    PL_RECORD_SITE,
    PL_RECORD_OPS,
    PL_RECORD_POLLS,
    PL_RECORD_SAMPLE,
    PL_RECORD_SLEEP,
    PL_RECORD_PAUSE,
    PL_RECORD_TALLY,
    PL_RECORD_BUFFERED,
    PL_RECORD_COUNTS,
    /* These two are most of a trace, and have short forms of their own. */
    PL_RECORD_ENTER,
    PL_RECORD_LEAVE,
};

enum pl_definition_type {
    PL_DEFINE_MODULE,
    PL_DEFINE_PROPERTY,
    PL_DEFINE_FIGURE,
    PL_DEFINE_GROUP,
    PL_DEFINE_MEMBERS,
    PL_DEFINE_GROUP_END,
    PL_DEFINE_OBJECT,
    PL_DEFINE_SWITCHED_OFF,
    PL_DEFINE_RESIDENCE,
    PL_DEFINE_ALLOCATIONS,
    PL_DEFINE_CRASH,
};

/* The property that names the counters, each followed by a semicolon. */
#define PL_COUNTER_NAMES "counters"

/* Numbers that describe a process. */
enum pl_figure {
    PL_FIGURE_JOB_SIZE, /* 0 unless a parallel runtime made the process a rank */
    PL_FIGURE_RANK,
    PL_FIGURE_SAMPLE_PERIOD_NS,
    /* What measuring costs, in thousandths of a tick. */
    PL_FIGURE_COST_INSIDE_CALL,
    PL_FIGURE_COST_OUTSIDE_CALL,
    PL_FIGURE_COST_OF_POLL,
    PL_FIGURE_COST_OF_SAMPLE, /* of the interrupt and the signal; the handler times itself */
    PL_FIGURE_COST_OF_TALLY,
    PL_FIGURE_COST_OF_PROBE,
    PL_FIGURE_PROBED_FUNCTIONS,
    PL_FIGURE_MATCHED_PATTERNS, /* a bit for each, in the order of their settings */
    PL_FIGURE_HEAP_PEAK_TICKS,  /* when the most was allocated */
    PL_FIGURE_ONE_CALLER,       /* 1 if only one thread at a time may be in a call between ranks */
    PL_FIGURE_CRASH,            /* a pl_crash_state */
    PL_FIGURE_REPLAY,           /* a pl_replay_state */
    PL_FIGURE_REPLAY_STEPS,     /* that had been followed by then */
    PL_FIGURE_REPLAY_SITE,      /* the stream and the site of the call that diverged, as a pair */
    PL_FIGURE_REPLAY_TICKS,     /* and its time */
    PL_FIGURE_STOPPED_TICKS,    /* spent at steering points */
    PL_FIGURE_TRACE_SWITCHED,   /* 1 once the trace has been switched off */
    PL_FIGURE_POINTS_REACHED,   /* a bit for each, in the order of their setting */
    PL_FIGURE_IMPORT_GAPS,      /* one for each pl_import_gap */
    /* 1 if the pulse's own_samples stand for all sampled time, and not only for perf's. */
    PL_FIGURE_OWN_SAMPLES_ARE_WHOLE = PL_FIGURE_IMPORT_GAPS + PL_GAP_COUNT,
    PL_FIGURE_COUNT
};

/* What became of the latest fault. */
enum pl_crash_state {
    PL_CRASH_NONE,    /* or the program's handler returned */
    PL_CRASH_HANDLED, /* that handler has it */
    PL_CRASH_FATAL,
};

enum pl_replay_state {
    PL_REPLAY_NONE,
    PL_REPLAY_FOLLOWS,
    PL_REPLAY_OTHER_JOB, /* or there is no script to read */
    PL_REPLAY_DIVERGED,
    PL_REPLAY_RELEASED, /* another rank diverged */
};

/* The failed polls of one call site, between two other events. */
struct pl_polls {
    uint64_t site, count;
    uint64_t first_start, last_start, last_end; /* last_end is that of the last timed poll */
    uint64_t timed, timed_ticks;                /* the polls whose length is known */
    uint64_t brief, brief_ticks;                /* those of them that stand for the untimed ones */
    uint64_t min_ticks, max_ticks;
    uint64_t off_cpu_ticks;
};

/* The time spent inside the polls: measured for some, and estimated for the rest. */
static inline uint64_t pl_polls_inside(const struct pl_polls *polls)
{
    double untimed = (double)pl_excess(polls->count, polls->timed);
    double each = polls->brief ? (double)polls->brief_ticks / (double)polls->brief : 0;
    double inside = (double)polls->timed_ticks + untimed * each;
    double span = (double)pl_excess(PL_MAX(polls->last_end, polls->last_start), polls->first_start);
    return (uint64_t)PL_MIN(PL_MIN(inside, span), 0x1p62);
}

/* Whether the polls of one record fill their time, as in a loop that does nothing else. */
bool pl_polls_spin(const struct pl_polls *polls, size_t count);

/* Members first, first + stride, ... of a group. */
struct pl_member_run {
    int32_t first, stride;
    uint32_t count;
};

struct pl_group_facts {
    uint64_t id;         /* the same in every member */
    uint32_t number;     /* as in pl_op.group */
    uint32_t own_index;  /* among the members of the own side */
    uint32_t size;       /* of the own side */
    uint32_t other_size; /* of the other side of a two-sided group, else 0 */
    uint32_t side;       /* 0 or 1; members agree on which is which */
};

/* Memory that other ranks can reach, or a file. */
struct pl_object_facts {
    uint32_t number;       /* as in pl_op.tag, from 1 */
    uint32_t stream, site; /* of the call that made it; stream 0 for a static variable */
};

/* The memory that a process had in RAM at one time, and the most up to then. */
struct pl_residence {
    uint64_t ticks, bytes, peak_bytes;
};

/* What the calls of one site have allocated. A later definition replaces the earlier. */
struct pl_allocations {
    uint32_t stream, site; /* stream 0 for those of no known site */
    uint64_t calls, bytes;
    uint64_t blocks_at_peak, bytes_at_peak; /* when the whole process had the most */
};

#define PL_REGISTER_NAMES "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx rsp rip eflags"

enum {
    PL_REGISTERS = 18,
    PL_BASE_POINTER = 10,
    PL_STACK_POINTER = 15
};

/* A fault, or a signal that stands for one. A later definition replaces the earlier. */
struct pl_crash {
    uint64_t stream; /* 0 for a thread that is not measured */
    uint64_t ticks, signal;
    uint64_t code;    /* si_code, as 32 bits */
    uint64_t address; /* or, if a process sent the signal, its id */
    uint64_t registers[PL_REGISTERS];
    uint64_t depth;
    const uint64_t *frames; /* innermost first */
};

PL_HOT uint8_t *pl_put_type(uint8_t *out, enum pl_record_type type)
{
    return pl_put_varint(out, (uint64_t)type << 2 | 3);
}

/* With `new_ops`, a list of operations must follow; else those of the site's last call hold. */
PL_HOT uint8_t *pl_put_enter(uint8_t *out, uint32_t site, bool new_ops, uint64_t gap)
{
    return pl_put_varint(pl_put_varint(out, (uint64_t)site << 2 | (uint64_t)new_ops << 1), gap);
}

PL_HOT uint8_t *pl_put_leave(uint8_t *out, bool new_ops, uint64_t duration)
{
    return pl_put_varint(out, duration << 3 | (uint64_t)new_ops << 2 | 1);
}

PL_HOT bool pl_same_op(const struct pl_op *a, const struct pl_op *b)
{
    return !((a->head ^ b->head) | (a->group ^ b->group) | (uint32_t)(a->peer ^ b->peer) |
             (uint32_t)(a->tag ^ b->tag) | (a->bytes ^ b->bytes) | (a->extra ^ b->extra));
}

/* Writes each operation as its difference from the one at the same place in `last`, or from zeroes
 * beyond `last_count`. */
uint8_t *pl_put_ops(uint8_t *out, const struct pl_op *ops, size_t count, const struct pl_op *last,
                    size_t last_count);

/* The stream's latest stack, outermost frame first. */
struct pl_stack_memory {
    size_t depth;
    uint64_t frames[PL_MAX_FRAMES];
};

/* Writes `frames`, innermost first, as their difference from `last`, and updates it. */
uint8_t *pl_put_stack(uint8_t *out, const uint64_t *frames, size_t depth,
                      struct pl_stack_memory *last);

/* A stack must follow each of these two. Sites are numbered from 0, in the order written. */
uint8_t *pl_put_site(uint8_t *out, unsigned kind_and_traits, const char *name);
uint8_t *pl_put_sample(uint8_t *out, enum pl_record_type type, uint64_t since, uint64_t ticks);

/* PL_RECORD_BEGIN takes the time; PL_RECORD_END the ticks since the last event. */
uint8_t *pl_put_mark(uint8_t *out, enum pl_record_type type, uint64_t ticks);
uint8_t *pl_put_pause(uint8_t *out, enum pl_pause cause, uint64_t ticks);
/* Calls that were counted, and not timed. */
uint8_t *pl_put_tally(uint8_t *out, uint32_t site, uint64_t count);
/* The same for calls that a stream's buffer served; `op` is the PL_OP_FILE of them all. */
uint8_t *pl_put_buffered(uint8_t *out, uint32_t site, uint64_t count, const struct pl_op *op);
/* What the counters have gained. It belongs to the open call; else, with `at_stack`, to the latest
 * stack; else to the gap. */
uint8_t *pl_put_counts(uint8_t *out, bool at_stack, const uint64_t *values, size_t count);
uint8_t *pl_put_polls(uint8_t *out, const struct pl_polls *polls, size_t count, uint64_t base);

/* Texts are cut to PL_MAX_TEXT bytes. */
uint8_t *pl_put_module(uint8_t *out, uint32_t number, const char *path, const char *build_id);
uint8_t *pl_put_property(uint8_t *out, const char *key, size_t key_length, const char *value);
uint8_t *pl_put_figure(uint8_t *out, enum pl_figure figure, uint64_t value);
uint8_t *pl_put_group(uint8_t *out, const struct pl_group_facts *facts);

/* Adds members to a group: its own side first, then the other. */
uint8_t *pl_put_members(uint8_t *out, uint32_t group, const struct pl_member_run *runs,
                        size_t count);
uint8_t *pl_put_group_end(uint8_t *out, uint32_t group);
uint8_t *pl_put_object(uint8_t *out, const struct pl_object_facts *facts, const char *name);

/* A function whose calls are no longer counted, by the innermost frame of its sites. */
uint8_t *pl_put_switched_off(uint8_t *out, uint64_t frame);
uint8_t *pl_put_residence(uint8_t *out, const struct pl_residence *residence);
uint8_t *pl_put_allocations(uint8_t *out, const struct pl_allocations *allocations);
uint8_t *pl_put_crash(uint8_t *out, const struct pl_crash *crash);
