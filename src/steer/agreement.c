#include "steer/agreement.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/ranges.h"
#include "base/text.h"
#include "base/units.h"
#include "control/notes.h"
#include "format/clock.h"

enum {
    SHORTEST_NAP_NS = 200000,
    LONGEST_NAP_NS = 50000000,
    RENEWAL_NS = 1000000000,
    LEAST_PATIENCE_FOR_ANSWER_NS = 2000000000,
};

typedef bool rank_test(const struct pl_order *order, const struct pl_status *status);

static int64_t now_ns(void)
{
    return pl_clock_ns(CLOCK_MONOTONIC);
}

/* Naps grow with the time that has been waited. */
static struct pl_error *nap(struct pl_steered_job *job, int64_t since_ns)
{
    int64_t length = PL_MIN(SHORTEST_NAP_NS + (now_ns() - since_ns) / 16, LONGEST_NAP_NS);
    nanosleep(&(struct timespec){.tv_nsec = length}, NULL);
    if (job->is_interrupted && job->is_interrupted(job->context))
        return pl_errorf("interrupted");
    return pl_job_look(job);
}

static size_t count(const struct pl_steered_job *job, rank_test *test)
{
    size_t passed = 0;
    PL_EACH (rank, job->ranks)
        passed += rank->stem && test(&job->order, &rank->status);
    return passed;
}

static bool all(const struct pl_steered_job *job, rank_test *test)
{
    return job->is_complete && count(job, test) == job->ranks.count;
}

/* "rank 1" or "ranks 1-3", of those that fail the test. The caller frees it. */
static char *name_others(const struct pl_steered_job *job, rank_test *test)
{
    PL_AUTO_RANGES others = {0};
    for (uint32_t i = 0; i < job->ranks.count; i++)
        if (!job->ranks.at[i].stem || !test(&job->order, &job->ranks.at[i].status))
            pl_ranges_add(&others, i);
    uint64_t size = pl_ranges_tidy(&others);
    PL_AUTO_FREE char *list = pl_ranges_text(&others);
    return pl_format("rank%s %s", pl_plural(size), list);
}

static bool has_heard(const struct pl_order *order, const struct pl_status *status)
{
    return status->serial == order->serial;
}

static bool is_at_target(const struct pl_order *order, const struct pl_status *status)
{
    return status->is_held && status->visits == order->target && status->next == order->target;
}

static bool has_replied(const struct pl_order *order, const struct pl_status *status)
{
    return status->task == order->task;
}

static bool has_arrived_at_task(const struct pl_order *order, const struct pl_status *status)
{
    return has_replied(order, status) || is_at_target(order, status);
}

static bool has_given_up(const struct pl_order *order, const struct pl_status *status)
{
    return status->gave_up == order->round;
}

static bool wants_stop(const struct pl_order *order, const struct pl_status *status)
{
    (void)order;
    return status->wants_stop;
}

static struct pl_error *has_ended(const struct pl_steered_job *job)
{
    return pl_errorf("%s: the job has ended%s", job->run,
                     pl_job_visits(job)
                         ? ""
                         : ", and reached no steering point; check --point, and build with -g");
}

static bool has_stage(const struct pl_steered_job *job, enum pl_stage stage)
{
    return job->order.stage == stage;
}

/* Passes the error on. */
static struct pl_error *let_go(struct pl_steered_job *job, struct pl_error *error)
{
    struct pl_order order = {.stage = PL_STAGE_FREE};
    snprintf(order.failure, sizeof order.failure, "%s", error ? error->message : "");
    if (!has_stage(job, PL_STAGE_ENDED) && !has_stage(job, PL_STAGE_STOPPED))
        pl_error_destroy(pl_job_give(job, order));
    return error;
}

static struct pl_error *await_answers(struct pl_steered_job *job)
{
    int64_t patience = PL_MAX(job->patience_ns, LEAST_PATIENCE_FOR_ANSWER_NS);
    for (int64_t since = now_ns(); !all(job, has_heard);) {
        struct pl_error *error = pl_job_has_ended(job) ? has_ended(job) : nap(job, since);
        if (error)
            return error;
        if (now_ns() - since < patience || all(job, has_heard))
            continue;
        PL_AUTO_FREE char *silent = name_others(job, has_heard);
        return pl_errorf("%s did not answer within %s; is the run directory shared by all hosts?",
                         silent, pl_show_seconds((double)patience / 1e9).text);
    }
    return NULL;
}

