/* Heat spreads through a plate that is split into strips of rows, one for each rank.
 *
 * It has a fault for Parlens to find. The strips are equally large, but a reaction goes on in the
 * last quarter of the plate, and costs more than the diffusion does. The other ranks wait. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ROWS = 512,
    COLUMNS = 512,
    STEPS = 1500,
    STEPS_PER_CHECK = 50
};

struct strip {
    int first_row, rows; /* rows 0 and rows + 1 of `now` are copies of the neighbours' */
    int above, below;
    double (*now)[COLUMNS], (*next)[COLUMNS];
};

static void exchange_edges(struct strip *strip)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Irecv(strip->now[0], COLUMNS, MPI_DOUBLE, strip->above, 0, comm, &requests[0]);
    MPI_Irecv(strip->now[strip->rows + 1], COLUMNS, MPI_DOUBLE, strip->below, 0, comm,
              &requests[1]);
    MPI_Isend(strip->now[1], COLUMNS, MPI_DOUBLE, strip->above, 0, comm, &requests[2]);
    MPI_Isend(strip->now[strip->rows], COLUMNS, MPI_DOUBLE, strip->below, 0, comm, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void diffuse(struct strip *strip)
{
    double(*now)[COLUMNS] = strip->now;
    for (int i = 1; i <= strip->rows; i++)
        for (int j = 1; j < COLUMNS - 1; j++)
            strip->next[i][j] = (now[i - 1][j] + now[i + 1][j] + now[i][j - 1] + now[i][j + 1]) / 4;
    strip->now = strip->next;
    strip->next = now;
}

static void react(struct strip *strip)
{
    for (int i = 1; i <= strip->rows; i++)
        if (strip->first_row + i > ROWS * 3 / 4)
            for (int j = 1; j < COLUMNS - 1; j++)
                strip->now[i][j] += 0.01 * exp(-1 / (1 + strip->now[i][j]));
}

static double total_heat(const struct strip *strip)
{
    double heat = 0;
    for (int i = 1; i <= strip->rows; i++)
        for (int j = 0; j < COLUMNS; j++)
            heat += strip->now[i][j];
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return heat;
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    struct strip strip = {.first_row = ROWS * rank / size,
                          .rows = ROWS * (rank + 1) / size - ROWS * rank / size,
                          .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
                          .below = rank + 1 < size ? rank + 1 : MPI_PROC_NULL};
    double(*cells)[COLUMNS] = calloc(2 * ((size_t)strip.rows + 2), sizeof *cells);
    if (!cells)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    strip.now = cells;
    strip.next = cells + strip.rows + 2;

    double heat = 0;
    for (int step = 1; step <= STEPS; step++) {
        exchange_edges(&strip);
        diffuse(&strip);
        react(&strip);
        if (step % STEPS_PER_CHECK == 0)
            heat = total_heat(&strip);
    }
    if (rank == 0)
        printf("heat after %d steps: %.6g\n", STEPS, heat);
    free(cells);
    MPI_Finalize();
    return 0;
}
