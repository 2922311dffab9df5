/* Rank 1 has three times the work of rank 0 in one function. A larger, even one follows it.
 *
 * @wait epoch 8 */
#include "main.h"

static NAMED void assemble(void)
{
    work(fixed ? 8 : rank ? 12 : 4); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(10);
}

static void step(int number)
{
    if (number == 0)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    assemble();
    solve();
    put_edge(!rank);
    MPI_Win_fence(number == steps - 1 ? MPI_MODE_NOSUCCEED : 0, window);
}
