/* Regions, phases and counters, used well and badly. */
#include <errno.h>
#include <fenv.h>
#include <parlens.h>
#include <pthread.h>
#include <setjmp.h>

#include "../functions/common.h"

static NAMED void work(double seconds)
{
    spin(seconds);
}

static NAMED void start_timer(const char *name)
{
    parlens_region_begin(name);
    sink++;
}

static NAMED void stop_timer(const char *name)
{
    parlens_region_end(name);
    sink++;
}

static NAMED void nested(void)
{
    for (int step = 0; step < 5; step++) {
        parlens_region_begin("step"); /* @step */
        spin(0.01);
        start_timer("solve");
        work(0.02);
        stop_timer("solve");
        parlens_region_begin("brief");
        spin(0.0001);
        parlens_region_end("brief");
        parlens_region_end("step");
    }
    sink++;
}

static NAMED void naps(void)
{
    parlens_region_begin("nap");
    nanosleep(&(struct timespec){0, 50000000}, NULL);
    parlens_region_end("nap");
    sink++;
}

static jmp_buf target;

static NAMED void escapes(void)
{
    parlens_region_begin("left");
    work(0.02);
    longjmp(target, 1);
}

static NAMED void unbalanced(void)
{
    parlens_region_end("never begun");
    parlens_region_begin("outer");
    parlens_region_begin("forgotten");
    work(0.02);
    parlens_region_end("outer");
    parlens_region_end("forgotten");
    parlens_region_begin("guarded");
    if (!setjmp(target))
        escapes();
    parlens_region_end("guarded");
    work(0.05);
    parlens_region_begin(NULL);
    parlens_region_end("");
    parlens_region_begin("to the end");
    work(0.02);
}

static NAMED void runaway(void)
{
    char name[32];
    for (int i = 0; i < 10000; i++) {
        snprintf(name, sizeof name, "step %d", i);
        parlens_region_begin(name);
        parlens_region_end(name);
    }
    for (int i = 0; i < 10000; i++)
        parlens_region_begin("deeper");
}

static NAMED void count_cells(double cells)
{
    parlens_counter_add("cells", cells);
    sink++;
}

static NAMED void phases(void)
{
    parlens_phase("set-up");
    work(0.05);
    count_cells(1.5);
    parlens_phase("it's \"solving\", 100%");
    for (int step = 1; step <= 4; step++) {
        count_cells(10);
        parlens_counter_set("residual \"r\"", 1.0 / step);
        work(0.025);
    }
}

static NAMED void odd_names(void)
{
    char accents[401] = "";
    for (size_t i = 0; i < 400; i += 2)
        memcpy(accents + i, "\xc3\xa9", 3);
    const char *names[] = {"a;b", "two\nlines", "%s%n", accents};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        parlens_region_begin(names[i]);
        parlens_region_end(names[i]);
    }
}

static NAMED void *other_thread(void *unused)
{
    parlens_region_end("here");
    parlens_region_begin("there");
    return unused;
}

static NAMED void across_threads(void)
{
    pthread_t thread;
    parlens_region_begin("here");
    pthread_create(&thread, NULL, other_thread, NULL);
    pthread_join(thread, NULL);
    parlens_region_end("there");
    parlens_region_end("here");
    sink++;
}

static NAMED void traps(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    errno = EDOM;
    for (int i = 0; i < 20; i++) {
        parlens_region_begin("step");
        for (int cell = 0; cell < 20000; cell++)
            parlens_counter_add("cells", 1);
        parlens_region_end("step");
    }
    if (errno != EDOM || fetestexcept(FE_ALL_EXCEPT))
        abort();
    fedisableexcept(FE_ALL_EXCEPT);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    PLAY(nested);
    PLAY(naps);
    PLAY(unbalanced);
    PLAY(runaway);
    PLAY(phases);
    PLAY(odd_names);
    PLAY(across_threads);
    PLAY(traps);
    puts("done");
    return 0;
}
