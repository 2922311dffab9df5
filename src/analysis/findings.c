#include "analysis/findings.h"

#include <math.h>

#include "analysis/balance.h"
#include "analysis/cores.h"
#include "analysis/efficiency.h"
#include "analysis/suspects.h"

/* A finding must gain this much of the parallel part, and of the whole run. Imbalance that moves is
 * often the machine's noise, and must gain more. */
static const double LEAST_GAIN = 0.04;
static const double LEAST_GAIN_OF_RUN = 0.02;
static const double NOISE_MARGIN = 2.5;
/* It has a cause of its own if this much of its gain is left after the better fixes. */
static const double OWN_SHARE = 0.4;
/* Levelling, or balancing several functions at once, is the fix only where it does much better. */
static const double MUCH_BETTER = 1.5;

void pl_finding_deinit(struct pl_finding *finding)
{
    pl_selection_deinit(&finding->selection);
    pl_selection_deinit(&finding->detached);
    PL_RELEASE(finding->ranks);
    PL_RELEASE(finding->threads);
}

void pl_findings_deinit(pl_findings *findings)
{
    PL_EACH (finding, *findings)
        pl_finding_deinit(finding);
    PL_RELEASE(*findings);
}

static void apply_fix(struct pl_scenario *scenario, const struct pl_finding *suspect,
                      enum pl_fix fix)
{
    if (fix == PL_FIX_SHARE || fix == PL_FIX_LEVEL)
        pl_scenario_balance(scenario, &suspect->selection,
                            fix == PL_FIX_SHARE ? PL_EVEN_SHARES : PL_EVEN_TOTALS);
    else
        pl_scenario_scale(scenario, &suspect->selection, suspect->factor);
    pl_scenario_detach(scenario, &suspect->detached);
    scenario->conditions.has_own_cores |= fix == PL_FIX_OWN_CORES;
}

struct trials {
    const struct pl_makeup *makeup;
    PL_ARRAY(struct pl_scenario) scenarios;
    struct pl_outcome_times *outcomes;
};

static void trials_deinit(struct trials *trials)
{
    PL_EACH (scenario, trials->scenarios)
        pl_scenario_deinit(scenario);
    PL_RELEASE(trials->scenarios);
    free(trials->outcomes);
}

/* Starts from the trial at `base`, unless that is PL_NONE. */
static struct pl_scenario *add_trial(struct trials *trials, size_t base)
{
    struct pl_scenario *scenario = PL_APPEND(trials->scenarios);
    pl_scenario_init(scenario, trials->makeup,
                     base == PL_NONE ? NULL : &trials->scenarios.at[base]);
    return scenario;
}

static void run_trials(struct trials *trials)
{
    trials->outcomes = pl_alloc(trials->scenarios.count, sizeof *trials->outcomes);
    pl_predict(trials->scenarios.at, trials->scenarios.count, trials->outcomes);
}

/* The phase in which the gain arises: the run of bins that exceeds half the mean rate by most. */
static struct pl_window find_phase(const struct pl_graph *graph,
                                   const struct pl_outcome_times *outcome)
{
    double all = 0;
    for (int bin = 0; bin < PL_GAIN_BINS; bin++)
        all += (double)PL_MAX(outcome->gains[bin], 0);
    struct pl_window part = pl_parallel_part(graph);
    struct pl_window phase = part;
    int64_t width = pl_gain_bin_width(graph->end);
    double best = 0;
    double sum = 0;
    for (int bin = 0, first = 0; bin < PL_GAIN_BINS; bin++) {
        if (sum <= 0) {
            sum = 0;
            first = bin;
        }
        sum += (double)PL_MAX(outcome->gains[bin], 0) - all / PL_GAIN_BINS / 2;
        if (sum > best) {
            best = sum;
            phase = (struct pl_window){first * width, PL_MIN((bin + 1) * width, graph->end)};
        }
    }
    double stretch = graph->end > 0 ? (double)pl_run_length(graph->run) / (double)graph->end : 1;
    return (struct pl_window){pl_bounded_time((double)phase.from * stretch),
                              pl_bounded_time((double)phase.to * stretch)};
}

