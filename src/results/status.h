/* The tables `status` and `crashes`. */
#pragma once

#include "debug/standing.h"
#include "results/writer.h"
#include "trace/paths.h"

/* Begins the detail of a thread whose place is only that of its last call. */
#define PL_LAST_SEEN "last seen in "

void pl_write_status(struct pl_writer *writer, const struct pl_paths *paths,
                     const struct pl_standing *standing);

/* Where the thread is: its call, or its innermost function; and the user's line there. */
struct pl_place pl_place_of_stand(const struct pl_paths *paths, const struct pl_stand *stand);

/* A crash that is the process's own doing; or, if the run has none, one that was sent to it. */
struct pl_wreck {
    const struct pl_process *process;
    const struct pl_crash *crash;
    const struct pl_stand *stand; /* NULL if the thread was not measured */
    int64_t time;
};

typedef PL_ARRAY(struct pl_wreck) pl_wrecks;

/* The earliest first. The caller releases them. */
pl_wrecks pl_find_wrecks(const struct pl_standing *standing);

/* "SIGSEGV", and "invalid memory access at 0x10". The caller frees the second. */
const char *pl_signal_name(const struct pl_crash *crash);
char *pl_explain_crash(const struct pl_wreck *wreck);
