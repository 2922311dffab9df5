/* The team's primitives, and that results do not depend on the team. */
#include <sched.h>
#include <stdatomic.h>

#include "base/text.h"
#include "graph/follow.h"
#include "support/hybrid_simulator.h"
#include "support/senseless_run.h"
#include "support/simulator.h"

static const uint32_t SIZES[] = {1, 2, 3, 5, 8};

/* Members only count what is wrong, since cmocka's assertions are for one thread. */
struct verdict {
    atomic_uint members, mistakes;
};

static void assert_teams_agree(pl_team_work *work)
{
    for (size_t i = 0; i < PL_COUNT(SIZES); i++) {
        struct verdict verdict = {0};
        pl_team_of_threads(SIZES[i], work, &verdict);
        assert_int_equal(verdict.members, SIZES[i]);
        assert_int_equal(verdict.mistakes, 0);
    }
}

static void write_and_read(struct pl_team *team, void *context)
{
    struct verdict *verdict = context;
    for (uint32_t to = 0; to < team->size; to++)
        pl_buffer_varint(&team->out[to], 100 * team->own + to);
    pl_team_exchange(team);
    for (uint32_t from = 0; from < team->size; from++) {
        struct pl_cursor letter = pl_team_letter(team, from);
        verdict->mistakes += pl_cursor_varint(&letter) != 100 * from + team->own;
        verdict->mistakes += pl_cursor_left(&letter) != 0;
    }
    pl_team_exchange(team);
    for (uint32_t from = 0; from < team->size; from++)
        verdict->mistakes += team->in[from].count != 0;
    uint8_t own = (uint8_t)(7 + team->own);
    struct pl_cursor leaders = pl_team_broadcast(team, &own, 1);
    verdict->mistakes += !pl_cursor_copy(&leaders, &own, 1) || own != 7;
    verdict->members++;
}

static void letters_arrive_once(void **state)
{
    (void)state;
    assert_teams_agree(write_and_read);
}

static void reduce(struct pl_team *team, void *context)
{
    struct verdict *verdict = context;
    int64_t size = team->size;
    for (int64_t count = 0; count < 10; count++) {
        int64_t sums[10];
        int64_t most[10];
        for (int64_t i = 0; i < count; i++) {
            sums[i] = i * (team->own + 1);
            most[i] = team->own == i % size ? -i : -100;
        }
        pl_team_reduce(team, PL_REDUCE_SUM, sums, (size_t)count);
        pl_team_reduce(team, PL_REDUCE_MAX, most, (size_t)count);
        for (int64_t i = 0; i < count; i++)
            verdict->mistakes += sums[i] != i * size * (size + 1) / 2 || most[i] != -i;
    }
    verdict->members++;
}

static void all_get_the_sum_and_the_greatest(void **state)
{
    (void)state;
    assert_teams_agree(reduce);
}

/* Nobody has work of their own, but a token goes round twice. */
static void pass_token(struct pl_team *team, void *context)
{
    struct verdict *verdict = context;
    pl_buffer *next = &team->out[(team->own + 1) % team->size];
    unsigned seen = 0;
    if (!team->own)
        pl_buffer_varint(next, 2 * (uint64_t)team->size);
    for (struct pl_rounds rounds = PL_FIRST_ROUND; pl_team_round(team, &rounds, INT64_MAX);) {
        struct pl_cursor letter = pl_team_letter(team, (team->own + team->size - 1) % team->size);
        uint64_t left = pl_cursor_varint(&letter);
        seen += left > 0;
        if (left > 1)
            pl_buffer_varint(next, left - 1);
    }
    verdict->mistakes += seen != 2;
    verdict->members++;
}

static void rounds_last_while_letters_are_under_way(void **state)
{
    (void)state;
    assert_teams_agree(pass_token);
}

/* The leader takes steps of 1, and the others steps of 10. */
static void race(struct pl_team *team, void *context)
{
    struct verdict *verdict = context;
    struct pl_rounds rounds = PL_FIRST_ROUND;
    int64_t position = 0;
    int64_t round = 0;
    do {
        position += !rounds.may_work || position == 100 ? 0 : team->own ? 10 : 1;
        verdict->mistakes += position > ++round + 20;
    } while (pl_team_round(team, &rounds, position < 100 ? position : INT64_MAX));
    verdict->mistakes += position != 100 || round != 100;
    verdict->members++;
}

static void no_member_gets_far_ahead(void **state)
{
    (void)state;
    assert_teams_agree(race);
}

static void count_task(size_t index, void *counts)
{
    ((atomic_uint *)counts)[index]++;
}

static void each_task_runs_once(void **state)
{
    (void)state;
    atomic_uint counts[101] = {0};
    pl_run_tasks(0, count_task, counts);
    pl_run_tasks(100, count_task, counts);
    for (size_t i = 0; i < PL_COUNT(counts); i++)
        assert_int_equal(counts[i], i < 100);
}

/* Tables */

struct analysis {
    struct pl_fill_options options;
    struct pl_error *error;
    pl_texts rows;
};

