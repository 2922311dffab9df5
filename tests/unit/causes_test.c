/* Which work is charged with a wait, from invented times. */
#include "support/fixture.h"

#define assert_causes(expected) \
    assert_answer("SELECT rank, name, direct_s, indirect_s FROM causes ORDER BY 1, 2", expected)

static void wait_is_charged_to_the_senders_line(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 40..41 Send peer=1\n"
          "r1 10..41 Recv peer=0 @main:9>halo:57\n");
    assert_answer(
        "SELECT rank, path, line, direct_s, indirect_s, waiter_name, waiter_line FROM causes",
        "0 main;f 5 30 0 Recv 57");
}

static void no_wait_has_no_cause(void **state)
{
    (void)state;
    given("r0 10..11 Send peer=1\n"
          "r1 40..41 Recv peer=0\n");
    assert_causes("");
}

static void wait_that_is_passed_on_is_indirect(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..100 Send peer=1\n"
          "r1 10..100 Recv peer=0\n"
          "r1 100..100 Send peer=2\n"
          "r2 20..100 Recv peer=1\n"
          "r2 100..100 Send peer=3\n"
          "r3 50..100 Recv peer=2\n");
    assert_causes("0 f 90 130");
}

static void each_link_of_a_chain_pays_for_what_it_added(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..100 Send peer=1\n"
          "r1 10..100 Recv peer=0\n"
          "r1 101 sample @main:3>g:7\n"
          "r1 130..130 Send peer=2\n"
          "r2 10..130 Recv peer=1\n");
    assert_causes("0 f 90 90; 1 g 30 0");
}

static void last_at_a_barrier_pays_for_all(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 10..51 Barrier\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 50..51 Barrier\n"
          "r2 1 sample @main:2>f:5\n"
          "r2 20..51 Barrier\n");
    assert_causes("1 f 70 0");
}

static void balanced_work_after_the_imbalance_is_not_charged(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>uneven:5\n"
          "r0 50..50 Write\n"
          "r0 51 sample @main:3>even:7\n"
          "r0 150..150 Barrier\n"
          "r1 1 sample @main:2>uneven:5\n"
          "r1 20..20 Write\n"
          "r1 21 sample @main:3>even:7\n"
          "r1 120..150 Barrier\n");
    assert_causes("0 uneven 30 0");
}

static void balanced_work_in_the_same_gap_is_not_charged(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>uneven:5\n"
          "r0 2 sample @main:2>uneven:5\n"
          "r0 3 sample @main:3>even:7\n"
          "r0 60..60 Barrier\n"
          "r1 1 sample @main:2>uneven:5\n"
          "r1 2 sample @main:3>even:7\n"
          "r1 40..60 Barrier\n");
    assert_causes("0 uneven 20 0");
}

static void imbalance_that_moves_is_charged_where_it_was(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    pl_buffer_printf(&script, "r0 0..0 Barrier\n r1 0..0 Barrier\n");
    for (int step = 0; step < 10; step++) {
        for (int rank = 0; rank < 2; rank++) {
            int start = 70 * step;
            int middle = start + (step % 2 == rank ? 50 : 10);
            pl_buffer_printf(&script, "r%d %d sample @main:2>uneven:5\n r%d %d..%d Write\n", rank,
                             start + 1, rank, middle, middle);
            pl_buffer_printf(&script, "r%d %d sample @main:3>even:7\n r%d %d..%d Barrier\n", rank,
                             middle + 1, rank, middle + 20, start + 70);
        }
    }
    given(pl_buffer_text(&script));
    assert_causes("0 uneven 200 0; 1 uneven 200 0");
}

static void slow_call_is_a_cause(void **state)
{
    (void)state;
    given("r0 10..60 Write\n"
          "r0 60..60 Barrier\n"
          "r1 10..60 Barrier\n");
    assert_causes("0 Write 50 0");
}

static void late_receiver_is_a_cause(void **state)
{
    (void)state;
    given("r0 10..61 Ssend peer=1\n"
          "r1 1 sample @main:2>g:7\n"
          "r1 60..61 Recv peer=0\n");
    assert_causes("1 g 50 0");
}

static void nonblocking_send_is_late_by_the_work_before_its_post(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>before:5\n"
          "r0 60..60 ISend peer=1\n"
          "r0 61 sample @main:3>after:7\n"
          "r0 200..200 Wait\n"
          "r1 0..0 IRecv peer=0\n"
          "r1 25..61 Wait @main:8\n");
    assert_causes("0 before 35 0");
    assert_answer("SELECT waiter_name, waiter_line FROM causes", "Wait 8");
}

static void call_with_several_partners_charges_the_last(void **state)
{
    (void)state;
    given("r0 0..0 IRecv peer=1 + IRecv peer=2\n"
          "r0 10..61 Wait request=1 + Wait request=2\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 60..61 Send peer=0\n"
          "r2 1 sample @main:2>g:7\n"
          "r2 30..31 Send peer=0\n");
    assert_causes("1 f 50 0");
}

static void loop_that_only_polls_is_all_wait(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..101 Send peer=1\n"
          "r1 0..0 IRecv peer=0\n"
          "r1 10..100 Test polls=90 each=1\n"
          "r1 100..101 Test\n");
    assert_causes("0 f 90 0");
}

static void work_between_polls_is_no_wait(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..101 Send peer=1\n"
          "r1 0..0 IRecv peer=0\n"
          "r1 10..100 Test polls=9 each=2\n"
          "r1 100..101 Test\n");
    assert_causes("0 f 18 0");
}

static void wait_for_shutdown_has_no_cause(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 90..91 Finalize\n"
          "r1 10..91 Finalize\n");
    assert_causes("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(wait_is_charged_to_the_senders_line),
        RUN_TEST(no_wait_has_no_cause),
        RUN_TEST(wait_that_is_passed_on_is_indirect),
        RUN_TEST(each_link_of_a_chain_pays_for_what_it_added),
        RUN_TEST(last_at_a_barrier_pays_for_all),
        RUN_TEST(balanced_work_after_the_imbalance_is_not_charged),
        RUN_TEST(balanced_work_in_the_same_gap_is_not_charged),
        RUN_TEST(imbalance_that_moves_is_charged_where_it_was),
        RUN_TEST(slow_call_is_a_cause),
        RUN_TEST(late_receiver_is_a_cause),
        RUN_TEST(nonblocking_send_is_late_by_the_work_before_its_post),
        RUN_TEST(call_with_several_partners_charges_the_last),
        RUN_TEST(loop_that_only_polls_is_all_wait),
        RUN_TEST(work_between_polls_is_no_wait),
        RUN_TEST(wait_for_shutdown_has_no_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
