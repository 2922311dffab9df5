#include "graph/trace_back.h"

#include "graph/waiting.h"
#include "trace/share.h"

struct debt {
    uint64_t direct, indirect;
    int64_t depth;   /* the longest of its waits: how much lateness is still to be explained */
    int64_t horizon; /* it must be paid by then */
    uint32_t waiter; /* the label of that wait's call */
    bool stood_by;   /* that waiter was idle or locked out all the while, and so met nobody */
};

/* What is known of a moment of a thread from all that follows it. */
struct value {
    int64_t latest; /* to which it could slip without lengthening the run */
    struct debt debt;
    bool is_critical;
};

/* Of those that a lane's present debt has passed. */
struct longest_gap {
    int64_t length;
    uint32_t stretch;
};

struct tracing {
    struct pl_graph *graph;
    struct pl_run_ending ending;
    struct pl_traced_lane *lanes;
    struct value *states;
    struct longest_gap *longest;
    double *normalised; /* the time up to each bin, each moment divided by the threads at work */
};

static const struct value NOTHING = {.latest = INT64_MAX / 2};

PL_HOT void add_debt(struct debt *into, const struct debt *more)
{
    if (!more->depth)
        return;
    into->horizon = into->depth ? PL_MIN(into->horizon, more->horizon) : more->horizon;
    if (more->depth > into->depth || (more->depth == into->depth && more->waiter < into->waiter)) {
        into->depth = more->depth;
        into->waiter = more->waiter;
        into->stood_by = more->stood_by;
    } else if (more->depth == into->depth && more->waiter == into->waiter) {
        into->stood_by |= more->stood_by;
    }
    into->direct += more->direct;
    into->indirect += more->indirect;
}

PL_HOT void add_value(struct value *into, const struct value *more)
{
    into->latest = PL_MIN(into->latest, more->latest);
    into->is_critical |= more->is_critical;
    add_debt(&into->debt, &more->debt);
}

static void merge(struct pl_sweep *sweep, struct pl_edge *edge, const void *sent, void *into,
                  bool is_first)
{
    (void)sweep, (void)edge;
    if (is_first)
        *(struct value *)into = *(const struct value *)sent;
    else
        add_value(into, sent);
}

static void relay(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    struct value value = merged ? *(const struct value *)merged : NOTHING;
    struct value for_others = {.latest = value.latest};
    for (uint32_t i = 0; i < visit->node->edge_count; i++) {
        const struct pl_edge *edge = pl_edge_of(visit, i);
        bool is_last = edge->source.start == visit->node->start;
        pl_send_back(sweep, edge, is_last ? &value : &for_others);
        value = is_last ? for_others : value;
    }
}

/* Splits off the part of the debt that `amount` of lateness explains. */
PL_HOT struct debt split_off(struct debt *debt, int64_t amount)
{
    struct debt part = *debt;
    if (amount < debt->depth) {
        double share = (double)PL_MAX(amount, 0) / (double)debt->depth;
        part.depth = PL_MAX(amount, 0);
        part.direct = (uint64_t)pl_bounded_time((double)debt->direct * share + 0.5);
        part.indirect = (uint64_t)pl_bounded_time((double)debt->indirect * share + 0.5);
    }
    debt->depth -= part.depth;
    debt->direct -= part.direct;
    debt->indirect -= part.indirect;
    return part;
}

PL_HOT void pay(struct debt *debt, int64_t amount, struct pl_stretch_blame *blame,
                enum pl_payer payer)
{
    if (!debt->depth || amount <= 0)
        return;
    struct debt part = split_off(debt, amount);
    blame->direct[payer] += part.direct;
    blame->indirect[payer] += part.indirect;
    /* Boyer and Moore's vote. */
    struct pl_majority *vote = &blame->waiter[payer == PL_PAID_BY_CALL];
    if (vote->label == part.waiter)
        vote->lead += part.direct;
    else if (vote->lead < part.direct)
        *vote = (struct pl_majority){part.waiter, part.direct - vote->lead};
    else
        vote->lead -= part.direct;
}

/* Counts a gap (0), or a call without its waits (1), that ends at the state's moment. */
PL_HOT int64_t count_piece(struct value *state, struct pl_window window, int64_t from, int64_t to,
                           struct pl_stretch_blame *blame, int part)
{
    int64_t time = pl_overlap(window, from, to);
    int64_t slack = PL_MAX(state->latest - to, 0);
    state->latest -= to - from;
    if (!time)
        return 0;
    blame->least_slack[part] = blame->time[part] ? PL_MIN(blame->least_slack[part], slack) : slack;
    blame->time[part] += time;
    blame->critical[part] += state->is_critical ? time : 0;
    blame->slack[part] += (double)slack * (double)time;
    return time;
}

