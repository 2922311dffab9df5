/* Verdicts that turn on orders of matching which seeded programs seldom have. */
#include "base/text.h"
#include "support/fixture.h"

/* Each is the receiver, its call, and the rival. */
#define assert_races(expected) \
    assert_answer("SELECT thread, call, peer FROM stored_branches ORDER BY 1, 2, 3", expected)

static void message_that_is_never_received_is_a_rival(void **state)
{
    (void)state;
    given("r0 3..4 Recv peer=1 any_peer\n r1 1..2 Send peer=0\n r2 1..2 Send peer=0\n");
    assert_races("0 1 2");
}

/* Rank 0's second receive has a message only once its request has, which follows rank 1's choice.
 */
static void later_receive_tells_of_an_open_requests_sender(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1 any_peer\n r0 3..9 Recv peer=2\n r0 10..11 Send peer=1\n"
          "r0 12..13 Wait\n"
          "r1 1..4 Recv peer=2 any_peer\n r1 5..6 Send peer=0\n r1 7..12 Recv peer=0\n"
          "r2 1..2 Send peer=1\n r2 7..8 Send peer=0\n");
    assert_races("0 1 2");
}

/* Rank 2's first message would go to the request, which is open until after the second call. */
static void open_request_screens_a_later_choice(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1 tag=2 any_peer\n r0 3..4 Recv peer=1 tag=1 any_peer any_tag @f:1\n"
          "r0 5..6 Send peer=1\n r0 7..20 Recv peer=2 tag=2\n r0 21..22 Wait\n"
          "r1 1..2 Send peer=0 tag=1\n r1 3..7 Recv peer=0\n r1 8..9 Send peer=0 tag=2\n"
          "r2 15..16 Send peer=0 tag=2\n");
    assert_races("0 1 2");
}

/* Rank 1's second message cannot overtake its first, so the request has that by then. */
static void receive_of_any_tag_settles_an_open_request(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1 tag=2 any_peer\n r0 3..6 Recv peer=1 tag=1 any_tag\n"
          "r0 7..8 Send peer=2\n r0 9..12 Recv peer=2 tag=2\n r0 13..14 Wait\n"
          "r1 1..2 Send peer=0 tag=2\n r1 3..4 Send peer=0 tag=1\n"
          "r2 1..9 Recv peer=0\n r2 10..11 Send peer=0 tag=2\n");
    assert_races("");
}

/* Both receives from rank 1 fit its second message, and both requests its first. */
static void order_of_requests_is_transitive(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=3 tag=2 any_peer\n r0 2..3 IRecv peer=1 tag=2 any_tag @f:1\n"
          "r0 3..6 Recv peer=1 tag=1\n r0 7..8 Send peer=2\n r0 9..12 Recv peer=2 tag=2\n"
          "r0 13..14 Wait request=1 + Wait request=2\n"
          "r1 3..4 Send peer=0 tag=2\n r1 4..5 Send peer=0 tag=1\n"
          "r2 1..9 Recv peer=0\n r2 10..11 Send peer=0 tag=2\n r3 1..2 Send peer=0 tag=2\n");
    assert_races("0 1 1");
}

/* A strict library gives rank 0's first message to the first receive, and all goes well. */
static void cycle_that_needs_the_recorded_match_is_no_deadlock(void **state)
{
    (void)state;
    given("r0 1..7 Ssend peer=1\n r0 8..9 Reduce root=0 needy\n r0 10..11 Send peer=1\n"
          "r1 1..4 Recv peer=2 any_peer\n r1 5..6 Reduce root=0\n r1 6..7 Recv peer=0\n"
          "r1 8..12 Recv peer=0 any_peer\n r2 1..2 Reduce root=0\n r2 3..4 Send peer=1\n");
    assert_answer("SELECT DISTINCT kind FROM problems", "message_race");
}

/* The answer has not come yet, but the question has been received. */
static void exchange_that_is_half_done_offers_no_message(void **state)
{
    (void)state;
    for (int peer = 1; peer <= 2; peer++) {
        PL_AUTO_FREE char *script =
            pl_format("r0 1.. Send peer=1 + Recv peer=%d tag=1\n r1 1..2 Recv peer=0\n"
                      "r1 3.. Recv peer=0\n r2 999999.. Send peer=0 tag=1\n",
                      peer);
        given_plan((struct run_plan){RUN_KILLED}, script);
        assert_answer("SELECT rank FROM problems", peer == 1 ? "0; 1" : "");
    }
}

static void broadcast_whose_root_has_just_come_is_not_blocked(void **state)
{
    (void)state;
    given_plan((struct run_plan){RUN_KILLED},
               "r0 1.. Recv peer=1\n r1 1.. Bcast root=2 needy\n r2 999999.. Bcast root=2\n");
    assert_answer("SELECT rank FROM problems", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(message_that_is_never_received_is_a_rival),
        RUN_TEST(later_receive_tells_of_an_open_requests_sender),
        RUN_TEST(open_request_screens_a_later_choice),
        RUN_TEST(receive_of_any_tag_settles_an_open_request),
        RUN_TEST(order_of_requests_is_transitive),
        RUN_TEST(cycle_that_needs_the_recorded_match_is_no_deadlock),
        RUN_TEST(exchange_that_is_half_done_offers_no_message),
        RUN_TEST(broadcast_whose_root_has_just_come_is_not_blocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
