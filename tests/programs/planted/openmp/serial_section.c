/* Between two regions, the first thread alone computes a summary.
 *
 * @wait idle_thread 10 */
#include "main.h"

static NAMED void advance(void)
{
    work(12);
}

static NAMED void summarise(void)
{
    work(fixed ? 5 : 10); /* @fault serial_section summarise */
}

static void step(void)
{
    if (fixed) {
#pragma omp parallel num_threads(2)
        summarise();
    } else {
        summarise();
    }
#pragma omp parallel num_threads(2)
    advance();
}
