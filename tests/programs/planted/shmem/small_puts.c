/* An edge is put one cell at a time. */
#include "main.h"

enum {
    CELLS = 300000
};

static long edge[CELLS];

static NAMED void exchange(void)
{
    long *halo = heap;
    int count = fixed ? CELLS : 1;
    for (int i = 0; i < CELLS; i += count)
        shmem_long_put(&halo[i], &edge[i], count, !pe); /* @fault small_messages exchange */
}

static void step(int number)
{
    (void)number;
    work(10);
    exchange();
    shmem_barrier_all();
}
