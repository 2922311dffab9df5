/* What must hold of the analysis of any run, on simulated programs. */
#include "support/invariants.h"
#include "support/simulator.h"

enum {
    PROGRAMS = 12 /* for each test */
};

static const char *const FUNCTIONS[] = {"f0", "f1", "f2"};

/* Weights, and the lengths of polling loops, are single floats. */
static const double ROUNDING = 0.05;

static void assert_more_speed_never_loses(const char *function)
{
    double time = answer_number("SELECT wall_s - overhead_s FROM run");
    double halved = predict(.halve = function);
    double zeroed = predict(.zero = function);
    assert_true(halved <= time + ROUNDING);
    assert_true(zeroed <= halved + ROUNDING);
    assert_true(predict(.zero = function, .ideal_network = true) <= zeroed + ROUNDING);
}

static void times_add_up(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        double time = given_program(random_program(seed));
        assert_near(answer_number("SELECT wall_s - overhead_s FROM run"), time);
        assert_answer("SELECT name FROM notices WHERE name LIKE 'unmatched%'", "");
        assert_times_add_up();
    }
}

static void prediction_is_the_time_of_the_changed_program(void **state)
{
    (void)state;
    for (uint64_t seed = 1000; seed < 1000 + 3 * PROGRAMS; seed++) {
        struct program program = random_program(seed);
        given_program(program);
        program.halved = FUNCTIONS[seed % 3];
        program.ideal_network = seed % 2;
        assert_within(predict(.halve = program.halved, .ideal_network = program.ideal_network),
                      simulate(program), ROUNDING);
    }
}

static void compensation_gives_the_unmeasured_run(void **state)
{
    (void)state;
    static const char waits[] = "SELECT total(wait_s) FROM waits";
    for (uint64_t seed = 2000; seed < 2000 + PROGRAMS; seed++) {
        struct program program = random_program(seed);
        double time = given_program(program);
        double waited = answer_number(waits);
        program.has_costs = true;
        double measured = given_program(program);
        assert_near(answer_number("SELECT wall_s - overhead_s FROM run"), time);
        assert_within(answer_number(waits), waited, ROUNDING);
        assert_near(predict(.raw = true), measured);
        assert_times_add_up();
    }
}

static void times_add_up_in_cut_runs(void **state)
{
    (void)state;
    for (uint64_t seed = 3000; seed < 3000 + PROGRAMS; seed++) {
        struct program program = random_program(seed);
        program.rounds = 8;
        program.has_costs = seed % 2;
        program.trace_limit = 700;
        given_program(program);
        assert_answer("SELECT traced_until_s < wall_s FROM run", "1");
        assert_times_add_up();
        assert_more_speed_never_loses("main");
    }
}

static void times_add_up_in_killed_runs(void **state)
{
    (void)state;
    for (uint64_t seed = 4000; seed < 4000 + PROGRAMS; seed++) {
        struct program program = random_program(seed);
        program.has_costs = seed % 2;
        program.killed_at = (int64_t)(0.7 * simulate(program));
        given_program(program);
        assert_times_add_up();
        assert_more_speed_never_loses(FUNCTIONS[seed % 3]);
    }
}

static void causes_add_up_to_waits_in_a_window(void **state)
{
    (void)state;
    for (uint64_t seed = 5000; seed < 5000 + PROGRAMS; seed++) {
        int64_t quarter = (int64_t)given_program(random_program(seed)) / 4;
        open_window(quarter, 3 * quarter);
        assert_near(answer_number("SELECT total(time_s) FROM critical_path"), 2 * (double)quarter);
        assert_near(answer_number("SELECT total(direct_s + indirect_s) FROM causes"),
                    answer_number("SELECT total(wait_s) FROM waits"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(times_add_up),
        RUN_TEST(prediction_is_the_time_of_the_changed_program),
        RUN_TEST(compensation_gives_the_unmeasured_run),
        RUN_TEST(times_add_up_in_cut_runs),
        RUN_TEST(times_add_up_in_killed_runs),
        RUN_TEST(causes_add_up_to_waits_in_a_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
