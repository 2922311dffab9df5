#include "cli/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "format/settings.h"
#include "trace/directory.h"

#define FORWARDING_FILE "forward.conf"

static void add_to_variable(const char *name, const char *value, char separator, bool in_front)
{
    const char *old = getenv(name);
    PL_AUTO_FREE char *joined =
        old && *old ? pl_format("%s%c%s", in_front ? value : old, separator, in_front ? old : value)
                    : pl_copy_text(value);
    setenv(name, joined, 1);
}

/* MPICH's and Slurm's launchers pass on the whole environment, and Open MPI's only what is named. A
 * tuning file names it without clashing with the user's own -x options. */
static void forward_through_open_mpi(const char *run, bool with_library_path)
{
    const char *names[PL_SETTING_COUNT + 3] = {"LD_PRELOAD", "ASAN_OPTIONS",
                                               with_library_path ? "LD_LIBRARY_PATH" : ""};
    for (size_t i = 0; i < PL_SETTING_COUNT; i++)
        names[3 + i] = pl_settings[i].name;
    PL_AUTO_BUFFER lines = {0};
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        if (!getenv(names[i]))
            continue;
        pl_buffer_printf(&lines, "-x %s\n", names[i]);
        /* Open MPI refuses -x beside this list, so whoever uses the list gets the names there. */
        if (getenv("OMPI_MCA_mca_base_env_list")) {
            const char *delimiter = getenv("OMPI_MCA_mca_base_env_list_delimiter");
            add_to_variable("OMPI_MCA_mca_base_env_list", names[i],
                            delimiter && *delimiter ? *delimiter : ';', false);
        }
    }
    PL_AUTO_FREE char *path = pl_format("%s/" FORWARDING_FILE, run);
    if (!getenv("OMPI_MCA_mca_base_env_list") && !strpbrk(path, ",:") &&
        !pl_failed(pl_replace_file(path, lines.at, lines.count)))
        add_to_variable("OMPI_MCA_mca_base_envar_file_prefix", path, ',', false);
}

struct pl_error *pl_prepare_environment(const char *run, bool with_launcher)
{
    PL_AUTO_FREE char *library = pl_recorder_file(PL_RECORDER_LIBRARY);
    PL_AUTO_FREE char *absolute = realpath(run, NULL);
    if (!absolute)
        return pl_system_errorf("cannot find %s", run);
    /* LD_PRELOAD is split at spaces, and the library path is not. */
    bool by_name = strchr(library, ' ');
    if (by_name) {
        PL_AUTO_FREE char *directory = pl_recorder_file("");
        add_to_variable("LD_LIBRARY_PATH", directory, ':', false);
    }
    add_to_variable("LD_PRELOAD", by_name ? PL_RECORDER_LIBRARY : library, ':', true);
    /* A program built with AddressSanitizer would refuse to start behind another library. */
    add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", ':', true);
    setenv(pl_settings[PL_SETTING_RUN].name, absolute, 1);
    if (with_launcher)
        forward_through_open_mpi(absolute, by_name);
    return NULL;
}

void pl_clean_up_environment(const char *run)
{
    PL_AUTO_FREE char *path = pl_format("%s/" FORWARDING_FILE, run);
    unlink(path);
}

static const int FORWARDED[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};

static _Noreturn void become_command(char *const *command, const sigset_t *mask,
                                     sighandler_t on_child, int report)
{
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execvp(command[0], command);
    int reason = errno;
    pl_write_all(report, &reason, sizeof reason);
    _exit(reason == ENOENT ? 127 : 126);
}

static int await_child(pid_t child, const sigset_t *awaited, bool *interrupted)
{
    for (;;) {
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == child)
                return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        siginfo_t info;
        int number = sigwaitinfo(awaited, &info);
        if (number <= 0 || number == SIGCHLD)
            continue;
        *interrupted |= number != SIGUSR1 && number != SIGUSR2;
        /* A terminal signals the whole process group, and so has reached the command itself. */
        if (info.si_code != SI_KERNEL || number == SIGHUP)
            kill(child, number);
    }
}

struct pl_outcome pl_launch(char *const *command)
{
    sigset_t awaited;
    sigset_t before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < PL_COUNT(FORWARDED); i++)
        sigaddset(&awaited, FORWARDED[i]);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    /* Keepers are orphans. In a container, nothing else may reap them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    struct pl_outcome outcome = {.status = 126};
    int report[2];
    pid_t child = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    int reason = child < 0 ? errno : 0;
    if (child == 0)
        become_command(command, &before, on_child, report[1]);
    if (child > 0) {
        close(report[1]);
        if (read(report[0], &reason, sizeof reason) != sizeof reason)
            reason = 0;
        close(report[0]);
        outcome.status = await_child(child, &awaited, &outcome.interrupted);
    }
    outcome.started = !reason;
    if (reason)
        pl_say("cannot run %s: %s", command[0], strerror(reason));
    /* A signal that ended the command may have been sent to both. It must not end the report too.
     */
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return outcome;
}

struct watch {
    struct pl_map over;  /* the processes that need no second look */
    struct pl_map ranks; /* the launcher's, of all seen */
    bool running, unsettled;
};

static void look(const char *run, struct watch *watch)
{
    struct pl_listing listing PL_CLEANUP(pl_listing_deinit) = {0};
    watch->running = watch->unsettled = false;
    pl_error_destroy(pl_list_run(run, &listing));
    for (size_t i = 0; i < listing.stems.count; i++) {
        uint64_t key = pl_hash_text(0, listing.stems.at[i]);
        if (pl_map_get(&watch->over, key, 0) != PL_NONE)
            continue;
        int32_t rank;
        enum pl_process_phase phase = pl_process_peek(listing.stems.at[i], &rank);
        if (rank >= 0)
            pl_map_set(&watch->ranks, (uint32_t)rank, 0, 0);
        if (phase == PL_PROCESS_OVER || listing.stop_reasons.at[i])
            pl_map_set(&watch->over, key, 0, 0);
        else
            *(phase == PL_PROCESS_RUNNING ? &watch->running : &watch->unsettled) = true;
    }
}

void pl_await_processes(const char *run, uint32_t ranks)
{
    enum {
        PATIENCE_NS = 2000000000,
        FIRST_NAP_NS = 500000,
        LONGEST_NAP_NS = 200000000
    };
    struct watch watch = {0};
    int64_t deadline = pl_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
    for (long nap = FIRST_NAP_NS;; nap = PL_MIN(nap * 3 / 2, LONGEST_NAP_NS)) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
        look(run, &watch);
        int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
        if (ranks && watch.running)
            deadline = now + PATIENCE_NS;
        if (now > deadline || (!watch.running && !watch.unsettled && watch.ranks.count >= ranks))
            break;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
    pl_map_deinit(&watch.over);
    pl_map_deinit(&watch.ranks);
}
