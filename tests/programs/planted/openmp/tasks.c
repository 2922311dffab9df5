/* One of two tasks is five times as long as the other. Thread 0 lets thread 1 take the long one,
 * runs the short one itself, and then has nothing to do in the taskwait.
 *
 * @wait barrier 16 */
#include "main.h"

#include <stdatomic.h>

static atomic_bool taken;

static NAMED void refine(int patch)
{
    work(fixed ? 12 : patch == 0 ? 20 : 4); /* @fault imbalance refine */
}

static void step(void)
{
    taken = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
    {
#pragma omp task
        {
            taken = 1;
            refine(0);
        }
        while (!taken)
            continue;
#pragma omp task
        refine(1);
#pragma omp taskwait
    }
}