static void judge(const struct pl_inquiry *inquiry, struct pl_finding *suspect,
                  const struct pl_outcome_times *outcomes)
{
    const struct pl_graph *graph = inquiry->makeup->graph;
    const struct pl_outcome_times *outcome = outcomes;
    double least = inquiry->least_gain;
    suspect->gain = (double)graph->end - outcome->end;
    if (suspect->fix == PL_FIX_SHARE && !suspect->is_moving &&
        (double)graph->end - outcomes[1].end > MUCH_BETTER * fmax(suspect->gain, 0)) {
        suspect->why = PL_WHY_IMBALANCE;
        suspect->fix = PL_FIX_LEVEL;
        suspect->gain = (double)graph->end - (++outcome)->end;
    }
    /* Waiting that only noise makes is no fault of the order of calls. */
    if (suspect->why == PL_WHY_LATE_PARTNER && outcomes[1].end - outcomes[2].end < least)
        suspect->gain = 0;
    if (suspect->why != PL_WHY_HOT_CODE &&
        suspect->gain < least * (suspect->is_moving ? NOISE_MARGIN : 1))
        suspect->gain = 0;
    if (suspect->lost < suspect->gain && suspect->why != PL_WHY_HOT_CODE)
        suspect->lost = suspect->gain * inquiry->seats;
    suspect->when = suspect->why == PL_WHY_HOT_CODE
                        ? find_phase(graph, &(struct pl_outcome_times){0})
                        : find_phase(graph, outcome);
}

/* Replays each fix alone, and sets the gains; 0 for a suspect that is cleared. */
static void try_each(struct pl_inquiry *inquiry, struct pl_outcome_times *ideal)
{
    struct trials trials PL_CLEANUP(trials_deinit) = {inquiry->makeup};
    PL_AUTO_FREE size_t *first = pl_alloc(inquiry->suspects.count, sizeof *first);
    pl_scenario_set_network(add_trial(&trials, PL_NONE), 0, 0);
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        const struct pl_finding *suspect = &inquiry->suspects.at[i];
        first[i] = trials.scenarios.count;
        apply_fix(add_trial(&trials, PL_NONE), suspect, suspect->fix);
        if (suspect->fix == PL_FIX_SHARE && !suspect->is_moving)
            apply_fix(add_trial(&trials, PL_NONE), suspect, PL_FIX_LEVEL);
        if (suspect->why == PL_WHY_LATE_PARTNER) {
            pl_scenario_smooth(add_trial(&trials, PL_NONE));
            apply_fix(add_trial(&trials, first[i] + 1), suspect, suspect->fix);
        }
    }
    run_trials(&trials);
    *ideal = trials.outcomes[0];
    double apart = 0;
    double best = 0;
    for (size_t i = 0; i < inquiry->suspects.count; i++) {
        struct pl_finding *suspect = &inquiry->suspects.at[i];
        if (suspect->fix == PL_FIX_SHARE && !suspect->is_joint)
            apart += fmax((double)inquiry->makeup->graph->end - trials.outcomes[first[i]].end, 0);
        judge(inquiry, suspect, &trials.outcomes[first[i]]);
        if (suspect->is_joint && suspect->gain < MUCH_BETTER * fmax(apart, best))
            suspect->gain = 0;
        best = fmax(best, suspect->gain);
    }
}

static int by_gain(const void *left, const void *right)
{
    const struct pl_finding *a = left;
    const struct pl_finding *b = right;
    if (a->gain != b->gain)
        return PL_COMPARE(b->gain, a->gain);
    return PL_COMPARE(pl_pair(a->why, a->spot.path), pl_pair(b->why, b->spot.path));
}

/* Of two fixes that gain about the same, the one that names work is nearer to the cause than
 * one that names the order of calls, but not than one that names what orders them. Levelling would
 * do for any function of a busy rank, and so says less than sharing. */
