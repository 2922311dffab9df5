#include "cli/hang_watch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/launcher.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/problems.h"
#include "cli/quote.h"
#include "debug/standing.h"

static const int64_t SECOND_NS = 1000000000;
/* A launcher gets this long to end its ranks, and then as long again to end itself. */
static const int64_t GRACE_NS = 2500000000;

enum {
    /* Looking takes no more than one part in so many of a core. */
    REST_FOR_LOOK = 100,
    /* All other copies together read the manifest no more often than this. */
    MOST_READS_A_SECOND = 500,
    LONGEST_REPORT_S = 60
};

void pl_hang_watch_start(struct pl_hang_watch *watch)
{
    watch->standstill_path = pl_format("%s/" PL_STANDSTILL_FILE, watch->run);
    watch->next_look_ns = INT64_MAX;
    PL_AUTO_CLOSE int descriptor =
        open(watch->standstill_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        futimens(descriptor, (struct timespec[2]){0});
}

static void kill_ranks(const struct pl_hang_watch *watch)
{
    PL_EACH (process, watch->processes)
        if (pl_descends_from(*process, getpid()))
            kill(*process, SIGKILL);
}

void pl_hang_watch_stop(struct pl_hang_watch *watch)
{
    /* A command that is a script leaves its children behind. */
    kill_ranks(watch);
    if (!watch->has_ended_job)
        unlink(watch->standstill_path);
}

void pl_hang_watch_deinit(struct pl_hang_watch *watch)
{
    if (watch->standstill_path)
        unlink(watch->standstill_path);
    free(watch->standstill_path);
    PL_RELEASE(watch->processes);
}

/* Opening makes a network file system ask its server. */
static bool has_rung(struct pl_hang_watch *watch)
{
    PL_AUTO_CLOSE int descriptor = open(watch->standstill_path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (status.st_mtim.tv_sec == watch->rung.tv_sec &&
         status.st_mtim.tv_nsec == watch->rung.tv_nsec))
        return false;
    watch->rung = status.st_mtim;
    return true;
}

static void announce(const struct pl_hang_watch *watch)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    if (pl_failed(pl_tables_glance(watch->run, &tables)))
        return;
    pl_say("the job is in a deadlock");
    pl_error_destroy(pl_print_fatal_problems(tables, stderr));
    fputc('\n', stderr);
    PL_AUTO_FREE char *run = pl_quote_words((char *[]){tables->run_path, NULL});
    if (watch->hang_after < 0)
        pl_say("the job is left running; parlens status %s shows all ranks, and --hang-after ends "
               "such a job",
               run);
}

static void list_processes(struct pl_hang_watch *watch, const struct pl_run *run)
{
    char host[PL_NAME_BYTES] = "";
    gethostname(host, sizeof host - 1);
    watch->processes.count = 0;
    PL_EACH (process, run->processes)
        if ((*process)->running && pl_equal((*process)->identity.host, host))
            PL_PUSH(watch->processes, (*process)->identity.pid);
}

static void end_job(struct pl_hang_watch *watch, pid_t command)
{
    watch->has_ended_job = true;
    watch->ended_ns = pl_clock_ns(CLOCK_MONOTONIC);
    kill(command, SIGTERM);
}

static void insist(const struct pl_hang_watch *watch, pid_t command, int64_t now)
{
    if (now > watch->ended_ns + GRACE_NS)
        kill_ranks(watch);
    if (now > watch->ended_ns + 2 * GRACE_NS)
        kill(command, SIGKILL);
}

/* A deadlock counts once two looks have found the same calls in it. Returns whether to look
 * again at once. */
static bool look(struct pl_hang_watch *watch, pid_t command)
{
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    if (pl_failed(pl_run_glance(watch->run, &run)) || run->ended != PL_RUN_RUNNING)
        return false;
    struct pl_standing standing PL_CLEANUP(pl_standing_deinit);
    pl_standing_init(&standing, run);
    uint64_t identity = 0;
    double age = pl_age_of_deadlock(&standing, &identity);
    bool is_certain = age >= 0 && identity == watch->suspected;
    watch->suspected = identity;
    if (is_certain && identity != watch->announced) {
        watch->announced = identity;
        announce(watch);
    }
    if (is_certain && watch->hang_after >= 0 && age >= watch->hang_after) {
        pl_say("ending the job, as the deadlock has stood for %s", pl_show_seconds(age).text);
        pl_error_destroy(pl_manifest_add_status(watch->run, PL_EXIT_HUNG));
        list_processes(watch, run);
        end_job(watch, command);
    }
    return age >= 0 && (!is_certain || watch->hang_after >= 0);
}

void pl_watch_for_hang(void *context, pid_t command)
{
    struct pl_hang_watch *watch = context;
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    if (watch->has_ended_job) {
        insist(watch, command, now);
        return;
    }
    if (has_rung(watch)) {
        watch->patience_ns = SECOND_NS;
        watch->next_look_ns = now;
    }
    if (now < PL_MAX(watch->next_look_ns, watch->earliest_look_ns))
        return;
    int64_t start = pl_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    bool is_suspect = look(watch, command);
    int64_t cost = pl_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
    now = pl_clock_ns(CLOCK_MONOTONIC);
    /* Time alone may turn a wait into a deadlock: a large message excuses it only for a while. */
    watch->next_look_ns = is_suspect ? now : now + watch->patience_ns;
    watch->earliest_look_ns = now + (is_suspect ? cost : REST_FOR_LOOK * cost);
    watch->patience_ns = PL_MIN(watch->patience_ns * 3 / 2, 600 * SECOND_NS);
}

void pl_follow_hang_watch(void *context, pid_t command)
{
    struct pl_hang_watch *watch = context;
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    if (watch->has_ended_job)
        insist(watch, command, now);
    if (watch->has_ended_job || now < watch->next_look_ns)
        return;
    watch->next_look_ns = now + watch->copies * SECOND_NS / MOST_READS_A_SECOND;
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    if (!pl_failed(pl_manifest_read(watch->run, &manifest)) && manifest.status == PL_EXIT_HUNG)
        end_job(watch, command);
}

void pl_await_hang_report(const struct pl_hang_watch *watch)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_STANDSTILL_FILE, watch->run);
    while (access(path, F_OK) == 0 &&
           pl_clock_ns(CLOCK_MONOTONIC) < watch->ended_ns + LONGEST_REPORT_S * SECOND_NS)
        nanosleep(&(struct timespec){.tv_nsec = SECOND_NS / 5}, NULL);
}
