/* Epochs, waits for writes, a target's attention, and one-sided traffic. */
#include "support/prediction.h"

#define assert_partners(expected) \
    assert_answer("SELECT rank, pattern, partner, wait_s FROM waits ORDER BY 1, 2, 3", expected)

static void fence_waits_for_the_last(void **state)
{
    (void)state;
    given("r0 10..41 Fence\n r1 40..41 Fence\n");
    assert_waits("0 epoch Fence 1 30");
}

static void fence_that_waits_for_nobody_orders_nothing(void **state)
{
    (void)state;
    given("r0 10..11 Fence\n r0 50 end\n r1 40..41 Fence\n");
    assert_waits("");
    assert_near(prediction_for((struct changes){0}), 50);
}

static void eager_access_waits_for_the_post(void **state)
{
    (void)state;
    given("r0 10..41 Access peer=1\n r0 45 sample @main:2>pack:20\n r0 71..72 Complete peer=1\n"
          "r1 5 sample @main:3>clear:30\n r1 40..41 Post peer=0\n r1 50..73 Drain peer=0\n");
    assert_waits("0 epoch Access 1 30; 1 epoch Drain 1 21");
    assert_notices("");
    assert_near(predict(.halve = "clear"), 53);
}

static void lazy_access_waits_when_it_completes(void **state)
{
    (void)state;
    given("r0 10..11 Access peer=1\n r0 20..42 Complete peer=1\n"
          "r0 50..51 Access peer=1\n r0 55..82 Complete peer=1\n"
          "r1 40..41 Post peer=0\n r1 41..43 Drain peer=0\n"
          "r1 80..81 Post peer=0\n r1 81..83 Drain peer=0\n");
    assert_waits("0 epoch Complete 2 45");
}

static void exposure_ends_with_its_last_origin(void **state)
{
    (void)state;
    given("r0 0..0 Post peer=1 + Post peer=2\n r0 5..61 Drain peer=1 + Drain peer=2\n"
          "r1 1..1 Access peer=0\n r1 30..30 Complete peer=0\n r1 30 end\n"
          "r2 1..1 Access peer=0\n r2 5 sample @main:2>pack:20\n r2 60..60 Complete peer=0\n r2 60 "
          "end\n");
    assert_partners("0 epoch 2 55");
    assert_near(predict(.zero = "pack"), 31);
}

static void wait_ends_by_the_last_write_to_its_address(void **state)
{
    (void)state;
    given("r0 10..60 Watch at=64 bytes=8\n"
          "r1 20..21 FetchAdd peer=0 at=64 bytes=8\n r1 55..56 Put peer=0 at=72 bytes=8\n"
          "r1 57..58 Put peer=2 at=64 bytes=8\n r1 58..59 Fetch peer=0 at=64 bytes=8\n"
          "r2 50..51 FetchAdd peer=0 at=64 bytes=8\n r2 70..71 Put peer=0 at=64 bytes=8\n");
    assert_partners("0 signal 2 40");
}

static void write_may_cover_the_address_or_a_part_of_the_range(void **state)
{
    (void)state;
    given("r0 10..31 Watch at=640 bytes=8\n r0 40..71 Watch at=64 bytes=32\n"
          "r1 30..31 Put peer=0 at=600 bytes=400\n r1 70..71 Put peer=0 at=88 bytes=8\n");
    assert_waits("0 signal Watch 2 50");
}

static void write_before_the_wait_still_orders_it(void **state)
{
    (void)state;
    given("r0 5 sample @main:2>prepare:20\n r0 50..51 Watch at=64 bytes=8\n r0 60 end\n"
          "r1 30..31 Put peer=0 at=64 bytes=8\n r1 31 end\n");
    assert_waits("");
    assert_near(predict(.zero = "prepare"), 40);
}

/* At 30, one wait ends, another ends, and a third begins. */
static void waits_back_to_back_keep_their_own_writes(void **state)
{
    (void)state;
    given("r0 5..30 Watch at=900 bytes=8\n"
          "r0.1 10..30 Watch at=100 bytes=8 @main:1\n r0.1 30..60 Watch at=500 bytes=8 @main:2\n"
          "r1 20..20 Put peer=0 at=80 bytes=64\n r1 55..55 Put peer=0 at=480 bytes=64\n");
    assert_answer("SELECT line, wait_s FROM waits ORDER BY 1", "1 10; 2 25");
}

static void polling_for_a_write_is_waiting(void **state)
{
    (void)state;
    given("r0 10..50 Watch polls=40 each=1\n r0 50..51 Watch at=64 bytes=8\n"
          "r1 5 sample @main:2>pack:20\n r1 48..49 Put peer=0 at=64 bytes=8\n r1 49 end\n");
    assert_waits("0 signal Watch 1 38");
    assert_near(predict(.halve = "pack"), 27);
}

