/* Rank 0 holds an exclusive lock during work that does not need it. Rank 1 wants the lock, and has
 * its own work ahead.
 *
 * MPICH grants and releases a lock only while the window's owner is inside MPI. So the lock is on
 * rank 1, which is in the first barrier when rank 0 takes it, and in MPI_Win_lock when rank 0 lets
 * go.
 *
 * @wait lock 10
 * @wait barrier 10 */
#include "main.h"

static NAMED void format_entry(void)
{
    work(10); /* @fault lock format_entry */
}

static NAMED void advance(void)
{
    work(10);
}

static void step(int number)
{
    (void)number;
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        put_edge(1);
        MPI_Win_flush(1, window); /* MPI_Win_lock may return before the lock is held */
        MPI_Barrier(WORLD);
        if (!fixed)
            format_entry();
        MPI_Win_unlock(1, window);
        if (fixed)
            format_entry();
    } else {
        MPI_Barrier(WORLD);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
        put_edge(1);
        MPI_Win_unlock(1, window);
        advance();
    }
    MPI_Barrier(WORLD);
}
