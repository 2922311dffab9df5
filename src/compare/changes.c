#include "compare/changes.h"

#include "results/writer.h"

/* Of the run time. Smaller items are not tested: a few samples repeat by chance. */
static const double LEAST_SHARE = 0.002;
static const double LEAST_SECONDS = 1e-9;

struct change {
    const struct pl_item *item;
    struct pl_series sides[PL_MEASURE_COUNT][2];
    double effect, chance; /* NAN where there is none */
    double weight;         /* the size and direction by which it is ranked and judged */
};

static double growth(const struct change *change, enum pl_measure measure)
{
    return change->sides[measure][PL_AFTER].mean - change->sides[measure][PL_BEFORE].mean;
}

static double chance_of(const struct change *change, enum pl_measure measure)
{
    return pl_chance_of_difference(&change->sides[measure][0], &change->sides[measure][1]);
}

/* Code that has not changed can join or leave the critical path. So the change there counts only as
 * far as the item's own time has changed too. */
static double effect_of(const struct change *change, bool has_critical_path)
{
    double peak = growth(change, PL_MEASURE_PEAK);
    double mean = growth(change, PL_MEASURE_MEAN);
    if (!has_critical_path)
        return peak;
    return fmin(fmax(growth(change, PL_MEASURE_CRITICAL), fmin(fmin(peak, mean), 0)),
                fmax(fmax(peak, mean), 0));
}

/* Either of two measures may show a change, and so each must do so twice as surely. */
static double either_chance(const struct change *change, enum pl_measure a, enum pl_measure b)
{
    double chances[] = {chance_of(change, a), chance_of(change, b)};
    return isnan(chances[0]) || chances[0] == chances[1]
               ? chances[0]
               : fmin(2 * fmin(chances[0], chances[1]), 1);
}

static struct change measure_change(const struct pl_tally *tally, const struct pl_item *item,
                                    bool has_critical_path, double least)
{
    struct change change = {item};
    for (unsigned measure = 0; measure < PL_MEASURE_COUNT; measure++)
        for (unsigned side = 0; side < 2; side++)
            change.sides[measure][side] = pl_series_of(tally, item, measure, side);
    const struct pl_series *peaks = change.sides[PL_MEASURE_PEAK];
    change.effect = item->aspect == PL_ASPECT_WAIT ? NAN : effect_of(&change, has_critical_path);
    change.weight =
        fabs(change.effect) >= LEAST_SECONDS ? change.effect : growth(&change, PL_MEASURE_MEAN);
    change.chance = item->aspect == PL_ASPECT_TRAFFIC
                        ? either_chance(&change, PL_MEASURE_BYTES, PL_MEASURE_CALLS)
                    : fmax(peaks[0].mean, peaks[1].mean) >= least
                        ? either_chance(&change, PL_MEASURE_MEAN, PL_MEASURE_PEAK)
                        : NAN;
    return change;
}

static const char *verdict_of(const struct change *change, bool is_repeated, double threshold)
{
    bool is_traffic = change->item->aspect == PL_ASPECT_TRAFFIC;
    double bytes = growth(change, PL_MEASURE_BYTES);
    double sign = !is_traffic  ? change->weight
                  : bytes != 0 ? bytes
                               : growth(change, PL_MEASURE_CALLS);
    if (fabs(sign) < LEAST_SECONDS)
        return "same";
    if (is_repeated && !(change->chance <= threshold))
        return "noise";
    return is_traffic ? (sign > 0 ? "more" : "less") : sign > 0 ? "slower" : "faster";
}

static int by_effect(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int order =
        PL_COMPARE(fmax(fabs(b->effect), LEAST_SECONDS), fmax(fabs(a->effect), LEAST_SECONDS));
    order = order ? order : PL_COMPARE(fabs(b->weight), fabs(a->weight));
    return order ? order : strcmp(a->item->name, b->item->name);
}

static void write_aspect(const struct pl_tally *tally, enum pl_aspect aspect,
                         struct pl_writer *writer)
{
    bool has_critical_path = true;
    PL_EACH (run, tally->runs)
        has_critical_path &= run->is_traced_whole;
    double least = LEAST_SHARE * pl_series_of(tally, tally->items.at, PL_MEASURE_MEAN, 0).mean;
    PL_ARRAY(struct change) changes = {0};
    PL_ARRAY(double) chances = {0};
    PL_EACH (item, tally->items) {
        if (item->aspect != aspect)
            continue;
        PL_PUSH(changes, measure_change(tally, item, has_critical_path, least));
        if (!isnan(PL_LAST(changes).chance))
            PL_PUSH(chances, PL_LAST(changes).chance);
    }
    double threshold = pl_discovery_threshold(chances.at, chances.count, PL_FALSE_SHARE);
    PL_SORT(changes, by_effect);
    PL_EACH (change, changes) {
        const struct pl_series *times = change->sides[PL_MEASURE_MEAN];
        const struct pl_series *calls = change->sides[PL_MEASURE_CALLS];
        const struct pl_series *bytes = change->sides[PL_MEASURE_BYTES];
        bool has_calls = calls[0].mean + calls[1].mean > 0;
        bool has_bytes = aspect == PL_ASPECT_RUN || aspect == PL_ASPECT_TRAFFIC;
        PL_INSERT(writer, "changes", pl_text(pl_aspect_names[aspect]), pl_text(change->item->name),
                  pl_text(change->item->file), pl_nonzero(change->item->line),
                  pl_real(times[0].mean), pl_real(times[1].mean),
                  pl_real(growth(change, PL_MEASURE_MEAN)), pl_real(change->effect),
                  pl_only_if(has_calls, pl_real(calls[0].mean)),
                  pl_only_if(has_calls, pl_real(calls[1].mean)),
                  pl_only_if(has_bytes, pl_real(bytes[0].mean)),
                  pl_only_if(has_bytes, pl_real(bytes[1].mean)), pl_real(change->chance),
                  pl_text(verdict_of(change, tally->runs.count > 2, threshold)));
    }
    PL_RELEASE(changes);
    PL_RELEASE(chances);
}

struct pl_error *pl_write_changes(const struct pl_tally *tally, sqlite3 *database)
{
    struct pl_writer writer = {database};
    pl_writer_execute(
        &writer, "CREATE TABLE changes (aspect, name, file, line, before_s, after_s, change_s, "
                 "effect_s, before_count NUMERIC, after_count NUMERIC, before_bytes NUMERIC, "
                 "after_bytes NUMERIC, p_value, verdict)");
    for (unsigned aspect = 0; aspect < PL_ASPECT_COUNT; aspect++)
        write_aspect(tally, aspect, &writer);
    return pl_writer_finish(&writer);
}
