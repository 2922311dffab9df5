#include "graph/clock_sync.h"

#include <math.h>

#include "graph/build.h"
#include "graph/line_fit.h"

enum {
    MOST_CELLS = 256,
    MOST_TIES = 1 << 21,
    FITTING_ROUNDS = 2,
    RELAXING_SWEEPS = 3,
    REPAIR_ROUNDS = 32,
};

/* Twice the most that NTP slews a clock, and a generous latency of a network. */
static const double STEEPEST_DRIFT = 1e-3;
static const double PLAUSIBLE_LATENCY_NS = 200e3;

/* The tightest pair of moments from one clock to another, within one cell of time. */
struct tie {
    uint32_t clocks[2]; /* of the earlier moment, and of the later */
    int64_t locals[2];
};

struct repair {
    uint32_t thread;
    struct pl_time_floor floor;
};

struct sync {
    struct pl_run *run;
    size_t cells;
    PL_ARRAY(struct tie) ties;
    pl_indices *ties_of; /* for each clock */
    PL_ARRAY(struct repair) repairs;
    double error_ns;
};

static struct tie tie_of(const struct sync *sync, const struct pl_ordered_pair *pair)
{
    struct tie tie;
    for (int i = 0; i < 2; i++) {
        tie.clocks[i] = sync->run->threads.at[pair->threads[i]]->process->clock;
        tie.locals[i] = pl_uncorrected_time(&sync->run->clocks.at[tie.clocks[i]], pair->times[i]);
    }
    return tie;
}

/* Fits one clock to those that have been fitted. Returns its error. */
static double fit_clock(struct sync *sync, uint32_t index, const bool *fitted)
{
    struct pl_clock *clock = &sync->run->clocks.at[index];
    pl_bounds bounds = {0};
    PL_EACH (each, sync->ties_of[index]) {
        const struct tie *tie = &sync->ties.at[*each];
        bool is_early = tie->clocks[0] == index;
        if (!fitted[tie->clocks[is_early]])
            continue;
        int64_t own = tie->locals[!is_early];
        int64_t other = tie->locals[is_early];
        double limit = (double)(other - own) +
                       pl_clock_correction(&sync->run->clocks.at[tie->clocks[is_early]], other);
        PL_PUSH(bounds,
                (struct pl_bound){pl_clock_position(clock, own, sync->cells), limit, is_early});
    }
    PL_EXTEND(clock->knots, sync->cells + 1);
    double cell_ns = (double)(clock->last - clock->first) / (double)sync->cells;
    struct pl_fit_limits limits = {STEEPEST_DRIFT * cell_ns, PLAUSIBLE_LATENCY_NS};
    double error = pl_fit_line(&bounds, limits, clock->knots.at, clock->knots.count);
    PL_RELEASE(bounds);
    return error;
}

/* How a clock is tied to the first rank's. */
struct link {
    uint32_t parent;
    double error;
    double below; /* the largest sum of errors from here outwards */
};

/* Errors add up along the links between two clocks. `order` has parents first. */
static double largest_error(struct link *links, const pl_indices *order)
{
    double largest = 0;
    for (size_t i = order->count; i-- > 1;) {
        const struct link *link = &links[order->at[i]];
        struct link *parent = &links[link->parent];
        largest = fmax(largest, parent->below + link->error + link->below);
        parent->below = fmax(parent->below, link->error + link->below);
    }
    return largest;
}

/* Outwards from the first rank's clock, which stays as it is, and then again with all neighbours.
 */
static void fit_clocks(struct sync *sync)
{
    size_t count = sync->run->clocks.count;
    PL_AUTO_FREE bool *reached = pl_alloc(count, sizeof *reached);
    PL_AUTO_FREE bool *fitted = pl_alloc(count, sizeof *fitted);
    PL_AUTO_FREE struct link *links = pl_alloc(count, sizeof *links);
    pl_indices order = {0};
    for (uint32_t start = 0, next = 0; start < count; start++) {
        if (!reached[start])
            PL_PUSH(order, start);
        reached[start] = true;
        for (; next < order.count; next++) {
            uint32_t clock = order.at[next];
            PL_EACH (each, sync->ties_of[clock]) {
                const struct tie *tie = &sync->ties.at[*each];
                uint32_t other = tie->clocks[tie->clocks[0] == clock];
                if (!reached[other]) {
                    PL_PUSH(order, other);
                    links[other].parent = clock;
                }
                reached[other] = true;
            }
        }
    }
    fitted[0] = true;
    for (int sweep = 0; sweep < RELAXING_SWEEPS; sweep++) {
        for (size_t i = 1; i < order.count; i++) {
            links[order.at[i]].error = fit_clock(sync, order.at[i], fitted);
            fitted[order.at[i]] = true;
        }
    }
    sync->error_ns = largest_error(links, &order);
    PL_RELEASE(order);
}

