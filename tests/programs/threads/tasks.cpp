/* OpenMP's tasks. Each scenario checks its own results. */
#include <cstdint>
#include <omp.h>
#include <string>
#include <vector>

#include "../faults/common.h"

enum {
    N = 100,
    SUM = N * (N - 1) / 2
};

NAMED static int fib(int n)
{
    if (n < 2)
        return n;
    int a = 0;
    int b = 0;
#pragma omp task shared(a)
    a = fib(n - 1);
#pragma omp task shared(b) if (n > 5)
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

NAMED static void recursion()
{
#pragma omp parallel
#pragma omp single
    CHECK(fib(18) == 2584);
}

NAMED static void loops()
{
    int sum = 0;
    int last = 0;
    int loose = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp taskloop reduction(+ : sum) grainsize(7)
        for (int i = 0; i < N; i++)
            sum += i;
#pragma omp taskloop lastprivate(last) num_tasks(9)
        for (unsigned long long i = 0; i < N; i++)
            last = (int)i;
        CHECK(sum == SUM && last == N - 1);
        const std::string text(50, 'x');
#pragma omp taskloop nogroup firstprivate(text) shared(loose)
        for (int i = 0; i < N; i++) {
#pragma omp atomic
            loose += (int)text.size();
        }
#pragma omp taskwait
        CHECK(loose == 50 * N);
    }
}

NAMED static void reductions()
{
    int sums[3] = {};
    int &in_region = sums[0], &in_loop = sums[1], &in_group = sums[2];
#pragma omp parallel reduction(task, + : in_region)
    {
#pragma omp task in_reduction(+ : in_region)
        in_region++;
    }
#pragma omp parallel
    {
#pragma omp for reduction(task, + : in_loop) schedule(dynamic)
        for (int i = 0; i < N; i++) {
#pragma omp task in_reduction(+ : in_loop)
            in_loop += i;
        }
#pragma omp single
#pragma omp taskgroup task_reduction(+ : in_group)
        for (int i = 0; i < N; i++) {
#pragma omp task in_reduction(+ : in_group)
            in_group += i;
        }
    }
    CHECK(in_region == 3 && in_loop == SUM && in_group == SUM);
}

NAMED static void dependences()
{
    int value = 0;
#pragma omp parallel
#pragma omp single
    {
        omp_depend_t object;
#pragma omp depobj(object) depend(inout : value)
#pragma omp task depend(out : value)
        value = 1;
        for (int i = 0; i < 10; i++) {
#pragma omp task depend(mutexinoutset : value)
            value++;
        }
#pragma omp task depend(depobj : object)
        value *= 2;
#pragma omp task depend(in : value) if (0)
        CHECK(value == 22);
#pragma omp task depend(inout : value)
        value++;
#pragma omp taskwait depend(in : value)
        CHECK(value == 23);
    }
}

NAMED static void detached()
{
    int value = 0;
#pragma omp parallel
#pragma omp single
    {
        omp_event_handle_t late{};
        omp_event_handle_t early{};
        const std::string text(50, 'x');
#pragma omp task detach(late) depend(out : value)
        value = 1;
#pragma omp task detach(early) firstprivate(text)
        {
            CHECK(text.size() == 50);
            omp_fulfill_event(early);
        }
#pragma omp task depend(inout : value)
        value *= 2;
        usleep(2000);
        omp_fulfill_event(late);
#pragma omp taskwait
    }
    CHECK(value == 2);
}

NAMED static void untied()
{
    int count = 0;
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < N; i++) {
#pragma omp task untied
        {
#pragma omp taskyield
#pragma omp task
#pragma omp atomic
            count++;
#pragma omp taskwait
#pragma omp atomic
            count++;
        }
    }
    CHECK(count == 2 * N);
}

struct alignas(256) aligned {
    int value;
};

NAMED static void copies()
{
    const std::vector<int> numbers(N, 3);
    aligned wide{5};
    static char large[1 << 17] = {1};
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task firstprivate(numbers) if (i % 2)
        CHECK(numbers.size() == N && numbers[i] == 3);
#pragma omp task firstprivate(wide) if (i % 2)
        {
            CHECK(wide.value == 5);
#ifndef __clang__ /* libomp does not align a task's data so far */
            const volatile auto address = reinterpret_cast<std::uintptr_t>(&wide);
            CHECK(address % 256 == 0);
#endif
        }
#pragma omp task firstprivate(large)
        CHECK(large[0] == 1);
    }
}

/* The tasks run in the region's last barrier, after which a worker writes nothing by itself. */
NAMED static void late_locks()
{
#pragma omp parallel
#pragma omp master
    for (int i = 0; i < 10; i++) {
#pragma omp task
        {
            omp_lock_t lock;
            omp_init_lock(&lock);
            usleep(1000);
            for (int k = 0; k < N; k++) {
                omp_set_lock(&lock);
                omp_unset_lock(&lock);
            }
            omp_destroy_lock(&lock);
        }
    }
}

NAMED static void regions_in_tasks()
{
    int count = 0;
    omp_set_max_active_levels(2);
#pragma omp task shared(count)
    count++;
#pragma omp taskwait
#pragma omp parallel
#pragma omp master
    for (int i = 0; i < 6; i++) {
#pragma omp task
#pragma omp parallel num_threads(2)
        {
#pragma omp task
#pragma omp atomic
            count++;
#pragma omp barrier
        }
    }
    CHECK(count == 13);
}

NAMED static void cancelled()
{
#pragma omp parallel
#pragma omp single
#pragma omp taskgroup
    for (int i = 0; i < N; i++) {
#pragma omp task
        {
#pragma omp cancel taskgroup if (i == 3)
        }
    }
}

NAMED static void link_of_chain()
{
    usleep(40000);
}

NAMED static void aside()
{
    usleep(30000);
}

NAMED static void chain()
{
    int value = 0;
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        aside();
        for (int i = 0; i < 4; i++) {
#pragma omp task depend(inout : value)
            link_of_chain();
        }
    }
    (void)value;
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {{"recursion", recursion},
                                         {"loops", loops},
                                         {"reductions", reductions},
                                         {"dependences", dependences},
                                         {"detached", detached},
                                         {"untied", untied},
                                         {"copies", copies},
                                         {"late_locks", late_locks},
                                         {"regions_in_tasks", regions_in_tasks},
                                         {"cancelled", cancelled},
                                         {"chain", chain},
                                         {}};
    return play(scenarios, argc, argv);
}
