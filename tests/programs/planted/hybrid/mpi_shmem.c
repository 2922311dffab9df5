/* Rank 0 does work of its own before it sets the OpenSHMEM flag that rank 1 needs to start. So the
 * MPI message with rank 1's result is late too, and rank 0 waits for it.
 *
 * @wait signal 10
 * @wait late_sender 10 */
#include "main.h"

#include <shmem.h>

static long *flag;

static NAMED void keep_books(void)
{
    work(10); /* @fault late_partner keep_books */
}

static NAMED void use_boundary(void)
{
    work(10);
}

static void start_model(void)
{
    shmem_init();
    flag = shmem_malloc(sizeof *flag);
    if (!flag || shmem_my_pe() != rank)
        abort();
    *flag = 0;
    shmem_barrier_all();
}

static void stop_model(void)
{
    shmem_free(flag);
    shmem_finalize();
}

static void step(int number)
{
    double result = number;
    if (rank == 0) {
        if (!fixed)
            keep_books();
        shmem_long_p(flag, number + 1, 1);
        shmem_quiet();
        if (fixed)
            keep_books();
        MPI_Recv(&result, 1, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        shmem_long_wait_until(flag, SHMEM_CMP_GT, number);
        use_boundary();
        MPI_Send(&result, 1, MPI_DOUBLE, 0, 0, WORLD);
    }
}