static struct pl_error *explain_delay(const struct pl_steered_job *job, rank_test *has_arrived)
{
    struct pl_short_text patience = pl_show_seconds((double)job->patience_ns / 1e9);
    if (!count(job, has_arrived))
        return pl_errorf("no rank reached a steering point within %s; %s", patience.text,
                         pl_job_visits(job)
                             ? "if a step takes longer, raise patience()"
                             : "none has been visited yet, so check --point or parlens_point");
    PL_AUTO_FREE char *late = name_others(job, has_arrived);
    return pl_errorf("%s did not reach visit %" PRIu64
                     " within %s of the others, so all were released; "
                     "ranks must visit a point equally often, and not need what another sends "
                     "after it; if a step just takes longer, raise patience() or PARLENS_PATIENCE",
                     late, job->order.target, patience.text);
}

/* Keeps the time of a wait at a target. */
struct vigil {
    uint64_t visits;
    int64_t progress_ns, renewed_ns;
};

/* An error once the ranks have stood still for too long. */
static struct pl_error *keep_vigil(struct pl_steered_job *job, struct vigil *vigil,
                                   rank_test *has_arrived)
{
    int64_t now = now_ns();
    uint64_t visits = 0;
    PL_EACH (rank, job->ranks)
        visits += PL_MIN(rank->status.visits, job->order.target);
    bool harms_none = job->order.purpose == PL_FOR_STEP && !count(job, has_arrived);
    if (visits != vigil->visits || !vigil->progress_ns || harms_none || all(job, has_arrived))
        *vigil = (struct vigil){visits, now, vigil->renewed_ns ? vigil->renewed_ns : now};
    if (pl_job_has_ended(job))
        return has_ended(job);
    if (now - vigil->progress_ns > job->patience_ns || count(job, has_given_up))
        return explain_delay(job, has_arrived);
    if (now - vigil->renewed_ns < RENEWAL_NS || harms_none)
        return NULL;
    vigil->renewed_ns = now;
    return pl_job_give(job, job->order);
}

/* Begins a round. On success the order is to be given with its stage. */
static struct pl_error *find_target(struct pl_steered_job *job, enum pl_purpose purpose,
                                    struct pl_order *out)
{
    struct pl_order order = {
        .round = job->order.round + 1, .stage = PL_STAGE_ASK, .purpose = purpose};
    struct pl_error *error = pl_job_give(job, order);
    if (error || (error = await_answers(job)))
        return let_go(job, error);
    PL_EACH (rank, job->ranks)
        order.target = PL_MAX(order.target, rank->status.next);
    *out = order;
    return NULL;
}

static struct pl_error *aim(struct pl_steered_job *job, enum pl_purpose purpose)
{
    struct pl_order order = {0};
    struct pl_error *error = find_target(job, purpose, &order);
    order.stage = PL_STAGE_AIM;
    return error ? error : pl_job_give(job, order);
}

/* All are at the target. */
static struct pl_error *settle(struct pl_steered_job *job)
{
    struct pl_order order = job->order;
    const char *point = job->ranks.at[0].status.point;
    for (size_t i = 1; i < job->ranks.count; i++)
        if (!pl_equal(job->ranks.at[i].status.point, point))
            return pl_errorf("at visit %" PRIu64 " rank 0 is at '%s' and rank %zu at '%s', so all "
                             "were released; choose with --point one that all visit equally often",
                             order.target, point, i, job->ranks.at[i].status.point);
    order.stage = order.purpose == PL_FOR_MOMENT ? PL_STAGE_HELD : PL_STAGE_STOPPED;
    return pl_job_give(job, order);
}

static bool is_unsettled(const struct pl_steered_job *job)
{
    return !pl_job_has_ended(job) && !has_stage(job, PL_STAGE_STOPPED) &&
           (!has_stage(job, PL_STAGE_FREE) || count(job, wants_stop));
}

/* One move towards a stop or none, for whoever has just taken the lock. */
static struct pl_error *advance(struct pl_steered_job *job, struct vigil *vigil)
{
    const struct pl_order *order = &job->order;
    bool lasts = order->purpose != PL_FOR_MOMENT;
    if (!is_unsettled(job))
        return NULL;
    if ((count(job, wants_stop) && order->purpose != PL_FOR_PAUSE) ||
        (lasts && has_stage(job, PL_STAGE_ASK)))
        return aim(job, PL_FOR_PAUSE);
    if (!lasts) /* its client has died */
        return let_go(job, NULL);
    struct pl_error *error = all(job, is_at_target) && !count(job, has_given_up)
                                 ? settle(job)
                                 : keep_vigil(job, vigil, is_at_target);
    return error ? let_go(job, error) : NULL;
}

