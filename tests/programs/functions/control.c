/* The ways in which control enters and leaves functions of C. */
#include <complex.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <immintrin.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "common.h"

static NAMED void leaf(void)
{
    sink++;
}

static NAMED void lasts(int milliseconds)
{
    spin(milliseconds / 1e3);
}

static NAMED void uneven(void)
{
    for (volatile int call = 1; call <= 5; call++)
        lasts(call == 4 ? 100 : 1);
}

static jmp_buf target;

static NAMED void jumps(int number)
{
    leaf();
    if (number % 2)
        longjmp(target, 1);
}

static NAMED void passes(int number)
{
    jumps(number);
    sink++;
}

static NAMED void long_jumps(void)
{
    for (volatile int number = 0; number < 10; number++) {
        if (!setjmp(target))
            passes(number);
        leaf();
    }
}

NAMED long last(long number)
{
    spin(0.001);
    return number + sink * 0;
}

NAMED long middle(long number)
{
    return last(number + 1);
}

NAMED long is_odd(long number);

NAMED long is_even(long number)
{
    return number ? is_odd(number - 1) : 1;
}

NAMED long is_odd(long number)
{
    return number ? is_even(number - 1) : 0;
}

static NAMED void tail_calls(void)
{
    for (volatile long i = 0; i < 20; i++)
        sink += middle(i);
    printf("%ld\n", is_even(sink * 0 + 1000));
}

/* For size, clang makes these tail calls with conditional jumps. */
NAMED long tripled(long number)
{
    sink++;
    return 3 * number;
}

NAMED long chooses(long number)
{
    return number > 6 ? tripled(number) : last(number);
}

static NAMED void conditional_tail_calls(void)
{
    for (volatile long i = 0; i < 10; i++)
        printf("%ld\n", chooses(i));
}

static NAMED long fibonacci(int number)
{
    if (number < 2) {
        leaf();
        return number;
    }
    volatile long sum = fibonacci(number - 1);
    sum += fibonacci(number - 2);
    return sum;
}

static NAMED long descend(int depth)
{
    volatile long below = depth ? descend(depth - 1) : 0;
    return below + 1;
}

static NAMED void shallow_recursion(void)
{
    printf("%ld\n", descend((int)sink + 3));
}

static NAMED void wild_recursion(void)
{
    int zero = (int)sink;
    printf("%ld %ld\n", fibonacci(zero + 20), descend(zero + 20000));
}

static NAMED void branches(int depth)
{
    for (volatile int side = 0; depth && side < 1; side++) {
        branches(depth - 1);
        branches(depth - 1);
    }
    leaf();
    sink++;
}

static NAMED void many_stacks(void)
{
    branches((int)sink + 12);
    sink++;
}

static NAMED int compare(const void *a, const void *b)
{
    sink++;
    return *(const int *)a - *(const int *)b;
}

static NAMED void sort_some(int count)
{
    int numbers[count];
    for (int i = 0; i < count; i++)
        numbers[i] = i * 7919 % 101;
    qsort(numbers, (size_t)count, sizeof *numbers, compare);
}

static NAMED void callbacks(void)
{
    for (int count = 2; count < 40; count++)
        sort_some(count);
    printf("%ld\n", sink);
}

static NAMED double many_reals(double a, double b, double c, double d, double e, double f, double g,
                               double h, long i, long j, long k, long l, long m, long n)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h +
           (double)(i + 2 * j + 3 * k + 4 * l + 5 * m + 6 * n);
}

static NAMED long double complex wide(long double x)
{
    return x / 3 + x / 7 * I;
}

static NAMED double add_up(int count, ...)
{
    va_list numbers;
    va_start(numbers, count);
    double sum = 0;
    while (count--)
        sum += va_arg(numbers, double);
    va_end(numbers);
    return sum;
}

__attribute__((target("avx"))) static NAMED __m256d doubled(__m256d x)
{
    return _mm256_add_pd(x, x);
}

__attribute__((target("avx"))) static NAMED double vectors(double x)
{
    __m256d result = doubled(_mm256_set_pd(x, x + 1, x + 2, x + 3));
    return result[0] + 10 * result[1] + 100 * result[2] + 1000 * result[3];
}

static NAMED void registers(void)
{
    long double sum = 0;
    errno = EDOM;
    for (long i = sink; i < 9000; i++) {
        double x = (double)i;
        sum += many_reals(x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, i, i + 1, i + 2,
                          i + 3, i + 4, i + 5);
        long double complex z = wide(x);
        sum += creall(z) * cimagl(z) + add_up(2, x, x / 9) +
               (__builtin_cpu_supports("avx") ? vectors(x) : 0);
    }
    printf("%La %d\n", sum, errno);
}

