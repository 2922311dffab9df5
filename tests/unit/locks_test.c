/* Locks, conditions and barriers among the threads of one process. */
#include "support/prediction.h"

static void lock_wait_is_charged_to_the_holder(void **state)
{
    (void)state;
    given("r0.1 0..0 Lock\n r0.1 5 sample @main:2>update:20\n r0.1 50..50 Unlock\n"
          "r0 10..51 Lock\n r0 60..60 Unlock\n");
    assert_thread_waits("0 lock Lock 1 40");
    assert_thread_causes("1 update 40 0");
    assert_near(predict(.halve = "update"), 35);
    assert_near(predict(.zero = "update"), 20);
}

static const char QUEUE[] =
    "r0.1 0..0 Lock\n r0.1 5 sample @main:2>first:20\n r0.1 50..50 Unlock\n"
    "r0.2 10..50 Lock\n r0.2 55 sample @main:3>second:30\n r0.2 80..80 Unlock\n"
    "r0 20..80 Lock\n r0 85 sample @main:4>third:40\n r0 90..90 Unlock\n";

static void queue_of_waiters_makes_indirect_cost(void **state)
{
    (void)state;
    given(QUEUE);
    assert_thread_waits("0 lock Lock 1 60; 2 lock Lock 1 40");
    assert_thread_causes("1 first 40 30; 2 second 30 0");
    assert_critical_threads("0 0 third 10; 0 1 first 50; 0 2 second 30");
}

static void window_cuts_lock_waits(void **state)
{
    (void)state;
    given(QUEUE);
    open_window(30, 70);
    assert_thread_waits("0 lock Lock 1 40; 2 lock Lock 1 20");
    assert_critical_threads("0 1 first 20; 0 2 second 20");
    assert_answer("SELECT total(direct_s + indirect_s) FROM causes", "60");
}

static void locks_differ_by_name_and_process(void **state)
{
    (void)state;
    given("r0.1 0..0 Lock id=1\n r0.1 20..20 Unlock id=1\n r0.1 25..25 Unlock id=2\n"
          "r1 28..28 Unlock id=1\n r0 10..30 Lock id=1\n");
    assert_waits("0 lock Lock 1 10");
}

static void writer_waits_for_all_readers(void **state)
{
    (void)state;
    given("r0.1 0..0 Lock\n r0.1 30..30 Unlock\n"
          "r0.2 10..30 Lock shared\n r0.2 60..60 Unlock shared\n"
          "r0.3 12..30 Lock shared\n r0.3 35 sample @main:2>scan:20\n r0.3 90..90 Unlock shared\n"
          "r0 40..90 Lock\n r0 100..100 Unlock\n");
    assert_thread_waits("0 lock Lock 1 50; 2 lock Lock 1 20; 3 lock Lock 1 18");
    assert_near(predict(.zero = "scan"), 70);
}

static void reader_does_not_wait_for_a_reader(void **state)
{
    (void)state;
    given("r0.1 0..0 Lock shared\n r0.1 20..20 Unlock shared\n r0 10..30 Lock shared\n");
    assert_thread_waits("");
}

static void lock_that_nobody_waits_for_orders_nothing(void **state)
{
    (void)state;
    given("r0.1 40..40 Lock\n r0.1 45..45 Unlock\n"
          "r0 5 sample @main:2>prepare:20\n r0 50..50 Lock\n r0 60..60 Unlock\n r0 100 end\n");
    assert_thread_waits("");
    assert_near(predict(.zero = "prepare"), 50);
}

static void lock_that_was_waited_for_keeps_its_order(void **state)
{
    (void)state;
    given("r0.1 0..0 Lock\n r0.1 10..10 Unlock\n r0.1 40..40 Lock\n r0.1 45..45 Unlock\n"
          "r0 5..10 Lock\n r0 12..12 Unlock\n r0 15 sample @main:2>prepare:20\n"
          "r0 50..50 Lock @main:3\n r0 60..60 Unlock\n r0 100 end\n");
    assert_near(predict(.zero = "prepare"), 95);
}

