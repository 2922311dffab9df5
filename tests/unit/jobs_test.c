/* Which processes are ranks, and of which job. Process n of a script has the pid 100 + n. */
#include "base/text.h"
#include "support/fixture.h"
#include "trace/directory.h"

#define PROCESSES "SELECT rank, process, pid FROM threads"

static const char FOUR[] = "r0 1..2 Write\n r1 1..2 Write\n r2 1..2 Write\n r3 1..2 Write\n";

static void script_two_ranks_and_a_child(uint32_t process, struct pl_identity *identity,
                                         uint64_t *figures)
{
    identity->start.realtime_ns += process;
    identity->ancestors[0] = process == 3 ? 102 : process ? 100 : 1;
    figures[PL_FIGURE_JOB_SIZE] = process == 1 || process == 2 ? 2 : 0;
    figures[PL_FIGURE_RANK] = process == 1;
}

static void launching_script_is_left_out_and_a_child_joins_its_rank(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = script_two_ranks_and_a_child}, FOUR);
    assert_answer(PROCESSES, "0 0 102; 0 1 103; 1 0 101");
    assert_notices("");
}

static void child_that_did_nothing_is_left_out(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = script_two_ranks_and_a_child},
               "r0 1 work\n r1 1 work\n r2 1 work\n r3 1 work\n");
    assert_answer(PROCESSES, "0 0 102; 1 0 101");
}

static void serial_family(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    identity->start.realtime_ns += process;
    identity->ancestors[0] = 99 + (int32_t)process;
    figures[PL_FIGURE_JOB_SIZE] = 0;
}

static void serial_program_is_rank_zero(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = serial_family}, FOUR);
    assert_answer(PROCESSES, "0 0 100; 0 1 101; 0 2 102; 0 3 103");
}

static void launched_serial_copies(uint32_t process, struct pl_identity *identity,
                                   uint64_t *figures)
{
    identity->launcher_rank = 2 - (int32_t)process;
    identity->launcher_size = 4;
    figures[PL_FIGURE_JOB_SIZE] = 0;
}

static void launcher_numbers_the_ranks_where_no_runtime_does(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = launched_serial_copies}, FOUR);
    assert_answer(PROCESSES, "0 0 102; 1 0 101; 2 0 100");
    assert_notices("missing_ranks 1");
}

static void jobs_in_turn(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    identity->start.realtime_ns += process;
    figures[PL_FIGURE_JOB_SIZE] = 2;
    figures[PL_FIGURE_RANK] = process % 2;
}

static void second_rank_zero_starts_a_second_job(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = jobs_in_turn}, FOUR);
    assert_answer(PROCESSES, "0 0 100; 1 0 101");
    assert_notices("other_jobs 1");
}

static void jobs_side_by_side(uint32_t process, struct pl_identity *identity, uint64_t *figures)
{
    jobs_in_turn(process, identity, figures);
    identity->job = process == 0 || process == 3 ? 71 : 72;
}

static void each_job_becomes_a_run_of_its_own(void **state)
{
    (void)state;
    given_plan((struct run_plan){.adjust = jobs_side_by_side}, FOUR);
    pl_texts others PL_CLEANUP(pl_texts_deinit) = {0};
    assert_no_error(pl_split_jobs(run_path(), &others));
    assert_answer(PROCESSES, "0 0 100; 1 0 103");
    assert_notices("");
    assert_int_equal(others.count, 1);
    PL_EACH (path, others) {
        struct pl_run *second PL_CLEANUP(pl_run_release) = NULL;
        assert_string_equal(pl_base_name(*path), "app-job2.parlens");
        assert_no_error(pl_run_open(*path, NULL, &second));
        assert_int_equal(second->processes.count, 2);
        assert_int_equal(second->processes.at[0]->identity.pid, 102);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(launching_script_is_left_out_and_a_child_joins_its_rank),
        RUN_TEST(child_that_did_nothing_is_left_out),
        RUN_TEST(serial_program_is_rank_zero),
        RUN_TEST(launcher_numbers_the_ranks_where_no_runtime_does),
        RUN_TEST(second_rank_zero_starts_a_second_job),
        RUN_TEST(each_job_becomes_a_run_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
