/* Threads that are created and joined, teams, and tasks. */
#include "support/prediction.h"

static const char CREATED[] =
    "r0 1 sample @main:2>setup:20\n r0 40..42 Create id=1\n r0 50..102 Join id=9\n"
    "r0 105 sample @main:3>report:30\n r0 110 end\n"
    "r0.1 45..45 Start id=1\n r0.1 50 sample @run:4>solve:40\n r0.1 100..100 Exit id=9\n";

static void critical_path_crosses_create_and_join(void **state)
{
    (void)state;
    given(CREATED);
    assert_thread_waits("0 barrier Join 1 50");
    assert_thread_causes("1 solve 50 0");
    assert_critical_threads("0 0 Join 2; 0 0 report 8; 0 0 setup 40; 0 1 Start 5; 0 1 solve 55");
}

static void thread_moves_with_its_creation(void **state)
{
    (void)state;
    given(CREATED);
    assert_near(predict(.halve = "setup"), 90);
    assert_near(predict(.zero = "solve"), 60);
}

/* Without measuring the thread runs from 20 to 60, and the window from 15 to 60. */
static void window_moves_with_a_created_thread(void **state)
{
    (void)state;
    given("r0 5 work measuring=30\n r0 50..50 Create\n r0 50..90 Join\n r0 100 end\n"
          "r0.1 50..50 Start\n r0.1 55 sample @run:4>solve:40\n r0.1 90..90 Exit\n");
    open_window(45, 90);
    assert_answer("SELECT time_s FROM critical_path WHERE name = 'solve'", "40");
}

static void join_ignores_an_earlier_thread_of_the_same_handle(void **state)
{
    (void)state;
    given("r0 0..0 Create id=1\n r0 5 sample @main:2>setup:20\n r0 60..60 Create id=2 @main:3\n"
          "r0 60..70 Join id=9\n"
          "r0.1 0..0 Start id=1\n r0.1 50..50 Exit id=9\n"
          "r0.2 60..60 Start id=2\n r0.2 70..70 Exit id=9\n");
    assert_near(predict(.zero = "setup"), 10);
}

static void resting_thread_that_is_told_to_stop_holds_nothing_up(void **state)
{
    (void)state;
    given("r0 0..0 Create\n r0 5 sample @main:2>solve:20\n r0 1000..1002 Join\n"
          "r0.1 0..0 Start\n r0.1 1..1000 Await + unmet\n r0.1 1001..1001 Exit\n");
    assert_near(predict(.halve = "solve"), 502);
    assert_answer("SELECT thread FROM threads WHERE is_worker", "0");
}

static const char TEAM[] =
    "r0 1 sample @main:2>input:20\n r0 40..40 Fork\n r0 45 sample @main:3>loop:30\n r0 60..100 "
    "Close\n"
    "r0.1 0..40 Rest\n r0.1 45 sample @main:3>loop:30\n r0.1 100..100 Close\n";

static void idle_workers_wait_for_serial_code(void **state)
{
    (void)state;
    given(TEAM);
    assert_thread_waits("0 barrier Close 1 40; 1 idle_thread Rest 1 40");
    assert_thread_causes("0 input 40 0; 1 loop 40 0");
    assert_critical_threads("0 0 input 40; 0 1 loop 60");
    assert_near(predict(.halve = "input"), 80);
}

static void serial_code_before_a_collective_is_blamed_too(void **state)
{
    (void)state;
    given(
        "r0 1 sample @main:2>input:20\n r0 30..30 Barrier @main:3\n r0 35 sample @main:4>sort:40\n"
        "r0 40..40 Fork\n r0 60..60 Close\n r0.1 0..40 Rest\n r0.1 60..60 Close\n"
        "r1 30..30 Barrier @main:3\n r1 60 end\n");
    assert_answer("SELECT name, direct_s FROM causes ORDER BY 1", "input 30; sort 10");
}

static void work_is_balanced_over_threads(void **state)
{
    (void)state;
    given(TEAM);
    assert_near(predict(.balance = "loop"), 80);
    assert_near(predict(.balance = "input"), 80);
}

static void serial_code_between_regions_is_shared(void **state)
{
    (void)state;
    given("r0 0..0 Fork\n r0 10..10 Close\n r0 15 sample @main:2>input:20\n"
          "r0 100..100 Fork @main:3\n r0 110..110 Close @main:3\n"
          "r0.1 0..0 Rest\n r0.1 10..10 Close\n r0.1 10..100 Rest\n r0.1 110..110 Close @main:3\n"
          "r0.2 0..0 Rest\n r0.2 10..10 Close\n r0.2 10..100 Rest\n r0.2 110..110 Close @main:3\n");
    assert_near(predict(.balance = "input"), 50);
    assert_answer("SELECT why, name, gain_s FROM findings WHERE position = 1",
                  "serial_section input 60");
}

