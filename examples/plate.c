/* A plate with a wandering hot spot, to be steered. Its ranks form a grid, and each has one block.
 *
 *     mpicc -O2 -g plate.c -o plate $(pkg-config --cflags --libs parlens) -lm
 *     parlens run -o job --pause -- mpirun -n 4 ./plate [SIZE [STEPS [CHANGE [FAULT]]]]
 *
 * At step CHANGE it halves `diffusion` by itself, and at step FAULT it makes a NaN. */
#include <math.h>
#include <mpi.h>
#include <parlens.h>
#include <stdio.h>
#include <stdlib.h>

double diffusion = 0.2;
double power = 1.0;

struct block {
    int size;               /* of the whole plate */
    int first[2], count[2]; /* of the own rows and columns, around which lies a halo */
    int before[2], after[2];
    double *now, *next;
    MPI_Comm grid;
    MPI_Datatype column;
};

struct block block;

static double *cell(double *cells, int row, int column)
{
    return &cells[(size_t)row * (size_t)(block.count[1] + 2) + (size_t)column];
}

static void divide(int size)
{
    int ranks;
    int rank;
    int shape[2] = {0, 0};
    int place[2];
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Dims_create(ranks, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, (int[]){0, 0}, 0, &block.grid);
    MPI_Cart_coords(block.grid, rank, 2, place);
    block.size = size;
    for (int axis = 0; axis < 2; axis++) {
        int spare = size % shape[axis];
        block.count[axis] = size / shape[axis] + (place[axis] < spare);
        block.first[axis] =
            place[axis] * (size / shape[axis]) + (place[axis] < spare ? place[axis] : spare);
        MPI_Cart_shift(block.grid, axis, 1, &block.before[axis], &block.after[axis]);
        parlens_axis("u", axis, size, shape[axis], PARLENS_BLOCK, 1);
    }
    MPI_Type_vector(block.count[0], 1, block.count[1] + 2, MPI_DOUBLE, &block.column);
    MPI_Type_commit(&block.column);
}

static void shift(int axis, double *from, int to, double *into, int source)
{
    MPI_Datatype type = axis ? block.column : MPI_DOUBLE;
    int count = axis ? 1 : block.count[1];
    MPI_Sendrecv(from, count, type, to, 0, into, count, type, source, 0, block.grid,
                 MPI_STATUS_IGNORE);
}

static void exchange_halos(double *u)
{
    int rows = block.count[0];
    int columns = block.count[1];
    shift(0, cell(u, 1, 1), block.before[0], cell(u, rows + 1, 1), block.after[0]);
    shift(0, cell(u, rows, 1), block.after[0], cell(u, 0, 1), block.before[0]);
    shift(1, cell(u, 1, 1), block.before[1], cell(u, 1, columns + 1), block.after[1]);
    shift(1, cell(u, 1, columns), block.after[1], cell(u, 1, 0), block.before[1]);
}

static void diffuse(double *u, double *next, double rate)
{
    for (int i = 1; i <= block.count[0]; i++) {
        const double *above = cell(u, i - 1, 0);
        const double *row = cell(u, i, 0);
        const double *below = cell(u, i + 1, 0);
        double *out = cell(next, i, 0);
        for (int j = 1; j <= block.count[1]; j++)
            out[j] = row[j] + rate * (above[j] + below[j] + row[j - 1] + row[j + 1] - 4 * row[j]);
    }
}

/* NULL unless it is this rank's. */
static double *own_cell(double *u, int row, int column)
{
    row -= block.first[0];
    column -= block.first[1];
    return row >= 0 && row < block.count[0] && column >= 0 && column < block.count[1]
               ? cell(u, row + 1, column + 1)
               : NULL;
}

static void heat(double *u, int step)
{
    int radius = block.size / 16;
    int row = (int)(block.size * (0.5 + 0.3 * sin(step / 60.0)));
    int column = (int)(block.size * (0.5 + 0.3 * cos(step / 90.0)));
    for (int i = -radius; i <= radius; i++) {
        for (int j = -radius; j <= radius; j++) {
            double *spot = own_cell(u, row + i, column + j);
            if (spot && i * i + j * j <= radius * radius)
                *spot += power;
        }
    }
}

static void spoil(double *u)
{
    double *spot = own_cell(u, block.size * 3 / 4, block.size / 4);
    if (spot)
        *spot = sqrt(-1 - *spot); /* @fault */
}

static double total(double *u)
{
    double sum = 0;
    for (int i = 1; i <= block.count[0]; i++)
        for (int j = 1; j <= block.count[1]; j++)
            sum += *cell(u, i, j) * *cell(u, i, j);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, block.grid);
    return sum;
}

static int argument(int argc, char **argv, int number, int fallback)
{
    return number < argc ? (int)strtol(argv[number], NULL, 10) : fallback;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int steps = argument(argc, argv, 2, 1000000);
    int change = argument(argc, argv, 3, 0);
    int fault = argument(argc, argv, 4, 0);
    divide(argument(argc, argv, 1, 256));
    size_t cells = (size_t)(block.count[0] + 2) * (size_t)(block.count[1] + 2);
    double *both = calloc(2 * cells, sizeof *both);
    if (!both)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    block.now = both;
    block.next = both + cells;

    for (int step = 1; step <= steps; step++) {
        double *u = block.now;
        parlens_variable("u", u, PARLENS_DOUBLE, (long)cells, PARLENS_WRITABLE);
        parlens_point("step");
        if (step == change)
            diffusion /= 2;
        exchange_halos(u);
        diffuse(u, block.next, diffusion);
        heat(block.next, step);
        if (step == fault)
            spoil(block.next);
        block.now = block.next;
        block.next = u;
    }
    double sum = total(block.now);
    if (!block.first[0] && !block.first[1])
        printf("sum of squares after %d steps: %.17g\n", steps, sum);
    free(both);
    MPI_Type_free(&block.column);
    MPI_Finalize();
    return 0;
}
