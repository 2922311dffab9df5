/* Runs as a whole: their events, their ends, the trace limit, and what is refused. */
#include <unistd.h>

#include "base/files.h"
#include "format/manifest.h"
#include "support/fixture.h"

static void events_list_calls_and_runs_of_polls(void **state)
{
    (void)state;
    given("r0 1..2 IRecv peer=1 tag=4 bytes=8 any_peer\n"
          "r0 10..30 Test polls=5 each=2\n"
          "r0 30..33 Test\n"
          "r1 20..21 Send peer=0 tag=4 bytes=8 @main:2>f:3\n");
    for (int stored = 0; stored < 2; stored++) {
        assert_no_error(try_to_open(WHOLE_RUN));
        assert_answer("SELECT rank, start_s, end_s, path, peer, bytes, calls, inside_s, outcome "
                      "FROM events",
                      "0 1 2 main;IRecv - 0 1 1 done; 0 10 30 main;Test - 0 5 10 nothing_found; "
                      "0 30 33 main;Test 1 8 1 3 done; 1 20 21 main;f;Send 0 8 1 1 done");
    }
    assert_answer("SELECT start_s FROM events WHERE rank = 0 AND start_s <= 10e-6", "1; 10");
    assert_answer("SELECT start_s FROM events WHERE end_s < 25e-6", "1; 20");
    assert_answer("SELECT count(*) FROM events a JOIN events b ON b.rank = a.peer", "4");
    assert_answer("SELECT ended, exit_status, wall_s, ranks, calls, clock_error_s FROM run",
                  "finished 0 33 2 8 0");
}

static void killed_run_shows_the_call_that_each_rank_was_in(void **state)
{
    (void)state;
    static const char *const ends[] = {
        [RUN_KILLED] = "failed", [RUN_UNCLOSED] = "unknown", [RUN_IN_RINGS] = "unknown"};
    for (enum run_fate fate = RUN_KILLED; fate <= RUN_IN_RINGS; fate++) {
        given_plan((struct run_plan){.fate = fate}, "r0 10..31 Recv peer=1\n"
                                                    "r0 40.. Recv peer=1 tag=7 @main:8\n"
                                                    "r1 30..31 Send peer=0\n"
                                                    "r1 100 work\n");
        assert_answer("SELECT ended FROM run", ends[fate]);
        assert_answer("SELECT rank, name, line, start_s, end_s, peer, tag FROM unfinished",
                      "0 Recv 8 40 100 1 7");
        assert_answer("SELECT outcome FROM events WHERE rank = 0", "done; unfinished");
        assert_answer("SELECT sum(self_s) FROM profile GROUP BY rank", "100; 100");
        assert_waits("0 late_sender Recv 1 20");
        assert_notices(fate == RUN_KILLED ? "unfinished_calls 1"
                                          : "unclosed_files 2; unfinished_calls 1");
    }
}

static void profile_stays_exact_past_the_trace_limit(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int time = 0; time < 10000; time += 10)
        pl_buffer_printf(&script, "r0 %d..%d Recv peer=1 bytes=8\n r1 %d..%d Send peer=0 bytes=8\n",
                         time, time + 5, time + 3, time + 4);
    for (enum run_fate fate = RUN_FINISHED; fate <= RUN_UNCLOSED; fate++) {
        given_plan((struct run_plan){.fate = fate, .trace_limit = 2000}, pl_buffer_text(&script));
        assert_int_equal(access(run_file("processes/p0.tail"), F_OK) == 0, fate == RUN_UNCLOSED);
        assert_answer("SELECT calls, total_s FROM profile WHERE calls", "1000 5000; 1000 1000");
        assert_answer("SELECT messages, bytes FROM traffic", "1000 8000");
        assert_in_range(answer_number("SELECT count(*) FROM events"), 200, 1000);
        assert_answer("SELECT count + (SELECT count(*) FROM events), detail LIKE '%--trace-limit%' "
                      "FROM notices WHERE name = 'dropped_events'",
                      "2000 1");
        assert_answer("SELECT count(*) FROM notices WHERE name IN "
                      "('unmatched_messages', 'damaged_files')",
                      "0");
        assert_answer(
            "SELECT round(wait_s / count, 9), count >= CAST(traced_until_s / 10e-6 AS INT) "
            "FROM waits, run",
            "3 1");
    }
}

