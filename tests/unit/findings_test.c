/* The search, on written traces: what is found, where, and what its fix gains. */
#include "support/fixture.h"

#define FINDINGS "SELECT why, name, line, ranks, gain_s FROM findings ORDER BY position"

typedef void step_writer(pl_buffer *script, int step, int start);

static void given_steps(int count, int length, step_writer *write)
{
    PL_AUTO_BUFFER script = {0};
    for (int step = 0; step < count; step++)
        write(&script, step, step * length);
    given(pl_buffer_text(&script));
}

static void imbalance_names_the_uneven_function_and_not_the_last(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>assemble:20\n r0 20..20 Write @main:3\n"
          "r0 30 sample @main:4>solve:30\n r0 120..180 Barrier @main:5\n"
          "r1 10 sample @main:2>assemble:20\n r1 80..80 Write @main:3\n"
          "r1 90 sample @main:4>solve:30\n r1 180..180 Barrier @main:5\n");
    assert_answer(FINDINGS, "imbalance assemble 20 1 30");
    assert_answer("SELECT lost_s, predicted_s FROM findings", "60 150");
}

static void work_that_one_rank_does_for_all_is_serial(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>setup:20\n r0 90..90 Bcast root=0\n"
          "r1 0..90 Bcast root=0\n r2 0..90 Bcast root=0\n");
    assert_answer(FINDINGS, "serial_section setup 20 0 60");
}

static void unlike_work_is_levelled(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>ocean:20\n r0 100..100 Barrier\n"
          "r1 10 sample @main:3>air:30\n r1 60..100 Barrier\n");
    assert_answer(FINDINGS, "imbalance ocean 20 0 20");
}

static void two_causes_are_two_findings_by_gain(void **state)
{
    (void)state;
    given("r0 5 sample @main:2>mesh:20\n r0 50..50 Barrier @main:3\n"
          "r0 55 sample @main:4>solve:30\n r0 60..140 Barrier @main:5\n"
          "r1 5 sample @main:2>mesh:20\n r1 10..50 Barrier @main:3\n"
          "r1 55 sample @main:4>solve:30\n r1 140..140 Barrier @main:5\n");
    assert_answer(FINDINGS, "imbalance solve 30 1 40; imbalance mesh 20 0 20");
}

/* Sharing the work, or not waiting for it, would both help; they are one cause. */
static void a_late_send_is_one_finding(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>books:20\n r0 50..50 Send peer=1 @main:3\n r0 50..100 Barrier\n"
          "r1 0..50 Recv peer=0 @main:4\n r1 60 sample @main:5>use:30\n r1 100..100 Barrier\n");
    assert_answer(FINDINGS, "late_partner books 20 0 50");
}

static void write_chatter(pl_buffer *script, int step, int start)
{
    (void)step;
    for (int rank = 0; rank < 2; rank++)
        pl_buffer_printf(script,
                         "r%d %d..%d Send peer=%d bytes=8 + Recv peer=%d bytes=8 @main:2>halo:20\n",
                         rank, start + 1, start + 4, !rank, !rank);
}

static void many_small_messages_are_found(void **state)
{
    (void)state;
    given_steps(300, 4, write_chatter);
    assert_answer(FINDINGS, "small_messages halo 20 0-1 900");
}

static void a_chain_of_large_sends_could_overlap(void **state)
{
    (void)state;
    given("r0 0..30 Send peer=1 bytes=99999 @main:2>shift:20\n"
          "r1 0..20 Send peer=2 bytes=99999 @main:2>shift:20\n"
          "r1 20..30 Recv peer=0 bytes=99999 @main:2>shift:21\n"
          "r2 0..10 Send peer=3 bytes=99999 @main:2>shift:20\n"
          "r2 10..20 Recv peer=1 bytes=99999 @main:2>shift:21\n"
          "r3 0..10 Recv peer=2 bytes=99999 @main:2>shift:21\n"
          "r0 30..30 Barrier\n r1 30..30 Barrier\n r2 20..30 Barrier\n r3 10..30 Barrier\n");
    assert_answer(FINDINGS, "serialised_transfers shift 20 0-2 20");
}

static void slow_collectives_and_files_are_found(void **state)
{
    (void)state;
    given("r0 10..50 Allreduce bytes=8 @main:2>norm:20\n r0 50..70 Write @main:3>dump:30\n"
          "r1 10..50 Allreduce bytes=8 @main:2>norm:20\n r1 50..70 Write @main:3>dump:30\n");
    assert_answer(FINDINGS, "collective norm 20 0-1 40; io dump 30 0-1 20");
}

static void time_without_a_core_is_no_imbalance(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>solve:20\n r0 20 work switched_out=50\n r0 100..100 Barrier\n"
          "r1 10 sample @main:2>solve:20\n r1 50..100 Barrier\n");
    assert_answer(FINDINGS, "shared_cores - - 0 50");
}