/* For a new holder of the lock. A change that a dead client ordered must still reach every rank. */
static struct pl_error *take_over(struct pl_steered_job *job)
{
    struct pl_error *error = pl_job_look(job);
    for (int64_t since = now_ns(); !error && job->order.task && job->order.stage >= PL_STAGE_HELD &&
                                   !all(job, has_replied) && !pl_job_has_ended(job) &&
                                   now_ns() - since < job->patience_ns;)
        error = nap(job, since);
    return error;
}

static struct pl_error *take_lock(struct pl_steered_job *job)
{
    struct pl_error *error = NULL;
    for (int64_t since = now_ns(); !error && !pl_job_try_lock(job);)
        error = nap(job, since);
    return error ? error : take_over(job);
}

/* Ends with the lock, unless it fails. A long step leaves other clients their turns. */
static struct pl_error *lock_when_settled(struct pl_steered_job *job)
{
    struct vigil vigil = {0};
    for (int64_t since = now_ns();;) {
        struct pl_error *error = take_lock(job);
        if (!error)
            error = pl_job_has_ended(job) ? has_ended(job) : advance(job, &vigil);
        bool is_starting = !job->is_complete && now_ns() - since < job->patience_ns;
        if (!error && !is_unsettled(job) && !is_starting)
            break;
        if (error || job->order.purpose == PL_FOR_STEP || is_starting)
            pl_job_unlock(job);
        if (error || (error = nap(job, since))) {
            pl_job_unlock(job);
            return error;
        }
    }
    if (job->is_complete)
        return NULL;
    pl_job_unlock(job);
    PL_AUTO_FREE char *absent = name_others(job, has_heard);
    return job->ranks.count
               ? pl_errorf("%s did not start, or cannot see the run directory", absent)
               : pl_errorf("the program has not started MPI or reached a steering point yet");
}

/* For a stop that has been aimed at. Keeps the lock on success. */
static struct pl_error *await_stop(struct pl_steered_job *job)
{
    struct pl_error *error = lock_when_settled(job);
    if (error || has_stage(job, PL_STAGE_STOPPED))
        return error;
    pl_job_unlock(job);
    return pl_errorf("%s", *job->order.failure ? job->order.failure
                                               : "another client has resumed the job");
}

static struct pl_error *pause_and_keep_lock(struct pl_steered_job *job)
{
    struct pl_error *error = take_lock(job);
    bool cuts_step_short =
        has_stage(job, PL_STAGE_AIM) && job->order.target > 1 && job->is_complete;
    if (!error && !cuts_step_short)
        error = lock_when_settled(job);
    if (!error && !has_stage(job, PL_STAGE_STOPPED) && !(error = aim(job, PL_FOR_PAUSE)))
        return await_stop(job);
    if (error)
        pl_job_unlock(job);
    return error;
}

struct pl_error *pl_job_pause(struct pl_steered_job *job)
{
    struct pl_error *error = pause_and_keep_lock(job);
    pl_job_unlock(job);
    return error;
}

struct pl_error *pl_job_step(struct pl_steered_job *job, uint64_t visits)
{
    struct pl_error *error = pause_and_keep_lock(job);
    if (!error && !(error = pl_job_give(job, (struct pl_order){.round = job->order.round + 1,
                                                               .target = job->order.target + visits,
                                                               .stage = PL_STAGE_AIM,
                                                               .purpose = PL_FOR_STEP})))
        error = await_stop(job);
    pl_job_unlock(job);
    return error;
}

struct pl_error *pl_job_resume(struct pl_steered_job *job)
{
    struct pl_error *error = take_lock(job);
    if (!error)
        error = pl_job_has_ended(job) ? has_ended(job)
                                      : pl_job_give(job, (struct pl_order){.stage = PL_STAGE_FREE});
    pl_job_unlock(job);
    return error;
}

static struct pl_error *unless_ended(const struct pl_steered_job *job, struct pl_error *error)
{
    if (!pl_job_has_ended(job))
        return error;
    pl_error_destroy(error);
    return NULL;
}

struct pl_error *pl_job_wait(struct pl_steered_job *job, int64_t most_ns)
{
    struct vigil vigil = {0};
    struct pl_error *error = pl_job_look(job);
    for (int64_t since = now_ns(); !error && !pl_job_has_ended(job) &&
                                   !has_stage(job, PL_STAGE_STOPPED) &&
                                   (most_ns < 0 || now_ns() - since < most_ns);) {
        if (is_unsettled(job) && pl_job_try_lock(job) && !(error = take_over(job)))
            error = advance(job, &vigil);
        pl_job_unlock(job);
        error = error ? error : nap(job, since);
    }
    return unless_ended(job, error);
}

