#include "analysis/profile.h"

#include <math.h>

struct builder {
    struct pl_profile *profile;
    struct pl_paths *paths;
    const struct pl_run_thread *thread;
    const struct pl_clock *clock;
    const struct pl_fold *fold;
    double inside_cost, outside_cost, poll_cost; /* of each call, in seconds */
    bool raw;
};

/* Some time between calls. */
struct share {
    double running, asleep, switched_out, measuring;
};

void pl_profile_deinit(struct pl_profile *profile)
{
    PL_RELEASE(profile->rows);
    PL_RELEASE(profile->lines);
    pl_map_deinit(&profile->row_index);
    pl_map_deinit(&profile->line_index);
}

static double seconds(const struct builder *builder, uint64_t ticks)
{
    return pl_ticks_to_seconds(builder->clock, (double)ticks);
}

static struct pl_profile_row *row_of(struct pl_profile *profile, uint32_t path)
{
    struct pl_profile_row *row = PL_FIND_OR_ADD(profile->rows, profile->row_index, path, 0);
    row->path = path;
    return row;
}

static struct pl_profile_row *add_time(struct builder *builder, uint32_t path, double time,
                                       double measuring)
{
    struct pl_profile_row *row = row_of(builder->profile, path);
    row->raw += time + measuring;
    time += builder->raw ? measuring : 0;
    row->self += time;
    builder->profile->by_kind[builder->paths->nodes.at[path].kind] += time;
    builder->profile->overhead += measuring;
    return row;
}

/* Operations */

static struct pl_profile_extreme convert_extreme(const struct builder *builder,
                                                 struct pl_extreme extreme)
{
    return (struct pl_profile_extreme){
        fmax(seconds(builder, extreme.ticks) - (builder->raw ? 0 : builder->inside_cost), 0),
        extreme.instance, pl_thread_time(builder->clock, builder->thread, extreme.start)};
}

static void add_site(struct builder *builder, uint32_t site)
{
    const struct pl_site_totals *totals = &builder->fold->sites.at[site];
    if (!totals->calls)
        return;
    /* In a loop that only polls, the cost of measuring means fewer polls and no more time. */
    double raw = seconds(builder, totals->ticks);
    double measuring =
        seconds(builder, totals->pauses[PL_PAUSE_MEASURING]) +
        (double)pl_excess(totals->calls, totals->failed_polls) * builder->inside_cost +
        (double)pl_excess(totals->failed_polls, totals->spinning_polls) * builder->poll_cost;
    measuring = fmin(measuring, raw);
    uint32_t path = pl_site_path(builder->paths, builder->thread, site);
    struct pl_profile_row *row = add_time(builder, path, raw - measuring, measuring);
    struct pl_profile_extreme shortest = convert_extreme(builder, totals->shortest);
    struct pl_profile_extreme longest = convert_extreme(builder, totals->longest);
    if (!row->sites || shortest.seconds < row->shortest.seconds)
        row->shortest = shortest;
    if (!row->sites || longest.seconds > row->longest.seconds)
        row->longest = longest;
    row->sites++;
    row->calls += totals->calls;
    row->failed_polls += totals->failed_polls;
    row->squares +=
        pl_ticks_to_seconds(builder->clock, pl_ticks_to_seconds(builder->clock, totals->squares));
    row->bytes_sent += totals->bytes_sent;
    row->bytes_received += totals->bytes_received;
    builder->profile->calls += totals->calls;

    double switched_out =
        fmin(seconds(builder, totals->pauses[PL_PAUSE_SWITCHED_OUT]), raw - measuring);
    enum pl_kind kind = builder->paths->nodes.at[path].kind;
    row->switched_out += switched_out;
    if (kind != PL_KIND_STARTUP && kind != PL_KIND_SHUTDOWN)
        builder->profile->switched_out += switched_out;
}

static void finish_operation(struct pl_profile_row *row)
{
    double calls = (double)row->calls;
    double mean = row->raw / calls;
    row->deviation = row->calls > 1 ? sqrt(fmax(row->squares / calls - mean * mean, 0)) : 0;
    /* A rare, slow piece of measuring may have fallen into the very call. */
    row->longest.seconds = fmin(row->longest.seconds, row->self);
    row->shortest.seconds = fmin(row->shortest.seconds, row->self / calls);
}

/* Time between calls */

