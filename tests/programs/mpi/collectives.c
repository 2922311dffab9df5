/* Three ranks, and a function for each group of collectives. Each is made in all its forms. */
#include "common.h"

#define ROOT 1

#if MPI_VERSION >= 4
#define PERSISTENT_FORM(name, ...)                           \
    MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request); \
    start_once()
#else
#define PERSISTENT_FORM(name, ...) (void)0
#endif

#define EACH_FORM(name, nonblocking, ...)         \
    do {                                          \
        MPI_##name(__VA_ARGS__);                  \
        MPI_##nonblocking(__VA_ARGS__, &request); \
        MPI_Wait(&request, MPI_STATUS_IGNORE);    \
        PERSISTENT_FORM(name, __VA_ARGS__);       \
    } while (0)

static int rank;
static int out[64], in[64];
static MPI_Request request;
static const int RISING[] = {1, 2, 3}, PLACES[] = {0, 8, 16}, BYTE_PLACES[] = {0, 64, 128};

#if MPI_VERSION >= 4
/* MPICH 4.0 cannot start a persistent scatter again. */
static void start_once(void)
{
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}
#endif

static void plain(void)
{
    const int own[] = {rank + 1, rank + 1, rank + 1};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    EACH_FORM(Barrier, Ibarrier, WORLD);
    EACH_FORM(Bcast, Ibcast, in, 2, MPI_INT, ROOT, WORLD);
    EACH_FORM(Reduce, Ireduce, out, in, 2, MPI_INT, MPI_SUM, ROOT, WORLD);
    EACH_FORM(Allreduce, Iallreduce, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    CHECK(in[0] == 3);
    EACH_FORM(Scan, Iscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Exscan, Iexscan, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Reduce_scatter, Ireduce_scatter, out, in, RISING, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Reduce_scatter_block, Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
    EACH_FORM(Gather, Igather, out, 2, MPI_INT, in, 2, MPI_INT, ROOT, WORLD);
    EACH_FORM(Gatherv, Igatherv, out, rank + 1, MPI_INT, in, rank == ROOT ? RISING : NULL, PLACES,
              MPI_INT, ROOT, WORLD);
    EACH_FORM(Scatter, Iscatter, out, 2, MPI_INT, in, 2, MPI_INT, ROOT, WORLD);
    EACH_FORM(Scatterv, Iscatterv, out, rank == ROOT ? RISING : NULL, PLACES, MPI_INT, in, rank + 1,
              MPI_INT, ROOT, WORLD);
    EACH_FORM(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EACH_FORM(Allgatherv, Iallgatherv, out, rank + 1, MPI_INT, in, RISING, PLACES, MPI_INT, WORLD);
    EACH_FORM(Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EACH_FORM(Alltoallv, Ialltoallv, out, RISING, PLACES, MPI_INT, in, own, PLACES, MPI_INT, WORLD);
    EACH_FORM(Alltoallw, Ialltoallw, out, RISING, BYTE_PLACES, types, in, own, BYTE_PLACES,
              own_types, WORLD);
}

/* What MPI ignores is given as nonsense. */
static void in_place(void)
{
    void *root_out = rank == ROOT ? MPI_IN_PLACE : out;
    void *root_in = rank == ROOT ? MPI_IN_PLACE : in;
    MPI_Datatype none = MPI_DATATYPE_NULL;
    MPI_Datatype leaf_type = rank == ROOT ? none : MPI_INT;
    MPI_Datatype root_type = rank == ROOT ? MPI_INT : none;
    const int twos[] = {2, 2, 2};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Reduce(root_out, in, 2, MPI_INT, MPI_MAX, ROOT, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_MAX, WORLD);
    MPI_Gather(root_out, 2, leaf_type, in, 2, root_type, ROOT, WORLD);
    MPI_Gatherv(root_out, rank + 1, leaf_type, in, RISING, PLACES, root_type, ROOT, WORLD);
    MPI_Scatter(out, 2, root_type, root_in, 2, leaf_type, ROOT, WORLD);
    MPI_Scatterv(out, RISING, PLACES, root_type, root_in, rank + 1, leaf_type, ROOT, WORLD);
    MPI_Allgather(MPI_IN_PLACE, 99, none, in, 2, MPI_INT, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 99, none, in, RISING, PLACES, MPI_INT, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, 99, none, in, 2, MPI_INT, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, in, twos, PLACES, MPI_INT, WORLD);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, twos, BYTE_PLACES, ints, WORLD);
}

/* The ranks stand in a line, whose ends have one neighbour. */
static void on_a_line(void)
{
    MPI_Comm line;
    const int falling[] = {2, 1};
    const MPI_Aint places[] = {0, 64};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    EACH_FORM(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    const int around[] = {rank, rank + 2};
    EACH_FORM(Neighbor_allgatherv, Ineighbor_allgatherv, out, rank + 1, MPI_INT, in, around, PLACES,
              MPI_INT, line);
    EACH_FORM(Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
    EACH_FORM(Neighbor_alltoallv, Ineighbor_alltoallv, out, RISING, PLACES, MPI_INT, in, falling,
              PLACES, MPI_INT, line);
    EACH_FORM(Neighbor_alltoallw, Ineighbor_alltoallw, out, RISING, places, ints, in, falling,
              places, ints, line);
    MPI_Comm_free(&line);
}

/* Rank 0 sends to both others, and hears from neither. */
static void on_a_star(void)
{
    MPI_Comm star;
    MPI_Dist_graph_create_adjacent(WORLD, rank != 0, (int[]){0}, RISING, rank ? 0 : 2, RISING,
                                   RISING, MPI_INFO_NULL, 0, &star);
    MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, star);
    MPI_Comm_free(&star);
}

/* Ranks 0 and 1 face rank 2. */
static void two_sided(void)
{
    MPI_Comm side;
    MPI_Comm both;
    MPI_Comm_split(WORLD, rank == 2, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank == 2 ? 0 : 2, 0, &both);
    int second = rank == ROOT ? MPI_ROOT : rank == 0 ? MPI_PROC_NULL : ROOT;
    int lone = rank == 2 ? MPI_ROOT : 0;
    MPI_Barrier(both);
    MPI_Bcast(in, 2, MPI_INT, second, both);
    MPI_Reduce(out, in, 2, MPI_INT, MPI_SUM, second, both);
    MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, lone, both);
    MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, lone, both);
    MPI_Allreduce(out, in, 2, MPI_INT, MPI_SUM, both);
    MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, both);
    MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, both);
    MPI_Comm_free(&both);
    MPI_Comm_free(&side);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    out[0] = rank = rank_in(WORLD);
    plain();
    in_place();
    on_a_line();
    on_a_star();
    two_sided();
#if MPI_VERSION >= 4
    MPI_Allgatherv_c(out, rank + 1, MPI_INT, in, (MPI_Count[]){1, 2, 3}, (MPI_Aint[]){0, 8, 16},
                     MPI_INT, WORLD);
#endif
    MPI_Finalize();
}
