/* The critical path, slack and normalised processor time, from invented times. */
#include "support/fixture.h"

#define assert_path(expected) \
    assert_answer("SELECT rank, name, line, time_s FROM critical_path ORDER BY 1, 2, 3", expected)
#define assert_slack(expected) \
    assert_answer("SELECT rank, name, slack_s FROM slack ORDER BY 1, 2", expected)

static void path_goes_through_a_late_sender(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 40..45 Send peer=1 @main:3\n"
          "r0 45 end\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 10..50 Recv peer=0 @main:4\n"
          "r1 51 sample @main:2>h:9\n"
          "r1 70 end\n");
    assert_path("0 f 5 40; 1 Recv 4 10; 1 h 9 20");
    assert_slack("0 Send 25; 0 f 0; 1 Recv 0; 1 g 30; 1 h 0");
}

static void path_passes_an_early_sender_by(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 10..11 Send peer=1\n"
          "r0 11 end\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 40..42 Recv peer=0 @main:4\n");
    assert_path("1 Recv 4 2; 1 g 7 40");
    assert_slack("0 Send 31; 0 f 30; 1 Recv 0; 1 g 0");
}

static void path_goes_through_a_late_receiver(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 10..65 Send peer=1 bytes=100000 @main:3\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 60..64 Recv peer=0 bytes=100000\n"
          "r1 64 end\n");
    assert_path("0 Send 3 5; 1 g 7 60");
}

static void samples_share_a_gap_among_lines(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 2 sample @main:2>f:5\n"
          "r0 3 sample @main:2>f:5b\n"
          "r0 4 sample @main:2>f:6\n"
          "r0 5 sample @main:3>g:9\n"
          "r0 50 end\n");
    assert_path("0 f 5 30; 0 f 6 10; 0 g 9 10");
    assert_answer("SELECT DISTINCT path, file FROM critical_path ORDER BY 1",
                  "main;f app.c; main;g app.c");
}

static void biggest_function_may_be_off_the_path(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>big:5\n"
          "r0 60..80 Barrier\n"
          "r1 1 sample @main:3>f:7\n"
          "r1 2 sample @main:4>g:9\n"
          "r1 80..80 Barrier\n");
    assert_path("1 f 7 40; 1 g 9 40");
    assert_slack("0 big 20; 1 f 0; 1 g 0");
}

static void path_changes_ranks_at_each_barrier(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 30..30 Barrier\n"
          "r0 31 sample @main:2>f:5\n"
          "r0 40..80 Barrier\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 10..30 Barrier\n"
          "r1 31 sample @main:2>f:5\n"
          "r1 80..80 Barrier\n");
    assert_path("0 f 5 30; 1 f 5 50");
    /* Rank 0 has 10 of 40 with a slack of 40, and rank 1 has 10 of 60 with 20. */
    assert_answer("SELECT time_s, mean_slack_s FROM slack ORDER BY rank", "40 10; 60 3.333");
}

static void slack_adds_up_along_a_chain(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 10..10 Send peer=1\n"
          "r0 10 end\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 30..30 Recv peer=0 + Send peer=2\n"
          "r1 30 end\n"
          "r2 1 sample @main:2>h:9\n"
          "r2 100..100 Recv peer=1\n");
    assert_slack("0 f 90; 1 g 70; 2 h 0");
}

static void path_goes_through_other_threads(void **state)
{
    (void)state;
    given("r0.1 1 sample @worker:2>f:5\n"
          "r0.1 50..50 Send peer=1\n"
          "r0.1 50 end\n"
          "r0 20 end\n"
          "r1 10..53 Recv peer=0\n");
    assert_answer("SELECT rank, thread, name, time_s FROM critical_path ORDER BY 1",
                  "0 1 f 50; 1 0 Recv 3");
}

static void thread_that_outlasts_the_ranks_gives_no_slack(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 40 end\n"
          "r0.1 1 sample @worker:2\n"
          "r0.1 50 end\n");
    assert_path("0 (launch and exit) - 10; 0 f 5 40");
    assert_answer("SELECT slack_s FROM slack WHERE name = 'f'", "0");
}

static void window_has_its_part_of_the_path(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 40..41 Send peer=1\n"
          "r0 41 end\n"
          "r1 10..50 Recv peer=0 @main:4\n");
    open_window(25, 44);
    assert_path("0 f 5 15; 1 Recv 4 4");
}

static void normalised_time_is_shared_among_those_at_work(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 90..90 Barrier\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 50..90 Barrier\n"
          "r2 1 sample @main:2>h:9\n"
          "r2 30..90 Barrier\n");
    /* Three work for 30, two for 20, and one for 40. */
    assert_answer("SELECT name, npt_s FROM profile WHERE npt_s AND name != 'main' ORDER BY 1",
                  "f 60; g 20; h 10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(path_goes_through_a_late_sender),
        RUN_TEST(path_passes_an_early_sender_by),
        RUN_TEST(path_goes_through_a_late_receiver),
        RUN_TEST(samples_share_a_gap_among_lines),
        RUN_TEST(biggest_function_may_be_off_the_path),
        RUN_TEST(path_changes_ranks_at_each_barrier),
        RUN_TEST(slack_adds_up_along_a_chain),
        RUN_TEST(path_goes_through_other_threads),
        RUN_TEST(thread_that_outlasts_the_ranks_gives_no_slack),
        RUN_TEST(window_has_its_part_of_the_path),
        RUN_TEST(normalised_time_is_shared_among_those_at_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
