/* The POP factors and the account of all time, from invented times. */
#include "support/fixture.h"

/* In per cent: parallel, load balance, serialisation and transfer. */
#define assert_factors(expected) assert_answer("SELECT value / 1e4 FROM efficiency", expected)
#define assert_account(expected) \
    assert_answer("SELECT name, time_s FROM account WHERE time_s", expected)

static void even_work_is_efficient(void **state)
{
    (void)state;
    given("r0 50..50 Barrier\n"
          "r1 50..50 Barrier\n");
    assert_answer("SELECT name FROM efficiency", "parallel; load_balance; serialisation; transfer");
    assert_factors("100; 100; 100; 100");
    assert_account("computing 100");
}

static void uneven_work_is_imbalance(void **state)
{
    (void)state;
    given("r0 80..80 Barrier\n"
          "r1 40..80 Barrier\n");
    assert_factors("75; 75; 100; 100");
    assert_account("computing 120; imbalance 40");
}

static void taking_turns_is_serialisation(void **state)
{
    (void)state;
    given("r0 50..50 Send peer=1\n"
          "r0 50..100 Finalize\n"
          "r1 0..50 Recv peer=0\n"
          "r1 100..100 Finalize\n");
    assert_factors("50; 100; 50; 100");
    assert_account("computing 100; serialisation 100");
}

static void time_in_calls_without_waiting_is_transfer(void **state)
{
    (void)state;
    given("r0 80..100 Allreduce\n"
          "r1 80..100 Allreduce\n");
    assert_factors("80; 100; 100; 80");
    assert_account("computing 160; transfer 40");
}

static void factors_multiply_and_leave_out_startup_and_shutdown(void **state)
{
    (void)state;
    given("r0 2..10 Startup\n"
          "r0 70..80 Send peer=1\n"
          "r0 80..110 Finalize\n"
          "r1 2..10 Startup\n"
          "r1 30..80 Recv peer=0\n"
          "r1 100..110 Finalize\n"
          "r1 115 end\n");
    /* Useful times of 60 and 40, in 90, which an ideal network would make 80. */
    assert_factors("55.556; 83.333; 75; 88.889");
    assert_account(
        "computing 100; imbalance 20; serialisation 40; transfer 20; startup 20; shutdown 30");
}

static void polling_is_not_useful(void **state)
{
    (void)state;
    given("r0 100..100 Send peer=1\n"
          "r1 0..0 IRecv peer=0\n"
          "r1 20..100 Test polls=80 each=1\n"
          "r1 100..100 Test\n");
    assert_factors("60; 60; 100; 100");
}

static void measuring_has_its_own_account(void **state)
{
    (void)state;
    given("r0 5 work measuring=30\n"
          "r0 80..80 Barrier\n"
          "r1 50..80 Barrier\n");
    assert_factors("100; 100; 100; 100");
    assert_account("computing 100; measuring 60");
}

static void time_past_the_trace_has_its_own_account(void **state)
{
    (void)state;
    given_plan((struct run_plan){.trace_limit = 1}, "r0 80..80 Barrier\n"
                                                    "r1 40..80 Barrier\n");
    assert_account("not_traced 160");
}

static void killed_run_is_accounted_up_to_its_end(void **state)
{
    (void)state;
    given_plan((struct run_plan){RUN_KILLED}, "r0 0..10 Startup\n"
                                              "r0 30.. Barrier\n"
                                              "r1 0..10 Startup\n"
                                              "r1 110 sample\n");
    assert_account("computing 120; imbalance 80; startup 20");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(even_work_is_efficient),
        RUN_TEST(uneven_work_is_imbalance),
        RUN_TEST(taking_turns_is_serialisation),
        RUN_TEST(time_in_calls_without_waiting_is_transfer),
        RUN_TEST(factors_multiply_and_leave_out_startup_and_shutdown),
        RUN_TEST(polling_is_not_useful),
        RUN_TEST(measuring_has_its_own_account),
        RUN_TEST(time_past_the_trace_has_its_own_account),
        RUN_TEST(killed_run_is_accounted_up_to_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
