/* chain COUNT: prints the nanoseconds of an empty call that depends on the one before. With STARPU
 * defined, it makes the same chain of StarPU's tasks. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

#ifdef STARPU
#include <starpu.h>

static long counter;
static starpu_data_handle_t handle;

static void step(void *buffers[], void *unused)
{
    (void)unused;
    ++*(long *)STARPU_VARIABLE_GET_PTR(buffers[0]);
}

static void start(void)
{
    if (starpu_init(NULL) != 0)
        exit(1);
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&counter, sizeof counter);
}

static long run_chain(long count)
{
    static struct starpu_codelet codelet = {
        .cpu_funcs = {step}, .nbuffers = 1, .modes = {STARPU_RW}};
    long before = counter;
    for (long i = 0; i < count; i++) {
        struct starpu_task *task = starpu_task_create();
        task->cl = &codelet;
        task->handles[0] = handle;
        if (starpu_task_submit(task) != 0)
            exit(1);
    }
    starpu_task_wait_for_all();
    return counter - before;
}

static void stop(void)
{
    starpu_data_unregister(handle);
    starpu_shutdown();
}
#else
#include <parlens_flow.h>

PARLENS_FUNCTION(long, step, (long, before))
{
    return before + 1;
}

static void start(void)
{
    parlens_start();
}

static long run_chain(long count)
{
    parlens_future(long) last = parlens_call(step, 0);
    for (long i = 1; i < count; i++)
        last = parlens_call(step, parlens_last(last));
    return parlens_get(last);
}

static void stop(void)
{
}
#endif

int main(int argc, char **argv)
{
    long count = argc == 2 ? atol(argv[1]) : 0;
    if (count < 10)
        return 2;
    start();
    run_chain(count / 10);
    double began = now();
    long made = run_chain(count);
    printf("%.1f\n", (now() - began) / (double)count);
    stop();
    return made != count;
}
