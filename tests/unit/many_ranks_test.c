/* Deadlocks and races among so many ranks that a quadratic step would show. */
#include "support/fixture.h"

enum {
    MANY = 10000
};

static void given_many(pl_buffer *script)
{
    given_plan((struct run_plan){RUN_UNCLOSED}, pl_buffer_text(script));
    assert_no_error(try_to_open(IN_MEMORY));
}

/* Each rank has sent before it received, and then waits for its neighbour for good. */
static void ring_is_one_deadlock(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = 0; rank < MANY; rank++) {
        int before = (rank + MANY - 1) % MANY;
        pl_buffer_printf(&script, "r%d 1..2 Send peer=%d @main:2\n", rank, (rank + 1) % MANY);
        pl_buffer_printf(&script, "r%d 3..4 Recv peer=%d @main:3\n", rank, before);
        pl_buffer_printf(&script, "r%d 5.. Recv peer=%d @main:4\n", rank, before);
    }
    pl_buffer_printf(&script, "r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT kind, line, count(DISTINCT rank) FROM problems GROUP BY id",
                  "deadlock 4 10000; possible_deadlock 2 10000");
    assert_answer("SELECT awaited_ranks FROM status WHERE rank IN (0, 5000)", "9999; 4999");
}

/* The master takes a message of each by a request, and none of their second ones. */
static void all_workers_race_and_then_hang(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = MANY; rank; rank--) {
        pl_buffer_printf(&script, "r%d 1..2 Send peer=0 @main:2\n", rank);
        pl_buffer_printf(&script, "r%d 3.. Ssend peer=0 tag=1 @main:3\n", rank);
        pl_buffer_printf(&script, "r0 3..3 IRecv peer=%d any_peer @main:4\n", rank);
    }
    for (int request = MANY; request; request--)
        pl_buffer_printf(&script, "r0 4..4 Wait request=%d @main:5\n", request);
    pl_buffer_printf(&script, "r0 5.. Recv any_peer @main:6\n r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT id, kind, line, count(*) FROM problems GROUP BY 1, 3",
                  "1 deadlock 3 10000; 1 deadlock 6 1; "
                  "2 message_race 2 10000; 2 message_race 4 1");
    assert_answer("SELECT detail LIKE '%from ranks 1-10000;%' FROM problems WHERE line = 4", "1");
}

/* The master has posted a receive for each worker, with a tag that none of them sends. */
static void master_awaits_another_tag_from_all(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = MANY; rank; rank--) {
        pl_buffer_printf(&script, "r%d 3.. Ssend peer=0 tag=1 @main:3\n", rank);
        pl_buffer_printf(&script, "r0 3..3 IRecv peer=%d tag=2 @main:4\n", rank);
    }
    pl_buffer_printf(&script, "r0 5.. Recv peer=1 tag=2 @main:6\n r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT count(*) FROM status WHERE awaited_ranks = '0'", "10000");
    assert_answer("SELECT rank, line FROM problems WHERE kind = 'deadlock' AND rank < 2",
                  "0 6; 1 3");
}

/* The same with wildcards, so that every receive concerns every sender. */
static void master_awaits_another_tag_from_any(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = MANY; rank; rank--) {
        pl_buffer_printf(&script, "r%d 3.. Ssend peer=0 tag=1 @main:3\n", rank);
        pl_buffer_printf(&script, "r0 3..3 IRecv any_peer tag=2 @main:4\n");
    }
    pl_buffer_printf(&script, "r0 5.. Recv any_peer tag=2 @main:6\n r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT line, count(*) FROM problems WHERE kind = 'deadlock' GROUP BY line",
                  "3 10000; 6 1");
    assert_answer("SELECT detail LIKE '%the tag differs%' FROM problems WHERE line = 6", "1");
}

static void every_rank_takes_itself_for_the_root(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = 0; rank < MANY; rank++)
        pl_buffer_printf(&script, "r%d 3.. Reduce root=%d needy @main:3\n", rank, rank);
    pl_buffer_printf(&script, "r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT count(*), count(DISTINCT id) FROM problems WHERE kind = 'deadlock' AND "
                  "detail LIKE '% has root %, and this call has root ' || rank",
                  "10000 1");
}

static void every_rank_wants_its_neighbours_lock(void **state)
{
    (void)state;
    PL_AUTO_BUFFER script = {0};
    for (int rank = 0; rank < MANY; rank++) {
        pl_buffer_printf(&script, "r%d 1..2 RemoteLock at=%d @main:2\n", rank, 8 * rank);
        pl_buffer_printf(&script, "r%d 3.. RemoteLock at=%d @main:3\n", rank,
                         8 * ((rank + 1) % MANY));
    }
    pl_buffer_printf(&script, "r0 1000000 work\n");
    given_many(&script);
    assert_answer("SELECT kind, line, count(*) FROM problems GROUP BY id", "deadlock 3 10000");
    assert_answer("SELECT awaited_ranks FROM status WHERE rank IN (0, 9999)", "1; 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(ring_is_one_deadlock),
        RUN_TEST(all_workers_race_and_then_hang),
        RUN_TEST(master_awaits_another_tag_from_all),
        RUN_TEST(master_awaits_another_tag_from_any),
        RUN_TEST(every_rank_takes_itself_for_the_root),
        RUN_TEST(every_rank_wants_its_neighbours_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
