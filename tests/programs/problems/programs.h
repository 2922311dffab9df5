/* Each file of this folder holds many short programs, of which the first argument names one.
 * tests/system/test_problems.py says what the comments in them mean. */
#pragma once

#include "../faults/common.h"

/* Long enough for a wait to be looked at, twice, under --hang-after 0.5. */
#define DAWDLE() usleep(2000000)

static struct scenario programs[64];

static inline void enrol(struct scenario program)
{
    static size_t count;
    CHECK(count + 1 < sizeof programs / sizeof *programs);
    programs[count++] = program;
}

#define PROGRAM(name)                                           \
    static void name(void);                                     \
    __attribute__((constructor)) static void enrol_##name(void) \
    {                                                           \
        enrol((struct scenario){#name, name});                  \
    }                                                           \
    static void name(void)