/* Until all pass the test, or one wants the job stopped. */
static struct pl_error *await_all(struct pl_steered_job *job, rank_test *has_arrived,
                                  rank_test *has_finished)
{
    struct vigil vigil = {0};
    struct pl_error *error = NULL;
    for (int64_t since = now_ns(); !error && !all(job, has_finished);) {
        if (job->order.stage < PL_STAGE_HELD && count(job, wants_stop))
            break;
        if (!(error = keep_vigil(job, &vigil, has_arrived)))
            error = nap(job, since);
    }
    return error ? let_go(job, error) : NULL;
}

struct pl_error *pl_job_hold(struct pl_steered_job *job)
{
    struct pl_error *error;
    while (!(error = lock_when_settled(job)) && !has_stage(job, PL_STAGE_STOPPED)) {
        if ((error = aim(job, PL_FOR_MOMENT)) ||
            (error = await_all(job, is_at_target, is_at_target)))
            break;
        if (all(job, is_at_target)) {
            error = settle(job);
            break;
        }
    }
    if (error && job->lock >= 0)
        pl_job_release(job);
    return error;
}

void pl_job_release(struct pl_steered_job *job)
{
    if (job->lock >= 0 && job->order.purpose == PL_FOR_MOMENT && !has_stage(job, PL_STAGE_FREE))
        let_go(job, NULL);
    pl_job_unlock(job);
}

void pl_replies_deinit(pl_replies *replies)
{
    PL_EACH (reply, *replies)
        pl_buffer_deinit(reply);
    PL_RELEASE(*replies);
}

static struct pl_error *order_task(struct pl_steered_job *job, const void *task, size_t size)
{
    struct pl_order order = job->order;
    struct pl_error *error =
        has_stage(job, PL_STAGE_FREE) ? find_target(job, PL_FOR_MOMENT, &order) : NULL;
    if (error)
        return error;
    /* A rank that has gone on must not be left out of a change that the others make. */
    if (order.stage >= PL_STAGE_HELD && !(error = pl_job_look(job)) && !all(job, is_at_target)) {
        pl_error_destroy(pl_job_give(job, (struct pl_order){.stage = PL_STAGE_FREE}));
        return pl_job_has_ended(job)
                   ? has_ended(job)
                   : pl_errorf("the ranks had no word from this client for too long, and went on");
    }
    PL_AUTO_FREE char *path = pl_job_file(job, PL_TASK_FILE);
    order.stage = order.stage == PL_STAGE_ASK ? PL_STAGE_PASS : order.stage;
    order.task = job->order.serial + 1;
    if (!error && !pl_note_write(path, order.task, task, size))
        error = pl_system_errorf("cannot write %s", path);
    if (error || (error = pl_job_give(job, order)))
        return let_go(job, error);
    return await_all(job, has_arrived_at_task, has_replied);
}

static struct pl_error *load_replies(const struct pl_steered_job *job, pl_replies *out)
{
    PL_EXTEND(*out, job->ranks.count);
    for (size_t i = 0; i < job->ranks.count; i++) {
        PL_AUTO_FREE char *path = pl_format("%s" PL_REPLY_ENDING, job->ranks.at[i].stem);
        if (!pl_note_load(path, job->order.task, &out->at[i]) || !out->at[i].count)
            return pl_job_has_ended(job)
                       ? has_ended(job)
                       : pl_errorf("rank %zu could not answer, for lack of memory or disk", i);
    }
    return NULL;
}

struct pl_error *pl_job_ask(struct pl_steered_job *job, const void *task, size_t size,
                            pl_replies *out)
{
    bool is_held = job->lock >= 0;
    struct pl_error *error = NULL;
    do {
        if (!is_held && (error = lock_when_settled(job)))
            return error;
        error = order_task(job, task, size);
    } while (!error && !all(job, has_replied));
    error = error ? error : load_replies(job, out);
    if (!is_held)
        pl_job_release(job);
    return error;
}

struct pl_error *pl_job_tend(struct pl_steered_job *job)
{
    struct vigil vigil = {0};
    struct pl_error *error = pl_job_look(job);
    for (int64_t since = now_ns(); !error && is_unsettled(job) && pl_job_try_lock(job);) {
        if (!(error = take_over(job)))
            error = advance(job, &vigil);
        pl_job_unlock(job);
        error = error ? error : nap(job, since);
    }
    return unless_ended(job, error);
}
