/* Collectives that return although their members disagree, and ones that only seem to disagree. */
#include "ranks.h"

PROGRAM(two_orders)
{
    if (rank == 0)
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD);            /* @collective_mismatch */
    MPI_Reduce(out, in, 1, MPI_INT, MPI_SUM, 0, WORLD); /* @collective_mismatch */
    if (rank == 1)
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD);
}

PROGRAM(two_roots)
{
    MPI_Bcast(in, 1, MPI_INT, rank, WORLD); /* @collective_mismatch */
}

PROGRAM(only_the_root_broadcasts)
{
    if (rank == 0)
        MPI_Bcast(in, 1, MPI_INT, 0, WORLD); /* @collective_mismatch */
    MPI_Finalize();                          /* @collective_mismatch */
}

PROGRAM(one_takes_the_maximum) /* ranks=4 */
{
    if (rank == 2)
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_MAX, WORLD); /* @collective_mismatch */
    else
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* @collective_mismatch */
}

PROGRAM(nonblocking_operations_differ) /* mpich */
{
    MPI_Op op = rank ? MPI_MIN : MPI_MAX;
    MPI_Iallreduce(out, in, 1, MPI_INT, op, WORLD, requests); /* @collective_mismatch */
    WAIT(0);
}

PROGRAM(integers_against_reals) /* mpich */
{
    MPI_Bcast(in, 4, rank ? MPI_FLOAT : MPI_INT, 0, WORLD); /* @collective_mismatch */
}

PROGRAM(root_gathers_another_type)
{
    MPI_Gather(out, 1, MPI_INT, in, 1, MPI_FLOAT, 0, WORLD); /* @collective_mismatch */
}

PROGRAM(root_scatters_another_type) /* mpich */
{
    MPI_Scatter(out, 1, MPI_INT, in, 1, MPI_FLOAT, 0, WORLD); /* @collective_mismatch */
}

PROGRAM(root_broadcasts_too_little)
{
    MPI_Bcast(in, rank ? 4 : 2, MPI_INT, 0, WORLD); /* @collective_mismatch */
}

PROGRAM(one_share_is_short) /* ranks=3 */
{
    const int counts[] = {2, 2, 2};
    const int places[] = {0, 2, 4};
    int n = rank == 2 ? 1 : 2;
    MPI_Gatherv(out, n, MPI_INT, in, counts, places, MPI_INT, 0, WORLD); /* @collective_mismatch */
}

PROGRAM(same_collective_on_two_lines) /* mpich */
{
    if (rank == 0)
        MPI_Reduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, 0, WORLD);
    else
        MPI_Reduce(out, NULL, 2, MPI_INT, MPI_SUM, 0, WORLD);
}

PROGRAM(ignored_arguments_differ) /* ranks=3 */
{
    if (rank == 0) {
        MPI_Gather(MPI_IN_PLACE, 9, MPI_DOUBLE, in, 1, MPI_INT, 0, WORLD);
        MPI_Scatter(out, 1, MPI_INT, MPI_IN_PLACE, 9, MPI_DOUBLE, 0, WORLD);
    } else {
        MPI_Gather(out, 1, MPI_INT, NULL, 5, MPI_FLOAT, 0, WORLD);
        MPI_Scatter(NULL, 5, MPI_FLOAT, in, 1, MPI_INT, 0, WORLD);
    }
    MPI_Allgather(MPI_IN_PLACE, rank, rank ? MPI_CHAR : MPI_DOUBLE, in, 1, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, rank, rank ? MPI_CHAR : MPI_DOUBLE, in, 1, MPI_INT, WORLD);
}

PROGRAM(four_integers_against_one_row) /* mpich */
{
    MPI_Datatype row;
    MPI_Type_vector(4, 1, 2, MPI_INT, &row);
    MPI_Type_commit(&row);
    MPI_Bcast(in, rank ? 1 : 4, rank ? row : MPI_INT, 0, WORLD);
    MPI_Allgather(out, 1, row, in, 4, MPI_INT, WORLD);
}

PROGRAM(uneven_and_empty_shares) /* ranks=3 */
{
    const int counts[] = {0, 1, 2};
    const int places[] = {0, 4, 8};
    const int own[] = {rank, rank, rank};
    MPI_Datatype type = rank ? MPI_INT : MPI_DOUBLE;
    MPI_Gatherv(out, rank, type, in, counts, places, MPI_INT, 0, WORLD);
    MPI_Scatterv(out, counts, places, MPI_INT, in, rank, type, 1, WORLD);
    MPI_Allgatherv(out, rank, MPI_INT, in, counts, places, MPI_INT, WORLD);
    MPI_Alltoallv(out, counts, places, MPI_INT, in, own, places, type, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
    MPI_Reduce_scatter_block(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Exscan(out, in, 2, MPI_INT, MPI_SUM, WORLD);
    MPI_Bcast(in, 0, type, 0, WORLD);
}

/* Each pair of ranks has a type of its own. */
PROGRAM(each_direction_has_its_type)
{
    const int counts[] = {rank, !rank};
    const int places[] = {0, 0};
    MPI_Alltoallv(out, counts, places, rank ? MPI_INT : MPI_FLOAT, in, counts, places,
                  rank ? MPI_FLOAT : MPI_INT, WORLD);
}

PROGRAM(halves_differ) /* ranks=4 */
{
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, -rank, &half);
    if (rank % 2)
        MPI_Bcast(in, 3, MPI_FLOAT, 1, half);
    MPI_Allreduce(out, in, 1 + rank % 2, MPI_INT, rank % 2 ? MPI_MAX : MPI_SUM, half);
    MPI_Comm_free(&half);
}

PROGRAM(roots_across_a_bridge) /* ranks=3 */
{
    MPI_Comm both = bridge();
    int root = rank == 1 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(in, 2, MPI_INT, root, both);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, root, both);
    MPI_Allgather(out, 1 + rank % 2, MPI_INT, in, 2 - rank % 2, MPI_INT, both);
}

PROGRAM(nonblocking_on_two_communicators_in_two_orders) /* mpich */
{
    MPI_Comm comms[2] = {duplicate(), duplicate()};
    MPI_Ibcast(&in[rank], 1, MPI_INT, rank, comms[rank], &requests[0]);
    MPI_Ibcast(&in[next], 1, MPI_INT, next, comms[next], &requests[1]);
    WAITALL(2);
}
