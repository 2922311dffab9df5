/* Rank 0 waits for rank 1 in each kind of epoch; rank 2 is only the target of locks. Libraries
 * differ in the call that waits, so each case is a function, whose name is its mark. */
#include "common.h"
#include "moments.h"

#define NAMED __attribute__((noinline))

enum {
    LOCK_ALL = -1,
    HOME = 2
};

static int rank, got;
static MPI_Win window;
static MPI_Group other;

static void arrive(const char *mark)
{
    if (rank == 1)
        gives_late(mark);
    else if (rank == 0)
        waits_for(mark);
}

static NAMED void late_fence(void)
{
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, HOME, rank, 1, MPI_INT, window);
    arrive(__func__);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static NAMED void late_post(void)
{
    if (rank == HOME)
        return;
    arrive(__func__);
    if (rank) {
        MPI_Win_post(other, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(other, 0, window);
        MPI_Put(&rank, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
    }
}

static void complete_late(const char *mark, int polls)
{
    if (rank == HOME)
        return;
    if (rank) {
        MPI_Win_start(other, 0, window);
        arrive(mark);
        MPI_Win_complete(window);
        return;
    }
    MPI_Win_post(other, 0, window);
    arrive(mark);
    for (int done = !polls; !done;)
        MPI_Win_test(window, &done);
    if (!polls)
        MPI_Win_wait(window);
}

static NAMED void late_complete(void)
{
    complete_late(__func__, 0);
}

static NAMED void polled(void)
{
    complete_late(__func__, 1);
}

/* The get makes a library take a lock that it has put off. */
static void lock(int type)
{
    if (type == LOCK_ALL)
        MPI_Win_lock_all(0, window);
    else
        MPI_Win_lock(type, HOME, 0, window);
    MPI_Get(&got, 1, MPI_INT, HOME, 0, 1, MPI_INT, window);
    MPI_Win_flush(HOME, window);
}

static NAMED void hold(const char *mark)
{
    gives_late(mark);
}

static void contend(const char *mark, int held, int wanted)
{
    if (rank == 1)
        lock(held);
    MPI_Barrier(WORLD);
    if (rank == HOME)
        return;
    if (rank) {
        hold(mark);
    } else {
        waits_for(mark);
        lock(wanted);
    }
    if ((rank ? held : wanted) == LOCK_ALL)
        MPI_Win_unlock_all(window);
    else
        MPI_Win_unlock(HOME, window);
}

#define CONTENTION(name, held, wanted)   \
    static NAMED void name(void)         \
    {                                    \
        contend(__func__, held, wanted); \
    }

CONTENTION(both_exclusive, MPI_LOCK_EXCLUSIVE, MPI_LOCK_EXCLUSIVE)
CONTENTION(shared_wanted, MPI_LOCK_EXCLUSIVE, MPI_LOCK_SHARED)
CONTENTION(shared_held, MPI_LOCK_SHARED, MPI_LOCK_EXCLUSIVE)
CONTENTION(all_wanted, MPI_LOCK_EXCLUSIVE, LOCK_ALL)
CONTENTION(all_held, LOCK_ALL, MPI_LOCK_EXCLUSIVE)
CONTENTION(both_shared, MPI_LOCK_SHARED, MPI_LOCK_SHARED)

/* Whether this waits depends on the transport, so the program notes when it ended. */
static NAMED void absent_target(void)
{
    nap(rank ? 0 : 30);
    arrive(__func__);
    if (!rank) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Get(&got, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Win_unlock(1, window);
        note_moment(__func__, "ended");
    }
    MPI_Barrier(WORLD);
}

int main(void)
{
    static int memory[1024];
    MPI_Group all;
    MPI_Init(NULL, NULL);
    rank = rank_in(WORLD);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, (int[]){!rank}, &other);
    MPI_Win_create(memory, sizeof memory, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    void (*const cases[])(void) = {late_fence,     late_post,     late_complete, polled,
                                   both_exclusive, shared_wanted, shared_held,   all_wanted,
                                   all_held,       both_shared,   absent_target};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        MPI_Barrier(WORLD);
        cases[i]();
    }
    MPI_Win_free(&window);
    print_moments();
    MPI_Finalize();
}
