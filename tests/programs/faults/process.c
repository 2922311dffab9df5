/* Looks at, and changes, the parts of a process that a recorder might use for itself. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>

#include "common.h"

static NAMED void compute(void)
{
    WORK(0.05);
}

static void *compute_in_thread(void *unused)
{
    compute();
    return unused;
}

static void run_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* The test starts this with SIGCHLD blocked, so one that was sent before main is still pending. */
static void no_children(void)
{
    run_thread(compute_in_thread);
    CHECK(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD);
    sigset_t set;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGCHLD));
    CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGCHLD));
}

static void list_descriptors(void)
{
    run_thread(compute_in_thread);
    for (int descriptor = 0; descriptor < 2048; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("%d\n", descriptor);
}

static void close_descriptors(void)
{
    closefrom(3);
    int own = open("own-file", O_RDWR | O_CREAT, 0600);
    CHECK(own == 3);
    run_thread(compute_in_thread);
    compute();
    CHECK(lseek(own, 0, SEEK_END) == 0);
}

static void *live_briefly(void *unused)
{
    WORK(0.0002);
    return unused;
}

static void short_threads(void)
{
    for (int i = 0; i < 500; i++)
        run_thread(live_briefly);
}

static void *sleep_and_compute(void *unused)
{
    usleep(1000);
    compute();
    return unused;
}

static void smallest_stack(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, 32 << 10) == 0);
    CHECK(pthread_create(&thread, &attributes, sleep_and_compute, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static ucontext_t scheduler, coroutine;

static void run_coroutine(void)
{
    for (int i = 0; i < 3; i++) {
        compute();
        CHECK(swapcontext(&coroutine, &scheduler) == 0);
    }
}

static void coroutines(void)
{
    static char stack[64 << 10];
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, run_coroutine, 0);
    for (int i = 0; i < 4; i++)
        CHECK(swapcontext(&scheduler, &coroutine) == 0);
}

static NAMED void nap(void)
{
    compute();
    usleep(300000); /* @nap */
    compute();
}

static NAMED int compute_in_standard_thread(void *unused)
{
    (void)unused;
    compute();
    return -7;
}

static void standard_thread(void)
{
    thrd_t thread;
    int result = 0;
    CHECK(thrd_create(&thread, compute_in_standard_thread, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == -7);
}

static void exact_arithmetic(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 3; i++) {
        usleep(2000);
        run_thread(live_briefly);
    }
    CHECK(!fetestexcept(FE_ALL_EXCEPT));
}

int main(int argc, char **argv)
{
    return play((struct scenario[]){{"no_children", no_children},
                                    {"list_descriptors", list_descriptors},
                                    {"close_descriptors", close_descriptors},
                                    {"short_threads", short_threads},
                                    {"smallest_stack", smallest_stack},
                                    {"coroutines", coroutines},
                                    {"nap", nap},
                                    {"standard_thread", standard_thread},
                                    {"exact_arithmetic", exact_arithmetic},
                                    {0}},
                argc, argv);
}
