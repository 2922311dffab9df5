/* What is found without a trace must not depend on how much of the run's past was kept. */
#include "support/fixture.h"

#define PROBLEMS "SELECT kind, rank, line FROM problems ORDER BY 1, 2, 3"

static const struct run_plan KILLED_RUNS[] = {
    {RUN_IN_RINGS},
    {RUN_UNCLOSED},
    {RUN_KILLED}, /* read from its closing checkpoint */
    {RUN_KILLED, .trace_limit = 2000},
    {RUN_UNCLOSED, .trace_limit = 2000}, /* read from its tail */
    {RUN_UNCLOSED, .trace_limit = 40000},
};

/* From time 10 to 100,000: messages under more tags than there are classes, and collectives. */
static void add_long_past(pl_buffer *script)
{
    for (int i = 0, now = 10; i < 4000; i++, now += 10)
        for (int rank = 0; rank < 2; rank++)
            pl_buffer_printf(script, "r%d %d..%d %s peer=%d tag=%d\n r%d %d..%d Barrier\n", rank,
                             now, now + 2, rank == i % 2 ? "Send" : "Recv", !rank, 100 + i, rank,
                             now + 3, now + 5);
}

static void assert_in_all_runs(const char *start, const char *end, const char *sql,
                               const char *expected)
{
    PL_AUTO_BUFFER script = {0};
    pl_buffer_printf(&script, "%s", start);
    add_long_past(&script);
    pl_buffer_printf(&script, "%s r0 2000000 work\n", end);
    for (size_t i = 0; i < PL_COUNT(KILLED_RUNS); i++) {
        given_plan(KILLED_RUNS[i], pl_buffer_text(&script));
        assert_answer(sql, expected);
        assert_int_equal(answer_number("SELECT count(*) FROM unverified WHERE detail LIKE 'past%'"),
                         KILLED_RUNS[i].trace_limit != 0);
    }
}

static void early_message_keeps_its_tag(void **state)
{
    (void)state;
    assert_in_all_runs("r1 1..2 Bsend peer=0 tag=7 @main:2\n",
                       "r0 100000.. Recv peer=1 tag=8 @main:3\n r1 100000.. Barrier @main:4\n",
                       "SELECT kind, line, detail LIKE '%sends tag 7 in %' "
                       "FROM problems",
                       "deadlock 3 1; deadlock 4 0");
}

static void early_message_still_meets_a_receive(void **state)
{
    (void)state;
    assert_in_all_runs("r1 1..2 Bsend peer=0 tag=7\n",
                       "r0 100000.. Recv peer=1 tag=7\n r1 100000.. Barrier\n", PROBLEMS, "");
}

static void early_request_is_still_awaited(void **state)
{
    (void)state;
    assert_in_all_runs("r0 1..2 IRecv peer=1 tag=7\n",
                       "r0 100000.. Wait @main:3\n r1 100000.. Barrier @main:4\n", PROBLEMS,
                       "deadlock 0 3; deadlock 1 4");
}

static void early_lock_is_still_held(void **state)
{
    (void)state;
    assert_in_all_runs("r1 1..2 RemoteLock at=64\n",
                       "r0 100000.. RemoteLock at=64 @main:3\n r1 100000.. Barrier @main:4\n",
                       PROBLEMS, "deadlock 0 3; deadlock 1 4");
}

static void unreceived_message_is_found_past_the_limit(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    add_long_past(&script);
    pl_buffer_printf(&script, "r1 100000..100001 Bsend peer=0 tag=7 @main:2\n");
    given_plan((struct run_plan){.trace_limit = 2000}, pl_buffer_text(&script));
    assert_answer(PROBLEMS, "unreceived_message 1 2");
}

enum {
    GROUPS = 500
};

/* Rank 1 sends to rank 0 in each. `freeing` has a bit for each rank that frees them. */
static void given_many_groups(struct run_plan plan, unsigned freeing, const char *end)
{
    PL_AUTO_BUFFER script = {0};
    pl_buffer_printf(&script, "r1 1..2 Bsend peer=0 tag=7 @main:2\n");
    for (int group = 2, now = 10; group < 2 + GROUPS; group++, now += 10) {
        pl_buffer_printf(&script, "group %d 0,1\n", group);
        for (int rank = 0; rank < 2; rank++) {
            pl_buffer_printf(&script, "r%d %d..%d %s peer=%d group=%d\n", rank, now, now + 2,
                             rank ? "Send" : "Recv", !rank, group);
            pl_buffer_printf(&script, "r%d %d..%d Barrier group=%d\n", rank, now + 3, now + 5,
                             group);
            if (freeing >> rank & 1)
                pl_buffer_printf(&script, "r%d %d free group=%d\n", rank, now + 6, group);
        }
    }
    pl_buffer_printf(&script, "%s r0 2000000 work\n", end);
    given_plan(plan, pl_buffer_text(&script));
}

static void freed_groups_leave_neither_rows_nor_alarms(void **state)
{
    (void)state;
    for (unsigned freeing = 0; freeing < 4; freeing++) {
        given_many_groups((struct run_plan){.trace_limit = 2000}, freeing, "");
        assert_answer(PROBLEMS, "unreceived_message 1 2");
    }
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    assert_no_error(pl_run_glance(run_path(), &run));
    PL_EACH (thread, run->threads) {
        assert_in_range((*thread)->state->fold.ledger.channels.count, 1, GROUPS / 10);
        assert_in_range((*thread)->state->fold.ledger.meetings.count, 1, GROUPS / 10);
    }
}

static void deadlock_is_found_after_many_freed_groups(void **state)
{
    (void)state;
    for (size_t i = 0; i < PL_COUNT(KILLED_RUNS); i++) {
        given_many_groups(KILLED_RUNS[i], 3,
                          "r0 100000.. Recv peer=1 @main:3\n r1 100000.. Barrier @main:4\n");
        assert_answer(PROBLEMS, "deadlock 0 3; deadlock 1 4");
    }
}

/* Its message is on its way, but the sender's ledger no longer says so. */
static void receive_in_a_group_that_the_sender_forgot_is_no_deadlock(void **state)
{
    (void)state;
    for (size_t i = 0; i < PL_COUNT(KILLED_RUNS); i++) {
        given_many_groups(KILLED_RUNS[i], 2,
                          "r1 90000..90001 Bsend peer=0 group=2\n"
                          "r0 100000.. Recv peer=1 group=2\n r1 100000.. Barrier\n");
        assert_answer(PROBLEMS, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(early_message_keeps_its_tag),
        RUN_TEST(early_message_still_meets_a_receive),
        RUN_TEST(early_request_is_still_awaited),
        RUN_TEST(early_lock_is_still_held),
        RUN_TEST(unreceived_message_is_found_past_the_limit),
        RUN_TEST(freed_groups_leave_neither_rows_nor_alarms),
        RUN_TEST(deadlock_is_found_after_many_freed_groups),
        RUN_TEST(receive_in_a_group_that_the_sender_forgot_is_no_deadlock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
