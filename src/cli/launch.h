/* Starts the user's command, with the recorder in every process, and waits for it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Puts the recorder into this process's environment. `with_launcher` has a launcher in the command
 * pass that on to other hosts. */
struct pl_error *pl_prepare_environment(const char *run, const char *recorder, bool with_launcher);

/* Removes what that left in the run. */
void pl_clean_up_environment(const char *run);

struct pl_outcome {
    int status;       /* as a shell gives it */
    bool started;     /* if not, the reason has been printed */
    bool interrupted; /* this process was asked to end, and passed that on */
};

typedef void pl_tending(void *context, pid_t command);

/* Leaves the command this process's standard streams and signal dispositions. `tend` may be
 * NULL; else it is called a few times a second while the command runs. */
struct pl_outcome pl_launch(char *const *command, pl_tending *tend, void *context);

/* Waits for the run's files to settle: briefly for stragglers, or, with `ranks` above 0, for as
 * long as any of that many ranks runs. */
void pl_await_processes(const char *run, uint32_t ranks);
