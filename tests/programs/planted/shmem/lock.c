/* PE 0 holds a lock during work that does not need it. PE 1 asks for the lock 1 ms later, and has
 * its own work ahead.
 *
 * @wait lock 9
 * @wait barrier 9 */
#include "main.h"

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

static void step(int number)
{
    (void)number;
    long *lock = heap;
    if (pe == 0) {
        shmem_set_lock(lock);
        if (!fixed)
            format_entry();
        shmem_clear_lock(lock);
        if (fixed)
            format_entry();
    } else {
        prepare();
        shmem_set_lock(lock);
        shmem_clear_lock(lock);
        advance();
    }
    shmem_barrier_all();
}