static void a_healthy_run_gets_its_hottest_code(void **state)
{
    (void)state;
    given("r0 10 sample @main:2>solve:20\n r0 100..101 Barrier\n"
          "r1 10 sample @main:2>solve:20\n r1 100..101 Barrier\n");
    assert_answer(FINDINGS, "hot_code solve 20 0-1 50");
}

static void the_runtimes_end_is_no_finding(void **state)
{
    (void)state;
    given("r0 5 sample @main:2>solve:20\n r0 10..500 Finalize\n"
          "r1 5 sample @main:2>solve:20\n r1 10..500 Finalize\n");
    assert_answer("SELECT why FROM findings", "hot_code");
}

static void write_late_imbalance(pl_buffer *script, int step, int start)
{
    for (int rank = 0; rank < 2; rank++)
        pl_buffer_printf(script, "r%d %d sample @main:2>move:20\n r%d %d..%d Barrier\n", rank,
                         start + 1, rank, start + (rank && step >= 30 && step < 70 ? 20 : 100),
                         start + 100);
}

static void a_finding_has_its_phase(void **state)
{
    (void)state;
    given_steps(100, 100, write_late_imbalance);
    assert_answer(FINDINGS, "imbalance move 20 0 1600");
    assert_in_range(answer_number("SELECT start_s FROM findings"), 2950, 3100);
    assert_in_range(answer_number("SELECT end_s FROM findings"), 6900, 7050);
}

static void write_pipeline(pl_buffer *script, int step, int start)
{
    /* Rank 0 is late once. */
    start += 50;
    if (!step)
        pl_buffer_printf(script, "r0 1 sample @main:9>input:90\n r0 50..50 Write\n");
    for (int rank = 0; rank < 3; rank++) {
        int own = start + 20 * rank;
        if (rank)
            pl_buffer_printf(script, "r%d %d..%d Recv peer=%d @main:2\n", rank, step ? start : 0,
                             own, rank - 1);
        pl_buffer_printf(script, "r%d %d sample @main:3>stage:30\n", rank, own + 1);
        if (rank < 2)
            pl_buffer_printf(script, "r%d %d..%d Send peer=%d @main:4\n", rank, own + 20, own + 20,
                             rank + 1);
        pl_buffer_printf(script, "r%d %d..%d Barrier @main:5\n", rank, own + 20, start + 60);
    }
}

static void a_pipeline_is_not_blamed_on_its_start(void **state)
{
    (void)state;
    given_steps(10, 60, write_pipeline);
    assert_answer("SELECT why, name, gain_s FROM findings WHERE position = 1",
                  "late_partner stage 400");
    assert_in_range(
        answer_number("SELECT total(direct_s + indirect_s) FROM causes WHERE name = 'input'"), 100,
        150);
}

static void a_root_gets_its_share_before_it_gathers(void **state)
{
    (void)state;
    given(
        "r0 1 sample @main:2>f:20\n r0 10..10 Recv peer=1 @main:3\n r0 10..70 Recv peer=2 @main:3\n"
        "r0 70..70 Barrier\n"
        "r1 1 sample @main:2>f:20\n r1 10..10 Send peer=0 @main:4\n r1 10..70 Barrier\n"
        "r2 1 sample @main:2>f:20\n r2 70..70 Send peer=0 @main:4\n r2 70..70 Barrier\n");
    assert_answer(FINDINGS, "imbalance f 20 2 40");
}

static void imbalances_that_hide_each_other_are_one_finding(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:20\n r0 50..50 Write\n r0 51 sample @main:3>g:30\n r0 60..60 "
          "Barrier\n"
          "r1 1 sample @main:2>f:20\n r1 10..10 Write\n r1 11 sample @main:3>g:30\n r1 60..60 "
          "Barrier\n"
          "r2 1 sample @main:2>f:20\n r2 10..10 Write\n r2 11 sample @main:3>g:30\n r2 20..60 "
          "Barrier\n"
          "r3 1 sample @main:2>f:20\n r3 10..10 Write\n r3 11 sample @main:3>g:30\n r3 20..60 "
          "Barrier\n");
    assert_answer("SELECT why, ranks, gain_s FROM findings", "imbalance 0-1 20");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(imbalance_names_the_uneven_function_and_not_the_last),
        RUN_TEST(work_that_one_rank_does_for_all_is_serial),
        RUN_TEST(unlike_work_is_levelled),
        RUN_TEST(two_causes_are_two_findings_by_gain),
        RUN_TEST(a_late_send_is_one_finding),
        RUN_TEST(many_small_messages_are_found),
        RUN_TEST(a_chain_of_large_sends_could_overlap),
        RUN_TEST(slow_collectives_and_files_are_found),
        RUN_TEST(time_without_a_core_is_no_imbalance),
        RUN_TEST(a_healthy_run_gets_its_hottest_code),
        RUN_TEST(the_runtimes_end_is_no_finding),
        RUN_TEST(a_finding_has_its_phase),
        RUN_TEST(a_pipeline_is_not_blamed_on_its_start),
        RUN_TEST(a_root_gets_its_share_before_it_gathers),
        RUN_TEST(imbalances_that_hide_each_other_are_one_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
