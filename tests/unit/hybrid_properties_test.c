/* What must hold of the analysis of any run, on simulated programs that mix the models. */
#include "support/hybrid_simulator.h"
#include "support/invariants.h"

enum {
    PROGRAMS = 16 /* for each test */
};

static double factor(const char *name)
{
    PL_AUTO_FREE char *sql = pl_format("SELECT value FROM efficiency WHERE name = '%s'", name);
    return answer_number(sql) / 1e6;
}

static void times_add_up(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        struct hybrid_program program = random_hybrid_program(seed);
        program.has_races = true;
        double time = given_hybrid_program(program);
        assert_near(answer_number("SELECT wall_s - overhead_s FROM run"), time);
        assert_answer("SELECT name FROM notices WHERE name LIKE 'unmatched%'", "");
        assert_times_add_up();
        assert_within(factor("load_balance") * factor("serialisation") * factor("transfer"),
                      factor("parallel"), 1e-6);
        if (*answer("SELECT 1 FROM efficiency WHERE name = 'thread'"))
            assert_within(factor("process") * factor("thread"), factor("parallel"), 1e-6);
    }
}

static void prediction_is_the_time_of_the_changed_program(void **state)
{
    (void)state;
    static const char *const functions[] = {"f0", "f1", "f2"};
    for (uint64_t seed = 1000; seed < 1000 + 2 * PROGRAMS; seed++) {
        struct hybrid_program program = random_hybrid_program(seed);
        given_hybrid_program(program);
        program.halved = functions[seed % 3];
        double predicted = 0;
        struct pl_error *error =
            try_to_predict((struct changes){.halve = program.halved}, &predicted);
        if (error)
            assert_error_says(error, program.halved); /* the program does not use it */
        else
            assert_within(predicted, simulate_hybrid(program), 0.05);
    }
}

static void add_costs(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    (void)identity;
    figures[PL_FIGURE_COST_INSIDE_CALL] = 300000;
    figures[PL_FIGURE_COST_OUTSIDE_CALL] = 400000 * (uint64_t)(process + 1);
}

static void times_add_up_without_the_cost_of_measuring(void **state)
{
    (void)state;
    for (uint64_t seed = 4000; seed < 4000 + PROGRAMS / 2; seed++) {
        struct hybrid_program program = random_hybrid_program(seed);
        program.plan.adjust = add_costs;
        given_hybrid_program(program);
        assert_answer("SELECT overhead_s > 0 FROM run", "1");
        assert_times_add_up();
    }
}

static void times_add_up_in_cut_runs(void **state)
{
    (void)state;
    for (uint64_t seed = 2000; seed < 2000 + PROGRAMS / 2; seed++) {
        struct hybrid_program program = random_hybrid_program(seed);
        program.rounds = 6;
        program.plan.trace_limit = 2500;
        given_hybrid_program(program);
        assert_times_add_up();
    }
}

static void causes_add_up_to_waits_in_a_window(void **state)
{
    (void)state;
    for (uint64_t seed = 3000; seed < 3000 + PROGRAMS / 2; seed++) {
        int64_t quarter = (int64_t)given_hybrid_program(random_hybrid_program(seed)) / 4;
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
        RUN_TEST(times_add_up_in_cut_runs),
        RUN_TEST(causes_add_up_to_waits_in_a_window),
        RUN_TEST(times_add_up_without_the_cost_of_measuring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
