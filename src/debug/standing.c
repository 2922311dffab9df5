#include "debug/standing.h"

#include <unistd.h>

#include "base/launcher.h"
#include "base/text.h"

/* A thread that ran would have been sampled within this time. */
static const double LONGEST_UNSAMPLED_S = 0.25;

void pl_standing_deinit(struct pl_standing *standing)
{
    for (size_t i = 0; standing->stands && i < standing->run->threads.count; i++)
        PL_RELEASE(standing->stands[i].wants);
    PL_EACH (circle, standing->circles)
        pl_ranges_deinit(&circle->members);
    free(standing->stands);
    PL_RELEASE(standing->circles);
    pl_map_deinit(&standing->circle_index);
    pl_wait_graph_deinit(&standing->graph);
    PL_EACH (variants, standing->variants)
        PL_RELEASE(*variants);
    PL_RELEASE(standing->variants);
    pl_map_deinit(&standing->variant_index);
    free(standing->has_just_moved);
    pl_envelopes_deinit(&standing->envelopes);
    pl_accounts_deinit(&standing->accounts);
}

uint32_t pl_find_circle(struct pl_standing *standing, uint64_t first, uint64_t second,
                        enum pl_need need, bool *is_new)
{
    size_t known = standing->circles.count;
    struct pl_circle *circle =
        PL_FIND_OR_ADD(standing->circles, standing->circle_index, pl_hash(first, need), second);
    if ((*is_new = standing->circles.count > known))
        *circle =
            (struct pl_circle){.need = need, .node = pl_add_wait_node(&standing->graph, need)};
    return (uint32_t)(circle - standing->circles.at);
}

void pl_add_rank(struct pl_standing *standing, uint32_t circle, uint32_t rank)
{
    if (rank < standing->run->size)
        pl_ranges_add(&standing->circles.at[circle].members, rank);
    pl_add_wait(&standing->graph, standing->circles.at[circle].node,
                rank < standing->accounts.of_ranks.count ? standing->first_rank_node + rank
                                                         : standing->free_node);
}

void pl_add_thread(struct pl_standing *standing, uint32_t circle,
                   const struct pl_run_thread *thread)
{
    standing->circles.at[circle].is_of_threads = true;
    pl_ranges_add(&standing->circles.at[circle].members, thread->number);
    pl_add_wait(&standing->graph, standing->circles.at[circle].node, thread->index);
}

bool pl_has_unseen_threads(const struct pl_process *process)
{
    /* The first thread stays among the kernel's until all have ended. */
    uint64_t known = process->pulse.runtime_threads;
    PL_EACH (thread, process->threads)
        known += !thread->state->decoder.at.ended || thread->state->stream == 1;
    size_t living = 0;
    PL_EACH (state, process->state.threads)
        living += !state->decoder.at.ended;
    PL_EACH (thread, process->threads)
        living -= !thread->state->decoder.at.ended;
    return living || process->pulse.threads > known || process->pulse.losses[PL_LOSS_THREADS];
}

bool pl_is_between_ranks(const struct pl_stand *stand)
{
    if (stand->posture != PL_IN_CALL)
        return false;
    const struct pl_op *first = pl_open_op(stand->thread, 0);
    return stand->thread->state->decoder.sites.at[stand->site].traits & PL_STEP ||
           (first && first->group);
}

/* Postures */

static bool is_stopped(const struct pl_process *process)
{
    char host[PL_NAME_BYTES] = "";
    gethostname(host, sizeof host - 1);
    return process->running && pl_equal(host, process->identity.host) &&
           pl_is_stopped(process->identity.pid);
}

/* The run of polls that the thread is in, or NULL. */
static const struct pl_polls *find_polls(const struct pl_run_thread *thread)
{
    const struct pl_thread_mark *mark = &thread->ending.mark;
    bool spins = pl_polls_spin(mark->polls, mark->poll_sites);
    const struct pl_polls *latest = NULL;
    for (const struct pl_polls *polls = mark->polls; polls < mark->polls + mark->poll_sites;
         polls++)
        if (polls->site + 1 == mark->polling_site ||
            (!latest && (spins || polls->last_start >= thread->state->fold.now.sampled_at)))
            latest = polls;
    return latest;
}

