/* Thread 0 does work that needs no protection in a critical section. Thread 1 asks to enter 1 ms
 * later, and has its own work ahead.
 *
 * @wait lock 9
 * @wait barrier 9 */
#include "main.h"

static volatile long entries;

static NAMED void format_entry(void)
{
    work(10); /* @fault lock format_entry */
}

static NAMED void prepare(void)
{
    work(1);
}

static NAMED void advance(void)
{
    work(9);
}

static void step(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
#pragma omp critical
            {
                entries++;
                if (!fixed)
                    format_entry();
            }
            if (fixed)
                format_entry();
        } else {
            prepare();
#pragma omp critical
            entries++;
            advance();
        }
    }
}
