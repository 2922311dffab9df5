/* Loops of one operation of a model other than two-sided MPI. Build with -DMODEL_SHMEM,
 * -DMODEL_WINDOWS, -DMODEL_UPC or -fopenmp; with none of them, it has the loops of POSIX threads.
 *
 *     operations LOOP
 *
 * prints the nanoseconds that one pass took, and that two clock reads took in turns between, each
 * as the median of many turns. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TURNS = 101,
    PASSES = 4000
};

static volatile unsigned long long sink;

struct loop {
    const char *name;
    void (*run)(void);
};

#if defined(MODEL_SHMEM)
#include <shmem.h>

static long *cells;

static void puts_to_one_cell(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        shmem_long_p(cells, pass, 0);
}

static void gets_along_an_array(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        sink += (unsigned long)shmem_long_g(&cells[pass], 0);
}

static const struct loop LOOPS[] = {{"put", puts_to_one_cell}, {"get", gets_along_an_array}};

static void start(void)
{
    shmem_init();
    cells = shmem_calloc(PASSES, sizeof *cells);
}

static void stop(void)
{
    shmem_finalize();
}

#elif defined(MODEL_UPC)
#include "upc.h"

static void puts_to_one_cell(void)
{
    for (long pass = 0; pass < PASSES; pass++)
        upc_put(upc_memory_of(0), &pass);
}

static const struct loop LOOPS[] = {{"put", puts_to_one_cell}};

static void start(void)
{
    upc_start(NULL, NULL);
}

static void stop(void)
{
    upc_exit(0);
}

#elif defined(MODEL_WINDOWS)
#include <mpi.h>

static MPI_Win window;

static void puts_in_one_epoch(void)
{
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    for (int pass = 0; pass < PASSES; pass++)
        MPI_Put(&pass, 1, MPI_INT, 0, pass, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
}

static void locks_of_a_window(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
        MPI_Win_unlock(0, window);
    }
}

static const struct loop LOOPS[] = {{"put", puts_in_one_epoch}, {"lock", locks_of_a_window}};

static void start(void)
{
    int *cells;
    MPI_Init(NULL, NULL);
    MPI_Win_allocate(PASSES * sizeof *cells, sizeof *cells, MPI_INFO_NULL, MPI_COMM_WORLD, &cells,
                     &window);
}

static void stop(void)
{
    MPI_Win_free(&window);
    MPI_Finalize();
}

#elif defined(_OPENMP)

static _Thread_local volatile int own;

static void regions(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
#pragma omp parallel num_threads(2)
        own++;
    }
}

static void barriers(void)
{
#pragma omp parallel num_threads(2)
    for (int pass = 0; pass < PASSES; pass++) {
#pragma omp barrier
    }
}

static void tasks(void)
{
#pragma omp parallel num_threads(2)
    for (int pass = 0; pass < PASSES; pass++) {
#pragma omp task
        own++;
#pragma omp taskwait
    }
}

static void free_sections(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
#pragma omp critical
        own++;
    }
}

static const struct loop LOOPS[] = {
    {"region", regions}, {"barrier", barriers}, {"task", tasks}, {"critical", free_sections}};

static void start(void)
{
    regions();
}

static void stop(void)
{
}

#else

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static void free_locks(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

static void barriers_of_one(void)
{
    for (int pass = 0; pass < PASSES; pass++)
        pthread_barrier_wait(&barrier);
}

static const struct loop LOOPS[] = {{"mutex", free_locks}, {"barrier", barriers_of_one}};

static void *do_nothing(void *unused)
{
    return unused;
}

/* Both libc and Parlens take short cuts until there has been a second thread. */
static void start(void)
{
    pthread_t other;
    pthread_create(&other, NULL, do_nothing, NULL);
    pthread_join(other, NULL);
    pthread_barrier_init(&barrier, NULL, 1);
}

static void stop(void)
{
}

#endif

static void two_clock_reads(void)
{
    for (int pass = 0; pass < PASSES; pass++) {
        unsigned long long first = __builtin_ia32_rdtsc();
        sink += __builtin_ia32_rdtsc() - first;
    }
}

static double nanoseconds_a_pass(void (*run)(void))
{
    struct timespec times[2];
    clock_gettime(CLOCK_MONOTONIC, &times[0]);
    run();
    clock_gettime(CLOCK_MONOTONIC, &times[1]);
    return ((double)(times[1].tv_sec - times[0].tv_sec) * 1e9 +
            (double)(times[1].tv_nsec - times[0].tv_nsec)) /
           PASSES;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    const struct loop *loop = NULL;
    for (size_t i = 0; i < sizeof LOOPS / sizeof *LOOPS; i++)
        loop = argc == 2 && strcmp(argv[1], LOOPS[i].name) == 0 ? &LOOPS[i] : loop;
    if (!loop)
        return 2;
    start();
    double passes[TURNS];
    double clocks[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        passes[turn] = nanoseconds_a_pass(loop->run);
        clocks[turn] = nanoseconds_a_pass(two_clock_reads);
    }
    qsort(passes, TURNS, sizeof *passes, by_value);
    qsort(clocks, TURNS, sizeof *clocks, by_value);
    printf("pass %.3f clock %.3f\n", passes[TURNS / 2], clocks[TURNS / 2]);
    stop();
    return 0;
}
