/* The statistics of diff, and the model of scaling. */
#include <math.h>

#include "compare/model.h"
#include "compare/statistics.h"
#include "support/fixture.h"
#include "support/random.h"

static double uniform(uint64_t *seed)
{
    return (random_below(seed, 1000000) + 0.5) / 1000000;
}

static void tails_are_those_of_the_tables(void **state)
{
    (void)state;
    assert_within(pl_student_tails(1, 1), 0.5, 1e-9);
    assert_within(pl_student_tails(12.706, 1), 0.05, 1e-5);
    assert_within(pl_student_tails(2.776, 4), 0.05, 1e-4);
    assert_within(pl_student_tails(3.169, 10), 0.01, 1e-5);
    assert_within(pl_student_tails(1.962, 1000), 0.05, 1e-4);
    assert_within(pl_student_tails(0, 7), 1, 1e-12);
}

static void discoveries_step_up(void **state)
{
    (void)state;
    assert_true(pl_discovery_threshold((double[]){0.9, 0.03, 0.02, 0.021}, 4, 0.05) == 0.03);
    assert_true(pl_discovery_threshold((double[]){0.9, 0.03}, 2, 0.05) < 0);
}

static void noise_is_seldom_taken_for_a_change(void **state)
{
    (void)state;
    uint64_t seed = 1;
    double alarms = 0;
    for (int trial = 0; trial < 4000; trial++) {
        struct pl_series sides[2] = {0};
        int before = 1 + trial % 5;
        for (int run = 0; run < before + 4; run++)
            pl_add_to_series(&sides[run < before],
                             10 + sqrt(-2 * log(uniform(&seed))) * cos(2 * M_PI * uniform(&seed)));
        alarms += pl_chance_of_difference(&sides[0], &sides[1]) <= 0.05;
    }
    assert_within(alarms / 4000, 0.05, 0.02);
}

static double true_time(const double *law, double workers)
{
    return 100 / workers + law[0] + law[1] * pow(workers, law[2]);
}

/* The powers of these laws are mostly not among the model's. */
static void the_range_holds_the_truth(void **state)
{
    (void)state;
    uint64_t seed = 2;
    int held = 0;
    for (int trial = 0; trial < 300; trial++) {
        const double law[] = {5 * uniform(&seed), uniform(&seed), uniform(&seed)};
        struct pl_point points[5];
        size_t count = 3 + (size_t)trial % 3;
        for (size_t i = 0; i < count; i++) {
            double workers = 1 << i;
            points[i] = (struct pl_point){
                workers, true_time(law, workers) * (0.98 + 0.04 * uniform(&seed)), NAN};
        }
        double workers = 4 * points[count - 1].workers;
        struct pl_model model = pl_fit_model(points, count);
        struct pl_estimate range = pl_extrapolate(&model, points, count, workers);
        assert_true(0 < range.low && range.low <= range.seconds && range.seconds <= range.high);
        assert_true(range.high < 10 * range.low);
        held += range.low <= true_time(law, workers) && true_time(law, workers) <= range.high;
    }
    assert_in_range(held, 294, 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_are_those_of_the_tables),
        cmocka_unit_test(discoveries_step_up),
        cmocka_unit_test(noise_is_seldom_taken_for_a_change),
        cmocka_unit_test(the_range_holds_the_truth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
