/* Thread 1 of rank 1 has three times the work of the other three threads. Its team waits for it at
 * the end of the region, and rank 0 in MPI_Allreduce. Both second threads are idle while their
 * first is in MPI.
 *
 * Four busy threads would overload two cores, so here work is sleep. Set OMP_WAIT_POLICY=passive,
 * or the threads that wait take the cores.
 *
 * @wait barrier 12
 * @wait all_to_all 12
 * @wait idle_thread 12 */
#include "main.h"

#include <errno.h>
#include <omp.h>

static inline void rest(double milliseconds)
{
    long long end = (long long)((milliseconds_on(CLOCK_MONOTONIC) + milliseconds) * 1e6);
    struct timespec deadline = {.tv_sec = end / 1000000000, .tv_nsec = end % 1000000000};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR)
        continue;
}

static NAMED void assemble(int thread)
{
    rest(fixed ? 9 : rank == 1 && thread == 1 ? 18 : 6); /* @fault imbalance assemble */
}

static void start_model(void)
{
#pragma omp parallel num_threads(2)
    sink = 0;
}

static void stop_model(void)
{
}

static void step(int number)
{
#pragma omp parallel num_threads(2)
    assemble(omp_get_thread_num());
    double residual = number;
    double sum;
    MPI_Allreduce(&residual, &sum, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}
