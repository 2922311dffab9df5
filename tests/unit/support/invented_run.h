/* Writes a real run directory from a script. */
#pragma once

#include "format/process.h"
#include "support/script.h"

enum run_fate {
    RUN_FINISHED,
    RUN_KILLED,   /* the keepers saw it, and closed the logs */
    RUN_UNCLOSED, /* the keepers were killed too */
    RUN_IN_RINGS, /* as before, and each first thread's records are still in a live file */
};

/* Zeroed, it gives a finished job on one host, measured at no cost. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields are given by place */
struct run_plan {
    enum run_fate fate;
    uint64_t trace_limit;
    bool compress;
    script_clock *clock; /* with one, each process has a host of its own */
    const char *cpus;
    /* May change what a process says of itself. Process n starts out as rank n. */
    void (*adjust)(uint32_t process, struct pl_identity *identity, uint64_t *figures);
};

/* `directory` must exist. Process n's files are named "pn". */
struct pl_error *invent_run(const char *directory, const struct run_plan *plan, const char *text);
