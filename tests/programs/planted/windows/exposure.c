/* Rank 0 does work of its own before it exposes its window. Rank 1 must write there before it can
 * go on.
 *
 * @wait epoch 10
 * @wait barrier 10 */
#include "main.h"

static NAMED void keep_books(void)
{
    work(10); /* @fault late_partner keep_books */
}

static NAMED void advance(void)
{
    work(10);
}

static void step(int number)
{
    (void)number;
    if (rank == 0) {
        if (!fixed)
            keep_books();
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
        if (fixed)
            keep_books();
    } else {
        MPI_Win_start(partner, 0, window);
        put_edge(0);
        MPI_Win_complete(window);
        advance();
    }
    MPI_Barrier(WORLD);
}
