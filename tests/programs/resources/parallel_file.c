/* Each rank writes and reads its part of one file. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static double part[1000];
    int rank;
    MPI_File file;
    MPI_Request request;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Offset start = rank * (MPI_Offset)sizeof part;
    MPI_File_open(MPI_COMM_WORLD, "field.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    for (int i = 0; i < 3; i++)
        MPI_File_write_at_all(file, start, part, 1000, MPI_DOUBLE, MPI_STATUS_IGNORE); /* @write */
    MPI_File_iwrite_at(file, start, part, 10, MPI_DOUBLE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at(file, 2 * sizeof part - 80, part, 1000, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, start, part, 5, MPI_DOUBLE, &status);
    int count;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    printf("%d\n", count);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
