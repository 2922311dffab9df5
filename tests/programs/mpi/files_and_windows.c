/* Two ranks use a file and a window, with calls inside which MPI makes calls of its own. */
#include "common.h"

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank = rank_in(WORLD);
    int value = -1;
    MPI_File file;
    MPI_Request request;
    MPI_Offset place = rank * (MPI_Offset)sizeof rank;
    MPI_File_open(WORLD, "ranks", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, place, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, place, &value, 1, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    CHECK(value == rank);

    MPI_Win window;
    int *exposed = NULL;
    /* MPICH 4.0 loses puts to very small windows. */
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, WORLD, &exposed, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, !rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    CHECK(*exposed == !rank);
    MPI_Win_free(&window);
    MPI_Finalize();
}
