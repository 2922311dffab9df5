#include "cli/launch.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/machine.h"
#include "base/text.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "format/settings.h"
#include "trace/directory.h"

#define FORWARDING_FILE "forward.conf"
#define TUNING_FILES "OMPI_MCA_mca_base_envar_file_prefix"
#define LIST_PARAMETER "mca_base_env_list"

static void add_to_variable(const char *name, const char *value, char separator, bool in_front)
{
    const char *old = getenv(name);
    PL_AUTO_FREE char *joined =
        old && *old ? pl_format("%s%c%s", in_front ? value : old, separator, in_front ? old : value)
                    : pl_copy_text(value);
    setenv(name, joined, 1);
}

static bool preloads_by_name(void)
{
    const char *preload = getenv("LD_PRELOAD");
    return preload && pl_matches(preload, PL_RECORDER_LIBRARY "* " PL_HEAP_RECORDER_LIBRARY "*");
}

/* The variables that ranks need, each between `before` and `after`. The caller frees the text. */
static char *list_variables(const char *before, const char *after)
{
    const char *names[PL_SETTING_COUNT + 3] = {"LD_PRELOAD", "ASAN_OPTIONS",
                                               preloads_by_name() ? "LD_LIBRARY_PATH" : ""};
    for (size_t i = 0; i < PL_SETTING_COUNT; i++)
        names[3 + i] = pl_settings[i].name;
    pl_buffer list = {0};
    for (size_t i = 0; i < PL_COUNT(names); i++)
        if (getenv(names[i]))
            pl_buffer_printf(&list, "%s%s%s", before, names[i], after);
    return pl_buffer_finish(&list);
}

/* The user's list for Open MPI, with our variables added. The caller frees it. */
static char *extend_list(const char *list)
{
    const char *delimiter = getenv("OMPI_MCA_" LIST_PARAMETER "_delimiter");
    PL_AUTO_FREE char *ours = list_variables(delimiter && *delimiter ? delimiter : ";", "");
    return pl_format("%s%s", list, ours);
}

/* The list that a file of Open MPI's parameters sets, or NULL. The caller frees it. */
static char *list_in_file(const char *path)
{
    PL_AUTO_BUFFER bytes = {0};
    if (pl_failed(pl_read_file(path, &bytes)))
        return NULL;
    const char *list = NULL;
    for (char *rest = pl_buffer_text(&bytes), *line; (line = strsep(&rest, "\n"));) {
        int start = 0;
        sscanf(line, " " LIST_PARAMETER " = %n", &start);
        if (start)
            list = line + start;
    }
    size_t length = list ? strlen(list) : 0;
    while (length && isspace((unsigned char)list[length - 1]))
        length--;
    return length ? pl_copy_span(list, length) : NULL;
}

static char *find_users_list(void)
{
    const char *given = getenv("OMPI_MCA_" LIST_PARAMETER);
    if (given)
        return pl_copy_text(given);
    const char *home = getenv("HOME");
    PL_AUTO_FREE char *own_file = pl_format("%s/.openmpi/mca-params.conf", home ? home : "");
    char *list = list_in_file(own_file);
    return list ? list : list_in_file("/etc/openmpi/openmpi-mca-params.conf");
}

/* MPICH's and Slurm's launchers pass on the whole environment, and Open MPI's only what is named. A
 * tuning file names it without clashing with the user's own -x options. But Open MPI refuses such a
 * file beside a list of variables, so whoever uses the list gets the names there. */
static void forward_through_open_mpi(const char *run)
{
    PL_AUTO_FREE char *list = find_users_list();
    if (list) {
        PL_AUTO_FREE char *longer = extend_list(list);
        setenv("OMPI_MCA_" LIST_PARAMETER, longer, 1);
        return;
    }
    PL_AUTO_FREE char *lines = list_variables("-x ", "\n");
    PL_AUTO_FREE char *path = pl_format("%s/" FORWARDING_FILE, run);
    if (!strpbrk(path, ",:") && !pl_failed(pl_replace_file(path, lines, strlen(lines))))
        add_to_variable(TUNING_FILES, path, ',', false);
}

