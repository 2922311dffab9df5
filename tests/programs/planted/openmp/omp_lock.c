/* Thread 0 holds a lock during work that does not need it. Thread 1 asks for the lock 1 ms later,
 * and has its own work ahead.
 *
 * @wait lock 9
 * @wait barrier 9 */
#include "main.h"

static omp_lock_t lock;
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
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            omp_set_lock(&lock);
            entries++;
            if (!fixed)
                format_entry();
            omp_unset_lock(&lock);
            if (fixed)
                format_entry();
        } else {
            prepare();
            omp_set_lock(&lock);
            entries++;
            omp_unset_lock(&lock);
            advance();
        }
    }
    omp_destroy_lock(&lock);
}
