/* Both ranks are bound to the same core. */
#include "planted.h"

#include <sched.h>

static void step(int number)
{
    if (number == 0) {
        cpu_set_t cores;
        sched_getaffinity(0, sizeof cores, &cores);
        int core = 0;
        while (!CPU_ISSET(core, &cores))
            core++;
        MPI_Bcast(&core, 1, MPI_INT, 0, WORLD);
        CPU_ZERO(&cores);
        CPU_SET(core, &cores);
        if (!fixed)
            sched_setaffinity(0, sizeof cores, &cores); /* @fault shared_cores - */
    }
    work_on(CLOCK_THREAD_CPUTIME_ID, 10);
    if (number % 10 == 9)
        agree();
}
