/* Predictions that rest on how calls wait, and on the network, from invented times. */
#include "support/prediction.h"

/* The receiver is there at 30, and the sender has 59 of work after its send. */
static void given_early_receiver(const char *send, int bytes, const char *more)
{
    PL_AUTO_FREE char *script = pl_format("r0 1 sample @main:2>f:5\n"
                                          "r0 40..41 %s peer=1 bytes=%d\n"
                                          "r1 30..41 Recv peer=0 bytes=%d\n"
                                          "%s r1 50 end\n r0 100 end\n",
                                          send, bytes, bytes, more);
    given(script);
}

static void eager_send_does_not_wait_for_its_receiver(void **state)
{
    (void)state;
    given_early_receiver("Send", 8, "");
    assert_near(predict(.zero = "f"), 60);
    given_early_receiver("Bsend", 100000, "");
    assert_near(predict(.zero = "f"), 60);
}

static void rendezvous_send_starts_to_wait_when_it_comes_first(void **state)
{
    (void)state;
    given_early_receiver("Send", 100000, "");
    assert_near(predict(.zero = "f"), 90);
    given_early_receiver("Ssend", 8, "");
    assert_near(predict(.zero = "f"), 90);
}

static void size_that_was_seen_to_be_eager_is_always(void **state)
{
    (void)state;
    given_early_receiver("Send", 100000,
                         "r0 42..43 Send peer=1 bytes=100000\n"
                         "r1 48..49 Recv peer=0 bytes=100000\n");
    assert_near(predict(.zero = "f"), 60);
}

static void eager_send_does_not_wait_because_a_receive_beside_it_did(void **state)
{
    (void)state;
    given("r0 10..81 Send peer=1 bytes=8 + Recv peer=2 bytes=8\n"
          "r0 181 end\n"
          "r1 60..61 Recv peer=0 bytes=8\n"
          "r1 61 end\n"
          "r2 1 sample @main:2>f:5\n"
          "r2 80..81 Send peer=0 bytes=8\n"
          "r2 81 end\n");
    assert_near(predict(.zero = "f"), 111);
}

static void send_waits_for_a_post_even_if_its_receiver_returns_as_it_ends(void **state)
{
    (void)state;
    given("r0 10..61 Send peer=1 bytes=100000\n"
          "r0 161 end\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 60..60 IRecv peer=0 bytes=100000\n"
          "r1 61..62 Wait\n"
          "r1 62 end\n");
    assert_near(predict(.halve = "f"), 131);
}

static void work_overlaps_a_nonblocking_receive(void **state)
{
    (void)state;
    given("r0 1 sample @main:2>f:5\n"
          "r0 100..101 Send peer=1\n"
          "r1 0..1 IRecv peer=0\n"
          "r1 70..102 Wait\n");
    assert_near(predict(.halve = "f"), 72);
}

static void given_polls(int count)
{
    PL_AUTO_FREE char *script = pl_format("r0 1 sample @main:2>f:5\n"
                                          "r0 100..101 Send peer=1\n"
                                          "r0 101 end\n"
                                          "r1 0..1 IRecv peer=0\n"
                                          "r1 10..100 Test polls=%d each=1\n"
                                          "r1 100..101 Test\n"
                                          "r1 121 end\n",
                                          count);
    given(script);
}

static void loop_that_only_polls_ends_when_the_message_comes(void **state)
{
    (void)state;
    given_polls(90);
    assert_near(predict(.halve = "f"), 71);
    assert_near(predict(.zero = "f"), 31);
}

static void work_between_polls_must_still_be_done(void **state)
{
    (void)state;
    given_polls(10);
    assert_near(predict(.zero = "f"), 111);
}

static void scan_waits_only_for_earlier_ranks(void **state)
{
    (void)state;
    given("r0 10..11 Scan\n"
          "r0 50 end\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 60..61 Scan\n"
          "r1 61 end\n"
          "r2 20..61 Scan\n"
          "r2 100 end\n"
          "r3 55..61 Scan\n"
          "r3 61 end\n");
    assert_near(predict(.halve = "f"), 70);
    assert_near(predict(.zero = "f"), 60);
}

static void only_the_root_of_a_reduction_waits(void **state)
{
    (void)state;
    given("r0 10..81 Reduce root=0\n"
          "r1 1 sample @main:2>f:5\n"
          "r1 80..81 Reduce root=0\n"
          "r2 20..21 Reduce root=0\n"
          "r2 70 end\n");
    assert_near(predict(.zero = "f"), 70);
}

static void ideal_network_keeps_waits_files_and_shutdown(void **state)
{
    (void)state;
    given("r0 40..50 Send peer=1\n"
          "r0 50..100 Finalize\n"
          "r1 10..70 Recv peer=0\n"
          "r1 70..90 Write\n"
          "r1 90..100 Finalize\n");
    assert_near(predict(.ideal_network = true), 70);
}

static void message_takes_latency_and_time_for_its_bytes(void **state)
{
    (void)state;
    given("r0 10..11 Send peer=1 bytes=1000\n"
          "r1 0..12 Recv peer=0 bytes=1000\n");
    assert_near(predict(.latency = 5, .time_per_kilobyte = 2), 17);
}

static void small_message_travels_while_its_receiver_works(void **state)
{
    (void)state;
    given("r0 10..11 Send peer=1 bytes=1000\n"
          "r0 11 end\n"
          "r1 50..52 Recv peer=0 bytes=1000\n");
    assert_near(predict(.latency = 5, .time_per_kilobyte = 2), 50);
    assert_near(predict(.latency = 100, .time_per_kilobyte = 2), 112);
}

static void large_message_travels_once_both_are_there(void **state)
{
    (void)state;
    given("r0 10..60 Send peer=1 bytes=100000\n"
          "r1 50..60 Recv peer=0 bytes=100000\n");
    assert_near(predict(.latency = 5, .time_per_kilobyte = 1), 155);
}

static void collective_takes_a_latency_for_each_level_of_a_tree(void **state)
{
    (void)state;
    given("r0 10..41 Barrier\n"
          "r1 20..41 Barrier\n"
          "r2 30..41 Barrier\n"
          "r3 40..41 Barrier\n");
    assert_near(predict(.latency = 5), 50);
}

static void latency_is_not_added_to_calls_that_keep_their_time(void **state)
{
    (void)state;
    given("r0 10..50 Finalize\n"
          "r1 40..50 Finalize\n");
    assert_near(predict(.latency = 100), 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(eager_send_does_not_wait_for_its_receiver),
        RUN_TEST(rendezvous_send_starts_to_wait_when_it_comes_first),
        RUN_TEST(size_that_was_seen_to_be_eager_is_always),
        RUN_TEST(eager_send_does_not_wait_because_a_receive_beside_it_did),
        RUN_TEST(send_waits_for_a_post_even_if_its_receiver_returns_as_it_ends),
        RUN_TEST(work_overlaps_a_nonblocking_receive),
        RUN_TEST(loop_that_only_polls_ends_when_the_message_comes),
        RUN_TEST(work_between_polls_must_still_be_done),
        RUN_TEST(scan_waits_only_for_earlier_ranks),
        RUN_TEST(only_the_root_of_a_reduction_waits),
        RUN_TEST(ideal_network_keeps_waits_files_and_shutdown),
        RUN_TEST(message_takes_latency_and_time_for_its_bytes),
        RUN_TEST(small_message_travels_while_its_receiver_works),
        RUN_TEST(large_message_travels_once_both_are_there),
        RUN_TEST(collective_takes_a_latency_for_each_level_of_a_tree),
        RUN_TEST(latency_is_not_added_to_calls_that_keep_their_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
