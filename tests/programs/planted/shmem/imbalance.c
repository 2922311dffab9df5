/* PE 1 has three times the work of PE 0 in one function. A larger, even one follows it.
 *
 * @wait barrier 8 */
#include "main.h"

static NAMED void assemble(void)
{
    work(fixed ? 8 : pe ? 12 : 4); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(10);
}

static void step(int number)
{
    (void)number;
    assemble();
    solve();
    shmem_barrier_all();
}