static struct pl_line_row *line_of(struct builder *builder, struct pl_place place)
{
    const struct pl_path *path = &builder->paths->nodes.at[place.path];
    const struct pl_path *owner =
        path->user == PL_NONE ? path : &builder->paths->nodes.at[path->user];
    const char *file = place.user_file ? place.user_file : owner->file;
    struct pl_profile *profile = builder->profile;
    struct pl_line_row *row =
        PL_FIND_OR_ADD(profile->lines, profile->line_index, (uintptr_t)owner->name,
                       pl_hash((uintptr_t)file, place.user_line));
    row->name = owner->name;
    row->file = file;
    row->line = place.user_line;
    return row;
}

static void add_share(struct builder *builder, struct pl_place place, struct share share,
                      bool asked_to_sleep)
{
    struct pl_paths *paths = builder->paths;
    if (place.path == PL_NONE)
        place.path = pl_path_entry(paths, PL_NONE, PL_KIND_FUNCTION, "(not sampled)");
    add_time(builder, place.path, share.running, share.measuring);
    uint32_t user = paths->nodes.at[place.path].user;
    uint32_t holder = user == PL_NONE ? place.path : user;
    if (share.asleep > 0)
        add_time(builder, pl_path_entry(paths, holder, PL_KIND_ASLEEP, "(asleep)"), share.asleep,
                 0);
    if (share.switched_out > 0) {
        uint32_t entry = pl_path_entry(paths, holder, PL_KIND_SWITCHED_OUT, "(switched out)");
        add_time(builder, entry, share.switched_out, 0)->switched_out += share.switched_out;
        builder->profile->switched_out += share.switched_out;
    }
    struct pl_line_row *line = line_of(builder, place);
    line->self +=
        share.running + (builder->raw ? share.measuring : 0) + (asked_to_sleep ? share.asleep : 0);
    line->asleep += share.asleep;
    line->switched_out += share.switched_out;
}

static struct share split_gap(const struct builder *builder, const struct pl_gap_totals *gap)
{
    struct share share = {.asleep = seconds(builder, gap->pauses[PL_PAUSE_ASLEEP]),
                          .switched_out = seconds(builder, gap->pauses[PL_PAUSE_SWITCHED_OUT])};
    double on_cpu = seconds(builder, pl_excess(gap->ticks, gap->pauses[PL_PAUSE_ASLEEP] +
                                                               gap->pauses[PL_PAUSE_SWITCHED_OUT]));
    double calls = gap->after == PL_NONE ? 0 : (double)gap->count;
    share.measuring = fmin(
        seconds(builder, gap->pauses[PL_PAUSE_MEASURING]) + calls * builder->outside_cost, on_cpu);
    share.running = on_cpu - share.measuring;
    return share;
}

static uint32_t top_of(const struct pl_paths *paths, uint32_t path)
{
    while (path != PL_NONE && paths->nodes.at[path].parent != PL_NONE)
        path = paths->nodes.at[path].parent;
    return path;
}

/* The deepest function that the thread must have been in throughout the gap. */
static struct pl_place place_gap(const struct builder *builder, const struct pl_gap_totals *gap,
                                 uint32_t any_sampled)
{
    const struct pl_paths *paths = builder->paths;
    uint32_t ends[2] = {gap->before, gap->after};
    for (int i = 0; i < 2; i++)
        if (ends[i] != PL_NONE)
            ends[i] = paths->nodes.at[pl_site_path(paths, builder->thread, ends[i])].parent;
    if (ends[0] != PL_NONE && ends[1] != PL_NONE)
        return (struct pl_place){.path = pl_common_path(paths, ends[0], ends[1])};
    uint32_t known = PL_MIN(ends[0], ends[1]);
    return (struct pl_place){.path = top_of(paths, known == PL_NONE ? any_sampled : known)};
}

static struct pl_place place_sample(const struct builder *builder,
                                    const struct pl_sample_totals *sample)
{
    return sample->stack == PL_NONE
               ? (struct pl_place){.path = PL_NONE}
               : builder->paths->threads.at[builder->thread->index].of_stack[sample->stack];
}

struct pool {
    double weight;
    double heaviest;
    uint32_t likeliest; /* the path of the heaviest sample */
};

static void add_sample(struct builder *builder, const struct pl_sample_totals *sample,
                       const struct pool *pool)
{
    struct pl_place place = place_sample(builder, sample);
    if (sample->slept)
        add_share(builder, place, (struct share){.asleep = seconds(builder, sample->slept)}, true);
    if (!sample->weight)
        return;
    struct share whole = split_gap(builder, &builder->fold->gaps.at[sample->gap]);
    double part = (double)sample->weight / pool->weight;
    add_share(
        builder, place,
        (struct share){whole.running * part, 0, whole.switched_out * part, whole.measuring * part},
        false);
    if (place.path != PL_NONE)
        row_of(builder->profile, place.path)->samples += sample->count;
}

