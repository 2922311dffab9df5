/* Counters, files and memory. */
#include "support/fixture.h"

#define COUNTS "SELECT path, counter, printf('%g', value) FROM counters ORDER BY 1, 2"
#define FILES \
    "SELECT path, filename, calls, bytes_read, bytes_written, total_s FROM io ORDER BY 1, 2"

static void counts_go_to_their_call_sample_or_sleep(void **state)
{
    (void)state;
    given("r0 0 counters a;b;\n r0 5 sample counts=10,1 @main:2>f:3\n"
          "r0 6 sample counts=20,0 @main:2>f:4\n r0 7..9 sleep counts=0,4 @main:5>g:6\n"
          "r0 10..20 Write counts=7,2 @main:7\n");
    assert_answer(COUNTS, "main;Write a 7; main;Write b 2; main;f a 30; main;f b 1; main;g b 4");
}

static void rest_of_a_gap_is_shared_as_its_samples_are(void **state)
{
    (void)state;
    given("r0 0 counters a;\n r0 1 sample @main:2>f:3\n r0 2 sample @main:2>f:3\n"
          "r0 3 sample @main:2>f:3\n r0 4 sample @main:4>g:5\n r0 5 work counts=100\n"
          "r0 10..20 Write\n");
    assert_answer(COUNTS, "main;f a 75; main;g a 25");
}

static void gap_without_samples_counts_for_the_function_around_it(void **state)
{
    (void)state;
    given("r0 0 counters a;\n r0 1..2 Write @main:2>f:3\n r0 5 work counts=9\n"
          "r0 10..20 Write @main:2>f:4\n");
    assert_answer(COUNTS, "main;f a 9");
}

static void counts_without_names_are_left_out(void **state)
{
    (void)state;
    given("r0 0 counters a;\n r0 1..2 Write counts=1,2,3\n r1 1..2 Write counts=4\n");
    assert_answer(COUNTS, "main;Write a 1");
}

#define RATIOS "SELECT name, ratio, printf('%g', value) FROM counter_ratios ORDER BY 1, 2"

static void ratios_follow_from_hardware_counters(void **state)
{
    (void)state;
    given("r0 0 counters cycles;instructions;memory-stalls;cache-references;cache-misses;"
          "branches;branch-misses;\n"
          "r0 1 sample counts=600,1000,100,200,50,400,4 @main:2>f:3\n"
          "r0 2 sample counts=400,1500,200,0,0,0,0 @main:2>f:4\n"
          "r0 3 sample counts=100,50,0,0,0,10,0 @main:5>g:6\n"
          "r1 0 counters L1-dcache-loads;L1-dcache-load-misses;LLC-loads;LLC-load-misses;"
          "dTLB-loads;dTLB-load-misses;\n"
          "r1 1 sample counts=1000,100,100,50,1000,2 @main:7>h:8\n");
    assert_answer(RATIOS, "f branch_miss_rate 0.01; f cache_miss_rate 0.25; "
                          "f instructions_per_cycle 2.5; f memory_share 0.3; "
                          "g branch_miss_rate 0; g instructions_per_cycle 0.5; g memory_share 0; "
                          "h l1_miss_rate 0.1; h llc_miss_rate 0.5; h tlb_miss_rate 0.002");
}

static void ratio_needs_both_its_counters(void **state)
{
    (void)state;
    given("r0 0 counters cycles;cache-misses;\n r0 1 sample counts=600,10\n");
    assert_answer(RATIOS, "");
}

static void programs_counter_adds_up_or_keeps_its_last_value(void **state)
{
    (void)state;
    given("r0 1 Add name=cells value=1.5 @main:2>f:3\n r0 2 Add name=cells value=2 @main:2>f:3\n"
          "r0 3 Add name=cells value=4 @main:2>f:4\n r0 4 Set name=error value=0.5 @main:5\n"
          "r0 5 Set name=error value=0.25 @main:6\n r0 6 Set name=error value=0.125 @main:5\n");
    assert_answer(COUNTS, "main error 0.125; main;f cells 7.5");
}

#define TWO_FILES "r0 0 object 1 /in\n r0 0 object 2 /out\n"

static void site_has_a_row_for_each_file(void **state)
{
    (void)state;
    given(TWO_FILES "r0 1..3 File object=1 read=100\n r0 4..9 File object=1 read=20\n"
                    "r0 10..20 File object=2 written=8\n");
    assert_answer(FILES, "main;File /in 2 120 0 7; main;File /out 1 0 8 10");
    assert_answer("SELECT io_s FROM threads", "17");
}