static void withdraw_forwarding_file(void)
{
    const char *files = getenv(TUNING_FILES);
    if (!files || !pl_ends_with(files, "/" FORWARDING_FILE))
        return;
    const char *comma = strrchr(files, ',');
    PL_AUTO_FREE char *others = comma ? pl_copy_span(files, (size_t)(comma - files)) : NULL;
    if (others)
        setenv(TUNING_FILES, others, 1);
    else
        unsetenv(TUNING_FILES);
}

/* A copy of the command in which no option of Open MPI's keeps the recorder from the ranks. It is
 * for the process that is about to become the command, and is never freed. */
static char *const *fit_open_mpi_options(char *const *command)
{
    const char *preload = getenv("LD_PRELOAD");
    if (!preload || !getenv(pl_settings[PL_SETTING_RUN].name))
        return command;
    pl_texts words = {0};
    bool after_launcher = false;
    for (char *const *word = command; *word; word++) {
        char *fitted = *word;
        if (after_launcher && pl_equal(word[-1], LIST_PARAMETER) &&
            pl_matches(word[-2], "-mca --mca -gmca --gmca")) {
            fitted = extend_list(*word);
            withdraw_forwarding_file();
        } else if (after_launcher && pl_equal(word[-1], "-x") &&
                   pl_starts_with(*word, "LD_PRELOAD=")) {
            fitted = pl_format("LD_PRELOAD=%.*s:%s", (int)strcspn(preload, ":"), preload,
                               strchr(*word, '=') + 1);
        }
        PL_PUSH(words, fitted);
        after_launcher |= pl_matches(pl_base_name(*word), "mpirun* mpiexec* orterun oshrun");
    }
    PL_PUSH(words, NULL);
    return words.at;
}

struct pl_error *pl_prepare_environment(const char *run, const char *recorder, bool with_launcher)
{
    PL_AUTO_FREE char *library = pl_recorder_file(recorder);
    PL_AUTO_FREE char *absolute = realpath(run, NULL);
    if (!absolute)
        return pl_system_errorf("cannot find %s", run);
    /* LD_PRELOAD is split at spaces, and the library path is not. */
    bool by_name = strchr(library, ' ');
    if (by_name) {
        PL_AUTO_FREE char *directory = pl_recorder_file("");
        add_to_variable("LD_LIBRARY_PATH", directory, ':', false);
    }
    add_to_variable("LD_PRELOAD", by_name ? recorder : library, ':', true);
    /* A program built with AddressSanitizer would refuse to start behind another library. */
    add_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0", ':', true);
    setenv(pl_settings[PL_SETTING_RUN].name, absolute, 1);
    if (with_launcher)
        forward_through_open_mpi(absolute);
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
    execvp(command[0], fit_open_mpi_options(command));
    int reason = errno;
    pl_write_all(report, &reason, sizeof reason);
    _exit(reason == ENOENT ? 127 : 126);
}

static int await_child(pid_t child, const sigset_t *awaited, pl_tending *tend, void *context,
                       bool *interrupted)
{
    for (;;) {
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == child)
                return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        siginfo_t info;
        int number =
            sigtimedwait(awaited, &info, tend ? &(struct timespec){.tv_nsec = 200000000} : NULL);
        if (number < 0 && tend)
            tend(context, child);
        if (number <= 0 || number == SIGCHLD)
            continue;
        *interrupted |= number != SIGUSR1 && number != SIGUSR2;
        /* A terminal signals the whole process group, and so has reached the command itself. */
        if (info.si_code != SI_KERNEL || number == SIGHUP)
            kill(child, number);
    }
}

struct pl_outcome pl_launch(char *const *command, pl_tending *tend, void *context)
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
        /* A host's first perf event takes the kernel some 10 ms, which can pass while the launcher
         * starts and not in the ranks. */
        int task_clock = pl_open_task_clock();
        outcome.status = await_child(child, &awaited, tend, context, &outcome.interrupted);
        if (task_clock >= 0)
            close(task_clock);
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
