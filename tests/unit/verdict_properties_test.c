/* The verdicts on races and deadlocks, against all interleavings of small seeded programs. An
 * argument multiplies the number of programs. */
#include <limits.h>
#include <stdio.h>

#include "base/text.h"
#include "debug/rehearsal.h"
#include "support/fixture.h"
#include "support/random.h"
#include "support/toy_runs.h"

static unsigned scale = 1;

static const struct toy_state START;

#define assert_often(cases, least) assert_in_range(cases, (least)*scale, UINT_MAX)

static void given_run(const struct toy_run *run, enum run_fate fate)
{
    PL_AUTO_FREE char *script = toy_script(run);
    given_plan((struct run_plan){fate}, script);
    assert_no_error(try_to_open(IN_MEMORY));
}

static void require(bool holds, const struct toy_run *run, const char *claim)
{
    if (holds)
        return;
    PL_AUTO_FREE char *script = toy_script(run);
    fprintf(stderr, "%s%s\n", script, answer("SELECT kind, line, detail FROM problems"));
    fail_msg("it is not true that %s", claim);
}

/* `is_wanted` may be NULL. */
static struct toy_run given_finished_run(uint64_t *seed, struct toy_style style,
                                         bool (*is_wanted)(const struct toy_run *))
{
    for (;;) {
        struct toy_run run = {toy_generate(seed, style)};
        toy_advance(&run, seed, UINT_MAX, 0);
        if (toy_is_finished(&run.program, &run.state) && (!is_wanted || is_wanted(&run))) {
            given_run(&run, RUN_FINISHED);
            return run;
        }
    }
}

static bool has_problem(const char *kind)
{
    PL_AUTO_FREE char *sql = pl_format("SELECT count(*) FROM problems WHERE kind = '%s'", kind);
    return answer_number(sql) > 0;
}

static bool has_unreceived_message(const struct toy_run *run)
{
    for (int rank = 0; rank < run->program.ranks; rank++)
        for (int i = 0; i < run->program.lengths[rank]; i++)
            if (toy_sends(&run->program.calls[rank][i]) &&
                !(run->state.ranks[rank].delivered >> i & 1))
                return true;
    return false;
}

static bool is_as_recorded(const struct toy_run *run, struct toy_move move)
{
    return !move.outcome || move.outcome == run->state.ranks[move.rank].outcomes[move.call];
}

/* Races */

struct rivals {
    const struct toy_run *run;
    bool at[TOY_RANKS][TOY_CALLS][TOY_RANKS]; /* by receiver, call and sender */
};

/* Keeps to the recorded matches, and notes the others that come within reach. */
static bool note_rival(struct toy_move move, void *context)
{
    struct rivals *rivals = context;
    if (is_as_recorded(rivals->run, move))
        return true;
    if (rivals->run->program.calls[move.rank][move.call].verb != TOY_WAITANY)
        rivals->at[move.rank][move.call][toy_rank_of(move.outcome)] = true;
    return false;
}

struct tally {
    unsigned reported, missed;
    unsigned ordered; /* a wildcard, and another sender to its rank that is no rival */
};

static bool sends_to(const struct toy_program *program, int sender, int receiver)
{
    for (int i = 0; i < program->lengths[sender]; i++)
        if (toy_sends(&program->calls[sender][i]) && program->calls[sender][i].to == receiver)
            return true;
    return false;
}