static void lock_among_ranks_is_charged_to_its_holder(void **state)
{
    (void)state;
    given("r0 0..1 RemoteLock at=8\n r0 5 sample @main:2>update:20\n r0 50..51 RemoteUnlock at=8\n"
          "r1 10..52 RemoteLock at=8\n");
    assert_partners("1 lock 0 40");
    assert_answer("SELECT rank, name, direct_s FROM causes", "0 update 40");
}

static void transfer_waits_for_the_attention_of_its_target(void **state)
{
    (void)state;
    given("r0 10..102 Get peer=1 bytes=8\n r0 102..103 Barrier\n"
          "r1 5 sample @main:2>solve:20\n r1 100..103 Barrier\n");
    assert_waits("0 late_receiver Get 1 90; 1 barrier Barrier 1 2");
    assert_near(predict(.halve = "solve"), 53);
}

static void slow_transfer_is_not_blamed_on_its_target(void **state)
{
    (void)state;
    given("r0 10..102 Get peer=1 bytes=100000\n r0 110..300 Get peer=1 bytes=8\n"
          "r1 100..101 Put peer=0\n r1 150..151 Put peer=0\n r1 299..299 Lock\n");
    assert_waits("");
}

static void flush_needs_attention_only_for_what_is_under_way(void **state)
{
    (void)state;
    given("r0 0..1 Put peer=2 bytes=1000000\n r0 1..2 Barrier\n"
          "r0 5..6 Put peer=1 bytes=8\n r0 10..102 Flush\n"
          "r1 1..2 Barrier\n r1 100..101 Put peer=2\n r2 1..2 Barrier\n");
    assert_waits("0 late_receiver Flush 1 90");
}

static void traffic_names_kinds_and_objects(void **state)
{
    (void)state;
    given("r0 0 object 1 grid\n r0 0 object 2 count\n"
          "r0 1..2 Put peer=1 bytes=100 object=1\n r0 2..3 Put peer=1 bytes=120 object=1\n"
          "r0 3..4 Put peer=1 bytes=100\n r0 4..5 Get peer=1 bytes=64 object=1\n"
          "r0 5..6 FetchAdd peer=1 bytes=8 object=2\n r1 6 end\n");
    assert_answer("SELECT origin, target, kind, object, size_class, messages, bytes FROM traffic "
                  "ORDER BY 3, 4",
                  "0 1 atomic count 8 1 8; 0 1 get grid 64 1 64; 0 1 put - 128 1 100; 0 1 put grid "
                  "128 2 220");
    assert_answer("SELECT name, bytes_sent, bytes_received FROM profile WHERE calls ORDER BY 1",
                  "FetchAdd 8 8; Get 0 64; Put 320 0");
    open_window(3, 5);
    assert_answer("SELECT kind, object, bytes FROM traffic ORDER BY 1", "get grid 64; put - 100");
}

static void get_takes_a_round_trip_and_a_put_only_its_bytes(void **state)
{
    (void)state;
    given("r0 10..12 Get peer=1 bytes=2000\n r0 20..22 Put peer=1 bytes=3000\n r1 1 end\n");
    assert_near(predict(.ideal_network = true), 18);
    assert_near(predict(.latency = 10, .time_per_kilobyte = 1), 18 + 22 + 3);
}

static void flush_takes_a_round_trip_if_anything_is_under_way(void **state)
{
    (void)state;
    given("r0 10..11 Get peer=1 bytes=2000 deferred\n r0 11..12 Get peer=1 bytes=2000 deferred\n"
          "r0 12..14 Flush\n r0 14..15 Flush\n r1 1 end\n");
    assert_near(predict(.latency = 10, .time_per_kilobyte = 1), 10 + 4 + 20);
}

static void only_locks_among_ranks_use_the_network(void **state)
{
    (void)state;
    given("r0 10..12 RemoteLock\n r0 12..15 Lock\n r1 1 end\n");
    assert_near(predict(.latency = 10), 10 + 20 + 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(fence_waits_for_the_last),
        RUN_TEST(fence_that_waits_for_nobody_orders_nothing),
        RUN_TEST(eager_access_waits_for_the_post),
        RUN_TEST(lazy_access_waits_when_it_completes),
        RUN_TEST(exposure_ends_with_its_last_origin),
        RUN_TEST(wait_ends_by_the_last_write_to_its_address),
        RUN_TEST(write_may_cover_the_address_or_a_part_of_the_range),
        RUN_TEST(write_before_the_wait_still_orders_it),
        RUN_TEST(waits_back_to_back_keep_their_own_writes),
        RUN_TEST(polling_for_a_write_is_waiting),
        RUN_TEST(lock_among_ranks_is_charged_to_its_holder),
        RUN_TEST(transfer_waits_for_the_attention_of_its_target),
        RUN_TEST(slow_transfer_is_not_blamed_on_its_target),
        RUN_TEST(flush_needs_attention_only_for_what_is_under_way),
        RUN_TEST(traffic_names_kinds_and_objects),
        RUN_TEST(get_takes_a_round_trip_and_a_put_only_its_bytes),
        RUN_TEST(flush_takes_a_round_trip_if_anything_is_under_way),
        RUN_TEST(only_locks_among_ranks_use_the_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
