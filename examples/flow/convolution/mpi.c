/* Rank 0 reads the image and scatters it in strips. */
#include <mpi.h>

#include "kernel.h"

static void exchange_halos(const struct strip *strip, int above, int below)
{
    int size = (int)halo_bytes(strip);
    MPI_Request requests[4];
    MPI_Irecv(row_of(strip, -REACH), size, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(row_of(strip, strip->rows), size, MPI_BYTE, below, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(row_of(strip, 0), size, MPI_BYTE, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(row_of(strip, strip->rows - REACH), size, MPI_BYTE, below, 0, MPI_COMM_WORLD,
              &requests[3]);
    MPI_Status statuses[4];
    MPI_Waitall(4, requests, statuses);
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    struct image image = rank ? (struct image){0} : read_image(argc, argv);
    int facts[3] = {image.width, image.height, rank ? 0 : read_count(argv[3])};
    MPI_Bcast(facts, 3, MPI_INT, 0, MPI_COMM_WORLD);
    int strips = count_strips(facts[1], ranks);
    int *starts = allocate((size_t)ranks, sizeof *starts);
    int *sizes = allocate((size_t)ranks, sizeof *sizes);
    for (int i = 0; i < strips; i++) {
        starts[i] = part_start(facts[1], strips, i) * facts[0];
        sizes[i] = part_start(facts[1], strips, i + 1) * facts[0] - starts[i];
    }
    unsigned char *own = allocate((size_t)sizes[rank], 1);
    MPI_Scatterv(image.pixels, sizes, starts, MPI_BYTE, own, sizes[rank], MPI_BYTE, 0,
                 MPI_COMM_WORLD);
    struct strip strip = make_strip(own, facts[0], sizes[rank] / facts[0]);
    for (int pass = 0; rank < strips && pass < facts[2]; pass++) {
        exchange_halos(&strip, rank ? rank - 1 : MPI_PROC_NULL,
                       rank + 1 < strips ? rank + 1 : MPI_PROC_NULL);
        convolve(&strip, pass);
    }
    finish_strip(&strip, own);
    MPI_Gatherv(own, sizes[rank], MPI_BYTE, image.pixels, sizes, starts, MPI_BYTE, 0,
                MPI_COMM_WORLD);
    if (!rank)
        write_image(&image, argv[2]);
    free(own);
    free(sizes);
    free(starts);
    free(image.file);
    MPI_Finalize();
}
