/* One invented run at a time, in a temporary directory, and questions to its tables. */
#pragma once

#include "results/tables.h"
#include "support/cmocka_all.h"
#include "support/invented_run.h"

/* Removes the run after the test. */
#define RUN_TEST(test) cmocka_unit_test_teardown(test, forget_run)

int forget_run(void **state);

/* Each replaces the run. Its tables are opened by the first question. */
void given(const char *script);
void given_plan(struct run_plan plan, const char *script);

/* The run's directory, and a file in it. The second is valid until the next call. */
const char *run_path(void);
const char *run_file(const char *name);

/* Opens the tables afresh. The window is in microseconds. */
struct pl_error *try_to_open(struct pl_fill_options options);
void open_window(int64_t from, int64_t to);

/* Reads the run as `status` does, and as a replay of another branch does. Asserts no answer. */
void glance_and_branch(void);

#define WHOLE_RUN ((struct pl_fill_options){.window = PL_WHOLE_RUN})
/* Raw tables are not stored, which is quicker. */
#define IN_MEMORY ((struct pl_fill_options){.window = PL_WHOLE_RUN, .raw = true})

/* Columns are joined by spaces and rows by "; ". NULL is "-". Reals are taken for seconds, and
 * written as microseconds. Valid until the next question. */
const char *answer(const char *sql);
double answer_number(const char *sql);

#define assert_answer(sql, expected) assert_string_equal(answer(sql), expected)
#define assert_notices(expected) \
    assert_answer("SELECT name, count FROM notices ORDER BY 1", expected)
#define assert_waits(expected)                                                                   \
    assert_answer("SELECT rank, pattern, name, count, wait_s FROM waits ORDER BY 1, 2, line, 3", \
                  expected)

/* Of a run with one rank. */
#define assert_thread_waits(expected)                                                              \
    assert_answer("SELECT thread, pattern, name, count, wait_s FROM waits ORDER BY 1, 2, line, 3", \
                  expected)
#define assert_thread_causes(expected) \
    assert_answer("SELECT thread, name, direct_s, indirect_s FROM causes ORDER BY 1, 2", expected)
#define assert_critical_threads(expected)                                                         \
    assert_answer("SELECT rank, thread, name, total(time_s) FROM critical_path GROUP BY 1, 2, 3", \
                  expected)

#define assert_near(value, expected) assert_within(value, expected, 0.002)
#define assert_within(value, expected, margin) \
    check_within(value, expected, margin, #value, __LINE__)
void check_within(double value, double expected, double margin, const char *what, int line);

void assert_no_error(struct pl_error *error);

/* Destroys the error. */
void assert_error_says(struct pl_error *error, const char *part);
