/* On three PEs, PE 0 waits for PE 2 in each way. PE 1 does what could be mistaken for the cause. */
#include "../faults/common.h"
#include "../mpi/moments.h"

#include <shmem.h>

static int pe;
static long syncs[SHMEM_SYNC_SIZE], source, target, room[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];

/* Returns whether this PE takes part. */
static int arrive(const char *mark)
{
    shmem_barrier_all();
    if (pe == 0)
        waits_for(mark);
    if (pe == 2)
        gives_late(mark);
    return pe != 1;
}

static NAMED void collectives(void)
{
    arrive("all");
    shmem_barrier_all(); /* @all */
    if (arrive("set"))
        shmem_barrier(0, 1, 2, syncs); /* @set */
    if (arrive("sum"))
        shmem_long_sum_to_all(&target, &source, 1, 0, 1, 2, room, syncs); /* @sum */
    if (arrive("broadcast"))
        shmem_broadcast64(&target, &source, 1, 1, 0, 1, 2, syncs); /* @broadcast */
}

static NAMED void flags(void)
{
    static long words[512];
    long *flag = shmem_calloc(3, sizeof *flag);
    shmem_barrier_all();
    if (pe == 1)
        shmem_long_p(flag, 1, 0);
    arrive("flag");
    if (pe == 0)
        shmem_long_wait_until(flag, SHMEM_CMP_EQ, 2); /* @flag */
    if (pe == 2)
        shmem_long_atomic_inc(flag, 0);
    for (int i = 0; pe == 1 && i < 130; i++, usleep(1000))
        shmem_long_p(flag + 1, i, 0);

    long ones[512] = {[300] = 1};
    arrive("covered");
    if (pe == 0)
        shmem_long_wait_until(words + 300, SHMEM_CMP_NE, 0); /* @covered */
    if (pe == 2)
        shmem_long_put(words, ones, 512, 0);

    arrive("polled");
    while (pe == 0 && !shmem_long_test(flag + 2, SHMEM_CMP_EQ, 1)) /* @polled */
        continue;
    if (pe == 2)
        shmem_long_p(flag + 2, 1, 0);
    shmem_free(flag);
}

static NAMED void hold(const char *mark)
{
    gives_late(mark);
}

static NAMED void locks(void)
{
    static long lock;
    if (pe == 2)
        shmem_set_lock(&lock);
    shmem_barrier_all();
    if (pe == 0) {
        waits_for("lock");
        shmem_set_lock(&lock); /* @lock */
    }
    if (pe == 2)
        hold("lock");
    if (pe != 1)
        shmem_clear_lock(&lock);
    shmem_barrier_all();
}

int main(void)
{
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        syncs[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    pe = shmem_my_pe();
    collectives();
    flags();
    locks();
    print_moments();
    shmem_finalize();
}
