/* A plug-in that uses OpenMP, first while the loader runs its constructor and holds its lock. */
#include <omp.h>

int count_threads(int wanted)
{
    int count = 0;
    omp_set_num_threads(wanted);
#pragma omp parallel
    {
        /* The opener comes last, so that a worker is the first to call each function. */
        while (omp_get_thread_num() == 0 && !__atomic_load_n(&count, __ATOMIC_RELAXED)) {
        }
#pragma omp critical
        __atomic_fetch_add(&count, omp_get_num_threads() == wanted, __ATOMIC_RELAXED);
#pragma omp barrier
    }
    return count;
}

__attribute__((constructor)) static void start(void)
{
    count_threads(2);
}
