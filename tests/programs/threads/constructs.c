/* OpenMP's constructs other than tasks. Each scenario checks its own results. */
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>

#include "../faults/common.h"

#define PRAGMA(text) _Pragma(#text)

enum {
    N = 100,
    SUM = N * (N - 1) / 2
};

#define SUM_WITH(directive)                  \
    do {                                     \
        int sum = 0;                         \
        PRAGMA(directive reduction(+ : sum)) \
        for (int i = 0; i < N; i++)          \
            sum += i;                        \
        CHECK(sum == SUM);                   \
    } while (0)

NAMED static void schedules(void)
{
    SUM_WITH(omp parallel for schedule(static));
    SUM_WITH(omp parallel for schedule(static, 3));
    SUM_WITH(omp parallel for schedule(dynamic));
    SUM_WITH(omp parallel for schedule(monotonic : dynamic, 7));
    SUM_WITH(omp parallel for schedule(guided));
    SUM_WITH(omp parallel for schedule(runtime));
    SUM_WITH(omp parallel for schedule(auto));
    SUM_WITH(omp parallel for if (0));
    SUM_WITH(omp parallel for num_threads(1));
    SUM_WITH(omp parallel for num_threads(5));
    SUM_WITH(omp parallel for num_threads(2));
    SUM_WITH(omp parallel for num_threads(4));
}

NAMED static void sharing(void)
{
    int next = 0;
    int sections = 0;
    long double total = 0;
    int chain[N] = {0};
#pragma omp parallel
    {
        int copied = 0;
#pragma omp single copyprivate(copied)
        copied = 42;
        CHECK(copied == 42);
#pragma omp sections reduction(+ : sections)
        {
            sections += 1;
#pragma omp section
            sections += 2;
        }
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < N; i++) {
#pragma omp ordered
            CHECK(next++ == i);
#pragma omp atomic
            total += i;
        }
#pragma omp for ordered(1) schedule(dynamic)
        for (int i = 1; i < N; i++) {
#pragma omp ordered depend(sink : i - 1)
            chain[i] = chain[i - 1] + i;
#pragma omp ordered depend(source)
        }
    }
    CHECK(sections == 3 && total == SUM && chain[N - 1] == SUM);
}

NAMED static void locks(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest);
    int counts[3] = {0};
#pragma omp parallel
    for (int i = 0; i < N; i++) {
        omp_set_lock(&lock);
        counts[0]++;
        omp_unset_lock(&lock);
        omp_set_nest_lock(&nest);
        CHECK(omp_test_nest_lock(&nest) == 2);
        counts[1]++;
        omp_unset_nest_lock(&nest);
        omp_unset_nest_lock(&nest);
#pragma omp critical(outer)
        {
#pragma omp critical
            counts[2]++;
        }
    }
    CHECK(counts[0] == 3 * N && counts[1] == 3 * N && counts[2] == 3 * N);
    CHECK(omp_test_lock(&lock));
}

NAMED static void cancel(void)
{
    CHECK(omp_get_cancellation());
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < N; i++) {
#pragma omp cancel for if (i == 5)
        }
    }
#pragma omp parallel
    {
#pragma omp cancel parallel if (omp_get_thread_num() == 1)
#pragma omp barrier
    }
    SUM_WITH(omp parallel for);
}

NAMED static void in_team(void)
{
    WORK(0.02);
}

NAMED static void league(void)
{
    SUM_WITH(omp parallel for);
#pragma omp teams num_teams(2)
    in_team();
    SUM_WITH(omp teams distribute parallel for num_teams(2));
    SUM_WITH(omp parallel for);
}

static void *open_regions(void *unused)
{
    schedules();
    return unused;
}

NAMED static void from_threads(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, open_regions, NULL) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    SUM_WITH(omp parallel for);
}

static void await_child(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* libgomp does not survive a fork, unless the child's regions come from a new thread. */
NAMED static void forks(void)
{
    SUM_WITH(omp parallel for);
    pid_t child = fork();
    if (!child) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, open_regions, NULL) == 0);
        pthread_join(thread, NULL);
        exit(0);
    }
    await_child(child);
#pragma omp parallel
    {
        pid_t own = fork();
        if (!own)
            _exit(0);
        await_child(own);
    }
}

/* Regions of one thread leave libgomp no pool to miss in the child. */
NAMED static void child_has_pool(void)
{
    SUM_WITH(omp parallel for num_threads(1));
    pid_t child = fork();
    if (!child) {
        SUM_WITH(omp parallel for);
        exit(0);
    }
    await_child(child);
}

static void last_region(void)
{
    SUM_WITH(omp parallel for);
}

NAMED static void at_exit(void)
{
    atexit(last_region);
    SUM_WITH(omp parallel for);
}

NAMED static void exit_inside(void)
{
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 1)
            exit(7);
    }
}

NAMED static void keep_errno(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(1)
    for (int i = 0; i < N; i++) {
        errno = EDOM;
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
#pragma omp critical
        CHECK(errno == EDOM);
#pragma omp barrier
        CHECK(errno == EDOM);
    }
}

NAMED static void hang(void)
{
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            usleep(100000);
            announce(0);
            await_file("go");
        }
#pragma omp barrier
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"schedules", schedules},
                                                {"sharing", sharing},
                                                {"locks", locks},
                                                {"cancel", cancel},
                                                {"league", league},
                                                {"from_threads", from_threads},
                                                {"forks", forks},
                                                {"child_has_pool", child_has_pool},
                                                {"at_exit", at_exit},
                                                {"exit_inside", exit_inside},
                                                {"keep_errno", keep_errno},
                                                {"hang", hang},
                                                {0}};
    return play(scenarios, argc, argv);
}
