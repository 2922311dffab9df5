#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

static void read_to_end(int descriptor, pl_buffer *out)
{
    char bytes[1 << 16];
    for (ssize_t got;
         (got = read(descriptor, bytes, sizeof bytes)) > 0 || (got < 0 && errno == EINTR);)
        pl_buffer_add(out, bytes, (size_t)PL_MAX(got, 0));
}

struct pl_error *pl_run_child(char *const *command, pl_buffer *output, int *status)
{
    int ends[2] = {-1, -1};
    if (output && pipe2(ends, O_CLOEXEC) != 0)
        return pl_system_errorf("cannot make a pipe");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    pl_close_descriptor(&ends[1]);
    if (output && !failure)
        read_to_end(ends[0], output);
    pl_close_descriptor(&ends[0]);
    int outcome = 0;
    while (!failure && waitpid(child, &outcome, 0) < 0)
        failure = errno == EINTR ? 0 : errno;
    if ((errno = failure))
        return pl_system_errorf("cannot run %s", command[0]);
    *status = WIFSIGNALED(outcome) ? 128 + WTERMSIG(outcome) : WEXITSTATUS(outcome);
    return NULL;
}
