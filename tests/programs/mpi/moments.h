/* The program's own account of the waits that it plants. Each has a mark, and lasts from the latest
 * `waits_for` until the latest `gives` of that mark, on any rank. */
#pragma once

#include <stdio.h>
#include <time.h>

static struct moment {
    const char *mark, *what;
    struct timespec time;
} moments[256];
static size_t moment_count;

static inline void note_moment(const char *mark, const char *what)
{
    moments[moment_count] = (struct moment){mark, what, {0, 0}};
    clock_gettime(CLOCK_MONOTONIC, &moments[moment_count++].time);
}

static inline void waits_for(const char *mark)
{
    note_moment(mark, "from");
}

static inline void gives(const char *mark)
{
    note_moment(mark, "until");
}

static inline void gives_late(const char *mark)
{
    nanosleep(&(struct timespec){0, 120000000}, NULL);
    gives(mark);
}

static inline void print_moments(void)
{
    for (const struct moment *each = moments; each < moments + moment_count; each++) {
        printf("%s %s %ld.%09ld\n", each->mark, each->what, each->time.tv_sec, each->time.tv_nsec);
        fflush(stdout);
    }
}