/* The debt that a wait makes, with what it pays of the thread's own. One step of the thread is the
 * mean time from one call of the site to the next. */
static struct debt incur(const struct tracing *tracing, const struct pl_visit *visit,
                         const struct pl_wait *wait, uint32_t site)
{
    struct debt passed = split_off(&tracing->states[visit->lane_index].debt, wait->length);
    if (!wait->in_window && !passed.direct && !passed.indirect)
        return (struct debt){0};
    const struct pl_lane_facts *facts = &visit->lane->facts;
    const struct pl_site_totals *totals =
        &tracing->graph->run->threads.at[visit->lane_index]->state->fold.sites.at[site];
    double calls = (double)pl_excess(totals->calls, totals->failed_polls + 1) + 1;
    int64_t step = pl_bounded_time((double)(facts->end - facts->opened) / calls);
    /* What a lock's holder did just before, or the one thread at work, is all that is to blame. */
    bool stood_by =
        wait->edge->pattern == PL_PATTERN_LOCK || wait->edge->pattern == PL_PATTERN_IDLE_THREAD;
    return (struct debt){(uint64_t)wait->in_window,
                         passed.direct + passed.indirect,
                         wait->length,
                         wait->until - PL_MAX(stood_by ? 0 : step, wait->length),
                         tracing->lanes[visit->lane_index].norms.at[visit->node->stretch].label,
                         stood_by};
}

/* Where all ranks met, the waiter was level with this thread, so nothing earlier is to blame. */
static void settle(struct tracing *tracing, const struct pl_visit *visit)
{
    struct debt *debt = &tracing->states[visit->lane_index].debt;
    const struct longest_gap *longest = &tracing->longest[visit->lane_index];
    struct pl_stretch_blame *blames = tracing->lanes[visit->lane_index].blames.at;
    if (longest->length)
        pay(debt, debt->depth, &blames[longest->stretch], PL_PAID_BY_WORK);
    else
        pay(debt, debt->depth, &blames[visit->node->stretch], PL_PAID_BY_CALL);
}

static void depart(struct pl_sweep *sweep, const struct pl_visit *visit)
{
    struct tracing *tracing = sweep->context;
    struct value *state = &tracing->states[visit->lane_index];
    const struct pl_node *node = visit->node;
    uint32_t site = visit->lane->stretches.at[node->stretch].after;
    if (site == PL_NONE)
        return;
    struct pl_stretch_blame *blame = &tracing->lanes[visit->lane_index].blames.at[node->stretch];
    struct pl_waiting waiting = pl_waiting_of(visit, visit->lane->facts.window);
    count_piece(state, visit->lane->facts.window, waiting.ready, node->end, blame, 1);
    const struct pl_decoder *decoder =
        &sweep->graph->run->threads.at[visit->lane_index]->state->decoder;
    bool counts = !pl_starts_or_ends_runtime(decoder->sites.at[site].kind);
    pay(&state->debt, node->end - (counts ? waiting.ready : node->start), blame, PL_PAID_BY_CALL);
    if (state->debt.depth && !state->debt.stood_by && node->edge_count &&
        pl_edge_of(visit, 0)->meets_all)
        settle(tracing, visit);
    struct debt debts[2];
    for (int i = 2; i-- > 0;)
        debts[i] = counts && waiting.waits[i].length
                       ? incur(tracing, visit, &waiting.waits[i], site)
                       : (struct debt){0};
    bool is_critical = state->is_critical;
    if (is_critical)
        visit->node->call_is_critical = true;
    state->is_critical &= !waiting.binding;
    for (uint32_t i = 0; i < node->edge_count; i++) {
        const struct pl_edge *edge = pl_edge_of(visit, i);
        if (!(edge->flags & PL_EDGE_LINKED))
            continue;
        struct value value = {edge->flags & PL_EDGE_HOLDS ? state->latest : NOTHING.latest,
                              .is_critical = is_critical && edge == waiting.binding};
        if (edge == waiting.waits[0].edge || edge == waiting.waits[1].edge)
            value.debt = debts[edge == waiting.waits[1].edge];
        if (PL_UNLIKELY(!i && pl_is_spawning(visit))) {
            add_debt(&value.debt, &state->debt);
            state->debt = (struct debt){0};
        }
        pl_send_back(sweep, edge, &value);
    }
}

PL_HOT double normalised_at(const struct tracing *tracing, int64_t time)
{
    double place = (double)PL_MAX(time, 0) / (double)tracing->graph->bin_width;
    place = PL_MIN(place, (double)tracing->graph->busy.count - 1);
    const double *bin = &tracing->normalised[(int64_t)place];
    return bin[0] + (bin[1] - bin[0]) * (place - (double)(int64_t)place);
}

