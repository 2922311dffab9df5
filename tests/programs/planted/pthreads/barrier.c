/* Thread 1 has three times the work of thread 0 in one function. A larger, even one follows it.
 *
 * @wait barrier 8 */
#include "main.h"

static NAMED void assemble(int thread)
{
    work(fixed ? 8 : thread ? 12 : 4); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(10);
}

static void step(int thread)
{
    assemble(thread);
    solve();
    meet();
}
