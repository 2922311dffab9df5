/* The main() of the planted faults in UPC, on two threads. See work.h.
 *
 * Each is linked with tests/programs/upc/runtime.c, which starts the threads itself, and with
 * src/adapters/gasp/parlens_upc.upc as C. */
#pragma once

#include "../../upc/upc.h"
#include "../work.h"

#include <sched.h>

static void step(int number);

/* There is no launcher to do it. */
static void bind_to_core(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    int own = MYTHREAD % CPU_COUNT(&allowed);
    for (int core = 0, seen = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && seen++ != own)
            CPU_CLR(core, &allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
}

int main(int argc, char **argv)
{
    upc_start(&argc, &argv);
    bind_to_core();
    read_options(argc, argv);
    upc_barrier;
    double start = milliseconds_on(CLOCK_MONOTONIC);
    for (int number = 0; number < steps; number++)
        step(number);
    print_seconds_since(start);
    upc_exit(0);
}
