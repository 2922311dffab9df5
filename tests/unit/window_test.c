/* Tables for a stretch of a run's time. */
#include "support/fixture.h"

static const char SCRIPT[] = "r0 10..50 Recv peer=1\n"
                             "r0 60 sample @main:2>f:5\n"
                             "r0 70..80 sleep\n"
                             "r0 90 work switched_out=8\n"
                             "r0 100..160 Test polls=30 each=1\n"
                             "r0 170..200 Recv peer=1\n"
                             "r1 40..45 Send peer=0 bytes=8\n"
                             "r1 190..195 Send peer=0 bytes=16\n";

static void calls_and_waits_are_cut_at_the_edges(void **state)
{
    (void)state;
    given(SCRIPT);
    open_window(20, 180);
    assert_answer("SELECT wall_s FROM run", "160");
    assert_waits("0 late_sender Recv 2 30");
    assert_answer("SELECT calls, total_s FROM profile WHERE name = 'Recv'", "2 40");
    assert_answer("SELECT messages, bytes FROM traffic", "1 8");
}

static void run_of_polls_counts_with_its_part_inside(void **state)
{
    (void)state;
    given(SCRIPT);
    open_window(120, 140);
    assert_answer("SELECT calls, total_s FROM profile WHERE name = 'Test'", "10 10");
}

static void any_window_is_filled_exactly(void **state)
{
    (void)state;
    static const int edges[] = {0, 10, 30, 50, 75, 130, 170, 200};
    given(SCRIPT);
    for (size_t from = 0; from < PL_COUNT(edges); from++) {
        for (size_t to = from + 1; to < PL_COUNT(edges); to++) {
            PL_AUTO_FREE char *expected = pl_format("%1$d; %1$d", edges[to] - edges[from]);
            open_window(edges[from], edges[to]);
            assert_answer("SELECT sum(self_s) FROM profile GROUP BY rank", expected);
        }
    }
}

static void window_over_everything_equals_the_whole_run(void **state)
{
    (void)state;
    static const char sql[] = "SELECT rank, path, calls, self_s FROM profile ORDER BY 1, 2";
    given(SCRIPT);
    PL_AUTO_FREE char *whole = pl_copy_text(answer(sql));
    open_window(0, 1000);
    assert_answer(sql, whole);
}

static void window_after_the_end_is_empty(void **state)
{
    (void)state;
    given(SCRIPT);
    open_window(300, 400);
    assert_answer("SELECT wall_s, calls, (SELECT total(self_s) FROM profile) FROM run", "0 0 0");
    assert_waits("");
}

static void window_does_not_replace_the_stored_tables(void **state)
{
    (void)state;
    given(SCRIPT);
    open_window(0, 20);
    assert_no_error(try_to_open(WHOLE_RUN));
    assert_waits("0 late_sender Recv 2 50");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(calls_and_waits_are_cut_at_the_edges),
        RUN_TEST(run_of_polls_counts_with_its_part_inside),
        RUN_TEST(any_window_is_filled_exactly),
        RUN_TEST(window_over_everything_equals_the_whole_run),
        RUN_TEST(window_after_the_end_is_empty),
        RUN_TEST(window_does_not_replace_the_stored_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
