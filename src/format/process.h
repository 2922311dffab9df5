/* The fixed-size facts about a process, as they stand in its live file and its log. */
#pragma once

#include "format/clock.h"
#include "format/records.h"

/* A process's files are its name with one of these endings. */
#define PL_LOG_ENDING ".log"
#define PL_TAIL_ENDING ".tail"
#define PL_LIVE_ENDING ".live"
/* An empty file, which even a full disk can hold. The errno that stopped measuring follows. */
#define PL_STOPPED_ENDING ".stopped-"

enum {
    PL_MAX_ANCESTORS = 8,
    PL_MAX_LOSSES = 16,
    PL_NAME_BYTES = 72
};
_Static_assert((int)PL_LOSS_COUNT <= PL_MAX_LOSSES, "a pulse has room for every loss");

struct pl_identity {
    uint32_t version;
    uint32_t tick_source;
    uint64_t clock_domain; /* equal for processes whose ticks come from the same clock */
    struct pl_clock_reading start;
    uint64_t job;                         /* 0 if no launcher names one */
    int32_t launcher_rank, launcher_size; /* -1 if no launcher gives them */
    int32_t pid;
    int32_t ancestors[PL_MAX_ANCESTORS]; /* the parent first; 0 past the last */
    uint32_t forked;                     /* 1 if it runs its parent's program */
    char host[PL_NAME_BYTES], program[PL_NAME_BYTES];
};
_Static_assert(sizeof(struct pl_identity) == 240, "part of the run format");

/* A sign of life, written every second and when the process ends. */
struct pl_pulse {
    struct pl_clock_reading clock;
    uint64_t keeper_cpu_ns;
    uint64_t losses[PL_MAX_LOSSES];
    uint32_t exited; /* 1 once the process has called exit */
    int32_t exit_status;
    uint32_t gone;        /* 1 once the keeper has seen it end, in whatever way */
    uint32_t trace_cut;   /* 1 past the trace limit */
    uint32_t stop_errno;  /* why measuring stopped early, or 0 */
    uint32_t own_samples; /* sampling periods that fell into the recorder's code for calls */
    /* Processor time that perf sampled, and that of threads which it had left to their timers. */
    uint64_t perf_sampled_ns, timer_sampled_ns;
    uint32_t threads;         /* all that the process had at the keeper's last look */
    uint32_t runtime_threads; /* those of them that its runtimes keep for themselves */
};
_Static_assert(sizeof(struct pl_pulse) == 208, "part of the run format");

enum {
    PL_MAX_HELD_LOCKS = 8,
    PL_MAX_AWAITED = 256,
    PL_AWAITED_STREAM_SHIFT = 44
};

/* A lock among threads. */
struct pl_marked_lock {
    uint64_t name;
    uint32_t site, manner;
};

/* What a thread has done that is not yet a record. */
struct pl_thread_mark {
    uint64_t seen; /* when a sample last found it inside a call */
    uint32_t stream;
    uint32_t polling_site; /* 1 + the site of the poll that it is in, or 0 */
    uint64_t polling_since;
    /* The polls count only while the stream has exactly this many PL_RECORD_POLLS records. */
    uint64_t poll_records;
    uint64_t poll_sites;
    /* The requests count only in the call that was entered at `awaited_since`. */
    uint64_t awaited_since;
    uint16_t awaited_count;
    uint16_t awaits_others; /* 1 if it has more, which are not known or found no room */
    uint32_t lock_count;
    struct pl_marked_lock locks[PL_MAX_HELD_LOCKS]; /* that it holds */
    /* Entering a call makes a record of the polls. */
    union {
        struct pl_polls polls[PL_MAX_POLL_SITES];
        uint64_t awaited[PL_MAX_AWAITED]; /* each a request's stream, shifted, and its number */
    };
};

/* A log leaves out the unused end of a mark. */
static inline size_t pl_mark_size(const struct pl_thread_mark *mark)
{
    return offsetof(struct pl_thread_mark, polls) +
           PL_MAX(PL_MIN(mark->poll_sites, PL_MAX_POLL_SITES) * sizeof *mark->polls,
                  PL_MIN(mark->awaited_count, PL_MAX_AWAITED) * sizeof *mark->awaited);
}
