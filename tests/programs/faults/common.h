/* What the programs of this folder share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                  \
    do {                                                                                  \
        if (!(condition)) {                                                               \
            fprintf(stderr, "%s:%d: check failed: %s\n", __FILE__, __LINE__, #condition); \
            _exit(99);                                                                    \
        }                                                                                 \
    } while (0)

/* A function that has a frame and a name of its own. */
#define NAMED __attribute__((noinline))

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Uses that much processor time in the calling function, however busy the machine is. */
#define WORK(seconds)                                                    \
    for (double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (seconds); \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < until;)                   \
        for (volatile int step = 0; step < 20000; step = step + 1) {     \
        }

static inline void await_file(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(2000);
}

/* Tells the test that this rank has come so far, and its process id. */
static inline void announce(int rank)
{
    char draft[32];
    char name[32];
    snprintf(draft, sizeof draft, "draft-%d", rank);
    snprintf(name, sizeof name, "ready-%d", rank);
    FILE *file = fopen(draft, "w");
    CHECK(file && fprintf(file, "%d\n", (int)getpid()) > 0 && fclose(file) == 0);
    CHECK(rename(draft, name) == 0);
}

struct scenario {
    const char *name;
    void (*play)(void);
};

/* Plays the scenario that the first argument names. The list ends in a null name. */
static inline int play(const struct scenario *scenario, int argc, char **argv)
{
    CHECK(argc > 1);
    while (scenario->name && strcmp(scenario->name, argv[1]) != 0)
        scenario++;
    CHECK(scenario->name);
    scenario->play();
    puts("ok");
    return 0;
}