static void compare_races(const struct toy_run *run, struct tally *tally)
{
    struct toy_program eager = toy_with_eagerness(run->program, true);
    struct rivals rivals = {run};
    toy_explore(&eager, &START, note_rival, &rivals);
    PL_AUTO_FREE char *reported = pl_copy_text(
        answer("SELECT '<' || line, peer || '>' FROM problems p JOIN stored_branches b USING (id) "
               "WHERE kind = 'message_race' AND line = 100 * (b.thread + 1) + call - 1"));
    for (int i = 0; i < eager.ranks * TOY_CALLS * TOY_RANKS; i++) {
        int rank = i / TOY_RANKS / TOY_CALLS;
        int call = i / TOY_RANKS % TOY_CALLS;
        int sender = i % TOY_RANKS;
        char pair[32];
        snprintf(pair, sizeof pair, "<%d %d>", toy_line(rank, call), sender);
        bool is_reported = strstr(reported, pair);
        bool is_rival = rivals.at[rank][call][sender];
        PL_AUTO_FREE char *claim = pl_format("the line and the sender %s race", pair);
        require(is_rival || !is_reported, run, claim);
        tally->reported += is_reported;
        tally->missed += is_rival && !is_reported;
        tally->ordered += eager.calls[rank][call].from == TOY_ANY && !is_rival &&
                          toy_rank_of(run->state.ranks[rank].outcomes[call]) != sender &&
                          sends_to(&eager, sender, rank);
    }
}

static void races_of_blocking_receives_are_exact(void **state)
{
    (void)state;
    struct toy_style style = {.any_peer = 70,
                              .any_tag = 40,
                              .waitany = 30,
                              .eager = 80,
                              .disorder = 20,
                              .slips = 8,
                              .funnel = 40};
    struct tally tally = {0};
    uint64_t seed = 1;
    for (unsigned trial = 0; trial < 120 * scale; trial++) {
        struct toy_run run = given_finished_run(&seed, style, NULL);
        compare_races(&run, &tally);
        require(!tally.missed, &run, "every race is reported");
    }
    assert_often(tally.reported, 40);
    assert_often(tally.ordered, 50);
}

static void races_of_requests_are_real(void **state)
{
    (void)state;
    struct toy_style style = {.any_peer = 70,
                              .any_tag = 40,
                              .irecv = 60,
                              .waitany = 30,
                              .eager = 80,
                              .disorder = 20,
                              .slips = 8,
                              .funnel = 40};
    struct tally tally = {0};
    uint64_t seed = 2;
    for (unsigned trial = 0; trial < 120 * scale; trial++) {
        struct toy_run run = given_finished_run(&seed, style, NULL);
        compare_races(&run, &tally);
    }
    assert_often(tally.reported, 40);
    assert_often(tally.ordered, 50);
    assert_in_range(tally.missed, 0, tally.reported / 20);
}

/* What a replay may force when it takes another branch */

struct reach {
    const struct toy_run *run;
    int rank, call; /* which is never entered */
    uint64_t calls[TOY_RANKS];
};

static bool note_reach(struct toy_move move, void *context)
{
    struct reach *reach = context;
    if (!is_as_recorded(reach->run, move) || (move.rank == reach->rank && move.call == reach->call))
        return false;
    if (move.kind == TOY_LEAVE)
        reach->calls[move.rank] = PL_MAX(reach->calls[move.rank], (uint64_t)move.call + 1);
    return true;
}

static void calls_before_a_branch_do_not_need_it(void **state)
{
    (void)state;
    uint64_t seed = 3;
    unsigned midway = 0;
    for (unsigned trial = 0; trial < 60 * scale; trial++) {
        struct toy_style style = {.any_peer = 50,
                                  .any_tag = 30,
                                  .irecv = trial % 2 * 50,
                                  .waitany = 30,
                                  .eager = 80,
                                  .disorder = 20};
        struct toy_run run = given_finished_run(&seed, style, NULL);
        struct toy_program eager = toy_with_eagerness(run.program, true);
        struct reach reach = {&run, (int)random_below(&seed, (uint64_t)eager.ranks)};
        reach.call = (int)random_below(&seed, (uint64_t)eager.lengths[reach.rank]);
        toy_explore(&eager, &START, note_reach, &reach);
        struct pl_run *opened PL_CLEANUP(pl_run_release) = NULL;
        assert_no_error(pl_run_open(run_path(), NULL, &opened));
        PL_AUTO_FREE uint64_t *calls = pl_find_calls_before(
            opened, &(struct pl_branch){opened->threads.at[reach.rank], (uint64_t)reach.call + 1});
        for (int rank = 0; rank < eager.ranks; rank++) {
            char claim[80];
            snprintf(claim, sizeof claim, "rank %d makes %lu calls before line %d", rank,
                     calls[rank], toy_line(reach.rank, reach.call));
            require(style.irecv ? calls[rank] <= reach.calls[rank]
                                : calls[rank] == reach.calls[rank],
                    &run, claim);
            midway +=
                rank != reach.rank && calls[rank] && calls[rank] + 1 < (size_t)eager.lengths[rank];
        }
    }
    assert_often(midway, 20);
}

