/* Probed functions, regions and phases, and the frames of scripts. */
#include "support/fixture.h"

#define CALLS "SELECT path, calls, total_s, min_s, max_s FROM profile WHERE calls ORDER BY 1"

static void function_has_its_calls_and_extremes(void **state)
{
    (void)state;
    given("r0 10 Enter @main:2>f:1\n r0 20 Leave @main:2>f:1\n"
          "r0 30 Enter @main:2>f:1\n r0 60 Leave @main:2>f:1\n"
          "r0 70 Enter @main:2>f:1\n r0 90 Leave @main:2>f:1\n r0 100 end\n");
    assert_answer(CALLS, "main;f 3 60 10 30");
    assert_answer("SELECT min_instance, min_at_s, max_instance, max_at_s, stddev_s FROM profile "
                  "WHERE calls",
                  "1 10 2 30 8.165");
    assert_answer("SELECT self_s, total_s FROM profile WHERE path = 'main'", "40 100");
}

static void callers_keep_their_own_shares_of_a_callee(void **state)
{
    (void)state;
    given("r0 0 Enter @main:2>a:5>work:1\n r0 1 Leave @main:2>a:5>work:1\n"
          "r0 1 Enter @main:3>b:7>work:1\n r0 101 Leave @main:3>b:7>work:1\n");
    assert_answer(CALLS, "main;a;work 1 1 1 1; main;b;work 1 100 100 100");
}

static void function_includes_its_callees_and_operations(void **state)
{
    (void)state;
    given("r0 10 Enter @main:2>f:1\n r0 15 Enter @main:2>f:3>g:1\n"
          "r0 20..30 Write @main:2>f:3>g:4\n r0 35 Leave @main:2>f:3>g:1\n"
          "r0 50 Leave @main:2>f:1\n");
    assert_answer(CALLS, "main;f 1 40 40 40; main;f;g 1 20 20 20; main;f;g;Write 1 10 10 10");
    assert_answer("SELECT name, self_s FROM profile WHERE name IN ('f', 'g') ORDER BY 1",
                  "f 20; g 10");
}

static void function_that_was_switched_off_has_no_count(void **state)
{
    (void)state;
    given("r0 10 Enter @main:2>f:1\n r0 20 Leave @main:2>f:1\n r0 20 switch_off @f:1\n");
    assert_answer("SELECT calls, total_s FROM profile WHERE name = 'f'", "- 10");
    assert_answer("SELECT calls, total_s FROM structure WHERE name = 'f'", "- 10");
}

static void regions_nest_and_have_their_extremes(void **state)
{
    (void)state;
    given("r0 10 Open name=step @main:2\n"
          "r0 12 Open name=halo @main:3>[step]\n r0 15 Shut name=halo @main:4>[step]>[halo]\n"
          "r0 20 Open name=halo @main:3>[step]\n r0 27 Shut name=halo @main:4>[step]>[halo]\n"
          "r0 40 Shut name=step @main:5>[step]\n");
    assert_answer(CALLS, "main;step 1 30 30 30; main;step;halo 2 10 3 7");
    assert_answer("SELECT DISTINCT kind FROM profile WHERE calls", "region");
}

static void structure_adds_up_operations_and_bytes(void **state)
{
    (void)state;
    given("r0 0 Open name=step @main:2\n r0 1..2 Send peer=1 bytes=8 @main:3>[step]>f:4\n"
          "r0 3..4 Send peer=1 bytes=16 @main:3>[step]>f:5\n r0 5 Shut name=step @main:6>[step]\n"
          "r0 6..7 Send peer=1 bytes=100 @main:7\n"
          "r1 8..9 Recv peer=0 bytes=8\n r1 9..10 Recv peer=0 bytes=16\n"
          "r1 10..11 Recv peer=0 bytes=100\n");
    assert_answer("SELECT rank, path, calls, operations, bytes_sent, bytes_received FROM structure "
                  "WHERE kind IN ('function', 'region') ORDER BY 1, 2",
                  "0 main - 3 124 0; 0 main;step 1 2 24 0; 0 main;step;f - 2 24 0; "
                  "1 main - 3 0 124");
}

static void phase_spans_its_first_start_to_its_last_end(void **state)
{
    (void)state;
    given("r0 10 Open name=solve phase @main:2\n r0 20 Shut name=solve phase @main:3>[solve]\n"
          "r0 20 Open name=write phase @main:3\n r0 25 Shut name=write phase @main:4>[write]\n"
          "r0 30 Open name=solve phase @main:5\n r0 70 Shut name=solve phase @main:6>[solve]\n"
          "r0 80 Open name=plain @main:7\n r0 90 Shut name=plain @main:8>[plain]\n");
    assert_answer("SELECT name, count, start_s, end_s, raw_s FROM phases ORDER BY 1",
                  "solve 2 10 70 50; write 1 20 25 5");
}

static void phase_of_a_killed_run_lasts_to_its_end(void **state)
{
    (void)state;
    given_plan((struct run_plan){RUN_KILLED},
               "r0 10 Open name=solve phase @main:2\n r0 20..50 Write @main:3>[solve]\n");
    assert_answer("SELECT name, count, start_s, end_s, raw_s FROM phases", "solve 1 10 50 -");
}

static void wait_has_its_line_in_a_script(void **state)
{
    (void)state;
    given("r0 10..50 Barrier @top:9py>step:4py\n r1 50..50 Barrier @top:9py>step:4py\n");
    assert_answer("SELECT path, file, line, wait_s FROM waits", "top;step;Barrier app.py 4 40");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(function_has_its_calls_and_extremes),
        RUN_TEST(callers_keep_their_own_shares_of_a_callee),
        RUN_TEST(function_includes_its_callees_and_operations),
        RUN_TEST(function_that_was_switched_off_has_no_count),
        RUN_TEST(regions_nest_and_have_their_extremes),
        RUN_TEST(structure_adds_up_operations_and_bytes),
        RUN_TEST(phase_spans_its_first_start_to_its_last_end),
        RUN_TEST(phase_of_a_killed_run_lasts_to_its_end),
        RUN_TEST(wait_has_its_line_in_a_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
