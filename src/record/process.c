/* Starts and ends the measuring of a process. */
#include "record/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/launcher.h"
#include "base/machine.h"
#include "base/text.h"
#include "format/settings.h"
#include "record/calibrate.h"
#include "record/context.h"
#include "record/define.h"
#include "record/describe.h"
#include "record/faults.h"
#include "record/files.h"
#include "record/live_file.h"
#include "record/modules.h"
#include "record/scripts.h"
#include "record/signals.h"
#include "record/steering.h"

struct pl_recorder pl_recorder;

static struct pl_identity identity;
static char run_directory[PATH_MAX];

void pl_count_loss(enum pl_loss loss)
{
    if (pl_recorder.measuring)
        __atomic_fetch_add(&pl_recorder.live->pulse.losses[loss], 1, __ATOMIC_RELAXED);
}

bool pl_beside_recorder(const char *name, char *out)
{
    Dl_info own;
    if (!dladdr(&identity, &own) || strlen(own.dli_fname) + strlen(name) >= PATH_MAX)
        return false;
    size_t length = (size_t)(pl_base_name(own.dli_fname) - own.dli_fname);
    memcpy(mempcpy(out, own.dli_fname, length), name, strlen(name) + 1);
    return true;
}

uint64_t pl_ticks_in(int64_t nanoseconds, int64_t monotonic_ns, uint64_t ticks)
{
    int64_t elapsed = monotonic_ns - identity.start.monotonic_ns;
    if (nanoseconds <= 0 || elapsed <= 0)
        return 0;
    return pl_scale((uint64_t)nanoseconds, pl_excess(ticks, identity.start.ticks),
                    (uint64_t)elapsed);
}

void pl_process_stop(int reason)
{
    if (atomic_exchange(&pl_recorder.measuring, false) && !pl_recorder.live->pulse.stop_errno) {
        pl_recorder.live->pulse.stop_errno = (uint32_t)reason;
        pl_live_leave_marker(reason);
    }
}

void pl_note_work_begins(void)
{
    pl_recorder.work_began = pl_now();
}

void pl_note_work_ends(void)
{
    void (*action)(void) = atomic_exchange(&pl_recorder.at_work_end, NULL);
    if (action)
        action();
}

bool pl_is_unmeasured_child(void)
{
    return pl_recorder.measuring && getpid() != identity.pid;
}

static enum pl_tick_source choose_ticks(void)
{
    bool cycles =
        pl_setting_value(PL_SETTING_CLOCK) == PL_CLOCK_AUTO && pl_cycle_counter_is_steady();
    return cycles ? PL_TICKS_CYCLES : PL_TICKS_MONOTONIC;
}

static uint64_t clock_domain(void)
{
    char boot[64];
    pl_read_small_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    uint64_t domain = pl_hash_text(pl_hash_text(identity.tick_source, boot), identity.host);
    struct stat time_namespace;
    if (identity.tick_source == PL_TICKS_MONOTONIC &&
        stat("/proc/self/ns/time", &time_namespace) == 0)
        domain = pl_hash(domain, time_namespace.st_ino);
    return domain;
}

static void identify(void)
{
    identity.version = PL_FORMAT_VERSION;
    identity.tick_source = pl_recorder.tick_source = choose_ticks();
    identity.start = pl_read_clocks(pl_recorder.tick_source);
    identity.job = pl_launcher_job();
    identity.launcher_rank = pl_launcher_rank();
    identity.launcher_size = pl_launcher_size();
    identity.pid = getpid();
    gethostname(identity.host, sizeof identity.host - 1);
    strncpy(identity.program, program_invocation_short_name, sizeof identity.program - 1);
    identity.clock_domain = clock_domain();
    pid_t ancestor = getppid();
    for (size_t i = 0; i < PL_MAX_ANCESTORS && ancestor > 1; i++) {
        identity.ancestors[i] = ancestor;
        ancestor = pl_parent_of(ancestor);
    }
}

static void begin_measuring(void)
{
    pl_recorder.live = pl_live_create(run_directory, &identity);
    if (!pl_recorder.live)
        return;
    pl_recorder.measuring = true;
    if (!pl_definitions_start()) {
        pl_process_stop(errno);
        return;
    }
    pl_describe_process();
    pl_counters_describe();
    if (!identity.forked)
        pl_steering_configure(run_directory);
    if (pl_recorder.sample_period_ns || pl_recorder.is_steered)
        pl_signals_install();
    pl_faults_install();
    pl_thread_attach();
    pl_calibrate_sampling();
    pl_note_work_begins();
}

static void restart_in_child(void)
{
    PL_KEEP_ERRNO;
    /* A child that the runtime forks for its own ends is no part of the program. */
    bool wanted = pl_recorder.measuring && pl_thread_forks_for_program;
    pl_recorder.measuring = false;
    pl_thread_forget_parent();
    pl_modules_forget();
    pl_contexts_forget();
    pl_scripts_forget();
    pl_files_forget();
    pl_steering_forget();
    pl_recorder.has_threads = false;
    pl_recorder.at_work_end = NULL;
    pl_recorder.tally_cost = 0;
    if (!wanted)
        return;
    memmove(identity.ancestors + 1, identity.ancestors,
            sizeof identity.ancestors - sizeof identity.ancestors[0]);
    identity.ancestors[0] = identity.pid;
    identity.pid = getpid();
    identity.forked = 1;
    identity.start = pl_read_clocks(pl_recorder.tick_source);
    begin_measuring();
}

#if __GLIBC_PREREQ(2, 34)
PL_NEXT_FUNCTION(_Fork)

/* NOLINTNEXTLINE(*-reserved-identifier): fork without the handlers of pthread_atfork */
PL_EXPORT pid_t _Fork(void)
{
    pl_thread_note_fork();
    pid_t child = next__Fork()();
    if (child == 0 && pl_recorder.measuring)
        restart_in_child();
    return child;
}
#endif

/* Registered before main, so it runs after the program's exit handlers and all destructors. The
 * run is valid without it: it only adds the status and the exact end. */
static void note_exit(int status, void *unused)
{
    (void)unused;
    PL_KEEP_ERRNO;
    if (!pl_recorder.measuring || getpid() != identity.pid)
        return;
    pl_steering_end();
    if (pl_recorder.at_exit)
        pl_recorder.at_exit();
    pl_forget_mended_fault();
    pl_thread_end_at_exit();
    pl_recorder.live->pulse.exit_status = status & UINT8_MAX;
    pl_recorder.live->pulse.exited = 1;
    pl_live_flush();
}

static void start(void)
{
    PL_KEEP_ERRNO;
    const char *run = getenv(pl_settings[PL_SETTING_RUN].name);
    if (!run || !*run || strlen(run) >= sizeof run_directory ||
        pl_is_launcher(program_invocation_short_name + (program_invocation_short_name[0] == '-')))
        return;
    strncpy(run_directory, run, sizeof run_directory - 1);
    pl_recorder.sample_period_ns = pl_sample_period_for(pl_setting_value(PL_SETTING_SAMPLE_RATE));
    identify();
    pl_counters_configure();
    pl_scripts_configure();
    if (!pl_threads_init())
        return;
    begin_measuring();
    pthread_atfork(pl_thread_note_fork, NULL, restart_in_child);
    on_exit(note_exit, NULL);
}

bool pl_process_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return pl_recorder.measuring;
}

__attribute__((constructor)) static void start_on_load(void)
{
    pl_process_ready();
}
