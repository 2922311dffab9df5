/* Rank 1 has three times the work of rank 0 in one function. A larger, even one follows it. */
#include "planted.h"

static NAMED void assemble(void)
{
    work(fixed ? 8 : rank ? 12 : 4); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(14);
}

static void step(int number)
{
    (void)number;
    assemble();
    solve();
    agree();
}