static void buffered_calls_have_bytes_and_no_time(void **state)
{
    (void)state;
    given(TWO_FILES "r0 1 File tally=99 object=2 written=792\n r0 2..5 File object=2 written=8\n");
    assert_answer(FILES, "main;File /out 100 0 800 3");
    assert_answer("SELECT calls FROM profile WHERE name = 'File'", "100");
    assert_answer("SELECT count(*) FROM events", "1");
}

static void copy_shares_its_time_between_its_files(void **state)
{
    (void)state;
    given(TWO_FILES "r0 0..10 File object=1 read=64 + File object=2 written=64\n");
    assert_answer(FILES, "main;File /in 1 64 0 5; main;File /out 1 0 64 5");
}

static void time_of_a_file_lacks_the_cost_of_measuring(void **state)
{
    (void)state;
    given(TWO_FILES "r0 0..10 File object=1 read=64 measuring=4\n");
    assert_answer(FILES, "main;File /in 1 64 0 6");
}

static void window_has_only_its_own_bytes_and_sizes(void **state)
{
    (void)state;
    given(TWO_FILES
          "r0 1..3 File object=1 read=100\n r0 10..12 File object=1 read=20\n"
          "r0 2 resident bytes=10 peak=10\n r0 11 resident bytes=20 peak=30\n r0 30 end\n");
    open_window(5, 20);
    assert_answer(FILES, "main;File /in 1 20 0 2");
    assert_answer("SELECT time_s, resident_bytes FROM memory", "11 20");
}

static void totals_outlast_the_trace_limit(void **state)
{
    (void)state;
    given_plan((struct run_plan){.trace_limit = 1},
               TWO_FILES "r0 0 counters a;\n r0 1..3 File object=1 read=100 counts=5\n"
                         "r0 4 resident bytes=10 peak=20\n r0 5 Malloc allocated=1,8,1,8\n");
    assert_answer(FILES, "main;File /in 1 100 0 2");
    assert_answer(COUNTS, "main;File a 5");
    assert_answer("SELECT memory.peak_bytes, bytes FROM memory, allocations", "20 8");
}

static void each_rank_has_its_resident_sizes(void **state)
{
    (void)state;
    given("r0 1 resident bytes=100 peak=100\n r0 9 resident bytes=50 peak=300\n"
          "r1 5 resident bytes=70 peak=70\n");
    assert_answer("SELECT rank, time_s, resident_bytes, peak_bytes FROM memory ORDER BY 1, 2",
                  "0 1 100 100; 0 9 50 300; 1 5 70 70");
}

static void later_allocations_of_a_site_replace_earlier_ones(void **state)
{
    (void)state;
    given("r0 1 Malloc allocated=1,100,1,100 @main:2>f:3\n r0 1 heap_peak\n"
          "r0 7 Malloc allocated=5,900,2,400 @main:2>f:3\n r0 7 heap_peak\n"
          "r0.1 7 Malloc allocated=1,30,0,0 @work:8\n r0 7 Malloc allocated=2,16,1,8 stream=0\n"
          "r0 9 end\n");
    assert_answer("SELECT thread, path, line, calls, bytes, peak_blocks, peak_bytes, peak_at_s "
                  "FROM allocations ORDER BY 1",
                  "- (unmeasured threads) - 2 16 1 8 7; 0 main;f;Malloc 3 5 900 2 400 7; "
                  "1 work;Malloc 8 1 30 0 0 7");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(counts_go_to_their_call_sample_or_sleep),
        RUN_TEST(rest_of_a_gap_is_shared_as_its_samples_are),
        RUN_TEST(gap_without_samples_counts_for_the_function_around_it),
        RUN_TEST(counts_without_names_are_left_out),
        RUN_TEST(ratios_follow_from_hardware_counters),
        RUN_TEST(ratio_needs_both_its_counters),
        RUN_TEST(programs_counter_adds_up_or_keeps_its_last_value),
        RUN_TEST(site_has_a_row_for_each_file),
        RUN_TEST(buffered_calls_have_bytes_and_no_time),
        RUN_TEST(copy_shares_its_time_between_its_files),
        RUN_TEST(time_of_a_file_lacks_the_cost_of_measuring),
        RUN_TEST(window_has_only_its_own_bytes_and_sizes),
        RUN_TEST(totals_outlast_the_trace_limit),
        RUN_TEST(each_rank_has_its_resident_sizes),
        RUN_TEST(later_allocations_of_a_site_replace_earlier_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
