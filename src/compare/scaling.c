#include "compare/scaling.h"

#include "compare/model.h"
#include "results/writer.h"

enum {
    SERIAL = 0 /* a group; the others are numbers of workers */
};

static const double WORST_MISFIT = 0.15;

struct scaling {
    const struct pl_tally *tally;
    struct pl_study study;
    pl_indices sizes; /* rising */
    struct pl_writer writer;
};

/* What the time at `workers` would be, as a multiple of that at `base`, if nothing were lost. */
static double ideal_ratio(const struct scaling *scaling, double base, double workers)
{
    return scaling->study.is_weak ? 1 : base / workers;
}

/* Work counts by its slowest thread: a mean would make a serial section seem to scale. */
static struct pl_series time_of(const struct scaling *scaling, const struct pl_item *item,
                                unsigned group)
{
    return pl_series_of(scaling->tally, item,
                        item->aspect == PL_ASPECT_WAIT ? PL_MEASURE_MEAN : PL_MEASURE_PEAK, group);
}

static void write_size(struct scaling *scaling, uint32_t workers, size_t runs,
                       struct pl_estimate time, const char *model)
{
    unsigned group = scaling->study.has_serial ? SERIAL : scaling->sizes.at[0];
    double base = PL_MAX(group, 1);
    double efficiency = time_of(scaling, scaling->tally->items.at, group).mean *
                        ideal_ratio(scaling, base, workers) / time.seconds;
    uint32_t ranks = 0;
    PL_EACH (run, scaling->tally->runs)
        ranks = runs && run->group == workers ? PL_MAX(ranks, run->ranks) : ranks;
    PL_INSERT(&scaling->writer, "sizes", pl_integer(workers), pl_nonzero(ranks), pl_integer(runs),
              pl_real(time.seconds), pl_real(efficiency * workers / base), pl_real(efficiency),
              pl_real(time.low), pl_real(time.high), pl_text(model));
}

static const char *write_sizes(struct scaling *scaling)
{
    struct pl_point points[PL_MOST_SIZES];
    size_t count = 0;
    PL_EACH (workers, scaling->sizes) {
        struct pl_series time = time_of(scaling, scaling->tally->items.at, *workers);
        write_size(scaling, *workers, time.count, (struct pl_estimate){time.mean, NAN, NAN}, NULL);
        if (&PL_LAST(scaling->sizes) - workers < PL_MOST_SIZES)
            points[count++] = (struct pl_point){*workers, time.mean, pl_standard_error(&time)};
    }
    if (count < PL_FEWEST_SIZES)
        return "a model needs runs of at least three sizes";
    struct pl_model model = pl_fit_model(points, count);
    if (model.misfit > WORST_MISFIT)
        return "no model comes within 15% of every size; repeat the runs, or leave out the "
               "smallest";
    uint32_t workers =
        scaling->study.predicted ? scaling->study.predicted : 2 * PL_LAST(scaling->sizes);
    PL_AUTO_FREE char *text = pl_model_text(&model);
    write_size(scaling, workers, 0, pl_extrapolate(&model, points, count, workers), text);
    return NULL;
}

/* The size from which every step brings less than half of the ideal gain, or in weak scaling adds
 * a tenth for each doubling; or 0. */
static uint32_t find_stop(const struct scaling *scaling, const struct pl_item *item)
{
    const uint32_t *sizes = scaling->sizes.at;
    size_t last = scaling->sizes.count - 1;
    size_t from = last;
    for (; from > 0; from--) {
        double step = (double)sizes[from] / sizes[from - 1];
        double limit = scaling->study.is_weak ? pow(1.1, log2(step)) : 1 / sqrt(step);
        if (time_of(scaling, item, sizes[from]).mean <=
            limit * time_of(scaling, item, sizes[from - 1]).mean)
            break;
    }
    return from < last ? sizes[from] : 0;
}

static void write_part(struct scaling *scaling, const struct pl_item *item)
{
    unsigned group = scaling->study.has_serial ? SERIAL : scaling->sizes.at[0];
    double base = time_of(scaling, item, group).mean;
    uint32_t stop = find_stop(scaling, item);
    PL_EACH (workers, scaling->sizes) {
        double time = time_of(scaling, item, *workers).mean;
        double ideal = base * ideal_ratio(scaling, PL_MAX(group, 1), *workers);
        PL_INSERT(&scaling->writer, "parts", pl_text(pl_aspect_names[item->aspect]),
                  pl_text(item->name), pl_text(item->file), pl_nonzero(item->line),
                  pl_integer(*workers), pl_real(time), pl_real(ideal), pl_real(time - ideal),
                  pl_only_if(time > 0, pl_real(ideal / time)), pl_nonzero(stop));
    }
}

static int rising(const void *left, const void *right)
{
    return PL_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static struct pl_error *group_runs(struct pl_tally *tally, struct scaling *scaling)
{
    PL_EACH (run, tally->runs) {
        bool is_serial = scaling->study.has_serial && run == tally->runs.at;
        if (is_serial && run->workers > 1)
            return pl_errorf("--serial %s has %u workers; give a run with one", run->path,
                             run->workers);
        if (!(tally->items.at->runs.at[run - tally->runs.at].of[PL_MEASURE_PEAK] > 0))
            return pl_errorf("%s took no time; leave it out", run->path);
        run->group = is_serial ? SERIAL : run->workers;
        bool is_known = is_serial;
        PL_EACH (size, scaling->sizes)
            is_known |= *size == run->workers;
        if (!is_known)
            PL_PUSH(scaling->sizes, run->workers);
    }
    PL_SORT(scaling->sizes, rising);
    if (scaling->sizes.count + scaling->study.has_serial < 2)
        return pl_errorf("every run has %u worker(s); give runs of different sizes, or --serial, "
                         "or use parlens diff",
                         tally->runs.at[0].workers);
    return NULL;
}

struct pl_error *pl_write_scaling(struct pl_tally *tally, struct pl_study study, sqlite3 *database,
                                  const char **no_prediction)
{
    struct scaling scaling = {tally, study, .writer = {database}};
    struct pl_error *error = group_runs(tally, &scaling);
    if (!error && scaling.sizes.count) {
        pl_writer_execute(&scaling.writer,
                          "CREATE TABLE sizes (workers, ranks, runs, time_s, speedup, efficiency, "
                          "low_s, high_s, model); CREATE TABLE parts (aspect, name, file, line, "
                          "workers, time_s, ideal_s, lost_s, efficiency, stops_at)");
        *no_prediction = write_sizes(&scaling);
        PL_EACH (item, tally->items)
            if (item->aspect == PL_ASPECT_FUNCTION || item->aspect == PL_ASPECT_WAIT)
                write_part(&scaling, item);
        error = pl_writer_finish(&scaling.writer);
    }
    PL_RELEASE(scaling.sizes);
    return error;
}
