#include "record/spawn_keeper.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/text.h"
#include "format/live.h"
#include "record/guest.h"

enum {
    STACK_BYTES = 64 << 10
};

/* Both new processes share the program's memory, and it is suspended, until the keeper's exec. */
struct plan {
    char *arguments[3], *environment[4];
    char *stacks;
    int descriptor;
    pid_t keeper;
    int failure;
};

static void close_other_descriptors(void)
{
    if (syscall(SYS_close_range, PL_KEEPER_DESCRIPTOR + 1, ~0U, 0) == 0)
        return;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (rlim_t descriptor = PL_KEEPER_DESCRIPTOR + 1; descriptor < PL_MIN(limit.rlim_cur, 65536);
         descriptor++)
        syscall(SYS_close, descriptor);
}

static int become_keeper(void *argument)
{
    struct plan *plan = argument;
    /* Its own session, so that a signal to the job's process group spares it. */
    syscall(SYS_setsid);
    syscall(SYS_dup2, plan->descriptor, PL_KEEPER_DESCRIPTOR);
    syscall(SYS_fcntl, PL_KEEPER_DESCRIPTOR, F_SETFD, 0);
    /* The launcher waits until every copy of the program's output is closed. */
    long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (int standard = 0; standard < PL_KEEPER_DESCRIPTOR; standard++)
        syscall(null >= 0 ? SYS_dup2 : SYS_close, null >= 0 ? null : standard, standard);
    close_other_descriptors();
    syscall(SYS_execve, plan->arguments[0], plan->arguments, plan->environment);
    plan->failure = errno;
    return 1;
}

/* NOLINTNEXTLINE(*-reserved-identifier): ThreadSanitizer takes `clone` for a fork */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

/* Ends at once, so that the keeper is orphaned. */
static int go_between(void *argument)
{
    struct plan *plan = argument;
    plan->keeper =
        __clone(become_keeper, plan->stacks + STACK_BYTES, CLONE_VM | CLONE_VFORK | SIGCHLD, plan);
    if (plan->keeper < 0)
        plan->failure = errno;
    return 0;
}

static char *keeper_path(void)
{
    static char path[PATH_MAX];
    Dl_info library;
    if (!path[0] && dladdr(path, &library) && library.dli_fname)
        snprintf(path, sizeof path, "%.*sparlens-keeper",
                 (int)(pl_base_name(library.dli_fname) - library.dli_fname), library.dli_fname);
    return path;
}

pid_t pl_spawn_keeper(const char *stem, int descriptor)
{
    struct plan plan = {.arguments = {keeper_path(), (char *)stem},
                        .stacks = pl_pages_get(2 * (size_t)STACK_BYTES),
                        .descriptor = descriptor};
    if (!plan.stacks)
        return -1;
    size_t kept = 0;
    for (char **entry = environ; entry && *entry && kept + 1 < PL_COUNT(plan.environment); entry++)
        if (pl_matches(*entry, "LD_LIBRARY_PATH=* ASAN_OPTIONS=* UBSAN_OPTIONS=*"))
            plan.environment[kept++] = *entry;

    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    pid_t child =
        __clone(go_between, plan.stacks + 2 * (size_t)STACK_BYTES, CLONE_VM | CLONE_VFORK, &plan);
    if (child < 0)
        plan.failure = errno;
    else
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    pl_pages_put(plan.stacks, 2 * (size_t)STACK_BYTES);
    errno = plan.failure;
    return plan.failure ? -1 : plan.keeper;
}
