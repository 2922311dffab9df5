/* Hosts whose clocks are wrong in known ways. The tables should show the true times. */
#include <math.h>
#include <stdio.h>

#include "support/fixture.h"
#include "support/random.h"

enum {
    ROUNDS = 400,
    ROUND_US = 25000,
    LATENCY_US = 20, /* the least; a message takes up to twice that */
};

static int64_t offset(uint32_t process, int64_t time)
{
    return time + (int64_t)(process * 3 % 5) * 70000000 - (process == 1 ? 500000000 : 0);
}

static int64_t linear_drift(uint32_t process, int64_t time)
{
    return offset(process, time) + time / 20000 * (process % 2 ? 1 : -1) * process;
}

/* Up to 60 parts in a million, either way, as under NTP. */
static int64_t changing_drift(uint32_t process, int64_t time)
{
    double wander = process ? 1e5 * sin((double)time * 0.6e-9 + process) : 0;
    return offset(process, time) + (int64_t)wander;
}

/* Each rank exchanges with the next, in a chain. A call's tag is its true start. */
static void given_chain(int hosts, script_clock *clock, enum run_fate fate, int lopsided_us)
{
    PL_AUTO_BUFFER script = {0};
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int step = 0; step < 2 * (hosts - 1); step++) {
            int time = 1000 + round * ROUND_US + step * 200;
            int sender = step / 2 + step % 2;
            int receiver = step / 2 + 1 - step % 2;
            int arrival = time + LATENCY_US + (int)random_below(&seed, LATENCY_US) +
                          (step % 2 ? lopsided_us : -lopsided_us);
            pl_buffer_printf(&script,
                             "r%1$d %3$d..%4$d Send peer=%2$d tag=%3$d\n"
                             "r%2$d %5$d..%6$d Recv peer=%1$d tag=%3$d\n",
                             sender, receiver, time, time + 1, time - 100, arrival);
        }
    }
    given_plan((struct run_plan){.fate = fate, .clock = clock}, pl_buffer_text(&script));
}

static void assert_no_message_arrives_before_it_left(void)
{
    assert_answer("SELECT count(*) FROM (SELECT total(end_s * (name = 'Recv')) - "
                  "total(start_s * (name = 'Send')) AS flight FROM events GROUP BY tag) "
                  "WHERE flight < 0",
                  "0");
}

/* The most by which two hosts disagree in one round. */
static double true_error(void)
{
    return answer_number("SELECT max(spread) FROM (SELECT max(start_s - tag * 1e-6) - "
                         "min(start_s - tag * 1e-6) AS spread FROM events WHERE name = 'Send' "
                         "GROUP BY tag / 25000)");
}

static void assert_corrected(int hosts, script_clock *clock, enum run_fate fate)
{
    given_chain(hosts, clock, fate, 0);
    double error = true_error();
    double stated = answer_number("SELECT clock_error_s FROM run");
    double allowed = (LATENCY_US + 2) * (hosts - 1);
    printf("%d hosts: wrong by %g us, stated %g us\n", hosts, error, stated);
    if (error > allowed || error > stated || stated > 2 * allowed)
        fail_msg("%d hosts: wrong by %g us, stated %g us", hosts, error, stated);
    assert_no_message_arrives_before_it_left();
    assert_answer("SELECT name FROM notices WHERE name <> 'repaired_times'", "");
    /* Stored tables must bring their corrections with them. */
    assert_no_error(try_to_open(WHOLE_RUN));
    assert_no_message_arrives_before_it_left();
}

static void offsets_are_removed(void **state)
{
    (void)state;
    assert_corrected(2, offset, RUN_FINISHED);
    assert_answer("SELECT count, round(wait_s / count, 5) FROM waits", "400 100; 400 100");
    assert_corrected(5, offset, RUN_FINISHED);
}

static void linear_drift_is_removed(void **state)
{
    (void)state;
    assert_corrected(2, linear_drift, RUN_FINISHED);
    assert_corrected(5, linear_drift, RUN_FINISHED);
}

static void changing_drift_is_removed(void **state)
{
    (void)state;
    assert_corrected(2, changing_drift, RUN_FINISHED);
    assert_corrected(5, changing_drift, RUN_FINISHED);
}

static void killed_run_is_corrected_too(void **state)
{
    (void)state;
    assert_corrected(3, changing_drift, RUN_KILLED);
}

static void stated_error_covers_latencies_that_differ_by_direction(void **state)
{
    (void)state;
    given_chain(5, offset, RUN_FINISHED, LATENCY_US - 2);
    assert_in_range(true_error(), 3 * LATENCY_US, answer_number("SELECT clock_error_s FROM run"));
}

static void barriers_alone_correct_clocks(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int time = 0; time < 1000000; time += 10000)
        for (int rank = 0; rank < 4; rank++)
            pl_buffer_printf(&script, "r%d %d..%d Barrier\n", rank,
                             time + (time / 10000 % 4 == rank ? 500 : 0), time + 500 + LATENCY_US);
    given_plan((struct run_plan){.clock = linear_drift}, pl_buffer_text(&script));
    double spread = answer_number("SELECT max(end_s) - min(end_s) FROM events WHERE end_s > 0.985");
    assert_true(spread <= LATENCY_US);
    assert_true(spread <= answer_number("SELECT clock_error_s FROM run"));
}

static void one_way_traffic_gives_order_but_no_bound(void **state)
{
    (void)state;
    given_plan((struct run_plan){.clock = offset},
               "r0 100..101 Send peer=1 tag=1\n r1 50..120 Recv peer=0 tag=1\n");
    assert_no_message_arrives_before_it_left();
    assert_answer("SELECT clock_error_s FROM run", "-");
    assert_notices("unchecked_clocks 1");
}

static int64_t step_back(uint32_t process, int64_t time)
{
    return time - (process && time >= 5000000 ? 300000 : 0);
}

static void order_is_enforced_where_no_line_fits(void **state)
{
    (void)state;
    given_plan((struct run_plan){.clock = step_back},
               "r1 4000..4001 Send peer=0 tag=1\n r0 3900..4020 Recv peer=1 tag=1\n"
               "r0 5400..5401 Send peer=1 tag=2\n r1 5350..5420 Recv peer=0 tag=2\n"
               "r1 5430..5431 Send peer=0 tag=3\n r0 5410..5450 Recv peer=1 tag=3\n"
               "r0 10000000 work\n");
    assert_no_message_arrives_before_it_left();
    assert_answer("SELECT name FROM notices", "repaired_times");
    assert_true(answer_number("SELECT clock_error_s FROM run") >= 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(offsets_are_removed),
        RUN_TEST(linear_drift_is_removed),
        RUN_TEST(changing_drift_is_removed),
        RUN_TEST(killed_run_is_corrected_too),
        RUN_TEST(stated_error_covers_latencies_that_differ_by_direction),
        RUN_TEST(barriers_alone_correct_clocks),
        RUN_TEST(one_way_traffic_gives_order_but_no_bound),
        RUN_TEST(order_is_enforced_where_no_line_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
