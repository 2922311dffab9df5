/* Removing the cost of measuring by replay, from invented times. */
#include "support/prediction.h"

/* Figures are in thousandths of a nanosecond. */
static const uint64_t MICROSECOND = 1000000;

static void slow_calls_of_rank_0(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    (void)identity;
    figures[PL_FIGURE_COST_OUTSIDE_CALL] = process ? 0 : 10 * MICROSECOND;
}

/* Rank 0 reaches the barrier at 60, and unmeasured at 30. */
static void given_other_rank_at(int arrival)
{
    PL_AUTO_FREE char *script = pl_format("r0 20..20 Write\n"
                                          "r0 40..40 Write\n"
                                          "r0 60..61 Barrier\n"
                                          "r1 %d..61 Barrier\n",
                                          arrival);
    given_plan((struct run_plan){.adjust = slow_calls_of_rank_0}, script);
}

static void cost_of_one_rank_is_no_wait_of_another(void **state)
{
    (void)state;
    given_other_rank_at(30);
    assert_waits("");
    assert_answer("SELECT * FROM causes", "");
    assert_answer("SELECT wall_s, overhead_s FROM run", "61 30");
    assert_answer("SELECT total_s FROM profile WHERE name = 'Barrier'", "1; 1");
    assert_answer("SELECT total(time_s) FROM critical_path", "31");
}

static void real_wait_stays(void **state)
{
    (void)state;
    given_other_rank_at(20);
    assert_waits("1 barrier Barrier 1 10");
}

static void wait_that_measuring_hid_comes_back(void **state)
{
    (void)state;
    given_other_rank_at(50);
    assert_waits("0 barrier Barrier 1 20");
    assert_answer("SELECT overhead_s FROM run", "10");
}

static void raw_times_stay(void **state)
{
    (void)state;
    given_other_rank_at(30);
    assert_answer("SELECT raw_s FROM profile WHERE name = 'Barrier' ORDER BY rank", "1; 31");
    assert_answer("SELECT start_s, end_s FROM events WHERE name = 'Barrier' ORDER BY rank",
                  "60 61; 30 61");
    assert_near(predict(.ideal_network = true), 30);
    assert_near(predict(.ideal_network = true, .raw = true), 60);
    assert_no_error(try_to_open((struct pl_fill_options){PL_WHOLE_RUN, .raw = true}));
    assert_waits("1 barrier Barrier 1 30");
    assert_answer("SELECT total(time_s) FROM critical_path", "61");
}

static void pause_is_removed_along_a_chain(void **state)
{
    (void)state;
    given("r0 5 work measuring=40\n"
          "r0 50..51 Send peer=1\n"
          "r1 10..51 Recv peer=0\n"
          "r1 51..52 Send peer=2\n"
          "r2 11..52 Recv peer=1\n");
    assert_waits("");
    assert_answer("SELECT overhead_s FROM run", "40");
}

static void pause_of_a_rank_with_slack_costs_the_run_nothing(void **state)
{
    (void)state;
    given("r0 5 work measuring=15\n"
          "r0 20..51 Barrier\n"
          "r1 50..51 Barrier\n");
    assert_waits("0 barrier Barrier 1 45");
    assert_answer("SELECT overhead_s FROM run", "0");
}

static void slow_samples_of_rank_0(uint32_t process, struct pl_identity *identity,
                                   uint64_t *figures)
{
    (void)identity;
    figures[PL_FIGURE_SAMPLE_PERIOD_NS] = 10000;
    figures[PL_FIGURE_COST_OF_SAMPLE] = process ? 0 : 2 * MICROSECOND;
}

static void samples_cost_a_share_of_the_time_on_a_processor(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = slow_samples_of_rank_0}, "r0 0..50 sleep\n"
                                                                    "r0 150..150 Barrier\n"
                                                                    "r1 130..150 Barrier\n");
    assert_waits("");
    assert_answer("SELECT overhead_s FROM run", "20");
}

static void cost_that_a_gap_is_too_short_for_comes_off_the_next(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = slow_calls_of_rank_0}, "r0 4..4 Write\n"
                                                                  "r0 50..50 Write\n");
    assert_answer("SELECT overhead_s FROM run", "20");
}

static void time_never_goes_below_zero(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = slow_calls_of_rank_0}, "r0 1..2 Write\n"
                                                                  "r0 3..4 Write\n");
    assert_answer("SELECT wall_s, overhead_s FROM run", "4 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(cost_of_one_rank_is_no_wait_of_another),
        RUN_TEST(real_wait_stays),
        RUN_TEST(wait_that_measuring_hid_comes_back),
        RUN_TEST(raw_times_stay),
        RUN_TEST(pause_is_removed_along_a_chain),
        RUN_TEST(pause_of_a_rank_with_slack_costs_the_run_nothing),
        RUN_TEST(samples_cost_a_share_of_the_time_on_a_processor),
        RUN_TEST(cost_that_a_gap_is_too_short_for_comes_off_the_next),
        RUN_TEST(time_never_goes_below_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
