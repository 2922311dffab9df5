/* Four PEs use each family of calls, on their right neighbours, and check the results. */
#include "../faults/common.h"

#include <complex.h>
#include <shmem.h>

enum {
    PES = 4
};

static int pe, right, left;
static long double wide;
static double reals[16];
static float narrow;
static long counter, lock;
static unsigned long bits;
static long *grid;
static long syncs[SHMEM_SYNC_SIZE];

static NAMED void single_values(void)
{
    shmem_longdouble_p(&wide, pe + 1.0L / 3, right);
    shmem_float_p(&narrow, (float)pe + 0.25F, right);
    shmem_barrier_all();
    CHECK(wide == left + 1.0L / 3 && narrow == (float)left + 0.25F);
    CHECK(shmem_longdouble_g(&wide, right) == pe + 1.0L / 3);
    CHECK(shmem_float_g(&narrow, right) == (float)pe + 0.25F);
}

static NAMED void arrays(void)
{
    static char text[8];
    double own[8] = {pe, 1, 2, 3, 4, 5, 6, 7};
    double got[8] = {0};
    shmem_double_iput(reals, own, 3, 2, 4, right);
    shmem_putmem_nbi(text, "hello", 6, right);
    shmem_fence();
    shmem_put128(reals + 12, own, 2, right);
    shmem_quiet();
    shmem_barrier_all();
    CHECK(reals[0] == left && reals[9] == 6 && reals[15] == 3 && strcmp(text, "hello") == 0);
    shmem_iget64(got, reals, 1, 3, 3, right);
    shmem_double_get_nbi(got + 4, reals + 14, 2, right);
    shmem_quiet();
    CHECK(got[0] == pe && got[2] == 4 && got[5] == 3);
}

static NAMED void atomics(void)
{
    shmem_long_atomic_add(&counter, 5, right);
    shmem_quiet();
    CHECK(shmem_long_atomic_fetch_inc(&counter, right) == 5);
    CHECK(shmem_long_atomic_compare_swap(&counter, 6, 1L << 40, right) == 6);
    CHECK(shmem_long_fadd(&counter, 1, right) == 1L << 40);
    CHECK(shmem_ulong_atomic_fetch_or(&bits, 12, right) == 0);
    CHECK(shmem_ulong_atomic_fetch(&bits, right) == 12);
    CHECK(shmem_double_atomic_swap(reals + 15, 0.5, right) == 3);
}

static NAMED void contexts(void)
{
    shmem_ctx_t context;
    CHECK(shmem_ctx_create(0, &context) == 0);
    shmem_ctx_longdouble_p(context, &wide, 1.0L / 7, right);
    shmem_ctx_quiet(context);
    CHECK(shmem_ctx_longdouble_g(context, &wide, right) == 1.0L / 7);
    shmem_ctx_destroy(context);
}

static NAMED void heap(void)
{
    grid = shmem_malloc(8 * sizeof *grid);        /* @grid */
    long *block = shmem_calloc(4, sizeof *block); /* @block */
    shmem_barrier_all();
    shmem_long_p(grid + 7, pe, right);
    shmem_long_p(block + 3, pe, right);
    shmem_barrier_all();
    grid = shmem_realloc(grid, 4096 * sizeof *grid); /* @grown */
    CHECK(grid[7] == left && block[3] == left);
    shmem_long_put(grid + 4000, block, 4, right);
    shmem_free(block);
    for (int i = 0; i < 2; i++) {
        long *again = i ? shmem_malloc(32)    /* @second */
                        : shmem_align(8, 32); /* @first */
        shmem_long_p(again, 1, right);
        shmem_free(again);
    }
    shmem_free(grid);
}

static NAMED void locks(void)
{
    static long total;
    shmem_set_lock(&lock);
    shmem_long_p(&total, shmem_long_g(&total, 0) + 1, 0);
    shmem_quiet();
    shmem_clear_lock(&lock);
    shmem_barrier_all();
    CHECK(pe || total == PES);
}

static NAMED void collectives(void)
{
    static long source[2 * PES], target[2 * PES];
    static double complex term, sum, room[SHMEM_REDUCE_MIN_WRKDATA_SIZE + 1];
    for (int i = 0; i < 2 * PES; i++)
        source[i] = 10 * pe + i;
    term = pe + I;
    shmem_sync_all();
    if (pe % 2) {
        shmem_broadcast64(target, source, 3, 1, 1, 1, 2, syncs);
        CHECK(pe == 3 || target[2] == 32);
    }
    shmem_sync_all();
    shmem_fcollect64(target, source, 2, 0, 0, PES, syncs);
    CHECK(target[7] == 31);
    shmem_sync_all();
    shmem_alltoall64(target, source, 2, 0, 0, PES, syncs);
    CHECK(target[6] == 30 + 2 * pe);
    shmem_sync_all();
    shmem_collect64(target, source, 1 + pe % 2, 0, 0, PES, syncs);
    CHECK(target[5] == 31);
    shmem_sync_all();
    shmem_complexd_sum_to_all(&sum, &term, 1, 0, 0, PES, room, syncs);
    CHECK(sum == 6 + 4 * I);
}

int main(void)
{
    for (int i = 0; i < SHMEM_SYNC_SIZE; i++)
        syncs[i] = SHMEM_SYNC_VALUE;
    shmem_init();
    CHECK(shmem_n_pes() == PES);
    pe = shmem_my_pe();
    right = (pe + 1) % PES;
    left = (pe + PES - 1) % PES;
    void (*const families[])(void) = {single_values, arrays, atomics,    contexts,
                                      heap,          locks,  collectives};
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        families[i]();
        shmem_barrier_all();
    }
    shmem_finalize();
}