static void condition_is_waited_for_and_then_its_mutex(void **state)
{
    (void)state;
    given("r0 10..62 Await id=2 + Unlock id=1 + Lock id=1\n r0 70..70 Unlock id=1\n"
          "r0.1 5 sample @main:2>produce:20\n r0.1 40..40 Signal id=2\n"
          "r0.1 45 sample @main:3>tidy:30\n r0.1 60..60 Unlock id=1\n");
    assert_thread_waits("0 lock Await 1 20; 0 signal Await 1 30");
    assert_thread_causes("1 produce 30 0; 1 tidy 20 0");
    assert_near(predict(.halve = "produce"), 50);
}

static void signal_before_the_wait_did_not_end_it(void **state)
{
    (void)state;
    given("r0.1 5..5 Signal\n r0 10..30 Await\n");
    assert_thread_waits("");
}

static void time_out_is_no_wait_and_keeps_its_length(void **state)
{
    (void)state;
    given("r0 10..60 Await id=2 + Unlock id=1 + Lock id=1 + unmet\n r0 60..80 Lock id=3 + unmet\n"
          "r0.1 5 sample @main:2>produce:20\n r0.1 40..40 Signal id=2\n r0.1 70..70 Unlock id=3\n");
    assert_thread_waits("");
    assert_near(predict(.zero = "produce"), 80);
    assert_near(predict(.ideal_network = true), 80);
}

static void barriers_in_a_row_are_told_apart(void **state)
{
    (void)state;
    given("r0 10..31 Meet @main:1\n r0 32..71 Meet @main:2\n"
          "r0.1 30..45 Meet @main:1\n r0.1 70..71 Meet @main:2\n"
          "r0.2 20..32 Meet @main:1\n r0.2 40..72 Meet @main:2\n");
    assert_answer("SELECT thread, line, wait_s FROM waits ORDER BY 1, 2",
                  "0 1 20; 0 2 38; 2 1 10; 2 2 30");
}

/* The first thread is in the next barrier at the very time when the last comes to this one. */
static void barriers_in_a_row_survive_ties(void **state)
{
    (void)state;
    given("r0 10..20 Meet @main:1\n r0 20..20 Meet @main:2\n r0 20..50 Meet @main:3\n"
          "r0.1 20..20 Meet @main:1\n r0.1 20..20 Meet @main:2\n r0.1 50..50 Meet @main:3\n");
    assert_answer("SELECT thread, line, wait_s FROM waits ORDER BY 1, 2", "0 1 10; 0 3 30");
}

static void tallied_calls_are_counted(void **state)
{
    (void)state;
    given("r0 1..2 Lock\n r0 3 Lock tally=100\n r0 4 Unlock tally=7\n r0 5 Lock tally=20\n r0 9 "
          "end\n");
    assert_answer("SELECT name, calls, total_s FROM profile WHERE calls ORDER BY 1",
                  "Lock 121 1; Unlock 7 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(lock_wait_is_charged_to_the_holder),
        RUN_TEST(queue_of_waiters_makes_indirect_cost),
        RUN_TEST(window_cuts_lock_waits),
        RUN_TEST(locks_differ_by_name_and_process),
        RUN_TEST(writer_waits_for_all_readers),
        RUN_TEST(reader_does_not_wait_for_a_reader),
        RUN_TEST(lock_that_nobody_waits_for_orders_nothing),
        RUN_TEST(lock_that_was_waited_for_keeps_its_order),
        RUN_TEST(condition_is_waited_for_and_then_its_mutex),
        RUN_TEST(signal_before_the_wait_did_not_end_it),
        RUN_TEST(time_out_is_no_wait_and_keeps_its_length),
        RUN_TEST(barriers_in_a_row_are_told_apart),
        RUN_TEST(barriers_in_a_row_survive_ties),
        RUN_TEST(tallied_calls_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
