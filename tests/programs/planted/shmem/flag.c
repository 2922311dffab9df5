/* PE 0 does work of its own before it sets the flag that PE 1 needs to start.
 *
 * @wait signal 10
 * @wait barrier 10 */
#include "main.h"

static NAMED void keep_books(void)
{
    work(10); /* @fault late_partner keep_books */
}

static NAMED void use_boundary(void)
{
    work(10);
}

static void step(int number)
{
    long *flag = heap;
    if (pe == 0) {
        if (!fixed)
            keep_books();
        shmem_long_p(flag, number + 1, 1);
        shmem_quiet();
        if (fixed)
            keep_books();
    } else {
        shmem_long_wait_until(flag, SHMEM_CMP_GT, number);
        use_boundary();
    }
    shmem_barrier_all();
}
