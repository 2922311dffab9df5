/* Waits in point-to-point calls, from invented times. */
#include "support/fixture.h"

static void late_sender_is_charged_to_the_receivers_line(void **state)
{
    (void)state;
    given("r0 40..45 Send peer=1 @main:5\n"
          "r1 10..50 Recv peer=0 @main:9>halo:57\n");
    assert_answer("SELECT rank, pattern, path, file, line, count, wait_s, partner FROM waits",
                  "1 late_sender main;halo;Recv app.c 57 1 30 0");
    assert_answer("SELECT computing_s, waiting_s, transferring_s FROM threads", "45 0 5; 10 30 10");
    assert_notices("");
}

static void send_waits_only_if_it_outlasts_the_post_of_its_receive(void **state)
{
    (void)state;
    given("r0 10..12 Send peer=1 @main:1\n"
          "r1 20..22 Recv peer=0\n"
          "r0 30..72 Send peer=1 @main:2\n"
          "r1 70..73 Recv peer=0\n"
          "r0 80..97 Ssend peer=1 @main:3\n"
          "r1 95..96 Recv peer=0\n"
          "r0 100..120 Bsend peer=1 @main:4\n"
          "r1 110..121 Recv peer=0\n");
    assert_waits("0 late_receiver Send 1 40; 0 late_receiver Ssend 1 15");
}

static void send_waits_for_a_receiver_that_makes_no_progress(void **state)
{
    (void)state;
    given("r1 1..2 IRecv peer=0\n"
          "r0 10..62 Send peer=1\n"
          "r1 60..63 Wait\n");
    assert_waits("0 late_receiver Send 1 50");
}

static void nonblocking_operations_wait_in_their_completion(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 10..42 Wait @main:2\n"
          "r1 40..41 ISsend peer=0\n"
          "r1 41..43 Wait\n"
          "r1 50..51 ISsend peer=0\n"
          "r1 55..82 Wait\n"
          "r0 80..81 Recv peer=1\n");
    assert_waits("0 late_sender Wait 1 30; 1 late_receiver Wait 1 25");
}

static void call_with_several_partners_waits_once(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 2..3 IRecv peer=2\n"
          "r0 10..61 Wait request=1 + Wait request=2\n"
          "r1 30..31 Send peer=0\n"
          "r2 60..61 Send peer=0\n");
    assert_answer("SELECT rank, count, wait_s, partner FROM waits", "0 1 50 2");
}

static void exchange_waits_once(void **state)
{
    (void)state;
    given("r0 10..52 Send peer=1 + Recv peer=1\n"
          "r1 50..52 Send peer=0 + Recv peer=0\n");
    assert_waits("0 late_sender Send 1 40");
}

static void exchange_waits_for_its_sender_and_then_its_receiver(void **state)
{
    (void)state;
    given("r0 10..52 Ssend peer=2 + Recv peer=1\n"
          "r1 30..31 Send peer=0\n"
          "r2 50..52 Recv peer=0\n");
    assert_waits("0 late_receiver Ssend 1 20; 0 late_sender Ssend 1 20");
}

static void tags_and_groups_keep_messages_apart(void **state)
{
    (void)state;
    given("group 2 0,1\n"
          "r0 10..11 Send peer=1 tag=1\n"
          "r0 20..21 Send peer=1 tag=2\n"
          "r0 40..41 Send peer=1 tag=1 group=2\n"
          "r1 0..42 Recv peer=0 tag=1 group=2\n"
          "r1 42..43 Recv peer=0 tag=2\n"
          "r1 43..44 Recv peer=0 tag=1\n");
    assert_waits("1 late_sender Recv 1 40");
}

static void probe_waits_and_leaves_the_message(void **state)
{
    (void)state;
    given("r0 10..31 Probe peer=1\n"
          "r0 32..33 Recv peer=1\n"
          "r0 40..61 Recv peer=1\n"
          "r1 30..31 Send peer=0\n"
          "r1 60..61 Send peer=0\n");
    assert_waits("0 late_sender Probe 1 20; 0 late_sender Recv 1 20");
    assert_notices("");
}

static void wildcards_match_in_the_order_of_their_posts(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1 tag=5 any_peer any_tag\n"
          "r0 3..4 IRecv peer=1 tag=5\n"
          "r0 10..51 Wait request=2 @main:2\n"
          "r0 52..53 Wait request=1 @main:3\n"
          "r1 20..21 Send peer=0 tag=5\n"
          "r1 50..51 Send peer=0 tag=5\n");
    assert_answer("SELECT line, wait_s FROM waits", "2 40");
}

