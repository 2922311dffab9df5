/* The start of a rank, with its settings, and its end. */
#include <dlfcn.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "base/launcher.h"
#include "base/parse.h"
#include "base/text.h"
#include "flow/execution.h"
#include "flow/failures.h"
#include "flow/handles.h"
#include "flow/parlens_flow.h"
#include "flow/placement.h"
#include "flow/standstill.h"
#include "flow/workers.h"

#pragma weak parlens_tool_flow

enum {
    MOST_THREADS = 1024
};

struct pl_flow pl_flow;

static const struct pl_transport *transport;
static struct pl_caller main_caller = {PL_MAIN};
static pid_t process;

void pl_give_up(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "parlens-flow: %s\n", text);
    _exit(1);
}

void pl_out_of_memory(void)
{
    pl_give_up("rank %d is out of memory; drop futures that are no longer needed", pl_flow.rank);
}

/* NULL if it is not set, or is empty. */
static const char *setting(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static const struct pl_transport *load_transport(void)
{
    const char *family = setting("PARLENS_FLOW_MPI");
    if (family && !pl_matches(family, "openmpi mpich"))
        pl_give_up("PARLENS_FLOW_MPI is '%s', but must be openmpi or mpich", family);
    if (!family && !(family = pl_launcher_mpi()))
        pl_give_up("the launcher has started %d ranks, but has not set up MPI; with srun, add "
                   "--mpi=pmix or --mpi=pmi2",
                   (int)pl_launcher_size());
    Dl_info own = {.dli_fname = ""};
    dladdr(&pl_flow, &own);
    PL_AUTO_FREE char *path =
        pl_format("%.*sparlens/libparlens-flow-%s.so",
                  (int)(pl_base_name(own.dli_fname) - own.dli_fname), own.dli_fname, family);
    /* An MPI's own plug-ins need its symbols. */
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    const struct pl_transport *loaded = library ? dlsym(library, PL_TRANSPORT_SYMBOL) : NULL;
    if (!loaded)
        pl_give_up("cannot use this launcher's MPI: %s; build Parlens with its mpicc on PATH",
                   dlerror());
    return loaded;
}

/* Its cores, or its share of the host's if ranks are not bound to their own. */
static void count_threads(int neighbours)
{
    cpu_set_t allowed;
    int on_host = (int)sysconf(_SC_NPROCESSORS_ONLN);
    int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : on_host;
    uint64_t threads = (uint64_t)PL_MAX(PL_MIN(cores, on_host / neighbours), 1);
    const char *wanted = setting("PARLENS_FLOW_THREADS");
    if (wanted && (!pl_parse_count(wanted, &threads) || !threads || threads > MOST_THREADS))
        pl_give_up("PARLENS_FLOW_THREADS is '%s', but must be a number from 1 to %d", wanted,
                   MOST_THREADS);
    pl_flow.threads = (int)threads;
    pl_flow.shares_cores = pl_flow.threads > cores || pl_flow.threads * neighbours > on_host;
}

static int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void calibrate_clock(void)
{
    int64_t start = monotonic_ns();
    uint64_t ticks = __rdtsc();
    int64_t passed;
    while ((passed = monotonic_ns() - start) < 20000)
        continue;
    double rate = (double)(__rdtsc() - ticks) / (double)passed;
    /* In case the thread was switched out between two readings. */
    pl_flow.ticks_per_ns = PL_MIN(PL_MAX(rate, 0.5), 6);
}

static void join_job(void)
{
    int neighbours = 1;
    int ranks = 1;
    if (pl_launcher_size() > 1 || (pl_launcher_size() < 0 && pl_launcher_mpi())) {
        transport = load_transport();
        const char *error = transport->start(&pl_flow.rank, &ranks, &neighbours);
        if (error || ranks < pl_launcher_size())
            pl_give_up("%s", error ? error
                                   : "the launcher is not of the MPI that Parlens was built with");
    }
    count_threads(neighbours);
    pl_flow.threads_of = pl_alloc((size_t)ranks, sizeof *pl_flow.threads_of);
    pl_flow.threads_of[0] = pl_flow.threads;
    if (transport)
        transport->gather(pl_flow.threads, pl_flow.threads_of);
    for (int rank = 0; rank < ranks; rank++)
        pl_flow.all_threads += pl_flow.threads_of[rank];
    pl_flow.ranks = ranks;
}

static void print_counts(void)
{
    fprintf(stderr,
            "parlens-flow: rank=%d threads=%d calls=%" PRIu64 " most_pending=%" PRIu64
            " bytes_sent=%" PRIu64 " bytes_received=%" PRIu64 " peak_bytes=%" PRIu64
            " values_left=%" PRIu64 "\n",
            pl_flow.rank, pl_flow.threads, pl_flow.counts.calls, pl_flow.counts.most_pending,
            pl_flow.counts.bytes_sent, pl_flow.counts.bytes_received, pl_blob_peak(),
            pl_live_values());
}

static void leave_job(void)
{
    pl_workers_join();
    if (pl_flow.ranks > 1)
        pl_wire_close();
    if (pl_flow.tool)
        pl_flow.tool->finish();
    const char *counts = setting("PARLENS_FLOW_COUNTS");
    if (counts && !pl_equal(counts, "0"))
        print_counts();
    if (transport)
        transport->stop();
}

/* An exit from within a call, or in a forked child, takes its own course. */
static void end_main(int status, void *unused)
{
    (void)unused;
    struct pl_flow_visit visit;
    if (getpid() != process)
        return;
    if (pl_caller && pl_caller->job)
        fprintf(stderr, "parlens-flow: %s called exit, so other calls are cut short\n",
                pl_function_of(pl_caller->job)->name);
    if (pl_caller != &main_caller)
        return;
    if (pl_flow.tool)
        pl_flow.tool->enter(&visit, PL_FLOW_EXIT, __builtin_frame_address(0), 0);
    pl_lock_rank();
    pl_handles_drop_since(&main_caller.handles, 0);
    bool has_failed = !pl_await_end(status != 0);
    if (pl_flow.tool) {
        pl_flow.tool->leave(&visit, NULL);
        pl_flow.tool->stop(true);
    }
    fflush(stdout);
    has_failed |= pl_report_failures();
    pl_write_to_all(PL_STOP, 0);
    pl_workers_stop();
    pl_caller = NULL;
    pl_unlock_rank();
    pl_tend_wire();
    leave_job();
    /* glibc lets a handler call exit: the other handlers still run, and this status counts. */
    if (has_failed && !status)
        exit(1);
}

void parlens_start(void)
{
    if (pl_flow.ranks)
        pl_give_up("parlens_start was called twice");
    calibrate_clock();
    parlens_register(&pl_deletion);
    join_job();
    pl_flow.tool = parlens_tool_flow ? parlens_tool_flow(PL_FLOW_TOOL_VERSION) : NULL;
    if (pl_flow.tool)
        pl_flow.tool->start((uint32_t)pl_flow.rank, (uint32_t)pl_flow.ranks, (void *)end_main);
    pl_placement_init();
    if (pl_flow.ranks > 1)
        pl_wire_open(transport);
    pl_workers_start(!pl_flow.rank);
    if (pl_flow.tool)
        pl_flow.tool->finish();
    process = getpid();
    on_exit(end_main, NULL);
    if (pl_flow.rank) {
        pl_serve();
        leave_job();
        exit(0);
    }
    pl_caller = &main_caller;
}
