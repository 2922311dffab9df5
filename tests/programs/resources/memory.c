/* Memory comes and goes, and its pages are touched. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../functions/common.h"

#define MIB ((size_t)1 << 20)

static void *volatile kept[1000];

static NAMED void touch(char *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += 4096)
        ((volatile char *)bytes)[at] = 1;
}

static NAMED void early(void)
{
    kept[0] = malloc(30 * MIB); /* @early */
    free(kept[0]);
    sink++;
}

static NAMED void *in_thread(void *unused)
{
    for (int i = 100; i < 1000; i++)
        kept[i] = calloc(10, 100); /* @small */
    return unused;
}

static NAMED void build(void)
{
    kept[1] = malloc(64 * MIB); /* @grid */
    touch(kept[1], 64 * MIB);
    kept[2] = malloc(100);
    kept[2] = realloc(kept[2], 8 * MIB); /* @grown */
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

static NAMED void peak(void)
{
    early();
    usleep(100000);
    build();
    usleep(200000);
    for (int i = 1; i < 1000; i++)
        free(kept[i]);
    kept[0] = aligned_alloc(64, 20 * MIB); /* @late */
    usleep(200000);
}

static NAMED void killed(void)
{
    build();
    usleep(100000);
    raise(SIGKILL);
}

static NAMED void refused(void)
{
    kept[0] = malloc(MIB); /* @kept */
    kept[1] = realloc(kept[0], MIB << 40);
    kept[2] = pvalloc(2 * MIB); /* @paged */
}

static NAMED void *allocate(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static NAMED void for_mesh(void)
{
    kept[0] = allocate(40 * MIB); /* @mesh */
}

static NAMED void for_matrix(void)
{
    kept[1] = allocate(20 * MIB);
}

static NAMED void wrapped(void)
{
    for_mesh();
    for_matrix();
    kept[2] = allocate(MIB);
}

static NAMED void forked(void)
{
    kept[0] = malloc(MIB); /* @parent */
    if (fork() == 0) {
        free(kept[0]);
        kept[0] = malloc(2 * MIB); /* @child */
        spin(0.05);
    }
    wait(NULL);
}

static NAMED void fault(size_t pages)
{
    char *bytes =
        mmap(NULL, pages * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(bytes, pages * 4096, MADV_NOHUGEPAGE);
    touch(bytes, pages * 4096);
    spin(0.02);
    munmap(bytes, pages * 4096);
}

static NAMED void few_faults(void)
{
    fault(5000);
    sink++;
}

static NAMED void many_faults(void)
{
    fault(40000);
    sink++;
}

static NAMED void naps(void)
{
    for (int i = 0; i < 50; i++)
        usleep(1000);
    sink++;
}

static NAMED void counted(void)
{
    few_faults();
    many_faults();
    naps();
}

/* Its own files get every number that a counter may have had. */
static NAMED void closes_all(void)
{
    int ends[2];
    for (int descriptor = 3; descriptor < 1100; descriptor++)
        close(descriptor);
    if (pipe(ends) != 0 || write(ends[1], "some bytes that are the program's", 33) != 33)
        abort();
    for (int descriptor = 5; descriptor < 1100; descriptor++)
        dup2(ends[0], descriptor);
    counted();
    char text[40] = "";
    close(ends[1]);
    printf("%zd\n", read(ends[0], text, sizeof text));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    PLAY(peak);
    PLAY(killed);
    PLAY(build);
    PLAY(refused);
    PLAY(wrapped);
    PLAY(forked);
    PLAY(counted);
    PLAY(closes_all);
    return 0;
}