static uint64_t find_posture_between_calls(const struct pl_run *run, struct pl_stand *stand)
{
    const struct pl_run_thread *thread = stand->thread;
    const struct pl_fold_interval *now = &thread->state->fold.now;
    const struct pl_polls *polls = find_polls(thread);
    uint64_t since = thread->state->decoder.at.time;
    bool rests = pl_ticks_to_seconds(pl_clock_of(run, thread), (double)thread->ending.asleep) >
                 LONGEST_UNSAMPLED_S;
    if (thread->ending.mark.polling_site || (polls && !rests)) {
        stand->posture = PL_POLLING;
        stand->site = polls && !thread->ending.mark.polling_site ? (uint32_t)polls->site
                                                                 : thread->ending.open_site;
        return polls ? polls->first_start : thread->ending.open_since;
    }
    stand->posture = rests ? PL_NOT_RUNNING : PL_COMPUTING;
    stand->site = now->previous - 1;
    double age =
        pl_ticks_to_seconds(pl_clock_of(run, thread), (double)pl_excess(since, now->sampled_at));
    stand->stack = age <= (rests ? 0 : LONGEST_UNSAMPLED_S) ? now->sampled_stack - 1 : PL_NONE;
    return rests ? thread->end - thread->ending.asleep : since;
}

static void find_posture(const struct pl_run *run, struct pl_stand *stand, bool is_halted)
{
    const struct pl_run_thread *thread = stand->thread;
    const struct pl_decoder *decoder = &thread->state->decoder;
    const struct pl_crash *crash = pl_crash_of(thread->process);
    uint64_t since = decoder->at.time;
    stand->site = decoder->at.open_site - 1;
    if (decoder->at.ended || pl_is_parked(thread) ||
        (thread->process->pulse.exited && stand->site == PL_NONE))
        stand->posture = PL_ENDED;
    else if (stand->site == PL_NONE)
        since = find_posture_between_calls(run, stand);
    else
        stand->posture = PL_IN_CALL;
    if (stand->posture == PL_IN_CALL && decoder->sites.at[stand->site].traits & PL_LOCAL &&
        !pl_open_op(thread, 0) &&
        (decoder->sites.at[stand->site].kind == PL_KIND_WAIT ||
         decoder->sites.at[stand->site].kind == PL_KIND_ASLEEP))
        stand->posture = PL_IDLE;
    if (is_halted && stand->posture != PL_ENDED)
        stand->posture = PL_STOPPED;
    if (crash && crash->stream == thread->state->stream) {
        stand->posture = PL_CRASHED;
        stand->stack = thread->ending.crash_stack ? thread->ending.crash_stack - 1 : stand->stack;
        since = crash->ticks;
    }
    const struct pl_clock *clock = pl_clock_of(run, thread);
    stand->since = pl_corrected_time(clock, since);
    stand->seconds = pl_ticks_to_seconds(clock, (double)pl_excess(thread->process->end, since));
}

/* The graph */

static int64_t end_of(const struct pl_run *run, const struct pl_process *process)
{
    return pl_corrected_time(&run->clocks.at[process->clock], process->end);
}

static bool has_ended_well(const struct pl_process *process)
{
    return process->pulse.exited && !process->pulse.exit_status;
}

/* Waits that began after a rank failed or was killed are no deadlock. */
static int64_t find_moment(const struct pl_run *run)
{
    int64_t moment = INT64_MAX;
    PL_EACH (process, run->processes) {
        const struct pl_crash *crash = pl_crash_of(*process);
        int64_t end = crash ? pl_corrected_time(&run->clocks.at[(*process)->clock], crash->ticks)
                            : end_of(run, *process);
        if (!(*process)->number && !has_ended_well(*process))
            moment = PL_MIN(moment, end);
    }
    return moment == INT64_MAX ? pl_run_length(run) : moment;
}

