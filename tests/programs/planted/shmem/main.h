/* The main() of the planted faults in OpenSHMEM, on two PEs. See work.h. */
#pragma once

#include "../work.h"

#include <shmem.h>

enum {
    HEAP_LONGS = 1 << 20
};

static int pe;
static long *heap; /* from shmem_malloc, and zero at first */

static void step(int number);

int main(int argc, char **argv)
{
    shmem_init();
    pe = shmem_my_pe();
    read_options(argc, argv);
    heap = shmem_malloc(HEAP_LONGS * sizeof *heap);
    if (!heap)
        abort();
    memset(heap, 0, HEAP_LONGS * sizeof *heap);
    shmem_barrier_all();
    double start = milliseconds_on(CLOCK_MONOTONIC);
    for (int number = 0; number < steps; number++)
        step(number);
    print_seconds_since(start);
    shmem_free(heap);
    shmem_finalize();
    return 0;
}