static int by_claim(const void *left, const void *right)
{
    struct pl_finding pair[] = {*(const struct pl_finding *)left,
                                *(const struct pl_finding *)right};
    for (int i = 0; i < 2; i++)
        pair[i].gain *= pair[i].why == PL_WHY_LATE_PARTNER ? 0.8
                        : pair[i].fix == PL_FIX_LEVEL      ? 0.85
                        : pair[i].why == PL_WHY_LOCK || pair[i].why == PL_WHY_SERIALISED_TRANSFERS
                            ? 1.25
                            : 1;
    return by_gain(&pair[0], &pair[1]);
}

/* One cause is one finding. Each fix is tried on top of the better ones. */
static void clear_repeats(const struct pl_inquiry *inquiry, pl_findings *findings)
{
    struct trials trials PL_CLEANUP(trials_deinit) = {inquiry->makeup};
    PL_SORT(*findings, by_claim);
    for (size_t i = 1; i < findings->count; i++) {
        struct pl_scenario *scenario = add_trial(&trials, PL_NONE);
        /* Whether ranks have cores decides how much work there is to share, so that comes first. */
        for (size_t j = 0; j <= i; j++)
            scenario->conditions.has_own_cores |= findings->at[j].fix == PL_FIX_OWN_CORES;
        for (size_t j = 0; j <= i; j++)
            apply_fix(scenario, &findings->at[j], findings->at[j].fix);
    }
    run_trials(&trials);
    double best = (double)inquiry->makeup->graph->end - findings->at[0].gain;
    for (size_t i = 1; i < findings->count; i++) {
        if (best - trials.outcomes[i - 1].end < OWN_SHARE * findings->at[i].gain)
            findings->at[i].gain = 0;
        best = fmin(best, trials.outcomes[i - 1].end);
    }
}

/* Moves the suspects that still have a gain, and are or are not hot code, to `out`. */
static void keep(pl_findings *suspects, bool hot_code, pl_findings *out)
{
    PL_EACH (suspect, *suspects) {
        if (suspect->gain > 0 && (suspect->why == PL_WHY_HOT_CODE) == hot_code) {
            PL_PUSH(*out, *suspect);
            *suspect = (struct pl_finding){0};
        }
    }
}

void pl_search(const struct pl_makeup *makeup, const struct pl_blame *blame, bool shares_cores,
               pl_findings *out, struct pl_outcome_times *ideal)
{
    const struct pl_graph *graph = makeup->graph;
    struct pl_window part = pl_parallel_part(graph);
    double traced = (double)PL_MIN(graph->end, graph->traced_until);
    struct pl_inquiry inquiry = {
        makeup, blame, fmax(LEAST_GAIN * (double)(part.to - part.from), LEAST_GAIN_OF_RUN * traced),
        .shares_cores = shares_cores};
    inquiry.seats = fmax(makeup->workers.seats, 1);
    if (inquiry.seats > 1)
        pl_suspect_uneven_work(&inquiry);
    pl_suspect_calls(&inquiry);
    pl_suspect_hot_code(&inquiry);
    if (shares_cores) {
        struct pl_finding *suspect =
            pl_add_suspect(&inquiry, PL_WHY_SHARED_CORES, PL_FIX_OWN_CORES);
        PL_AUTO_FREE double *times = pl_alloc(graph->run->threads.count, sizeof *times);
        PL_EACH (thread, graph->run->threads)
            if (pl_is_worker(&makeup->workers, (*thread)->index))
                times[(*thread)->index] = pl_time_switched_out(graph->run, *thread);
        pl_spread_over_ranks(&inquiry, times, 0, suspect);
        suspect->lost = suspect->mean * inquiry.seats;
    }
    try_each(&inquiry, ideal);
    pl_findings gainful = {0};
    keep(&inquiry.suspects, false, &gainful);
    if (gainful.count > 1)
        clear_repeats(&inquiry, &gainful);
    keep(&gainful, false, out);
    if (!out->count)
        keep(&inquiry.suspects, true, out);
    PL_SORT(*out, by_gain);
    pl_findings_deinit(&gainful);
    pl_findings_deinit(&inquiry.suspects);
}