/* Thread 1 runs a writer, and thread 2 a reader of the same data, both from inside a barrier. */
static const char TASKS[] =
    "r0 0..0 Fork\n r0 10..10 Task id=1\n r0 20..20 Task id=2\n r0 20..80 Join id=7\n r0 90..90 "
    "Close\n"
    "r0.1 0..0 Rest\n r0.1 0..10 Close + unmet + run id=1 + needs id=5\n"
    "r0.1 15 sample @main:2>fill:20\n r0.1 50..90 Close + resume + finish id=7 + frees id=5\n"
    "r0.2 0..0 Rest\n r0.2 0..50 Close + unmet + run id=2 + needs id=5 shared\n"
    "r0.2 55 sample @main:3>sum:30\n r0.2 80..90 Close + resume + finish id=7 + frees id=5 "
    "shared\n";

static void task_waits_for_its_making_and_its_data(void **state)
{
    (void)state;
    given(TASKS);
    assert_thread_waits("0 barrier Join 1 60; 1 barrier Close 1 40; 1 idle_thread Close 1 10; "
                        "2 barrier Close 1 10; 2 idle_thread Close 1 50");
    assert_critical_threads("0 0 main 20; 0 1 fill 40; 0 2 sum 30");
    assert_near(predict(.halve = "fill"), 70);
    assert_near(predict(.zero = "fill"), 60);
    assert_notices("dynamic_balancing 1");
}

static void resumed_call_counts_once(void **state)
{
    (void)state;
    static const char closes[] =
        "SELECT thread, calls, total_s FROM profile WHERE name = 'Close' AND thread ORDER BY 1";
    given(TASKS);
    assert_answer(closes, "1 1 50; 2 1 60");
    open_window(0, 95);
    assert_answer(closes, "1 1 50; 2 1 60");
}

static void writing_task_follows_all_readers(void **state)
{
    (void)state;
    given("r0.1 5 sample @main:2>slow:20\n r0.1 50..50 resume + frees id=5 shared\n"
          "r0.2 30..30 resume + frees id=5 shared\n"
          "r0 0..0 Task id=1\n r0 0..50 Join + unmet + run id=1 + needs id=5\n r0 60 end\n");
    assert_near(predict(.zero = "slow"), 40);
}

/* Data that was used again stays known among much that is used once. */
static void dependence_outlasts_many_others(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int i = 0; i < 20000; i++)
        pl_buffer_printf(&script, "r0.1 %d..%d resume + frees id=%d + frees id=%d\n", i, i, 10 + i,
                         i && i != 1000 ? 2 : 1);
    pl_buffer_printf(&script, "r0 0..0 Write\n r0 0..20000 needs id=1\n");
    given(pl_buffer_text(&script));
    assert_thread_waits("0 idle_thread needs 1 1000");
}

static void critical_path_crosses_ranks_and_threads(void **state)
{
    (void)state;
    given("r0 0..0 Fork\n r0 10..40 Close\n r0 40..40 Send peer=1\n r0 40..100 Finalize\n"
          "r0.1 0..0 Rest\n r0.1 5 sample @main:2>force:20\n r0.1 40..40 Close\n r0.1 40 end\n"
          "r1 5..40 Recv peer=0\n r1 40..40 Fork\n r1 50..70 Close\n"
          "r1 70..70 Put peer=2 bytes=8 at=64\n r1 70..100 Finalize\n"
          "r1.1 0..40 Rest\n r1.1 45 sample @main:3>mesh:30\n r1.1 70..70 Close\n r1.1 70 end\n"
          "r2 5..70 Watch bytes=8 at=64\n r2 75 sample @main:4>output:40\n r2 100..100 Finalize\n");
    assert_critical_threads("0 1 force 40; 1 1 mesh 30; 2 0 output 30");
    assert_near(predict(.halve = "force", .zero = "output"), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(critical_path_crosses_create_and_join),
        RUN_TEST(thread_moves_with_its_creation),
        RUN_TEST(window_moves_with_a_created_thread),
        RUN_TEST(join_ignores_an_earlier_thread_of_the_same_handle),
        RUN_TEST(resting_thread_that_is_told_to_stop_holds_nothing_up),
        RUN_TEST(idle_workers_wait_for_serial_code),
        RUN_TEST(serial_code_before_a_collective_is_blamed_too),
        RUN_TEST(work_is_balanced_over_threads),
        RUN_TEST(serial_code_between_regions_is_shared),
        RUN_TEST(task_waits_for_its_making_and_its_data),
        RUN_TEST(resumed_call_counts_once),
        RUN_TEST(writing_task_follows_all_readers),
        RUN_TEST(dependence_outlasts_many_others),
        RUN_TEST(critical_path_crosses_ranks_and_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
