/* Arrays on four ranks. Each element holds its own subscripts, as the digits of a number. */
#include <mpi.h>
#include <parlens.h>
#include <stdlib.h>

int cyclic[3];     /* 10 */
float tiles[6][8]; /* 7 x 9, in blocks of 2 and 3 on a grid of 2 x 2, with a halo and room */
long *bricks;      /* 3 x 5 x 4, on a grid of 1 x 2 x 2, with halos of 0, 2 and 1 */
double **rows;     /* 9 x 3; the ranks have 4, 0, 3 and 2 rows */
int first_row, row_count;

static int dealt(int own, int place, int ranks, int block)
{
    return own / block * block * ranks + place * block + own % block;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 3; i++)
        cyclic[i] = dealt(i, rank, 4, 1);
    parlens_axis("cyclic", 0, 10, 4, PARLENS_CYCLIC, 0);

    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 6; j++)
            tiles[i + 1][j + 1] = (float)(10 * dealt(i, rank / 2, 2, 2) + dealt(j, rank % 2, 2, 3));
    parlens_axis("tiles", 0, 7, 2, 2, 1);
    parlens_axis("tiles", 1, 9, 2, 3, 1);

    int depth = rank / 2 ? 2 : 3;
    bricks = calloc(3 * ((size_t)depth + 4) * 4, sizeof *bricks);
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < depth; j++)
            for (int k = 0; k < 2; k++)
                bricks[(i * (depth + 4) + j + 2) * 4 + k + 1] =
                    100 * i + 10 * (j + rank / 2 * 3) + k + rank % 2 * 2;

    first_row = (int[]){0, 4, 4, 7}[rank];
    row_count = (int[]){4, 0, 3, 2}[rank];
    rows = calloc(5, sizeof *rows);
    double *block = calloc(15, sizeof *block);
    for (int i = 0; i < 5; i++) {
        rows[i] = block + 3L * i;
        for (int j = 0; j < 3; j++)
            rows[i][j] = 10 * (first_row + i) + j;
    }
    for (int step = 0; step < 100; step++) {
        parlens_point("step");
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
