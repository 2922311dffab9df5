/* The ranks take turns at being slow, so their totals are equal. */
#include "planted.h"

static NAMED void adapt(int number)
{
    work(fixed ? 9 : number % 2 == rank ? 16 : 2); /* @fault imbalance adapt */
}

static NAMED void smooth(void)
{
    work(6);
}

static void step(int number)
{
    smooth();
    adapt(number);
    MPI_Barrier(WORLD);
}
