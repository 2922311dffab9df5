/* Hangs in OpenMP teams. */
#include "programs.h"

#include <omp.h>

static omp_lock_t locks[2];

PROGRAM(locks_in_two_orders)
{
#pragma omp parallel num_threads(2)
    {
        omp_set_lock(&locks[omp_get_thread_num()]);
#pragma omp barrier
        omp_set_lock(&locks[!omp_get_thread_num()]); /* @deadlock */
    }
}

PROGRAM(locks_in_two_orders_beside_an_idle_thread) /* clang */
{
#pragma omp parallel num_threads(3)
    {
        int self = omp_get_thread_num();
        if (self < 2)
            omp_set_lock(&locks[self]);
#pragma omp barrier
        if (self < 2)
            omp_set_lock(&locks[!self]); /* @deadlock */
    }
}

static _Atomic int is_inside;

PROGRAM(critical_against_lock)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            omp_set_lock(locks);
#pragma omp barrier
        while (omp_get_thread_num() == 0 && !is_inside)
            usleep(1000);
#pragma omp critical /* @deadlock */
        {
            is_inside = 1;
            omp_set_lock(locks); /* @deadlock */
        }
    }
}

PROGRAM(lock_against_named_critical) /* clang */
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1)
            omp_set_lock(locks);
#pragma omp barrier
        while (omp_get_thread_num() == 1 && !is_inside)
            usleep(1000);
#pragma omp critical(named) /* @deadlock */
        {
            is_inside = 1;
            omp_set_lock(locks); /* @deadlock */
        }
    }
}

PROGRAM(master_holds_a_lock_into_a_barrier)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 0)
            omp_set_lock(locks);
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            omp_set_lock(locks); /* @deadlock */
#pragma omp barrier              /* @deadlock */
        is_inside = 1;
    }
}

PROGRAM(worker_holds_a_lock_into_a_barrier)
{
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1)
            omp_set_lock(locks);
#pragma omp barrier
        if (omp_get_thread_num() == 0)
            omp_set_lock(locks); /* @deadlock */
#pragma omp barrier              /* @deadlock */
        is_inside = 1;
    }
}

PROGRAM(slow_critical_section)
{
#pragma omp parallel num_threads(3)
#pragma omp critical
    if (!is_inside++)
        DAWDLE();
}

PROGRAM(slow_task_in_a_barrier) /* clang */
{
#pragma omp parallel num_threads(3)
#pragma omp single
    {
#pragma omp task
        DAWDLE();
    }
}

PROGRAM(slow_task_holds_a_lock)
{
#pragma omp parallel num_threads(3)
#pragma omp single
    for (int i = 0; i < 2; i++) {
#pragma omp task
        {
            omp_set_lock(locks);
            if (!is_inside++)
                DAWDLE();
            omp_unset_lock(locks);
        }
    }
}

int main(int argc, char **argv)
{
    omp_init_lock(&locks[0]);
    omp_init_lock(&locks[1]);
    return play(programs, argc, argv);
}