/* Possible deadlocks */

static bool deadlocks_if_strict(const struct toy_run *run)
{
    struct toy_program strict = toy_with_eagerness(run->program, false);
    return toy_explore(&strict, &START, NULL, NULL);
}

static void possible_deadlocks_without_choices_are_exact(void **state)
{
    (void)state;
    struct toy_style style = {.irecv = 35, .eager = 100, .disorder = 45, .slips = 5};
    unsigned verdicts[2] = {0};
    uint64_t seed = 4;
    for (unsigned trial = 0; trial < 80 * scale; trial++) {
        struct toy_run run = given_finished_run(&seed, style, NULL);
        bool deadlocks = deadlocks_if_strict(&run);
        bool is_reported = has_problem("possible_deadlock");
        bool is_left = has_unreceived_message(&run);
        require(deadlocks || !is_reported, &run, "it can deadlock");
        /* A send that blocks because nothing ever receives it is named for that. */
        require(is_reported || !deadlocks || is_left, &run, "its deadlock is reported");
        require(is_left == has_problem("unreceived_message"), &run, "lost messages are reported");
        verdicts[is_reported]++;
    }
    assert_often(verdicts[false], 25);
    assert_often(verdicts[true], 15);
}

/* A strict library cannot match it as it was matched, but always finds another way. */
static bool is_saved_by_a_choice(const struct toy_run *run)
{
    struct toy_program strict = toy_with_eagerness(run->program, false);
    struct reach reach = {run, .rank = -1};
    toy_explore(&strict, &START, note_reach, &reach);
    return reach.calls[0] < (uint64_t)strict.lengths[0] && !deadlocks_if_strict(run);
}

static void possible_deadlocks_with_choices_are_real(void **state)
{
    (void)state;
    struct toy_style style = {.any_peer = 40,
                              .any_tag = 30,
                              .irecv = 40,
                              .waitany = 50,
                              .eager = 100,
                              .disorder = 45,
                              .slips = 3};
    unsigned reported = 0;
    unsigned safe = 0;
    uint64_t seed = 5;
    for (unsigned trial = 0; trial < 120 * scale; trial++) {
        struct toy_run run =
            given_finished_run(&seed, style, trial % 4 ? NULL : is_saved_by_a_choice);
        bool deadlocks = deadlocks_if_strict(&run);
        bool is_reported = has_problem("possible_deadlock");
        require(deadlocks || !is_reported, &run, "it can deadlock");
        reported += is_reported;
        safe += !deadlocks;
    }
    assert_often(reported, 15);
    assert_often(safe, 25);
}

/* Standing deadlocks */

enum {
    SECOND = 1000000
};

static void every_standstill_is_reported(void **state)
{
    (void)state;
    uint64_t seed = 6;
    for (unsigned trial = 0; trial < 90 * scale; trial++) {
        struct toy_style style = {.any_peer = trial % 2 * 40,
                                  .any_tag = trial % 2 * 30,
                                  .irecv = 40,
                                  .waitany = 40,
                                  .eager = 40,
                                  .disorder = 40,
                                  .slips = 12};
        struct toy_run run;
        do {
            run = (struct toy_run){toy_generate(&seed, style)};
            toy_advance(&run, &seed, UINT_MAX, 0);
        } while (toy_is_finished(&run.program, &run.state));
        run.now += SECOND;
        given_run(&run, RUN_KILLED);
        require(has_problem("deadlock"), &run, "the deadlock is reported");
    }
}

