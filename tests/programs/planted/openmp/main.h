/* The main() of the planted faults in OpenMP, on two threads. See work.h. */
#pragma once

#include "../work.h"

#include <omp.h>

static void step(void);

int main(int argc, char **argv)
{
    read_options(argc, argv);
    /* The second thread starts before the clock does. An empty region would be optimised away. */
#pragma omp parallel num_threads(2)
    sink = 0;
    double start = milliseconds_on(CLOCK_MONOTONIC);
    for (int number = 0; number < steps; number++)
        step();
    print_seconds_since(start);
    return 0;
}
