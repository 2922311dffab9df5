/* In every fifth step, rank 0 alone computes a summary for all. */
#include "planted.h"

static NAMED void advance(void)
{
    work(12);
}

static NAMED void summarise(void)
{
    work(fixed ? 25 : 50); /* @fault serial_section summarise */
}

static void step(int number)
{
    advance();
    if (number % 5 == 4 && (fixed || rank == 0))
        summarise();
    agree();
}
