/* Two threads work, and with an argument they yield between short pieces of work. Then the program
 * prints how many perf events it has mapped, and how often its hooks on mmap and munmap have run.
 * MPI libraries have such hooks. Each thread goes on with other work. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int yields;
static _Atomic int hooks_run;
static pthread_barrier_t meeting;

void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    hooks_run++;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, descriptor, offset);
}

int munmap(void *address, size_t size)
{
    hooks_run++;
    return (int)syscall(SYS_munmap, address, size);
}

static double own_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

__attribute__((noinline)) static void work(double seconds, int is_polite)
{
    for (double end = own_seconds() + seconds; own_seconds() < end;) {
        for (volatile int i = 0; i < 5000; i++)
            continue;
        if (is_polite)
            sched_yield();
    }
}

__attribute__((noinline)) static void afterwards(void)
{
    work(0.2, 0);
    __asm__ volatile(""); /* no tail call */
}

static int count_events(void)
{
    int count = 0;
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        count += strstr(line, "[perf_event]") != NULL;
    if (maps)
        fclose(maps);
    return count;
}

static void *take_turns(void *reports)
{
    work(0.1, yields);
    pthread_barrier_wait(&meeting);
    if (reports)
        printf("%d events, %d hooks\n", count_events(), hooks_run);
    pthread_barrier_wait(&meeting);
    afterwards();
    return NULL;
}

int main(int argc, char **argv)
{
    yields = argc > 1;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_t other;
    pthread_create(&other, NULL, take_turns, NULL);
    take_turns(argv);
    return pthread_join(other, NULL);
}
