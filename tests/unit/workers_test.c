/* Which threads share the work, how efficiently, and what is found among them. */
#include "support/fixture.h"

#define assert_workers(expected) \
    assert_answer("SELECT thread FROM threads WHERE is_worker", expected)
#define assert_seats(expected) assert_answer("SELECT workers FROM run", expected)
#define assert_account(expected) \
    assert_answer("SELECT name, time_s FROM account WHERE time_s", expected)
#define FIRST_FINDING "SELECT why, name, line, gain_s FROM findings WHERE position = 1"

static void helpers_have_no_seat(void **state)
{
    (void)state;
    given("r0 0..0 Create id=1\n r0 0..0 Create id=2\n r0 100..100 Join id=1\n r0 100..100 Join "
          "id=2\n"
          "r0.1 0..0 Start id=1\n r0.1 90..90 Exit id=1\n"
          "r0.2 0..0 Start id=2\n r0.2 2..2 Exit id=2\n"
          "r0.3 50 sample\n");
    assert_workers("0; 1");
    assert_seats("2");
}

static void threads_in_turn_share_a_seat_with_the_one_that_joins_them(void **state)
{
    (void)state;
    given(
        "r0 0..0 Create id=1\n r0 0..50 Join\n r0 50..50 Create id=2\n r0 50..100 Join\n"
        "r0.1 0..0 Start id=1\n r0.1 50..50 Exit\n r0.2 50..50 Start id=2\n r0.2 100..100 Exit\n");
    assert_seats("1");
    assert_account("computing 100");
}

static void shared_seat_is_never_more_than_full(void **state)
{
    (void)state;
    given("r0 0..0 Create\n r0 10..100 Join\n r0.1 0..0 Start\n r0.1 100..100 Exit\n");
    assert_seats("1");
    assert_account("computing 100");
}

static void threads_that_outlive_the_first_are_the_parallel_part(void **state)
{
    (void)state;
    given("r0 0..0 Create id=1\n r0 0..0 Create id=2\n r0 0 end\n"
          "r0.1 0..0 Start id=1\n r0.1 50..50 Signal\n r0.1 50..50 Exit id=1\n"
          "r0.2 0..0 Start id=2\n r0.2 0..50 Await\n r0.2 100..100 Exit id=2\n");
    assert_account("computing 50; serialisation 50");
}

/* Useful times of 80, 40, 60 and 20 in 100. The first threads are outside MPI for 80 and 60. */
static void efficiency_splits_into_processes_and_threads(void **state)
{
    (void)state;
    given("r0 40..40 Fork\n r0 80..80 Close\n r0 80..100 Allreduce\n"
          "r0.1 0..40 Rest\n r0.1 80..80 Close\n r0.1 80 end\n"
          "r1 20..20 Fork\n r1 60..60 Close\n r1 60..100 Allreduce\n"
          "r1.1 0..20 Rest\n r1.1 40..60 Close\n r1.1 60 end\n");
    assert_answer(
        "SELECT name, value / 1e4 FROM efficiency WHERE name IN ('parallel', 'load_balance', "
        "'serialisation', 'transfer', 'process', 'thread') ORDER BY 1",
        "load_balance 62.5; parallel 50; process 70; serialisation 100; thread 71.429; transfer "
        "80");
    assert_account("computing 100; imbalance 60; transfer 40");
}

static void regions_outside_the_runtime_are_not_useful(void **state)
{
    (void)state;
    given(
        "r0 0..0 Fork\n r0 40..40 Close\n r0 40..50 Startup\n r0 50..50 Fork\n r0 100..100 Close\n"
        "r0 100..110 Finalize\n r0 110..110 Fork\n r0 130..130 Close\n"
        "r0.1 0..0 Rest\n r0.1 40..40 Close\n r0.1 40..50 Rest\n r0.1 80..100 Close\n"
        "r0.1 100..110 Rest\n r0.1 130..130 Close\n");
    assert_account("computing 40; imbalance 10; startup 50; shutdown 30");
    assert_answer("SELECT value / 1e4 FROM efficiency WHERE name = 'load_balance'", "80");
}

static void finding_names_the_holder_of_a_lock(void **state)
{
    (void)state;
    given("r0 0..0 Fork\n r0 0..0 Lock @main:2>add:20\n r0 5 sample @main:2>add:21>update:30\n"
          "r0 50..50 Unlock @main:2>add:22\n r0 50..100 Close\n"
          "r0.1 0..0 Rest\n r0.1 0..50 Lock @main:2>add:20\n r0.1 55 sample "
          "@main:2>add:21>update:30\n"
          "r0.1 100..100 Unlock @main:2>add:22\n r0.1 100..100 Close\n");
    assert_answer(FIRST_FINDING, "lock update 30 50");
}

static void regions_that_cost_more_than_their_work_are_fine_grain(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int at = 0; at < 1000; at += 10)
        pl_buffer_printf(
            &script,
            "r0 %1$d..%2$d Fork @main:2>step:20\n r0 %3$d..%4$d Close @main:2>step:20\n"
            "r0.1 %1$d..%2$d Rest @main:2>step:20\n r0.1 %3$d..%4$d Close @main:2>step:20\n",
            at, at + 4, at + 6, at + 10);
    given(pl_buffer_text(&script));
    assert_answer(FIRST_FINDING, "fine_grain step 20 800");
}

/* Four gets of 10 us could take as long as one. */
static void blocking_gets_in_a_row_are_serialised(void **state)
{
    (void)state;
    given("r0 0..0 Barrier\n r0 0..10 Get peer=1 bytes=9000 @main:2>transpose:20\n"
          "r0 10..20 Get peer=1 bytes=9000 @main:2>transpose:20\n"
          "r0 20..30 Get peer=1 bytes=9000 @main:2>transpose:20\n"
          "r0 30..40 Get peer=1 bytes=9000 @main:2>transpose:20\n r0 40..40 Barrier @main:3\n"
          "r1 0..0 Barrier\n r1 0..40 Barrier @main:3\n");
    assert_answer(FIRST_FINDING, "serialised_transfers transpose 20 30");
    assert_answer("SELECT name, direct_s, waiter_line FROM causes", "Get 40 3");
}

static void many_small_puts_are_small_messages(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int at = 0; at < 2400; at += 4)
        pl_buffer_printf(&script, "r0 %d..%d Put peer=1 bytes=8 @main:2>scatter:20\n", at + 1,
                         at + 4);
    pl_buffer_printf(&script, "r0 2400..2400 Barrier\n r1 0..2400 Barrier\n");
    given(pl_buffer_text(&script));
    assert_answer(FIRST_FINDING, "small_messages scatter 20 1800");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(helpers_have_no_seat),
        RUN_TEST(threads_in_turn_share_a_seat_with_the_one_that_joins_them),
        RUN_TEST(shared_seat_is_never_more_than_full),
        RUN_TEST(threads_that_outlive_the_first_are_the_parallel_part),
        RUN_TEST(efficiency_splits_into_processes_and_threads),
        RUN_TEST(regions_outside_the_runtime_are_not_useful),
        RUN_TEST(finding_names_the_holder_of_a_lock),
        RUN_TEST(regions_that_cost_more_than_their_work_are_fine_grain),
        RUN_TEST(blocking_gets_in_a_row_are_serialised),
        RUN_TEST(many_small_puts_are_small_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
