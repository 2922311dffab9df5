/* Uses signals, and calls that signals interrupt, in ways that a sampler might disturb. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "common.h"

static volatile sig_atomic_t caught;

static void count_signal(int number)
{
    (void)number;
    caught++;
}

static NAMED void compute(void)
{
    WORK(0.05);
}

#define CHECK_LASTS(seconds, call)                               \
    do {                                                         \
        WORK(0.001);                                             \
        double start = seconds_on(CLOCK_MONOTONIC);              \
        CHECK((call) == 0);                                      \
        CHECK(seconds_on(CLOCK_MONOTONIC) - start >= (seconds)); \
    } while (0)

static void sleeps(void)
{
    compute();
    sigset_t none;
    sigemptyset(&none);
    for (int i = 0; i < 50; i++) {
        CHECK_LASTS(0.001, poll(NULL, 0, 1));
        CHECK_LASTS(0.001, ppoll(NULL, 0, &(struct timespec){0, 1000000}, &none));
        CHECK_LASTS(0.001, select(0, NULL, NULL, NULL, &(struct timeval){0, 1000}));
        CHECK_LASTS(0.001, nanosleep(&(struct timespec){0, 1000000}, NULL));
    }
    CHECK_LASTS(1, sleep(1));
}

/* Much of this time is spent in the kernel, where a signal would interrupt the call. */
static void short_polls(void)
{
    compute();
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + 0.2;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;) {
        CHECK(poll(NULL, 0, 0) == 0);
        CHECK(select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) == 0);
    }
}

static void own_profiler(void)
{
    signal(SIGPROF, count_signal);
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL) == 0);
    double start = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < 100 && caught < 10; i++)
        compute();
    struct itimerval left;
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){0}, &left) == 0);
    CHECK(left.it_interval.tv_usec == 5000 && caught >= 10);
    CHECK(caught < 10 + 2 * (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - start) / 0.005);
}

static void own_urgent_handler(void)
{
    struct sigaction seen;
    CHECK(sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, &seen) == 0);
    CHECK(seen.sa_handler == SIG_DFL);
    compute();
    CHECK(caught == 0);
    for (int i = 1; i <= 20; i++)
        CHECK(raise(SIGURG) == 0 && caught == i);
    CHECK(signal(SIGURG, SIG_IGN) == count_signal);
    compute();
}

static int reset_handler(void *unused)
{
    (void)unused;
    return sigaction(SIGURG, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

/* As Python's subprocess does between vfork and exec. */
static void child_resets_handler(void)
{
    static char stack[64 << 10];
    signal(SIGURG, count_signal);
    int status = -1;
    pid_t child =
        clone(reset_handler, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
    CHECK(wait(&status) == child && status == 0);
    CHECK(raise(SIGURG) == 0 && caught == 1);
    compute();
}

static void *wait_for_any_signal(void *out)
{
    sigset_t all;
    sigfillset(&all);
    compute();
    CHECK(sigwait(&all, out) == 0);
    return NULL;
}

static void block_all(void)
{
    sigset_t set;
    sigfillset(&set);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    int number = 0;
    pthread_t waiter;
    CHECK(pthread_create(&waiter, NULL, wait_for_any_signal, &number) == 0);
    compute();
    for (int i = 0; i < 20000; i++)
        CHECK(sigtimedwait(&set, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
    CHECK(sigpending(&set) == 0 && sigisemptyset(&set));
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGURG));
    CHECK(kill(getpid(), SIGUSR1) == 0 && pthread_join(waiter, NULL) == 0);
    CHECK(number == SIGUSR1);
}

static void keep_errno(void)
{
    CHECK(errno == 0);
    *(volatile int *)&errno = EDOM;
    compute();
    usleep(1000);
    CHECK(*(volatile int *)&errno == EDOM);
}

int main(int argc, char **argv)
{
    return play((struct scenario[]){{"sleeps", sleeps},
                                    {"short_polls", short_polls},
                                    {"own_profiler", own_profiler},
                                    {"own_urgent_handler", own_urgent_handler},
                                    {"child_resets_handler", child_resets_handler},
                                    {"block_all", block_all},
                                    {"keep_errno", keep_errno},
                                    {0}},
                argc, argv);
}