static void cancelled_receive_takes_no_message(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 3..4 Wait cancelled\n"
          "r0 10..31 Recv peer=1\n"
          "r1 30..31 Send peer=0\n");
    assert_waits("0 late_sender Recv 1 20");
    assert_notices("");
}

static void cancelled_send_reaches_nobody_whichever_rank_is_read_first(void **state)
{
    (void)state;
    for (int sender = 0; sender < 2; sender++) {
        PL_AUTO_FREE char *script = pl_format("r%1$d 1..2 ISend peer=%2$d bytes=100\n"
                                              "r%1$d 3..4 Wait cancelled\n"
                                              "r%1$d 30..31 Send peer=%2$d bytes=8\n"
                                              "r%2$d 10..31 Recv peer=%1$d bytes=8\n",
                                              sender, !sender);
        given(script);
        assert_answer("SELECT pattern, wait_s FROM waits", "late_sender 20");
        assert_answer("SELECT messages, bytes FROM traffic", "1 8");
        assert_notices("");
    }
}

static void requests_that_are_freed_or_leaked_still_match(void **state)
{
    (void)state;
    given("r0 0..21 Recv peer=1\n"
          "r0 22..31 Recv peer=1\n"
          "r0 32..41 Recv peer=1\n"
          "r1 20..21 ISend peer=0\n"
          "r1 21..22 Wait detached\n"
          "r1 30..31 ISend peer=0\n"
          "r1 40..41 Send peer=0\n");
    assert_waits("0 late_sender Recv 3 36");
    assert_notices("");
}

static void failed_call_sends_nothing_but_keeps_its_request_number(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 3..4 ISend peer=1 bytes=8 failed\n"
          "r0 10..31 Wait request=1\n"
          "r1 30..31 Send peer=0\n");
    assert_waits("0 late_sender Wait 1 20");
    assert_answer("SELECT origin FROM traffic", "1");
    assert_notices("failed_calls 1");
}

static void another_thread_may_end_a_request(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0.1 10..41 Wait request=1 of=0\n"
          "r1 40..41 Send peer=0\n");
    assert_answer("SELECT rank, thread, wait_s FROM waits", "0 1 30");
    assert_notices("");
}

static void loop_that_only_polls_waits_all_the_time(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 10..110 Test polls=90 each=1\n"
          "r0 110..112 Test\n"
          "r1 110..111 Send peer=0\n");
    assert_waits("0 late_sender Test 1 100");
    assert_answer("SELECT calls, failed_polls FROM profile WHERE name = 'Test'", "91 90");
}

static void work_between_polls_stays_work(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1\n"
          "r0 10..110 Test polls=25 each=1\n"
          "r0 110..112 Test\n"
          "r1 110..111 Send peer=0\n");
    assert_waits("0 late_sender Test 1 25");
    assert_answer("SELECT computing_s FROM threads WHERE rank = 0", "84");
}

static void unmatched_messages_are_counted(void **state)
{
    (void)state;
    given("r0 1..2 Send peer=1 tag=1\n"
          "r0 3..4 IRecv peer=1 tag=9\n"
          "r1 1..9 Recv peer=0 tag=2\n");
    assert_notices("unmatched_messages 2");
    assert_waits("");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(late_sender_is_charged_to_the_receivers_line),
        RUN_TEST(send_waits_only_if_it_outlasts_the_post_of_its_receive),
        RUN_TEST(send_waits_for_a_receiver_that_makes_no_progress),
        RUN_TEST(nonblocking_operations_wait_in_their_completion),
        RUN_TEST(call_with_several_partners_waits_once),
        RUN_TEST(exchange_waits_once),
        RUN_TEST(exchange_waits_for_its_sender_and_then_its_receiver),
        RUN_TEST(tags_and_groups_keep_messages_apart),
        RUN_TEST(probe_waits_and_leaves_the_message),
        RUN_TEST(wildcards_match_in_the_order_of_their_posts),
        RUN_TEST(cancelled_receive_takes_no_message),
        RUN_TEST(cancelled_send_reaches_nobody_whichever_rank_is_read_first),
        RUN_TEST(requests_that_are_freed_or_leaked_still_match),
        RUN_TEST(failed_call_sends_nothing_but_keeps_its_request_number),
        RUN_TEST(another_thread_may_end_a_request),
        RUN_TEST(loop_that_only_polls_waits_all_the_time),
        RUN_TEST(work_between_polls_stays_work),
        RUN_TEST(unmatched_messages_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
