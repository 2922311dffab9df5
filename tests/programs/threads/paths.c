/* Every thread sleeps in `leaf`, by way of regions of several shapes. Compiles as C++ too. */
#include <omp.h>
#include <unistd.h>

#define NAMED __attribute__((noinline))

static volatile int calls;

NAMED void leaf(void)
{
    usleep(10000);
    calls = calls + 1;
}

NAMED void plain(void)
{
#pragma omp parallel num_threads(2) /* @plain */
    {
        leaf();
#pragma omp barrier /* @barrier */
        calls = 0;
    }
    calls = 0;
}

/* Both the fork and the call of `leaf` can be jumps. */
NAMED void tail(void)
{
#pragma omp parallel num_threads(2) /* @tail */
    leaf();
}

NAMED void nested(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp parallel num_threads(2)
        {
            leaf();
            calls = 0;
        }
    }
}

NAMED void alone(void)
{
#pragma omp parallel if (calls < 0)
    {
        leaf();
        calls = 0;
    }
}

NAMED void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 6; i++) {
#pragma omp task /* @task */
        {
            leaf();
            calls = 0;
        }
    }
}

static inline void inlined(void)
{
#pragma omp parallel num_threads(2)
    {
        leaf();
        calls = 0;
    }
}

#ifdef __cplusplus
template <class Action> NAMED void each(Action action)
{
#pragma omp parallel num_threads(2)
    {
        action();
#pragma omp critical
        calls = 0;
    }
    calls = 0;
}
#endif

int main(void)
{
    omp_set_max_active_levels(2);
    plain();
    tail();
    nested();
    alone();
    tasks();
    inlined();
#ifdef __cplusplus
    each([] { calls = 1; });
#endif
    return 0;
}