static bool note_mover(struct toy_move move, void *context)
{
    bool *moves = context;
    moves[move.rank] |= move.kind != TOY_MATCH;
    return true;
}

static bool are_all_in_calls(const struct toy_run *run)
{
    for (int rank = 0; rank < run->program.ranks; rank++)
        if (run->state.ranks[rank].entered == run->state.ranks[rank].left)
            return false;
    return true;
}

/* For a second, every call that can return has done so and no rank has made another. Then a few
 * more moves are made, so that some calls are new, and some old ones about to return. */
static struct toy_run unfinished_run(uint64_t *seed, struct toy_style style)
{
    struct toy_run run = {toy_generate(seed, style)};
    toy_advance(&run, seed, random_below(seed, 20), 0);
    unsigned laggard = random_below(seed, TOY_RANKS);
    toy_advance(&run, seed, random_below(seed, 60), 1U << laggard);
    toy_advance(&run, seed, UINT_MAX, UINT_MAX);
    run.now += SECOND;
    toy_advance(&run, seed, random_below(seed, 6), 0);
    return run;
}

/* All ranks are in calls, and only the library's eagerness lets any of them go on. */
static bool looks_stuck(const struct toy_run *run)
{
    struct toy_program strict = toy_with_eagerness(run->program, false);
    struct toy_move moves[TOY_MOST_MOVES];
    return are_all_in_calls(run) && !toy_list_moves(&strict, &run->state, moves) &&
           toy_list_moves(&run->program, &run->state, moves);
}

static void ranks_that_are_called_stuck_never_move(void **state)
{
    (void)state;
    struct toy_style style = {.any_peer = 35,
                              .any_tag = 30,
                              .irecv = 40,
                              .waitany = 40,
                              .eager = 40,
                              .disorder = 40,
                              .slips = 12};
    unsigned partial = 0;
    unsigned spared = 0;
    unsigned blocked = 0;
    uint64_t seed = 7;
    for (unsigned trial = 0; trial < 140 * scale; trial++) {
        struct toy_run run = unfinished_run(&seed, style);
        while (trial % 8 == 0 && !looks_stuck(&run))
            run = unfinished_run(&seed, style);
        given_run(&run, RUN_KILLED);
        bool moves[TOY_RANKS] = {0};
        toy_explore(&run.program, &run.state, note_mover, moves);
        const char *stuck =
            answer("SELECT rank FROM problems WHERE kind = 'deadlock' UNION "
                   "SELECT rank FROM status WHERE state IN ('deadlocked', 'blocked')");
        bool any_moves = false;
        for (int rank = 0; rank < run.program.ranks; rank++) {
            const struct toy_rank *own = &run.state.ranks[rank];
            require(!moves[rank] || !strchr(stuck, '0' + rank), &run, "the stuck stay so");
            any_moves |= moves[rank];
            spared +=
                moves[rank] && own->entered > own->left && run.starts[rank][own->left] < SECOND;
        }
        partial += any_moves && *stuck;
        blocked += answer_number("SELECT count(*) FROM status WHERE state = 'blocked'") > 0;
    }
    assert_often(partial, 3);
    assert_often(blocked, 10);
    assert_often(spared, 50);
}

int main(int count, char **arguments)
{
    if (count > 1)
        scale = (unsigned)strtoul(arguments[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        RUN_TEST(races_of_blocking_receives_are_exact),
        RUN_TEST(races_of_requests_are_real),
        RUN_TEST(calls_before_a_branch_do_not_need_it),
        RUN_TEST(possible_deadlocks_without_choices_are_exact),
        RUN_TEST(possible_deadlocks_with_choices_are_real),
        RUN_TEST(every_standstill_is_reported),
        RUN_TEST(ranks_that_are_called_stuck_never_move),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
