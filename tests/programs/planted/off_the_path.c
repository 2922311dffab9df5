/* The largest function, render, is never on the critical path. */
#include "planted.h"

static NAMED void render(void)
{
    work(13);
}

static NAMED void refine(void)
{
    work(fixed ? 5 : 10); /* @fault serial_section refine */
}

#define STAGE(name)              \
    static NAMED void name(void) \
    {                            \
        work(4.5);               \
    }

STAGE(predict)
STAGE(correct)
STAGE(limit)

static void step(int number)
{
    (void)number;
    if (rank == 0) {
        predict();
        correct();
        limit();
    } else {
        render();
    }
    if (rank == 0 || fixed)
        refine();
    MPI_Barrier(WORLD);
}
