/* In each step, main starts two threads and joins them. The second has three times the work of the
 * first in one function. A larger, even one follows it. */
#define WORKERS 1
#include "main.h"

static NAMED void assemble(int part)
{
    work(fixed ? 8 : part ? 12 : 4); /* @fault imbalance assemble */
}

static NAMED void solve(void)
{
    work(10);
}

static void *do_part(void *part)
{
    assemble(*(int *)part);
    solve();
    return NULL;
}

static void step(int thread)
{
    (void)thread;
    int parts[2] = {0, 1};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        threads[i] = start_thread(do_part, &parts[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}