static bool is_settled(const struct pl_standing *standing, const struct pl_process *process,
                       int64_t since)
{
    int64_t moment = process->number ? end_of(standing->run, process) : standing->moment;
    return (double)(moment - since) / 1e9 >= PL_LEAST_STAND && !process->profile_lost &&
           !process->pulse.stop_errno;
}

/* A rank can act if any of its threads can, unless one of them has its runtime to itself. */
static void link_rank(struct pl_standing *standing, uint32_t rank)
{
    const struct pl_process *process = standing->accounts.of_ranks.at[rank].process;
    uint32_t node = standing->first_rank_node + rank;
    for (size_t i = 0; process && i < process->threads.count; i++) {
        const struct pl_stand *stand = &standing->stands[process->threads.at[i].index];
        if (pl_process_figure(process, PL_FIGURE_ONE_CALLER) && pl_is_between_ranks(stand)) {
            standing->graph.nodes.at[node].targets.count = 0;
            pl_add_wait(&standing->graph, node, stand->thread->index);
            return;
        }
        if (stand->posture != PL_ENDED)
            pl_add_wait(&standing->graph, node, stand->thread->index);
    }
    bool is_over = process && has_ended_well(process) &&
                   is_settled(standing, process, end_of(standing->run, process));
    if (!is_over && (!process || process->pulse.exited || !process->threads.count ||
                     pl_has_unseen_threads(process)))
        pl_add_wait(&standing->graph, node, standing->free_node);
}

static void link_thread(struct pl_standing *standing, struct pl_stand *stand)
{
    const struct pl_run_thread *thread = stand->thread;
    if (stand->posture != PL_IN_CALL && stand->posture != PL_IDLE && stand->posture != PL_POLLING)
        return;
    uint32_t target = thread->state->decoder.sites.at[stand->site].traits & PL_LOCAL
                          ? pl_find_thread_waits(standing, stand)
                          : pl_find_rank_waits(standing, stand);
    /* An idle worker does nothing of its own, however briefly it has been so. */
    if (target != PL_NONE && standing->run->ended != PL_RUN_FINISHED &&
        (pl_waits_for_team(stand) || is_settled(standing, thread->process, stand->since)))
        pl_add_wait(&standing->graph, thread->index, target);
}

/* Deadlocks */

/* Whether it waits for a rank that has ended, and so is stuck without a circle. */
static bool waits_in_vain(const struct pl_wait_graph *graph, uint32_t node, uint32_t threads)
{
    const pl_indices *targets = &graph->nodes.at[node].targets;
    bool is_vain = graph->nodes.at[node].need == PL_NEEDS_ANY;
    PL_EACH (target, *targets) {
        bool is_dead_end = *target >= threads && waits_in_vain(graph, *target, threads);
        if (is_dead_end != is_vain)
            return is_dead_end;
    }
    return is_vain;
}

/* Threads that only wait for work are in a knot with whoever might give them some. */
static int weight_of(const struct pl_stand *stand)
{
    if (pl_waits_for_team(stand))
        return stand->posture != PL_IDLE && stand->thread->number == 0 ? 1 : 0;
    const struct pl_op *first = pl_open_op(stand->thread, 0);
    return first && first->code == PL_OP_RELEASE && !first->group ? 1 : 2;
}

/* By thread: whether it is in a call, and holds a lock for which its own knot waits. */
static bool *find_holders(const struct pl_standing *standing)
{
    const struct pl_wait_node *nodes = standing->graph.nodes.at;
    bool *holds = pl_alloc(standing->run->threads.count, sizeof *holds);
    for (size_t i = 0; i < standing->run->threads.count; i++)
        PL_EACH (want, standing->stands[i].wants) {
            const struct pl_run_thread *holder = want->other.thread;
            if (holder && want->deed.op.code == PL_OP_ACQUIRE &&
                nodes[i].knot == nodes[holder->index].knot)
                holds[holder->index] = standing->stands[holder->index].posture == PL_IN_CALL;
        }
    return holds;
}

