/* Thirty steps of two functions, on two threads. The second thread spoils a cell in step 20. */
#include <omp.h>
#include <parlens.h>
#include <stdio.h>
#include <time.h>

double cells[64];
int counter;

static void spin(long nanoseconds)
{
    struct timespec start;
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < nanoseconds);
}

static __attribute__((noinline)) void early(void)
{
    spin(5000000);
    counter++; /* @count */
}

static __attribute__((noinline)) void late(void)
{
    spin(5000000);
    counter += 100;
}

int main(void)
{
    for (int step = 1; step <= 30; step++) {
        parlens_point("step");
        (step <= 15 ? early : late)();
#pragma omp parallel num_threads(2)
        if (step == 20 && omp_get_thread_num() == 1)
            cells[40] = -3; /* @spoil */
    }
    printf("%d\n", counter);
    return 0;
}
