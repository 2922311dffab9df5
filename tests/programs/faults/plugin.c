/* A library whose working function has the name that the macro WORKER gives. */
#include "common.h"

#ifndef WORKER
#define WORKER worker
#endif

static NAMED void WORKER(double seconds)
{
    WORK(seconds);
}

int enter(double seconds)
{
    WORKER(seconds);
    return 1;
}
