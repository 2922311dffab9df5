/* Well-formed records whose operations make no sense. The sanitizers watch the analysis. */
#include "support/prediction.h"
#include "support/senseless_run.h"

enum {
    RUNS = 60,
    EXCHANGES = 150
};

static void assert_analysis_ends(void)
{
    assert_answer("SELECT count(*) FROM run", "1");
    assert_answer("SELECT count(*) >= 0 FROM events", "1");
    assert_answer("SELECT name FROM efficiency WHERE value IS NULL", "");
    assert_answer("SELECT count(*) >= 0 FROM structure, (SELECT count(*) FROM counter_ratios), "
                  "(SELECT count(*) FROM io), (SELECT count(*) FROM allocations)",
                  "1");
    assert_answer("SELECT path FROM structure WHERE total_s IS NULL", "");
    glance_and_branch();
    double time;
    pl_error_destroy(try_to_predict((struct changes){.balance = "main", .latency = 5}, &time));
}

static void random_operations_are_survived(void **state)
{
    (void)state;
    for (uint64_t run = 0; run < RUNS; run++) {
        given_senseless_run(run);
        if (run % 3 == 0)
            open_window(50, 250);
        assert_analysis_ends();
    }
}

static void random_exchanges_are_survived(void **state)
{
    (void)state;
    static const char *const kinds[] = {"crash", "deadlock", "collective_mismatch",
                                        "leaked_request"};
    PL_AUTO_BUFFER found = {0};
    for (uint64_t run = 0; run < EXCHANGES; run++) {
        given_senseless_exchange(run);
        assert_no_error(try_to_open(IN_MEMORY));
        pl_buffer_printf(&found, "%s; ", answer("SELECT DISTINCT kind FROM problems"));
        glance_and_branch();
    }
    for (size_t i = 0; i < PL_COUNT(kinds); i++)
        assert_non_null(strstr(pl_buffer_text(&found), kinds[i]));
}

static void thread_may_start_in_an_unknown_group(void **state)
{
    (void)state;
    given("r0 1..2 Create\n r0.1 5..5 Start group=7\n");
    assert_analysis_ends();
}

static void threads_may_start_and_join_each_other(void **state)
{
    (void)state;
    given("r0.1 5..5 Start id=1 + Create id=2\n r0.1 6..6 Join id=2\n r0.1 6..6 Exit id=1\n"
          "r0.2 5..5 Start id=2 + Create id=1\n r0.2 6..6 Join id=1\n r0.2 6..6 Exit id=2\n");
    assert_analysis_ends();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(random_operations_are_survived),
        RUN_TEST(random_exchanges_are_survived),
        RUN_TEST(thread_may_start_in_an_unknown_group),
        RUN_TEST(threads_may_start_and_join_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
