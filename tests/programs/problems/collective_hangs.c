/* Collectives and epochs that cannot end, and ones that only end late. */
#include "ranks.h"

static MPI_Win open_window(void)
{
    MPI_Win window;
    int *base;
    MPI_Win_allocate(64, sizeof *base, MPI_INFO_NULL, WORLD, &base, &window);
    return window;
}

static MPI_Group only(int member)
{
    MPI_Group all;
    MPI_Group one;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &member, &one);
    return one;
}

PROGRAM(one_skips_the_barrier)
{
    if (rank != 1)
        MPI_Barrier(WORLD); /* @deadlock @collective_mismatch */
    MPI_Finalize();         /* @deadlock @collective_mismatch */
}

PROGRAM(barrier_against_reduction)
{
    if (rank == 0)
        MPI_Barrier(WORLD);                             /* @deadlock @collective_mismatch */
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* @deadlock @collective_mismatch */
}

PROGRAM(communicators_in_two_orders)
{
    MPI_Comm comms[2] = {duplicate(), duplicate()};
    MPI_Barrier(comms[rank]); /* @deadlock */
    MPI_Barrier(comms[next]);
}

PROGRAM(each_takes_the_other_for_the_root)
{
    MPI_Bcast(in, 1, MPI_INT, next, WORLD); /* @deadlock @collective_mismatch */
}

PROGRAM(receive_before_the_reduction)
{
    if (rank == 0)
        RECV(1, 0);                                     /* @deadlock */
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* @deadlock */
}

PROGRAM(nonblocking_barrier_is_awaited_too_soon)
{
    if (rank == 0)
        RECV(1, 0); /* @deadlock */
    MPI_Ibarrier(WORLD, &requests[0]);
    WAIT(0); /* @deadlock */
}

PROGRAM(only_one_splits)
{
    MPI_Comm part;
    if (rank == 0)
        MPI_Comm_split(WORLD, 0, 0, &part); /* @deadlock */
    RECV(0, 0);                             /* @deadlock */
}

PROGRAM(barrier_across_a_bridge)
{
    MPI_Comm both = bridge();
    if (rank == 0)
        MPI_Barrier(both); /* @deadlock */
    MPI_Barrier(WORLD);    /* @deadlock */
}

PROGRAM(one_fence_too_few)
{
    MPI_Win window = open_window();
    MPI_Win_fence(0, window);
    if (rank == 0)
        MPI_Win_fence(0, window); /* @deadlock */
    MPI_Barrier(WORLD);           /* @deadlock */
}

PROGRAM(both_wait_before_their_access)
{
    MPI_Win window = open_window();
    MPI_Win_post(only(next), 0, window);
    MPI_Win_wait(window); /* @deadlock */
}

PROGRAM(both_start_before_they_post) /* mpich */
{
    MPI_Win window = open_window();
    MPI_Win_start(only(next), 0, window); /* @deadlock */
    MPI_Put(out, 1, MPI_INT, next, 0, 1, MPI_INT, window);
    MPI_Win_complete(window);
}

PROGRAM(window_locks_in_two_orders)
{
    MPI_Win window = open_window();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, window); /* @deadlock */
}

PROGRAM(late_for_the_barrier) /* ranks=3 */
{
    if (rank == 1)
        DAWDLE();
    MPI_Barrier(WORLD);
}

PROGRAM(nonblocking_barrier_spans_a_slow_message)
{
    MPI_Ibarrier(WORLD, &requests[0]);
    if (rank == 0) {
        RECV(1, 0);
    } else {
        WAIT(0);
        DAWDLE();
        SEND(0, 0);
    }
    WAIT(0);
}

static void add_slowly(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)from, (void)to, (void)count, (void)type;
    DAWDLE();
}

PROGRAM(slow_reduction_function)
{
    MPI_Op op;
    MPI_Op_create(add_slowly, 1, &op);
    MPI_Reduce(out, in, 1, MPI_INT, op, 0, WORLD);
}

PROGRAM(slow_access_epoch)
{
    MPI_Win window = open_window();
    MPI_Win_post(only(next), 0, window);
    MPI_Win_start(only(next), 0, window);
    if (rank == 1)
        DAWDLE();
    MPI_Win_complete(window);
    MPI_Win_wait(window);
    MPI_Win_free(&window);
}

PROGRAM(shared_locks_and_a_slow_holder)
{
    MPI_Win window = open_window();
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window);
    if (rank == 1)
        DAWDLE();
    MPI_Win_unlock(0, window);
    MPI_Win_unlock(1, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}
