/* A little of everything that a run can hold, on two ranks. With an argument, the ranks end in a
 * deadlock. */
#include <mpi.h>
#include <parlens.h>
#include <pthread.h>

#include "common.h"

enum {
    ROUNDS = 10,
    COUNT = 100
};

static int rank;
static double data[COUNT];

static NAMED void compute(void)
{
    WORK(0.003 * (1 + 2 * rank));
}

static NAMED void exchange(MPI_Comm comm)
{
    MPI_Request request;
    double incoming[COUNT];
    int found;
    MPI_Irecv(incoming, COUNT, MPI_DOUBLE, MPI_ANY_SOURCE, 1, comm, &request);
    for (int poll = 0; poll < 3; poll++)
        MPI_Iprobe(1 - rank, 2, comm, &found, MPI_STATUS_IGNORE);
    MPI_Send(data, COUNT, MPI_DOUBLE, 1 - rank, 1, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static NAMED void use_window(void)
{
    MPI_Win window;
    double *base;
    MPI_Win_allocate(sizeof data, sizeof *data, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(data, COUNT, MPI_DOUBLE, 1 - rank, 0, COUNT, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(data, 2, MPI_DOUBLE, 0, 0, 2, MPI_DOUBLE, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void *help(void *unused)
{
    compute();
    return unused;
}

static NAMED void use_threads(void)
{
    pthread_t helper;
    CHECK(pthread_create(&helper, NULL, help, NULL) == 0 && pthread_join(helper, NULL) == 0);
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int task = 0; task < 4; task++) {
#pragma omp task
#pragma omp critical
        compute();
    }
}

static NAMED void save(void)
{
    char *block = calloc(1, 1 << 20);
    FILE *file = fopen(rank ? "one" : "zero", "w");
    CHECK(block && file && fwrite(block, 1, 1 << 20, file) == 1 << 20 && fclose(file) == 0);
    free(block);
}

int main(int argc, char **argv)
{
    MPI_Comm comm;
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    parlens_phase("steps");
    for (int round = 0; round < ROUNDS; round++) {
        parlens_region_begin("step");
        compute();
        exchange(comm);
        parlens_counter_add("cells", COUNT);
        parlens_region_end("step");
    }
    parlens_phase("the rest");
    use_window();
    use_threads();
    save();
    if (argc > 1)
        MPI_Recv(data, 1, MPI_DOUBLE, 1 - rank, 3, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    return 0;
}
