/* Three ranks use each kind of one-sided call, on their right neighbours, and check the results. */
#include "common.h"

#define NAMED __attribute__((noinline))

enum {
    RANKS = 3,
    CELLS = 1024
};

static int rank, right, left, *cells;
static MPI_Win window;

static NAMED void fences(void)
{
    int own[6] = {rank, 1, 2, 3, 4, 5};
    int got[2] = {0};
    MPI_Datatype spaced;
    MPI_Type_vector(3, 2, 5, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(own, 6, MPI_INT, right, 0, 1, spaced, window);
    MPI_Put(own, 6, MPI_INT, MPI_PROC_NULL, 0, 6, MPI_INT, window);
    MPI_Type_free(&spaced);
    MPI_Win_fence(0, window);
    CHECK(cells[0] == left && cells[11] == 5);
    MPI_Get(got, 2, MPI_INT, right, 5, 2, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(got[0] == 2 && got[1] == 3);
}

static NAMED void exposures(void)
{
    MPI_Group all;
    MPI_Group origin;
    MPI_Group target;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &left, &origin);
    MPI_Group_incl(all, 1, &right, &target);
    for (int polls = 0; polls < 2; polls++) {
        MPI_Win_post(origin, 0, window);
        MPI_Win_start(target, 0, window);
        MPI_Accumulate(&rank, 1, MPI_INT, right, 20, 1, MPI_INT, MPI_SUM, window);
        MPI_Win_complete(window);
        for (int done = !polls; !done;)
            MPI_Win_test(window, &done);
        if (!polls)
            MPI_Win_wait(window);
    }
    CHECK(cells[20] == 2 * left);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, window);
    MPI_Win_wait(window);
    MPI_Group_free(&all);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

static NAMED void atomics(void)
{
    int five = 5;
    int got[4] = {-1, -1, -1, -1};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window);
    MPI_Fetch_and_op(&five, got, MPI_INT, right, 30, MPI_SUM, window);
    MPI_Win_flush(right, window);
    MPI_Fetch_and_op(NULL, got + 1, MPI_INT, right, 30, MPI_NO_OP, window);
    MPI_Get_accumulate(NULL, 0, MPI_INT, got + 2, 2, MPI_INT, right, 30, 2, MPI_INT, MPI_NO_OP,
                       window);
    MPI_Win_unlock(right, window);
    CHECK(got[0] == 0 && got[1] == 5 && got[2] == 5 && got[3] == 0);
}

static NAMED void requests(void)
{
    int own[3] = {7, 8, 9};
    int got[4] = {0};
    MPI_Request pending[3];
    MPI_Status statuses[3];
    MPI_Win_lock_all(0, window);
    MPI_Rput(own, 3, MPI_INT, right, 40, 3, MPI_INT, window, pending);
    MPI_Raccumulate(own, 1, MPI_INT, right, 43, 1, MPI_INT, MPI_SUM, window, pending + 1);
    MPI_Rput(own, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window, pending + 2);
    MPI_Waitall(3, pending, statuses);
    MPI_Win_flush_all(window);
    /* Messages must keep their requests among the window's. */
    int other = -1;
    MPI_Irecv(&other, 1, MPI_INT, left, 0, WORLD, pending);
    MPI_Rget(got, 4, MPI_INT, right, 40, 4, MPI_INT, window, pending + 1);
    MPI_Isend(&rank, 1, MPI_INT, right, 0, WORLD, pending + 2);
    MPI_Waitall(3, pending, statuses);
    MPI_Win_unlock_all(window);
    CHECK(got[2] == 9 && got[3] == 7 && other == left);
}

/* Ranks 2 and 0, in that order. */
static NAMED void among_some(void)
{
    MPI_Comm ends;
    MPI_Win theirs;
    int *memory = NULL;
    MPI_Comm_split(WORLD, rank == 1 ? MPI_UNDEFINED : 0, -rank, &ends);
    if (rank == 1)
        return;
    int other = !rank_in(ends);
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, ends, &memory, &theirs); /* @some */
    MPI_Comm_free(&ends);
    MPI_Win_fence(0, theirs);
    MPI_Put(&rank, 1, MPI_INT, other, 0, 1, MPI_INT, theirs);
    MPI_Win_fence(0, theirs);
    CHECK(*memory == 2 - rank);
    MPI_Win_free(&theirs);
}

static NAMED void dynamic(void)
{
    static int attached[CELLS];
    MPI_Win growing;
    MPI_Aint own;
    MPI_Aint places[RANKS];
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &growing); /* @dynamic */
    MPI_Win_attach(growing, attached, sizeof attached);
    MPI_Get_address(attached, &own);
    MPI_Allgather(&own, 1, MPI_AINT, places, 1, MPI_AINT, WORLD);
    MPI_Win_fence(0, growing);
    MPI_Put(&rank, 1, MPI_INT, right, places[right], 1, MPI_INT, growing);
    MPI_Win_fence(0, growing);
    CHECK(attached[0] == left);
    MPI_Win_detach(growing, attached);
    MPI_Win_free(&growing);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    right = (rank + 1) % RANKS;
    left = (rank + RANKS - 1) % RANKS;
    MPI_Win_allocate(4096, sizeof(int), MPI_INFO_NULL, WORLD, &cells, &window); /* @cells */
    for (int i = 0; i < CELLS; i++)
        cells[i] = 0;
    void (*const parts[])(void) = {fences, exposures, atomics, requests, among_some, dynamic};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        MPI_Barrier(WORLD);
        parts[i]();
    }
    MPI_Win_free(&window);
    MPI_Finalize();
}
