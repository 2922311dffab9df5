/* Ways for a process to crash. */
#include <assert.h>
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../faults/common.h"

static int *volatile nowhere;
static volatile int zero, result;

NAMED static void null_pointer(void)
{
    *nowhere = 1; /* @null_pointer */
}

NAMED static void division(void)
{
    result = result / zero; /* @division */
}

NAMED static void short_file(void)
{
    volatile char *bytes = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    result = bytes[0] == 1; /* @short_file */
}

NAMED static void illegal(void)
{
    __asm__ volatile("ud2"); /* @illegal */
}

NAMED static void aborts(void)
{
    abort(); /* @aborts */
}

NAMED static void assertion(void)
{
    assert(zero); /* @assertion */
}

NAMED static void in_libc(void)
{
    result = (int)strlen((char *)nowhere); /* @in_libc */
}

NAMED static int descend(int depth)
{
    volatile char room[1000];
    room[0] = 1;
    return depth == INT_MAX ? 0 : descend(depth + 1) + room[0];
}

static void *overflow_here(void *unused)
{
    result = descend(0);
    return unused;
}

static void overflow(void)
{
    overflow_here(NULL);
}

static void overflow_in_thread(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, overflow_here, NULL) && !pthread_join(thread, NULL));
}

static void overflow_in_team(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1)
        overflow_here(NULL);
}

static void leave(int number)
{
    _exit(number);
}

/* The handler has no stack to run on. */
static void overflow_with_handler(void)
{
    signal(SIGSEGV, leave);
    overflow_here(NULL);
}

static void whole_team(void)
{
#pragma omp parallel num_threads(4)
    {
#pragma omp barrier
        null_pointer();
    }
}

static void child(void)
{
    int status = 0;
    if (fork() == 0)
        null_pointer();
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"null_pointer", null_pointer},
                                                {"division", division},
                                                {"short_file", short_file},
                                                {"illegal", illegal},
                                                {"aborts", aborts},
                                                {"assertion", assertion},
                                                {"in_libc", in_libc},
                                                {"overflow", overflow},
                                                {"overflow_in_thread", overflow_in_thread},
                                                {"overflow_in_team", overflow_in_team},
                                                {"overflow_with_handler", overflow_with_handler},
                                                {"whole_team", whole_team},
                                                {"child", child},
                                                {NULL, NULL}};
    return play(scenarios, argc, argv);
}
