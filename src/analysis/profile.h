/* Where one thread's time went, by call path and by line. All times are seconds.
 *
 * Calls are measured exactly, and so is the time between them. That time is pooled by the two sites
 * around it, and shared among the samples that fell into the pool. A pool that has no sample goes
 * to the deepest function that holds both sites. */
#pragma once

#include "analysis/blame.h"
#include "analysis/study.h"

struct pl_profile_extreme {
    double seconds;
    uint64_t instance; /* from 1; 0 if unknown */
    int64_t start;
};

struct pl_profile_row {
    uint32_t path;
    uint32_t sites;       /* how many gave its statistics */
    bool is_switched_off; /* so that `calls` are only some */
    uint64_t calls;       /* that were made */
    uint64_t timed;       /* the pieces of calls that the statistics are of */
    uint64_t failed_polls, samples;
    double self, total;  /* without the cost of measuring */
    double raw;          /* the total as measured */
    double switched_out; /* the part of `self` */
    double normalised; /* the processor time of `self`, each moment over the threads then at work */
    double squares, deviation;
    double in_scopes; /* of a function or region: the length, as measured, of its timed calls */
    struct pl_profile_extreme shortest, longest;
    uint64_t bytes_sent, bytes_received;
};

struct pl_line_row {
    const char *name, *file;
    uint32_t line;
    double self; /* with the sleeps and I/O that the line asked for */
    double asleep, switched_out, io;
};

struct pl_profile {
    PL_ARRAY(struct pl_profile_row) rows;
    PL_ARRAY(struct pl_line_row) lines;
    double by_kind[PL_KIND_COUNT]; /* self times */
    double among_threads;          /* the self time of local calls */
    double switched_out;           /* in all, outside the runtime's start and end */
    double overhead;               /* with the waiting that measuring others caused */
    uint64_t calls;
    struct pl_map row_index, line_index;
};

struct pl_profile_sources {
    const struct pl_study *study; /* retimed */
    const struct pl_blame *blame;
    struct pl_paths *paths;     /* the study's, or their structure */
    const struct pl_fold *fold; /* the thread's own, or that of a window */
    bool raw;                   /* the cost of measuring is left in */
    bool on_cpu;                /* time switched out is left out */
};

/* May add entries to the paths. */
void pl_profile_init(struct pl_profile *profile, const struct pl_run_thread *thread,
                     const struct pl_profile_sources *sources);
void pl_profile_deinit(struct pl_profile *profile);

/* A compiler may make several sites of one source line. Which of the line's calls an extreme was
 * can then be told only by counting them in the trace, so this comes before retiming. */
void pl_profile_ask_instances(const struct pl_run *run, const struct pl_paths *paths,
                              const struct pl_run_thread *thread, const struct pl_fold *fold,
                              struct pl_retimed_lane *out);
