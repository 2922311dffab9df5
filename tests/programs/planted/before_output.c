/* The imbalance shows only as time in collective file calls and fences. */
#include "planted.h"

static NAMED void project(void)
{
    work(fixed ? 10 : rank ? 17 : 3); /* @fault imbalance project */
}

static void step(int number)
{
    static MPI_Win window;
    static int cell;
    if (number == 0)
        MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, WORLD, &window);
    project();
    if (number % 2) {
        MPI_Win_fence(0, window);
    } else {
        MPI_File file;
        int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
        MPI_File_open(WORLD, "planted.out", mode, MPI_INFO_NULL, &file);
        MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof cell, &cell, 1, MPI_INT,
                              MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    if (number == steps - 1)
        MPI_Win_free(&window);
}
