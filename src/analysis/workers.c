#include "analysis/workers.h"

#include <math.h>

#include "base/heap.h"

/* Of the work of the process's busiest thread. */
static const double FAIR_AMOUNT = 0.05;
/* A first thread that joins others for this much of their time has no seat of its own. */
static const double ONLY_WAITS = 0.8;

static double work_of(const struct pl_lane *lane)
{
    double work = 0;
    PL_EACH (stretch, lane->stretches)
        work += stretch->running;
    PL_EACH (ingredient, lane->ingredients)
        work += ingredient->seen == PL_SEEN_SLEEPING ? ingredient->amount : 0;
    return work;
}

static double time_in_joins(const struct pl_lane *lane, const struct pl_run_thread *thread)
{
    double time = 0;
    PL_EACH (stretch, lane->stretches)
        if (stretch->after != PL_NONE &&
            thread->state->decoder.sites.at[stretch->after].kind == PL_KIND_JOIN)
            time += (double)(stretch->waited + stretch->transfer);
    return time;
}

/* Seats the workers other than the first thread, and returns the time in which there were any. */
static double seat_others(struct pl_workers *workers, const struct pl_graph *graph,
                          const struct pl_process *process, double fair_amount)
{
    pl_heap free_from = {0};
    double span = 0;
    int64_t covered = INT64_MIN;
    PL_EACH (thread, process->threads) {
        const struct pl_lane *lane = &graph->lanes.at[thread->index];
        const struct pl_lane_facts *facts = &lane->facts;
        bool shares_work = facts->is_in_team || ((facts->is_awaited || facts->bounds_run) &&
                                                 work_of(lane) >= fair_amount);
        if (pl_is_first_thread(thread) ||
            !(facts->has_partners || (shares_work && !process->number)))
            continue;
        if (free_from.count && free_from.at[0].time <= facts->begin) {
            workers->seat_of.at[thread->index] = free_from.at[0].index;
            pl_heap_retime_first(&free_from, facts->end);
        } else {
            workers->seat_of.at[thread->index] = workers->seats;
            pl_heap_push(&free_from, facts->end, workers->seats++);
        }
        covered = PL_MAX(covered, facts->begin);
        span += (double)PL_MAX(facts->end - covered, 0);
        covered = PL_MAX(covered, facts->end);
    }
    PL_RELEASE(free_from);
    return span;
}

static void seat_process(struct pl_workers *workers, const struct pl_graph *graph,
                         const struct pl_process *process)
{
    double busiest = 0;
    PL_EACH (thread, process->threads)
        busiest = fmax(busiest, work_of(&graph->lanes.at[thread->index]));
    uint32_t first_seat = workers->seats;
    double span = seat_others(workers, graph, process, FAIR_AMOUNT * busiest);
    if (!process->threads.count || !pl_is_first_thread(process->threads.at))
        return;
    const struct pl_run_thread *first = process->threads.at;
    const struct pl_lane *lane = &graph->lanes.at[first->index];
    bool only_waits =
        span > 0 && !lane->facts.is_in_team &&
        (time_in_joins(lane, first) >= ONLY_WAITS * span || work_of(lane) < FAIR_AMOUNT * busiest);
    workers->seat_of.at[first->index] = only_waits ? first_seat : workers->seats++;
    workers->ranks++;
}

void pl_workers_init(struct pl_workers *workers, const struct pl_graph *graph)
{
    *workers = (struct pl_workers){0};
    while (workers->seat_of.count < graph->run->threads.count)
        PL_PUSH(workers->seat_of, PL_NONE);
    PL_EACH (process, graph->run->processes)
        seat_process(workers, graph, *process);
}
