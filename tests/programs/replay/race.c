/* Every other rank sends once, and rank 0 prints the order of arrival. An argument makes it receive
 * in a way that cannot be replayed. */
#include <pthread.h>
#include <string.h>

#include "../mpi/common.h"

static const char *way = "";

static void *receive(void *unused)
{
    int value = 0;
    MPI_Request request;
    if (strcmp(way, "persistent") == 0) {
        MPI_Recv_init(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    } else {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    }
    printf("%d\n", value);
    return unused;
}

int main(int argc, char **argv)
{
    int size = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &size);
    MPI_Comm_size(WORLD, &size);
    way = argc > 1 ? argv[1] : way;
    int rank = rank_in(WORLD);
    if (rank)
        MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
    for (int i = 1; rank == 0 && i < size; i++) {
        pthread_t thread;
        if (strcmp(way, "threads") == 0)
            CHECK(!pthread_create(&thread, NULL, receive, NULL) && !pthread_join(thread, NULL));
        else
            receive(NULL);
    }
    for (int i = 0; strcmp(way, "long") == 0 && i < 200000; i++)
        MPI_Barrier(MPI_COMM_SELF);
    MPI_Finalize();
    return 0;
}
