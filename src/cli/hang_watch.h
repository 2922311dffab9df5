/* Looks for a deadlock while `parlens run` waits for its command. */
#pragma once

#include <sys/types.h>

#include "base/array.h"

enum {
    PL_EXIT_HUNG = 124
};

struct pl_hang_watch {
    const char *run;
    double hang_after; /* seconds; below 0 if the job is never to be ended */
    uint32_t copies;   /* of `parlens run` */
    bool has_ended_job;
    /* The rest is private. */
    char *standstill_path;
    struct timespec rung;
    int64_t next_look_ns, earliest_look_ns, patience_ns, ended_ns;
    uint64_t suspected, announced; /* deadlocks, by their identity */
    PL_ARRAY(pid_t) processes;     /* of the job, on this host */
};

void pl_hang_watch_start(struct pl_hang_watch *watch);

/* After the command has ended. If the watch ended it, this ends the ranks that it left. */
void pl_hang_watch_stop(struct pl_hang_watch *watch);

/* After the report. It lets the other copies go. */
void pl_hang_watch_deinit(struct pl_hang_watch *watch);

/* Call this a few times a second. `command` is the process that was started. */
void pl_watch_for_hang(void *watch, pid_t command);

/* The same for the other copies of a command that is started once a rank. It ends their commands
 * when the first has ended its own, which not every launcher would do. */
void pl_follow_hang_watch(void *watch, pid_t command);

/* For those copies, since a launcher may answer their exit by killing the one that reports. */
void pl_await_hang_report(const struct pl_hang_watch *watch);
