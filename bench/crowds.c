/* crowds paths DIGITS: makes calls on 10^DIGITS different call paths, twice on each.
 * crowds threads COUNT: makes that many threads, four at a time, that each do a little work. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    AT_ONCE = 4
};

static volatile double sum;

static void branch(int depth);

#define WAY(n)                                               \
    static __attribute__((noinline)) void way_##n(int depth) \
    {                                                        \
        branch(depth);                                       \
        sum += (n);                                          \
    }
#define WAYS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9)
WAYS(WAY)

static void branch(int depth)
{
#define TAKE(n) way_##n(depth - 1);
    if (depth) {
        WAYS(TAKE)
    } else {
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void *work(void *lock)
{
    pthread_mutex_lock(lock);
    for (int i = 0; i < 10000; i++)
        sum += i;
    pthread_mutex_unlock(lock);
    return NULL;
}

static void make_threads(long count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (long made = 0; made < count; made += AT_ONCE) {
        pthread_t threads[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            if (pthread_create(&threads[i], NULL, work, &lock) != 0)
                MPI_Abort(MPI_COMM_WORLD, 1);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(threads[i], NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "threads") == 0) {
        make_threads(count);
    } else {
        branch((int)count);
        branch((int)count);
    }
    MPI_Finalize();
    return 0;
}
