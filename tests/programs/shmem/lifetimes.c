/* Ways to start and end a job of two PEs, with and without MPI. The argument names one. */
#include "../faults/common.h"

#include <mpi.h>
#include <shmem.h>

static long word;

static void put(void)
{
    shmem_long_p(&word, 1, !shmem_my_pe());
    shmem_barrier_all();
    CHECK(word == 1);
}

static void use_both(void)
{
    int own = shmem_my_pe();
    int other = -1;
    MPI_Sendrecv(&own, 1, MPI_INT, !own, 0, &other, 1, MPI_INT, !own, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(other == !own);
    put();
    MPI_Barrier(MPI_COMM_WORLD);
}

static void mpi_first(void)
{
    MPI_Init(NULL, NULL);
    shmem_init();
    use_both();
    shmem_finalize();
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (!has_ended)
        MPI_Finalize();
}

static void shmem_first(void)
{
    shmem_init();
    int has_started = 0;
    MPI_Initialized(&has_started);
    if (!has_started)
        MPI_Init(NULL, NULL);
    use_both();
    shmem_finalize();
}

/* It leaves the end to the library. */
static void old_style(void)
{
    start_pes(0);
    put();
}

static void stuck(void)
{
    shmem_init();
    put();
    announce(shmem_my_pe());
    shmem_long_wait_until(&word, SHMEM_CMP_EQ, 2); /* @stuck */
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"mpi_first", mpi_first},
                                                {"shmem_first", shmem_first},
                                                {"old_style", old_style},
                                                {"stuck", stuck},
                                                {NULL, NULL}};
    return play(scenarios, argc, argv);
}