static struct pl_error *fit_round(struct sync *sync, pl_progress *progress)
{
    struct pl_graph graph PL_CLEANUP(pl_graph_deinit);
    struct pl_orders orders PL_CLEANUP(pl_orders_deinit) = {PL_WATCH_TIGHTEST, sync->cells};
    struct pl_error *error = pl_graph_build(&graph, sync->run, &orders, progress);
    PL_RESERVE(sync->ties, orders.pairs.count);
    PL_EACH (pair, orders.pairs)
        PL_PUSH(sync->ties, tie_of(sync, pair));
    sync->ties_of = pl_alloc(sync->run->clocks.count, sizeof *sync->ties_of);
    for (uint32_t i = 0; i < sync->ties.count; i++) {
        PL_PUSH(sync->ties_of[sync->ties.at[i].clocks[0]], i);
        PL_PUSH(sync->ties_of[sync->ties.at[i].clocks[1]], i);
    }
    fit_clocks(sync);
    for (size_t i = 0; i < sync->run->clocks.count; i++)
        PL_RELEASE(sync->ties_of[i]);
    free(sync->ties_of);
    PL_RELEASE(sync->ties);
    return error;
}

/* Causality */

static void note_violation(struct sync *sync, int64_t early, uint32_t late_thread, int64_t late)
{
    /* An earlier floor may be what gave `late`. The new one must start no later than that did. */
    const struct pl_run_thread *thread = sync->run->threads.at[late_thread];
    size_t before = PL_COUNT_LEADING(thread->floors, floor, floor->floor < late);
    bool floored = before < thread->floors.count && thread->floors.at[before].floor == late;
    PL_PUSH(sync->repairs,
            (struct repair){late_thread, {floored ? thread->floors.at[before].at : late, early}});
}

static int by_time(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_time_floor *)a)->at, ((const struct pl_time_floor *)b)->at);
}

/* Leaves each thread's floors sorted and rising. */
static void apply_repairs(struct sync *sync)
{
    PL_EACH (repair, sync->repairs) {
        PL_PUSH(sync->run->threads.at[repair->thread]->floors, repair->floor);
        sync->error_ns = fmax(sync->error_ns, (double)(repair->floor.floor - repair->floor.at));
    }
    sync->repairs.count = 0;
    PL_EACH (each, sync->run->threads) {
        struct pl_run_thread *thread = *each;
        PL_SORT(thread->floors, by_time);
        size_t kept = 0;
        PL_EACH (floor, thread->floors)
            if (!kept || floor->floor > thread->floors.at[kept - 1].floor)
                thread->floors.at[kept++] = *floor;
        thread->floors.count = kept;
    }
}

static struct pl_error *build_and_check(struct sync *sync, struct pl_graph *graph,
                                        pl_progress *progress)
{
    struct pl_orders orders PL_CLEANUP(pl_orders_deinit) = {PL_WATCH_REVERSED};
    struct pl_error *error = pl_graph_build(graph, sync->run, &orders, progress);
    PL_EACH (pair, orders.pairs)
        note_violation(sync, pair->times[0], pair->threads[1], pair->times[1]);
    return error;
}

static struct pl_error *enforce_order(struct sync *sync, struct pl_graph *graph,
                                      pl_progress *progress)
{
    struct pl_error *error = build_and_check(sync, graph, progress);
    uint64_t first_count = sync->repairs.count;
    for (int round = 0; !error && sync->repairs.count && round < REPAIR_ROUNDS; round++) {
        apply_repairs(sync);
        pl_graph_deinit(graph);
        error = build_and_check(sync, graph, progress);
    }
    pl_notice(&graph->notices, "repaired_times", first_count,
              "# call(s) seemed to end before a partner on another host had started, and had to be "
              "lengthened");
    pl_notice(
        &graph->notices, "unrepaired_times", sync->repairs.count,
        "# call(s) could not be put after the partner's start; waits between hosts are unreliable");
    PL_RELEASE(sync->repairs);
    return error;
}

struct pl_error *pl_graph_build_corrected(struct pl_graph *graph, struct pl_run *run,
                                          pl_progress *progress, double *error_s)
{
    *error_s = 0;
    size_t clocks = run->clocks.count;
    if (clocks < 2)
        return pl_graph_build(graph, run, NULL, progress);
    struct sync sync = {.run = run,
                        .cells = PL_MAX(PL_MIN(MOST_TIES / (clocks * clocks), MOST_CELLS), 8)};
    struct pl_error *error = NULL;
    /* Under drift, the first round picks poor ties. The second picks them with the drift removed.
     */
    for (int round = 0; round < FITTING_ROUNDS && !error; round++)
        error = fit_round(&sync, progress);
    if (error)
        return error;
    pl_clocks_rebase(run);
    error = enforce_order(&sync, graph, progress);
    *error_s = isinf(sync.error_ns) ? NAN : sync.error_ns / 1e9;
    pl_notice(&graph->notices, "unchecked_clocks", sync.error_ns == INFINITY,
              "some hosts did not exchange messages both ways, so their times rest on their "
              "real-time clocks");
    return error;
}
