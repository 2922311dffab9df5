/* The profile, lines and traffic tables, from invented times. */
#include "support/fixture.h"

#define SELF_TIMES "SELECT path, self_s FROM profile WHERE self_s > 0 ORDER BY path"

static void calls_have_exact_statistics(void **state)
{
    (void)state;
    given("r0 10..14 Write @main:3>save:7\n"
          "r0 20..22 Write @main:3>save:7\n"
          "r0 30..42 Write @main:3>save:7\n"
          "r0 50..56 Write @main:3>save:7\n");
    assert_answer(
        "SELECT kind, line, calls, total_s, self_s, min_s, min_instance, min_at_s, max_s, "
        "max_instance, max_at_s, stddev_s FROM profile WHERE name = 'Write'",
        "io 7 4 24 24 2 2 20 12 3 30 3.742");
    assert_answer("SELECT path, calls, total_s, self_s FROM profile ORDER BY path",
                  "main - 56 10; main;save - 46 22; main;save;Write 4 24 24");
}

static void two_lines_share_a_path_but_not_its_id(void **state)
{
    (void)state;
    given("r0 0..1 Write @main:3\n r0 1..3 Write @main:4\n");
    assert_answer("SELECT count(DISTINCT path), count(DISTINCT path_id) FROM profile "
                  "WHERE name = 'Write'",
                  "1 2");
}

static void two_sites_of_one_line_count_their_instances_together(void **state)
{
    (void)state;
    given("r0 10..14 Write @main:3\n"
          "r0 20..26 Write @main:3b\n"
          "r0 30..42 Write @main:3\n"
          "r0 50..52 Write @main:3b\n");
    assert_answer("SELECT calls, total_s, min_s, min_instance, max_s, max_instance, stddev_s "
                  "FROM profile WHERE name = 'Write'",
                  "4 24 2 4 12 3 3.742");
}

static void gaps_are_pooled_and_shared_among_their_samples(void **state)
{
    (void)state;
    given("r0 0..1 Write\n"
          "r0 5 sample @main:2>f:10\n r0 10 sample @main:2>f:11\n r0 15 sample @main:2>f:11\n"
          "r0 21..22 Write\n"
          "r0 30 sample @main:3>g:20\n"
          "r0 62..63 Write\n"
          "r0 83..84 Write\n");
    assert_answer(SELF_TIMES, "main;Write 4; main;f 60; main;g 20");
    assert_answer("SELECT name, line, self_s FROM lines ORDER BY line",
                  "f 10 20; f 11 40; g 20 20");
}

static void gap_without_a_sample_goes_to_the_function_around_it(void **state)
{
    (void)state;
    given("r0 0..1 Write @main:1>step:2>f:3\n r0 31..32 Write @main:1>step:4>g:5\n");
    assert_answer(SELF_TIMES, "main;step 30; main;step;f;Write 1; main;step;g;Write 1");
}

static void time_off_the_core_is_its_own_entry(void **state)
{
    (void)state;
    given("r0 0..10 Write switched_out=4\n"
          "r0 20 sample @main:2>f:10\n"
          "r0 30..50 sleep @main:3>nap:30\n"
          "r0 90 work asleep=5 switched_out=15\n"
          "r0 100..110 Write\n");
    assert_answer(SELF_TIMES, "main;(asleep) 5; main;Write 20; main;f 50; "
                              "main;f;(switched out) 15; main;nap;(asleep) 20");
    assert_answer("SELECT asleep_s, switched_out_s FROM threads", "25 19");
    assert_notices("shared_cores 1");
}

static void ranks_that_outnumber_their_cores_are_noticed(void **state)
{
    (void)state;
    static const char script[] = "r0 1 work\n r1 1 work\n r2 1 work\n";
    given_plan((struct run_plan){.cpus = "0-1"}, script);
    assert_notices("shared_cores 3");
    given_plan((struct run_plan){.cpus = "0-1,4"}, script);
    assert_notices("");
}

static void add_costs(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    (void)process, (void)identity;
    figures[PL_FIGURE_COST_INSIDE_CALL] = 1000000;
    figures[PL_FIGURE_COST_OUTSIDE_CALL] = 2000000;
}

static void cost_of_measuring_is_removed_unless_raw(void **state)
{
    (void)state;
    static const char sql[] = "SELECT self_s, raw_s, min_s FROM profile ORDER BY path";
    given_plan((struct run_plan){.adjust = add_costs},
               "r0 10..20 Write\n r0 25 work measuring=3\n r0 30..50 Write measuring=5\n");
    assert_answer(sql, "13 50 -; 23 30 9");
    assert_answer("SELECT wall_s, overhead_s FROM run", "50 14");
    assert_no_error(try_to_open((struct pl_fill_options){.window = PL_WHOLE_RUN, .raw = true}));
    assert_answer(sql, "20 50 -; 30 30 10");
}

static void self_times_and_cost_add_up_to_each_threads_life(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = add_costs},
               "r0 3 sample @main:9>f:2\n r0 10..11 ISend peer=0\n"
               "r0 20..80 Test polls=7 each=3\n r0 85..95 sleep\n"
               "r0 100 work asleep=4 switched_out=6 measuring=1\n r0 120..121 Test\n"
               "r0.1 0..0 Write @worker:1\n r0.1 1..150 Recv peer=0 @worker:2 switched_out=900\n"
               "r0.1 200 work asleep=900\n");
    assert_answer("SELECT thread, overhead_s + (SELECT sum(self_s) FROM profile "
                  "WHERE thread = threads.thread) FROM threads",
                  "0 200; 1 200");
}

static void traffic_is_split_by_size_class(void **state)
{
    (void)state;
    given("r0 0..1 Send peer=1 bytes=0\n r0 1..2 Send peer=1 bytes=1\n"
          "r0 2..3 Send peer=1 bytes=33\n r0 3..4 Send peer=1 bytes=64\n"
          "r0 4..5 Send peer=1 bytes=65\n r0.1 4..5 Send peer=1 bytes=128\n"
          "r0 5..6 Send peer=0 bytes=5000000000\n"
          "r0 6..7 Allreduce bytes=8\n r1 6..7 Allreduce bytes=8\n r1 7..8 Recv peer=0 bytes=33\n");
    assert_answer("SELECT origin, target, kind, size_class, messages, bytes FROM traffic "
                  "ORDER BY size_class",
                  "0 1 send 0 1 0; 0 1 send 1 1 1; 0 1 send 64 2 97; 0 1 send 128 2 193; "
                  "0 0 send 8589934592 1 5000000000");
    assert_answer("SELECT name, bytes_sent, bytes_received FROM profile "
                  "WHERE rank = 1 AND calls ORDER BY 1",
                  "Allreduce 8 0; Recv 0 33");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(calls_have_exact_statistics),
        RUN_TEST(two_lines_share_a_path_but_not_its_id),
        RUN_TEST(two_sites_of_one_line_count_their_instances_together),
        RUN_TEST(gaps_are_pooled_and_shared_among_their_samples),
        RUN_TEST(gap_without_a_sample_goes_to_the_function_around_it),
        RUN_TEST(time_off_the_core_is_its_own_entry),
        RUN_TEST(ranks_that_outnumber_their_cores_are_noticed),
        RUN_TEST(cost_of_measuring_is_removed_unless_raw),
        RUN_TEST(self_times_and_cost_add_up_to_each_threads_life),
        RUN_TEST(traffic_is_split_by_size_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
