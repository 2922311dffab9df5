/* Many sums are reduced one by one. */
#include "planted.h"

enum {
    SUMS = 15000
};

static double parts[SUMS], sums[SUMS];

static NAMED void add_up(void)
{
    int count = fixed ? SUMS : 1;
    for (int i = 0; i < SUMS; i += count)
        /* The next line: @fault collective add_up */
        MPI_Allreduce(&parts[i], &sums[i], count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void step(int number)
{
    (void)number;
    work(10);
    add_up();
}
