/* The ranks never meet, and one finishes early. */
#include "planted.h"

static NAMED void trace_rays(void)
{
    work(fixed ? 14 : rank ? 8 : 20); /* @fault imbalance trace_rays */
}

static void step(int number)
{
    (void)number;
    trace_rays();
}
