/* A small UPC runtime in shared memory, which reports to a GASP tool. Each thread is a process.
 *
 * It forks UPC_THREADS of them, or two, and waits; with OVER_MPI, they are the ranks of a job.
 * The tool is linked in; with FIND_TOOL, it is looked up, and may be missing. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef OVER_MPI
#include <mpi.h>
#endif

#include "upc.h"

#ifdef FIND_TOOL
#define TOOL(name) ((__typeof__(name) *)dlsym(RTLD_DEFAULT, #name))
#else
#define TOOL(name) name
#endif

#define REPORT(type, ...)                                                 \
    do {                                                                  \
        if (notify)                                                       \
            notify(context, tag, type, at.file, at.line, 0, __VA_ARGS__); \
    } while (0)

enum {
    MOST_THREADS = 8
};

int MYTHREAD, THREADS;

static struct {
    long memory[MOST_THREADS][1024];
    atomic_long notified[MOST_THREADS];
} * common;

static gasp_context_t context;
static __typeof__(gasp_event_notify) *notify;

#ifdef OVER_MPI

static MPI_Win window;

static void start_threads(void)
{
    MPI_Aint size;
    int unit;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &MYTHREAD);
    MPI_Comm_size(MPI_COMM_WORLD, &THREADS);
    MPI_Win_allocate_shared(MYTHREAD ? 0 : sizeof *common, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                            &common, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &common);
    if (!MYTHREAD)
        memset(common, 0, sizeof *common);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void end_thread(void)
{
    MPI_Win_free(&window);
    MPI_Finalize();
}

#else

static void start_threads(void)
{
    const char *count = getenv("UPC_THREADS");
    THREADS = count ? (int)strtol(count, NULL, 10) : 2;
    common = mmap(NULL, sizeof *common, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (common == MAP_FAILED || THREADS > MOST_THREADS)
        abort();
    for (MYTHREAD = 0; MYTHREAD < THREADS; MYTHREAD++)
        if (fork() == 0)
            return;
    int has_failed = 0;
    for (int status; wait(&status) > 0;)
        has_failed |= status != 0;
    exit(has_failed);
}

static void end_thread(void)
{
}

#endif

void upc_start(int *argc, char ***argv)
{
    start_threads();
    notify = TOOL(gasp_event_notify);
    if (notify)
        context = TOOL(gasp_init)(GASP_MODEL_UPC, argc, argv);
}

size_t upc_threadof(void *pointer)
{
    return (size_t)((char *)pointer - (char *)common) / sizeof *common->memory;
}

size_t upc_addrfield(void *pointer)
{
    return (size_t)((char *)pointer - (char *)common) % sizeof *common->memory;
}

long *upc_memory_of(int thread)
{
    return common->memory[thread];
}

unsigned pupc_create_event(const char *name)
{
    return notify ? TOOL(gasp_create_event)(context, name, NULL) : 0;
}

int pupc_control(int on)
{
    return notify ? TOOL(gasp_control)(context, on) : 1;
}

/* Through the other entry, as a runtime's variadic functions must. */
static void report_list(struct position at, unsigned tag, gasp_evttype_t type, int column, ...)
{
    va_list arguments;
    va_start(arguments, column);
    if (notify)
        TOOL(gasp_event_notifyVA)(context, tag, type, at.file, at.line, column, arguments);
    va_end(arguments);
}

void runtime_event(struct position at, unsigned tag, gasp_evttype_t type, const char *text)
{
    report_list(at, tag, type, 0, text);
}

void runtime_meet(struct position at, unsigned tag)
{
    REPORT(GASP_START, 0, 0);
    if (tag == GASP_UPC_NOTIFY || tag == GASP_UPC_BARRIER)
        common->notified[MYTHREAD]++;
    for (int i = 0; (tag == GASP_UPC_WAIT || tag == GASP_UPC_BARRIER) && i < THREADS; i++)
        while (common->notified[i] < common->notified[MYTHREAD])
            sched_yield();
    REPORT(GASP_END, 0, 0);
}

void runtime_copy(struct position at, unsigned tag, void *to, void *from, size_t bytes)
{
    void *target = tag == GASP_UPC_GET || tag == GASP_UPC_MEMGET ? to : &to;
    void *source = tag == GASP_UPC_PUT || tag == GASP_UPC_MEMPUT ? from : &from;
    for (gasp_evttype_t type = GASP_START; type <= GASP_END; type++) {
        if (type == GASP_END)
            memmove(to, from, bytes);
        if (tag == GASP_UPC_GET || tag == GASP_UPC_PUT)
            REPORT(type, 1, target, source, bytes);
        else
            REPORT(type, target, source, bytes);
    }
}

void runtime_memset(struct position at, void *to, int value, size_t bytes)
{
    const unsigned tag = GASP_UPC_MEMSET;
    REPORT(GASP_START, &to, value, bytes);
    memset(to, value, bytes);
    REPORT(GASP_END, &to, value, bytes);
}

/* It is made of other operations, which are reported too. */
void runtime_broadcast(struct position at, void *to, void *from, size_t bytes)
{
    const unsigned tag = GASP_UPC_ALL_BROADCAST;
    REPORT(GASP_START, &to, &from, bytes, 0);
    upc_barrier;
    upc_memcpy((char *)upc_memory_of(MYTHREAD) + upc_addrfield(to), from, bytes);
    upc_barrier;
    REPORT(GASP_END, &to, &from, bytes, 0);
}

int runtime_lock(struct position at, unsigned tag, void *lock)
{
    int has_it = 0;
    REPORT(GASP_START, &lock);
    if (tag == GASP_UPC_UNLOCK)
        *(atomic_long *)lock = 0;
    else
        while (!(has_it = !atomic_exchange((atomic_long *)lock, 1)) && tag == GASP_UPC_LOCK)
            sched_yield();
    REPORT(GASP_END, &lock, has_it);
    return has_it;
}

void runtime_exit(struct position at, int status)
{
    const unsigned tag = GASP_UPC_COLLECTIVE_EXIT;
    REPORT(GASP_START, status);
    upc_barrier;
    REPORT(GASP_END, status);
    end_thread();
    exit(status);
}