static NAMED void tiny(void)
{
    sink += 2;
}

static NAMED void caller_of_tiny(void)
{
    for (int i = 0; i < 1000000; i++)
        tiny();
    sink++;
}

static NAMED void frequent(void)
{
    for (int i = 0; i < 30; i++)
        caller_of_tiny();
    printf("%ld\n", sink);
}

static NAMED void *thread_main(void *unused)
{
    for (int i = 0; i < 1000; i++)
        leaf();
    for (int i = 0; i < 3000000; i++)
        tiny();
    return unused;
}

static NAMED void threads(void)
{
    pthread_t started[3];
    for (int i = 0; i < 3; i++)
        pthread_create(&started[i], NULL, thread_main, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(started[i], NULL);
}

static NAMED void on_alarm(int number)
{
    (void)number;
    tiny();
    sink++;
}

static NAMED void signals(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (int i = 0; i < 50000; i++)
        leaf();
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static sigjmp_buf way_out;
static const char *loop_frame;

/* It leaves only the program's code and a probe's fast path, which use little stack. */
static void jumps_out(int number, siginfo_t *info, void *context)
{
    (void)info;
    if ((uintptr_t)loop_frame - (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP] <
        400)
        siglongjmp(way_out, number);
}

static NAMED void jumps_from_handlers(void)
{
    loop_frame = __builtin_frame_address(0);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = jumps_out, .sa_flags = SA_SIGINFO},
              NULL);
    for (volatile int round = 0; round < 20; round++) {
        if (!sigsetjmp(way_out, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
            for (;;)
                tiny();
        }
        setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    }
    for (int i = 0; i < 10; i++)
        leaf();
}

static NAMED void traps(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 20000; i++)
        leaf();
    printf("%d\n", fetestexcept(FE_ALL_EXCEPT));
    fedisableexcept(FE_ALL_EXCEPT);
}

static ucontext_t contexts[2];

static NAMED void coroutine(void)
{
    for (;;) {
        leaf();
        swapcontext(&contexts[1], &contexts[0]);
    }
}

static NAMED void resume(void)
{
    swapcontext(&contexts[0], &contexts[1]);
    sink++;
}

static NAMED void coroutines(void)
{
    static char stack[1 << 16];
    getcontext(&contexts[1]);
    contexts[1].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&contexts[1], coroutine, 0);
    for (int i = 0; i < 10; i++)
        resume();
}

static NAMED void forks(void)
{
    pid_t child = fork();
    for (int i = 0; i < (child ? 3 : 7); i++)
        leaf();
    if (!child)
        exit(0);
    wait(NULL);
}

static NAMED void plugins(void)
{
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(getenv("PLUGIN"), RTLD_NOW);
        printf("%d\n", ((int (*)(int))dlsym(library, "plugin_main"))(round));
        dlclose(library);
    }
}

static NAMED void solve(void)
{
    leaf();
    lasts(1);
    sink++;
}

static NAMED void stages(void)
{
    for (int i = 0; i < 4; i++) {
        leaf();
        solve();
    }
    sink++;
}

static NAMED void *root_exits(void *unused)
{
    leaf();
    pthread_exit(unused);
}

static NAMED void root_jumps(void)
{
    leaf();
    longjmp(target, 1);
}

static NAMED pid_t root_forks(void)
{
    leaf();
    volatile pid_t child = fork();
    return child;
}

static NAMED void lost_roots(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, root_exits, NULL);
    pthread_join(thread, NULL);
    tiny();
    if (!setjmp(target))
        root_jumps();
    tiny();
    pid_t child = root_forks();
    tiny();
    if (!child)
        exit(0);
    wait(NULL);
}

static NAMED void steady(void)
{
    for (int i = 0; i < 60; i++)
        lasts(10);
    sink++;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    PLAY(uneven);
    PLAY(long_jumps);
    PLAY(tail_calls);
    PLAY(conditional_tail_calls);
    PLAY(shallow_recursion);
    PLAY(wild_recursion);
    PLAY(many_stacks);
    PLAY(callbacks);
    PLAY(registers);
    PLAY(frequent);
    PLAY(threads);
    PLAY(signals);
    PLAY(coroutines);
    PLAY(forks);
    PLAY(plugins);
    PLAY(stages);
    PLAY(steady);
    PLAY(jumps_from_handlers);
    PLAY(traps);
    PLAY(lost_roots);
    return 0;
}
