/* Predictions for changes to the work, from invented times. */
#include "support/prediction.h"

/* Lines 5 and 6 of f take 20 each, g takes 40 within f, and a write 20. */
static const char SERIAL[] = "r0 1 sample @main:2>f:5\n"
                             "r0 2 sample @main:2>f:6\n"
                             "r0 3 sample @main:2>f:7>g:20\n"
                             "r0 4 sample @main:2>f:7>g:20\n"
                             "r0 80..100 Write @main:3>output:30\n";

static void function_includes_what_it_calls(void **state)
{
    (void)state;
    given(SERIAL);
    assert_near(predict(.halve = "g"), 80);
    assert_near(predict(.halve = "f"), 60);
    assert_near(predict(.zero = "f"), 20);
    assert_near(predict(.zero = "output"), 80);
    assert_near(predict(.halve = "main"), 50);
}

static void lines_and_operations_can_be_named(void **state)
{
    (void)state;
    given(SERIAL);
    assert_near(predict(.halve = "app.c:5"), 90);
    assert_near(predict(.zero = "app.c:5-6"), 60);
    assert_near(predict(.zero = "app.c:7"), 60);
    assert_near(predict(.zero = "app.c:30"), 80);
    assert_near(predict(.halve = "Write"), 90);
}

static void changes_multiply(void **state)
{
    (void)state;
    given(SERIAL);
    assert_near(predict(.halve = "f", .zero = "g"), 40);
    assert_near(predict(.halve = "g", .zero = "Write"), 60);
}

static void unknown_name_gets_the_nearest(void **state)
{
    (void)state;
    double time;
    given(SERIAL);
    assert_error_says(try_to_predict((struct changes){.zero = "outptu"}, &time),
                      "no time in 'outptu'; the nearest names: output,");
    assert_error_says(try_to_predict((struct changes){.balance = "Writ"}, &time), "names: Write,");
    assert_error_says(try_to_predict((struct changes){.zero = "app.c:22"}, &time),
                      "lines: app.c:20, app.c:30, app.c:7");
    assert_error_says(try_to_predict((struct changes){.zero = "pp.c:5"}, &time), "lines: app.c:5,");
    assert_error_says(try_to_predict((struct changes){.zero = ""}, &time), "no time in ''");
    assert_error_says(try_to_predict((struct changes){.balance = "Write"}, &time),
                      "no computing to balance");
}

static void nearly_critical_path_limits_the_gain(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..101 Barrier\n"
          "r1 1 sample @main:3>g:7\n"
          "r1 90..101 Barrier\n");
    assert_near(predict(.zero = "f"), 91);
    assert_near(predict(.zero = "g"), 101);
    assert_near(predict(.zero = "f", .halve = "g"), 46);
    assert_near(predict(.zero = "Barrier"), 100);
    assert_string_equal(doubts(), "");
}

static void startup_changes_only_if_it_is_named(void **state)
{
    (void)state;
    given("r0 0..30 Startup\n"
          "r0 80..100 Finalize\n");
    assert_near(predict(.zero = "main"), 50);
    assert_near(predict(.zero = "Startup"), 70);
}

static void balance_gives_each_rank_the_mean(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 80..82 Barrier\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 20..82 Barrier\n");
    assert_near(predict(.balance = "f"), 52);
    assert_near(predict(.balance = "f", .halve = "f"), 27);
    assert_near(predict(.balance = "f", .halve = "f", .ideal_network = true), 25);
}

static void balance_leaves_other_work_where_it_is(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 80..80 Barrier\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 2 sample @main:3>g:7\n"
          "r1 40..80 Barrier\n");
    assert_near(predict(.balance = "f"), 70);
}

static void balance_removes_imbalance_that_moves(void **state)
{
    (void)state;
    given("r0 0..0 Barrier\n"
          "r0 1 sample @main:2>f:5\n"
          "r0 50..50 Barrier\n"
          "r0 51 sample @main:2>f:5\n"
          "r0 60..100 Barrier\n"
          "r1 0..0 Barrier\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 10..50 Barrier\n"
          "r1 51 sample @main:2>f:5\n"
          "r1 100..100 Barrier\n");
    assert_near(predict(.balance = "f"), 60);
}