/* Every row that is stored, to the last bit. */
static void read_rows(sqlite3 *database, pl_texts *out)
{
    sqlite3_stmt *names = NULL;
    sqlite3_prepare_v2(database, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage",
                       -1, &names, NULL);
    while (sqlite3_step(names) == SQLITE_ROW) {
        PL_AUTO_FREE char *sql = pl_format("SELECT * FROM %s", sqlite3_column_text(names, 0));
        sqlite3_stmt *row = NULL;
        sqlite3_prepare_v2(database, sql, -1, &row, NULL);
        while (sqlite3_step(row) == SQLITE_ROW) {
            PL_AUTO_BUFFER text = {0};
            pl_buffer_printf(&text, "%s:", sql);
            for (int i = 0; i < sqlite3_column_count(row); i++) {
                int type = sqlite3_column_type(row, i);
                if (type == SQLITE_FLOAT)
                    pl_buffer_printf(&text, " %.17g", sqlite3_column_double(row, i));
                else
                    pl_buffer_printf(&text, " %s",
                                     type == SQLITE_NULL || type == SQLITE_BLOB
                                         ? "-"
                                         : (const char *)sqlite3_column_text(row, i));
            }
            PL_PUSH(*out, pl_copy_text(pl_buffer_text(&text)));
        }
        sqlite3_finalize(row);
    }
    sqlite3_finalize(names);
}

static void analyse(struct analysis *analysis)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    analysis->error = pl_tables_open(run_path(), &analysis->options, true, &tables);
    /* Whoever first reads what a team has stored adds the problems. */
    if (!analysis->error && analysis->options.team) {
        pl_tables_close(tables);
        analysis->error =
            pl_tables_open(run_path(), &(struct pl_fill_options){PL_WHOLE_RUN}, false, &tables);
    }
    if (!analysis->error)
        read_rows(tables->database, &analysis->rows);
}

static void take_part(struct pl_team *team, void *context)
{
    struct analysis *analysis = context;
    if (team->own) {
        pl_follow(team);
        return;
    }
    analysis->options.team = team;
    analyse(analysis);
    pl_dismiss(team);
}

/* Releases the rows of `other`. */
static void assert_same(const struct analysis *alone, struct analysis *other)
{
    assert_no_error(alone->error);
    assert_no_error(other->error);
    assert_true(alone->rows.count > 20);
    for (size_t i = 0; i < PL_MIN(alone->rows.count, other->rows.count); i++)
        assert_string_equal(alone->rows.at[i], other->rows.at[i]);
    assert_int_equal(alone->rows.count, other->rows.count);
    pl_texts_deinit(&other->rows);
}

static void assert_any_team_gives_the_same(void)
{
    struct analysis alone = {WHOLE_RUN};
    analyse(&alone);
    for (size_t i = 1; i < PL_COUNT(SIZES); i++) {
        struct analysis shared = {WHOLE_RUN};
        pl_team_of_threads(SIZES[i], take_part, &shared);
        assert_same(&alone, &shared);
    }
    pl_texts_deinit(&alone.rows);
}

static void processes_give_the_same_tables(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 6; seed++) {
        struct program program = random_program(seed);
        program.rounds = 4;
        program.has_costs = seed % 2;
        program.trace_limit = seed % 3 == 1 ? 700 : 0;
        program.killed_at = seed % 3 == 2 ? (int64_t)simulate(program) / 2 : 0;
        given_program(program);
        assert_any_team_gives_the_same();
    }
}

static void processes_give_the_same_tables_for_hybrid_programs(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        given_hybrid_program((struct hybrid_program){seed, 4, 3, 12, 2, (int64_t)(seed % 2), true});
        assert_any_team_gives_the_same();
    }
}

static void processes_give_the_same_tables_for_senseless_operations(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        given_senseless_run(seed);
        assert_any_team_gives_the_same();
    }
}

/* An offset, a drift, and jumps that no line can follow. */
static int64_t skewed(uint32_t process, int64_t time)
{
    return time + process * (3000000 + time / 20000 + time / 150000000 * 40000);
}

static void processes_give_the_same_tables_with_skewed_clocks(void **state)
{
    (void)state;
    for (uint64_t seed = 20; seed < 22; seed++) {
        given_program((struct program){seed, 4, 8, 4, .has_threads = seed % 2, .clock = skewed});
        assert_any_team_gives_the_same();
    }
}

static void assert_one_core_gives_the_same(struct program program, unsigned least_calls)
{
    if (pl_core_count() < 2)
        skip(); /* there would be no threads to compare with */
    given_program(program);
    cpu_set_t all;
    cpu_set_t one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    struct analysis alone = {WHOLE_RUN};
    struct analysis threaded = {WHOLE_RUN};
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    analyse(&alone);
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    analyse(&threaded);
    assert_same(&alone, &threaded);
    pl_texts_deinit(&alone.rows);
    assert_in_range(answer_number("SELECT sum(calls - failed_polls) FROM profile"), least_calls,
                    2 * least_calls - 1);
}

static void threads_build_the_same_graph(void **state)
{
    (void)state;
    assert_one_core_gives_the_same((struct program){30, 5, 10, 370, .has_costs = true}, 20000);
}

/* From 10,000 to 20,000 calls take two threads on any machine, and each then has 256 lanes. */
static void threads_take_the_same_passes(void **state)
{
    (void)state;
    assert_one_core_gives_the_same((struct program){31, 512, 4, 6, .has_costs = true}, 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letters_arrive_once),
        cmocka_unit_test(all_get_the_sum_and_the_greatest),
        cmocka_unit_test(rounds_last_while_letters_are_under_way),
        cmocka_unit_test(no_member_gets_far_ahead),
        cmocka_unit_test(each_task_runs_once),
        RUN_TEST(processes_give_the_same_tables),
        RUN_TEST(processes_give_the_same_tables_with_skewed_clocks),
        RUN_TEST(threads_build_the_same_graph),
        RUN_TEST(threads_take_the_same_passes),
        RUN_TEST(processes_give_the_same_tables_for_hybrid_programs),
        RUN_TEST(processes_give_the_same_tables_for_senseless_operations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