static void limit_that_leaves_no_trace_keeps_the_profile(void **state)
{
    (void)state;
    given_plan((struct run_plan){.trace_limit = 1}, "r0 1..4 Barrier\n r1 3..4 Barrier\n");
    assert_answer("SELECT total_s FROM profile WHERE calls", "3; 1");
    assert_notices("dropped_events 2");
}

static void stored_tables_follow_the_runs_files(void **state)
{
    (void)state;
    given("r0 1..2 Write\n r1 1..2 Write\n");
    assert_notices("");
    assert_int_equal(unlink(run_file("processes/p1.log")), 0);
    assert_no_error(pl_manifest_add_status(run_path(), 3));
    assert_no_error(try_to_open(WHOLE_RUN));
    assert_notices("missing_ranks 1");
    assert_answer("SELECT ended, exit_status FROM run", "failed 3");
}

static void full_disk_is_explained(void **state)
{
    (void)state;
    given("r0 1..2 Write\n");
    assert_no_error(pl_replace_file(run_file("processes/p0" PL_STOPPED_ENDING "028"), "", 0));
    assert_answer("SELECT name FROM notices WHERE detail LIKE '%disk is full%'",
                  "measuring_stopped");
    assert_int_equal(unlink(run_file("processes/p0.log")), 0);
    assert_error_says(try_to_open(WHOLE_RUN), "the disk is full");
}

static void what_cannot_be_read_is_refused_with_the_reason(void **state)
{
    (void)state;
    static const char newer[] = "parlens run format 999\n";
    given("");
    assert_error_says(try_to_open(WHOLE_RUN), "no process was measured");
    assert_no_error(pl_replace_file(run_file(PL_MANIFEST_FILE), newer, strlen(newer)));
    assert_error_says(try_to_open(WHOLE_RUN), "has format 999");
    assert_int_equal(unlink(run_file(PL_MANIFEST_FILE)), 0);
    assert_error_says(try_to_open(WHOLE_RUN), "is not a run");
}

static void queries_can_only_read(void **state)
{
    (void)state;
    given("r0 1..2 Write\n");
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    sqlite3_stmt *statement = NULL;
    assert_no_error(pl_tables_open(run_path(), &WHOLE_RUN, true, &tables));
    assert_error_says(pl_tables_prepare(tables, "DELETE FROM run", &statement), "only read");
    assert_error_says(pl_tables_prepare(tables, "ATTACH ':memory:' AS x", &statement), "only read");
    assert_error_says(pl_tables_prepare(tables, "SELECT 1; SELECT 2", &statement), "more than one");
    assert_error_says(pl_tables_prepare(tables, "SELECT 1; nonsense", &statement), "more than one");
    assert_error_says(pl_tables_prepare(tables, " -- nothing", &statement), "empty");
    assert_error_says(pl_tables_prepare(tables, "SELECT * FROM x", &statement), "no such table");
    assert_answer("SELECT 1; -- a comment", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(events_list_calls_and_runs_of_polls),
        RUN_TEST(killed_run_shows_the_call_that_each_rank_was_in),
        RUN_TEST(profile_stays_exact_past_the_trace_limit),
        RUN_TEST(limit_that_leaves_no_trace_keeps_the_profile),
        RUN_TEST(stored_tables_follow_the_runs_files),
        RUN_TEST(full_disk_is_explained),
        RUN_TEST(what_cannot_be_read_is_refused_with_the_reason),
        RUN_TEST(queries_can_only_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