/* Nothing before the runtime's start-up can have made a later call late. */
static void pay_from_gap(struct debt *debt, const struct pl_visit *visit, int64_t from,
                         const struct pl_stretch_norm *norm, struct pl_stretch_blame *blame)
{
    const struct pl_lane_facts *facts = &visit->lane->facts;
    int64_t gap = visit->node->start - from;
    int64_t excess = (int64_t)((double)gap * norm->excess_share);
    int64_t outlier = PL_MAX(gap - norm->usual_gap - excess, 0);
    pay(debt, excess, blame, PL_PAID_BY_EXCESS);
    pay(debt, outlier, blame, PL_PAID_BY_OUTLIER);
    int64_t ordinary = gap - excess - outlier;
    int64_t serial = (int64_t)((double)ordinary * norm->serial_share);
    pay(debt, serial, blame, PL_PAID_BY_WORK);
    int64_t horizon = from >= facts->opened ? PL_MAX(debt->horizon, facts->opened) : debt->horizon;
    int64_t due = debt->depth - PL_MAX(from - horizon, 0);
    pay(debt, visit->index ? PL_MIN(due, ordinary - serial) : debt->depth, blame, PL_PAID_BY_WORK);
}

static void arrive(struct pl_sweep *sweep, const struct pl_visit *visit, const void *merged)
{
    struct tracing *tracing = sweep->context;
    struct value *state = &tracing->states[visit->lane_index];
    struct pl_traced_lane *lane = &tracing->lanes[visit->lane_index];
    const struct pl_lane_facts *facts = &visit->lane->facts;
    uint32_t stretch = visit->node->stretch;
    struct longest_gap *longest = &tracing->longest[visit->lane_index];
    if (!state->debt.depth)
        longest->length = 0;
    if (merged)
        add_value(state, merged);
    int64_t from =
        visit->index ? PL_SPILL_AT(visit->lane->nodes, visit->index - 1)->end : facts->begin;
    int64_t time =
        count_piece(state, facts->window, from, visit->node->start, &lane->blames.at[stretch], 0);
    if (time) {
        int64_t start = PL_MAX(from, facts->window.from);
        lane->blames.at[stretch].normalised +=
            (normalised_at(tracing, start + time) - normalised_at(tracing, start)) *
            visit->lane->stretches.at[stretch].activity / PL_FULL_ACTIVITY;
    }
    if (visit->node->start - from > longest->length)
        *longest = (struct longest_gap){visit->node->start - from, stretch};
    if (state->debt.depth)
        pay_from_gap(&state->debt, visit, from, &lane->norms.at[stretch],
                     &lane->blames.at[stretch]);
    lane->starts_critical_path = state->is_critical;
    if (state->is_critical)
        visit->node->gap_is_critical = true;
}

static void trace_part(struct pl_team *team, void *context)
{
    static const struct pl_pass pass = {true, sizeof(struct value), depart, merge, arrive, relay};
    struct tracing *tracing = context;
    struct pl_graph *graph = tracing->graph;
    for (uint32_t i = 0; i < graph->run->threads.count; i++) {
        const struct pl_lane *lane = &graph->lanes.at[i];
        if (!pl_owns(team, lane))
            continue;
        tracing->states[i] = (struct value){PL_MAX(tracing->ending.end, lane->facts.end),
                                            .is_critical = i == tracing->ending.last_lane};
        PL_EXTEND(tracing->lanes[i].blames, lane->stretches.count);
    }
    pl_sweep(&pass, graph, team, tracing);
}

void pl_trace_back(struct pl_graph *graph, struct pl_run_ending ending,
                   struct pl_traced_lane *lanes)
{
    pl_give_order(graph->run->team, PL_ORDER_TRACE_BACK, &ending, sizeof ending);
    PL_DISTRIBUTE_ARRAYS(graph, lanes, norms);
    PL_AUTO_FREE struct value *states = pl_alloc(graph->run->threads.count, sizeof *states);
    PL_AUTO_FREE double *normalised = pl_alloc(graph->busy.count + 1, sizeof *normalised);
    PL_AUTO_FREE struct longest_gap *longest = pl_alloc(graph->run->threads.count, sizeof *longest);
    double width = (double)graph->bin_width;
    for (size_t i = 0; i < graph->busy.count; i++) {
        double threads = (double)graph->busy.at[i] / PL_FULL_ACTIVITY / width;
        normalised[i + 1] = normalised[i] + width / PL_MAX(threads, 1);
    }
    pl_graph_pass(graph, trace_part,
                  &(struct tracing){graph, ending, lanes, states, longest, normalised});
    PL_COLLECT_ARRAYS(graph, lanes, blames);
    PL_COLLECT_VALUES(graph, lanes, starts_critical_path);
}

void pl_traced_lanes_deinit(struct pl_traced_lane *lanes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PL_RELEASE(lanes[i].norms);
        PL_RELEASE(lanes[i].blames);
    }
}
