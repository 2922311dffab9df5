/* One rank spends the same processor time in each of four places, between MPI calls. */
#include <math.h>
#include <string.h>

#include "common.h"

#define FRAME __attribute__((noinline))

static volatile double number = 1;
static volatile size_t length = 1 << 20;
static char block[1 << 20];

FRAME void plain(void)
{
    for (int i = 0; i < 100000; i++)
        number = 1 + 1 / number; // @plain
}

static inline __attribute__((always_inline)) void inlined(void)
{
    for (int i = 0; i < 100000; i++)
        number = 2 + 1 / number; // @inlined
}

FRAME void host(void)
{
    inlined();
}

FRAME void in_libm(void)
{
    for (int i = 0; i < 10000; i++)
        number = pow(number, 0.3) + 1; // @in_libm
}

FRAME void in_libc(void)
{
    for (int i = 0; i < 20; i++)
        memset(block, i, length); // @in_libc
    number = 1 + block[length - 1];
}

int main(void)
{
    MPI_Init(NULL, NULL);
    void (*const places[])(void) = {plain, host, in_libm, in_libc};
    for (int i = 0; i < 4; i++) {
        double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.2;
        while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
            places[i]();
        MPI_Barrier(WORLD);
    }
    MPI_Finalize();
}
