/* Waits in collectives, from invented times. */
#include "support/fixture.h"

static void everyone_waits_for_the_last(void **state)
{
    (void)state;
    given("r0 10..52 Barrier\n r1 50..52 Barrier\n r2 30..52 Barrier\n"
          "r0 90..92 Allreduce\n r1 60..92 Allreduce\n r2 85..92 Allreduce\n");
    assert_waits("0 barrier Barrier 1 40; 1 all_to_all Allreduce 1 30; "
                 "2 all_to_all Allreduce 1 5; 2 barrier Barrier 1 20");
    assert_notices("");
}

static void broadcast_waits_for_a_late_root(void **state)
{
    (void)state;
    given("r0 10..42 Bcast root=1\n r1 40..41 Bcast root=1\n r2 60..61 Bcast root=1\n");
    assert_waits("0 late_root Bcast 1 30");
}

static void early_root_waits_for_the_last_contribution(void **state)
{
    (void)state;
    given("r0 20..21 Reduce root=1\n r1 10..62 Reduce root=1\n r2 60..61 Reduce root=1\n");
    assert_waits("1 early_root Reduce 1 50");
}

static void scan_waits_for_those_before_it_in_the_group(void **state)
{
    (void)state;
    given("group 2 2,1,0\n"
          "r2 10..11 Scan group=2\n r1 50..51 Scan group=2\n r0 20..52 Scan group=2\n");
    assert_waits("0 all_to_all Scan 1 30");
}

static void neighbours_wait_only_for_their_sources(void **state)
{
    (void)state;
    given("r0 10..31 Neighbours + from peer=1\n"
          "r1 30..81 Neighbours + from peer=2 + to peer=0\n"
          "r2 80..81 Neighbours + to peer=1\n");
    assert_waits("0 all_to_all Neighbours 1 20; 1 all_to_all Neighbours 1 50");
    assert_notices("");
}

static void two_sided_group_waits_for_the_other_side(void **state)
{
    (void)state;
    given("group 2 0,1 2,3\n"
          "r0 10..41 Barrier group=2\n r1 70..71 Barrier group=2\n"
          "r2 20..71 Barrier group=2\n r3 40..71 Barrier group=2\n");
    assert_waits("0 barrier Barrier 1 30; 2 barrier Barrier 1 50; 3 barrier Barrier 1 30");
}

static void bystander_of_a_two_sided_broadcast_does_not_wait(void **state)
{
    (void)state;
    given("group 2 0,1 2\n"
          "r0 40..41 Bcast group=2 root=0\n r1 5..45 Bcast group=2\n"
          "r2 10..42 Bcast group=2 root=0\n");
    assert_waits("2 late_root Bcast 1 30");
}

static void groups_meet_apart(void **state)
{
    (void)state;
    given("group 2 0,1\n group 3 1,2\n"
          "r0 10..21 Barrier group=2\n r1 20..21 Barrier group=2\n"
          "r1 50..51 Barrier group=3\n r2 5..51 Barrier group=3\n");
    assert_waits("0 barrier Barrier 1 10; 2 barrier Barrier 1 45");
}

static void nonblocking_collectives_meet_in_the_order_of_their_posts(void **state)
{
    (void)state;
    given("r0 1..2 IBarrier\n r0 3..4 IBcast root=1\n r0 5..6 INeighbours + from peer=1\n"
          "r0 10..41 Wait request=2\n r0 42..43 Wait request=1\n r0 50..71 Wait request=3\n"
          "r1 20..21 IBarrier\n r1 40..41 IBcast root=1\n r1 70..71 INeighbours + to peer=0\n"
          "r1 72..73 Wait request=1 + Wait request=2 + Wait request=3\n");
    assert_waits("0 all_to_all Wait 1 20; 0 late_root Wait 1 30");
}

static void shutdown_is_not_waiting(void **state)
{
    (void)state;
    given("r0 10..51 Finalize\n r1 50..51 Finalize\n");
    assert_waits("");
    assert_answer("SELECT startup_s FROM threads", "41; 1");
}

static void collective_that_lacks_a_rank_is_counted(void **state)
{
    (void)state;
    given("r0 10..51 Barrier\n r1 50..51 Barrier\n r2 60 work\n");
    assert_waits("");
    assert_notices("unmatched_collectives 1");
}

static void two_thousand_ranks(void **state)
{
    (void)state;
    enum {
        RANKS = 2000
    };
    PL_AUTO_BUFFER script = {0};
    for (int rank = 0; rank < RANKS; rank++)
        pl_buffer_printf(&script,
                         "r%1$d %1$d..2001 Barrier\n"
                         "r%1$d 2010..2011 Send peer=%2$d bytes=8 + Recv peer=%3$d bytes=8\n",
                         rank, (rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
    given(pl_buffer_text(&script));
    assert_answer("SELECT ranks, calls FROM run", "2000 4000");
    assert_answer("SELECT count(*), sum(wait_s) FROM waits", "1999 1999000");
    assert_answer("SELECT count(*) FROM traffic WHERE target = (origin + 1) % 2000", "2000");
    assert_answer("SELECT start_s FROM events WHERE rank = 1234", "1234; 2010");
    assert_notices("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(everyone_waits_for_the_last),
        RUN_TEST(broadcast_waits_for_a_late_root),
        RUN_TEST(early_root_waits_for_the_last_contribution),
        RUN_TEST(scan_waits_for_those_before_it_in_the_group),
        RUN_TEST(neighbours_wait_only_for_their_sources),
        RUN_TEST(two_sided_group_waits_for_the_other_side),
        RUN_TEST(bystander_of_a_two_sided_broadcast_does_not_wait),
        RUN_TEST(groups_meet_apart),
        RUN_TEST(nonblocking_collectives_meet_in_the_order_of_their_posts),
        RUN_TEST(shutdown_is_not_waiting),
        RUN_TEST(collective_that_lacks_a_rank_is_counted),
        RUN_TEST(two_thousand_ranks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
