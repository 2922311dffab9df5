/* A static schedule gives thread 1 all the costly rows. A larger, even loop follows.
 *
 * @wait barrier 8 */
#include "main.h"

enum {
    ROWS = 8
};

static NAMED void assemble(int row)
{
    work(row < ROWS / 2 ? 1 : 3); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(2.5);
}

static void step(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static, fixed ? 1 : ROWS / 2)
        for (int row = 0; row < ROWS; row++)
            assemble(row);
#pragma omp for schedule(static)
        for (int row = 0; row < ROWS; row++)
            solve();
    }
}