static void add_gaps(struct builder *builder)
{
    const struct pl_fold *fold = builder->fold;
    PL_AUTO_FREE struct pool *pools = pl_alloc(fold->gaps.count, sizeof *pools);
    PL_EACH (sample, fold->samples) {
        struct pool *pool = &pools[sample->gap];
        pool->weight += (double)sample->weight;
        if ((double)(sample->weight + sample->slept) > pool->heaviest) {
            pool->heaviest = (double)(sample->weight + sample->slept);
            pool->likeliest = place_sample(builder, sample).path;
        }
    }
    PL_EACH (sample, fold->samples)
        add_sample(builder, sample, &pools[sample->gap]);
    for (size_t i = 0; i < fold->gaps.count; i++) {
        struct share rest = split_gap(builder, &fold->gaps.at[i]);
        /* Samples say nothing of where a thread was blocked. */
        if (pools[i].weight > 0)
            rest = (struct share){.asleep = rest.asleep};
        if (rest.running + rest.asleep + rest.switched_out + rest.measuring > 0)
            add_share(builder,
                      place_gap(builder, &fold->gaps.at[i],
                                pools[i].heaviest > 0 ? pools[i].likeliest : PL_NONE),
                      rest, false);
    }
}

/* Totals */

static int by_path_descending(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_profile_row *)b)->path,
                      ((const struct pl_profile_row *)a)->path);
}

static void add_up(struct pl_profile *profile, const struct pl_paths *paths)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        uint32_t parent = paths->nodes.at[profile->rows.at[i].path].parent;
        if (parent != PL_NONE)
            row_of(profile, parent);
    }
    PL_SORT(profile->rows, by_path_descending);
    for (uint32_t i = 0; i < profile->rows.count; i++)
        pl_map_set(&profile->row_index, profile->rows.at[i].path, 0, i);
    PL_EACH (row, profile->rows) {
        row->total += row->self;
        if (row->sites)
            finish_operation(row);
        uint32_t parent = pl_map_get(&profile->row_index, paths->nodes.at[row->path].parent, 0);
        if (parent != PL_NONE) {
            profile->rows.at[parent].total += row->total;
            profile->rows.at[parent].raw += row->raw;
        }
    }
}

void pl_profile_init(struct pl_profile *profile, const struct pl_run *run, struct pl_paths *paths,
                     const struct pl_run_thread *thread, const struct pl_fold *fold, bool raw)
{
    *profile = (struct pl_profile){0};
    struct builder builder = {profile,      paths,     thread, pl_clock_of(run, thread),
                              .fold = fold, .raw = raw};
    builder.inside_cost =
        seconds(&builder, pl_process_figure(thread->process, PL_FIGURE_COST_INSIDE_CALL)) / 1000;
    builder.outside_cost =
        seconds(&builder, pl_process_figure(thread->process, PL_FIGURE_COST_OUTSIDE_CALL)) / 1000;
    builder.poll_cost =
        seconds(&builder, pl_process_figure(thread->process, PL_FIGURE_COST_OF_POLL)) / 1000;
    for (uint32_t site = 0; site < fold->sites.count; site++)
        add_site(&builder, site);
    add_gaps(&builder);
    add_up(profile, paths);
}

void pl_profile_count_instances(struct pl_profile *profile, const struct pl_paths *paths,
                                const struct pl_run_thread *thread, struct pl_graph *graph,
                                struct pl_window window)
{
    const struct pl_lane *lane = &graph->lanes.at[thread->index];
    bool needed = false;
    PL_EACH (row, profile->rows) {
        needed |= row->sites > 1;
        if (row->sites > 1)
            row->shortest.instance = row->longest.instance = 0;
    }
    PL_AUTO_FREE uint64_t *counts = pl_alloc(profile->rows.count, sizeof *counts);
    for (uint32_t i = 0; needed && i < lane->nodes.count; i++) {
        const struct pl_node *node = PL_SPILL_AT(lane->nodes, i);
        pl_spill_touch(&graph->spill, sizeof *node);
        uint32_t index =
            pl_map_get(&profile->row_index, pl_site_path(paths, thread, node->site), 0);
        struct pl_profile_row *row = index == PL_NONE ? NULL : &profile->rows.at[index];
        if (!row || row->sites < 2 || row->failed_polls || node->end <= window.from)
            continue;
        counts[index]++;
        if (node->start == row->shortest.start)
            row->shortest.instance = counts[index];
        if (node->start == row->longest.start)
            row->longest.instance = counts[index];
    }
}