static void find_deadlocks(struct pl_standing *standing)
{
    const struct pl_wait_graph *graph = &standing->graph;
    uint32_t threads = (uint32_t)standing->run->threads.count;
    pl_find_knots(&standing->graph);
    PL_AUTO_FREE uint32_t *numbers = pl_alloc(graph->knots + 1, sizeof *numbers);
    PL_AUTO_FREE bool *has_ranks = pl_alloc(graph->knots + 1, sizeof *has_ranks);
    PL_AUTO_FREE bool *holds = find_holders(standing);
    for (uint32_t i = 0; i < threads; i++)
        if (graph->nodes.at[i].knot != PL_NONE)
            has_ranks[graph->nodes.at[i].knot] |= pl_is_between_ranks(&standing->stands[i]);
    for (uint32_t i = 0; i < threads; i++) {
        struct pl_stand *stand = &standing->stands[i];
        uint32_t knot = graph->nodes.at[i].knot;
        stand->is_stuck = graph->nodes.at[i].is_stuck;
        if (stand->is_stuck && knot == PL_NONE && waits_in_vain(graph, i, threads))
            knot = graph->knots;
        if (knot == PL_NONE || (!holds[i] && weight_of(stand) <= has_ranks[knot]))
            continue;
        numbers[knot] = numbers[knot] ? numbers[knot] : ++standing->deadlocks;
        stand->deadlock = numbers[knot] - 1;
    }
}

static bool *find_moves(const struct pl_standing *standing)
{
    bool *has_moved = pl_alloc(standing->accounts.of_ranks.count, sizeof *has_moved);
    PL_EACH (account, standing->accounts.of_ranks)
        for (size_t i = 0; account->process && i < account->process->threads.count; i++)
            has_moved[account->process->rank] |=
                standing->stands[account->process->threads.at[i].index].seconds < PL_LEAST_STAND;
    return has_moved;
}

void pl_standing_init(struct pl_standing *standing, const struct pl_run *run)
{
    *standing =
        (struct pl_standing){.run = run,
                             .stands = pl_alloc(run->threads.count, sizeof *standing->stands),
                             .moment = find_moment(run)};
    pl_accounts_init(&standing->accounts, run);
    PL_EACH (process, run->processes) {
        bool is_halted = is_stopped(*process);
        PL_EACH (thread, (*process)->threads) {
            struct pl_stand *stand = &standing->stands[thread->index];
            *stand = (struct pl_stand){thread, .stack = PL_NONE, .deadlock = PL_NONE};
            find_posture(run, stand, is_halted);
            pl_add_wait_node(&standing->graph, PL_NEEDS_ALL);
        }
    }
    standing->has_just_moved = find_moves(standing);
    pl_envelopes_init(&standing->envelopes, &standing->accounts, standing->has_just_moved);
    standing->free_node = pl_add_wait_node(&standing->graph, PL_NEEDS_ALL);
    standing->first_rank_node = standing->free_node + 1;
    for (uint32_t rank = 0; rank < standing->accounts.of_ranks.count; rank++) {
        pl_add_wait_node(&standing->graph, PL_NEEDS_ANY);
        link_rank(standing, rank);
    }
    for (size_t i = 0; i < run->threads.count; i++)
        link_thread(standing, &standing->stands[i]);
    find_deadlocks(standing);
}

double pl_age_of_deadlock(const struct pl_standing *standing, uint64_t *identity)
{
    double age = -1;
    for (uint32_t deadlock = 0; deadlock < PL_MIN(standing->deadlocks, 16); deadlock++) {
        double least = 1e18;
        uint64_t hash = 0;
        for (size_t i = 0; i < standing->run->threads.count; i++) {
            const struct pl_stand *stand = &standing->stands[i];
            if (stand->deadlock != deadlock)
                continue;
            least = PL_MIN(least, stand->seconds);
            hash = pl_hash(hash, stand->thread->state->decoder.at.time);
        }
        if (least > age) {
            age = least;
            *identity = hash;
        }
    }
    return age;
}