static void balance_spreads_a_serial_section(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 90..91 Bcast root=0\n"
          "r1 0..91 Bcast root=0\n"
          "r2 0..91 Bcast root=0\n");
    assert_near(predict(.balance = "f"), 31);
}

static void balance_gives_work_to_a_rank_that_waits_elsewhere(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 90..91 Send peer=1 @main:3\n"
          "r1 0..91 Recv peer=0 @main:4\n");
    assert_near(predict(.balance = "f"), 46);
}

static void nothing_changes_after_the_trace_is_cut(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int end = 10; end <= 3000; end += 10)
        pl_buffer_printf(&script, "r0 %d sample @main:2>f:5\n r0 %d..%d Write\n", end - 10, end,
                         end);
    given_plan((struct run_plan){.trace_limit = 1500}, pl_buffer_text(&script));
    double traced = answer_number("SELECT traced_until_s FROM run");
    assert_in_range(traced, 100, 2900);
    assert_near(predict(.zero = "f"), 3000 - traced);
    assert_non_null(strstr(doubts(), "the trace covers only"));
}

static void killed_run_keeps_its_unfinished_calls(void **state)
{
    (void)state;
    given_plan((struct run_plan){RUN_KILLED}, "r0 1 sample @main:2>f:5\n"
                                              "r0 40..41 Send peer=1\n"
                                              "r0 50.. Barrier\n"
                                              "r1 10..41 Recv peer=0\n"
                                              "r1 100 sample @main:3>g:7\n");
    assert_near(predict(.halve = "f"), 80);
    assert_near(predict(.zero = "g", .ideal_network = true), 99);
    assert_non_null(strstr(doubts(), "did not finish"));
}

static void unmatched_calls_keep_their_length(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 20..50 Recv peer=1\n"
          "r0 50..100 Barrier\n"
          "r1 10..11 Send peer=0 tag=9\n"
          "r1 11 end\n");
    assert_near(predict(.zero = "f", .ideal_network = true), 80);
    assert_non_null(strstr(doubts(), "no known partners"));
}

static void calls_that_wait_for_each_other_keep_their_length(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 10..20 Recv peer=1\n"
          "r0 20..21 Send peer=1\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 10..20 Recv peer=0\n"
          "r1 20..21 Send peer=0\n");
    assert_answer("SELECT wall_s, overhead_s FROM run", "21 0");
    assert_near(answer_number("SELECT total(time_s) FROM critical_path"), 21);
    assert_near(predict(.zero = "f"), 11);
}

static void work_of_a_thread_without_calls_is_doubted(void **state)
{
    (void)state;
    given("r0 100 end\n"
          "r0.1 1 sample @worker:2>f:5\n");
    assert_near(predict(.zero = "f"), 100);
    assert_non_null(strstr(doubts(), "nothing is known to wait"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(function_includes_what_it_calls),
        RUN_TEST(lines_and_operations_can_be_named),
        RUN_TEST(changes_multiply),
        RUN_TEST(unknown_name_gets_the_nearest),
        RUN_TEST(nearly_critical_path_limits_the_gain),
        RUN_TEST(startup_changes_only_if_it_is_named),
        RUN_TEST(balance_gives_each_rank_the_mean),
        RUN_TEST(balance_leaves_other_work_where_it_is),
        RUN_TEST(balance_removes_imbalance_that_moves),
        RUN_TEST(balance_spreads_a_serial_section),
        RUN_TEST(balance_gives_work_to_a_rank_that_waits_elsewhere),
        RUN_TEST(nothing_changes_after_the_trace_is_cut),
        RUN_TEST(killed_run_keeps_its_unfinished_calls),
        RUN_TEST(unmatched_calls_keep_their_length),
        RUN_TEST(calls_that_wait_for_each_other_keep_their_length),
        RUN_TEST(work_of_a_thread_without_calls_is_doubted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
