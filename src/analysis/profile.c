#include "analysis/profile.h"

#include <math.h>

struct builder {
    struct pl_profile *profile;
    struct pl_paths *paths;
    const struct pl_run_thread *thread;
    const struct pl_clock *clock;
    const struct pl_fold *fold;
    struct pl_costs costs;
    const struct pl_retimed_lane *retimed;
    double *drifts; /* by site, in seconds */
    bool raw, on_cpu;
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

/* Operations */

static struct pl_profile_extreme convert_extreme(const struct builder *builder,
                                                 struct pl_extreme extreme, double cost)
{
    return (struct pl_profile_extreme){
        fmax(seconds(builder, extreme.ticks) - (builder->raw ? 0 : cost / 1e9), 0),
        extreme.instance, pl_thread_time(builder->clock, builder->thread, extreme.start)};
}

static void add_statistics(struct builder *builder, struct pl_profile_row *row, uint32_t site,
                           uint64_t timed)
{
    const struct pl_site_totals *totals = &builder->fold->sites.at[site];
    bool is_scope = pl_is_scope(builder->paths->nodes.at[row->path].kind);
    struct pl_profile_extreme shortest =
        convert_extreme(builder, totals->shortest, is_scope ? 0 : builder->costs.inside);
    struct pl_profile_extreme longest =
        convert_extreme(builder, totals->longest, is_scope ? 0 : builder->costs.inside);
    if (builder->retimed->queries.count && builder->retimed->queries.at[site].group) {
        shortest.instance = builder->retimed->queries.at[site].instances[0];
        longest.instance = builder->retimed->queries.at[site].instances[1];
    }
    if (!row->sites || shortest.seconds < row->shortest.seconds)
        row->shortest = shortest;
    if (!row->sites || longest.seconds > row->longest.seconds)
        row->longest = longest;
    if (row->sites++ && is_scope)
        row->shortest.instance = row->longest.instance = 0;
    row->timed += timed;
    row->squares +=
        pl_ticks_to_seconds(builder->clock, pl_ticks_to_seconds(builder->clock, totals->squares));
}

/* Its time is that of the gaps and calls inside it. */
static void add_scope(struct builder *builder, uint32_t site, uint32_t path)
{
    const struct pl_site_totals *totals = &builder->fold->sites.at[site];
    enum pl_counting counting = pl_site_counting(builder->paths, builder->thread, site);
    if (!totals->calls || counting == PL_ONLY_MARKS)
        return;
    struct pl_profile_row *row = row_of(builder->profile, path);
    row->is_switched_off |= counting == PL_SWITCHED_OFF;
    row->calls += counting == PL_COUNTS ? totals->calls : 0;
    builder->profile->calls += counting == PL_COUNTS ? totals->calls : 0;
    row->in_scopes += seconds(builder, totals->scope_ticks);
    if (totals->scopes)
        add_statistics(builder, row, site, totals->scopes);
}

static void add_site(struct builder *builder, uint32_t site)
{
    const struct pl_site_totals *totals = &builder->fold->sites.at[site];
    uint32_t path = pl_site_path(builder->paths, builder->thread, site);
    const struct pl_path *node = &builder->paths->nodes.at[path];
    enum pl_kind kind = node->kind;
    if (pl_is_scope(kind))
        add_scope(builder, site, path);
    if (pl_is_moment(kind))
        return;
    if (totals->calls || totals->tallied)
        row_of(builder->profile, path)->calls += pl_calls_made(totals);
    builder->profile->calls += pl_calls_made(totals);
    if (!totals->calls)
        return;
    /* In a loop that only polls, the cost of measuring means fewer polls and no more time. */
    double raw = seconds(builder, totals->ticks);
    double measuring =
        seconds(builder, totals->pauses[PL_PAUSE_MEASURING]) +
        (double)pl_excess(totals->calls, totals->failed_polls) * builder->costs.inside / 1e9 +
        (double)pl_excess(totals->failed_polls, totals->spinning_polls) * builder->costs.poll / 1e9;
    double off_cpu =
        seconds(builder, totals->pauses[PL_PAUSE_ASLEEP] + totals->pauses[PL_PAUSE_SWITCHED_OUT]);
    measuring = fmin(measuring + builder->costs.sampling * fmax(raw - off_cpu - measuring, 0), raw);
    struct pl_profile_row *row = add_time(builder, path, raw - measuring, measuring);
    double drift = fmax(builder->drifts[site], measuring - raw);
    row->self += drift;
    builder->profile->overhead -= drift;
    builder->profile->by_kind[builder->paths->nodes.at[path].kind] += drift;
    add_statistics(builder, row, site, totals->calls);
    row->failed_polls += totals->failed_polls;
    row->bytes_sent += totals->bytes_sent;
    row->bytes_received += totals->bytes_received;

    double switched_out =
        fmin(seconds(builder, totals->pauses[PL_PAUSE_SWITCHED_OUT]), raw - measuring + drift);
    double time =
        raw + drift - (builder->raw ? 0 : measuring) - (builder->on_cpu ? switched_out : 0);
    row->switched_out += switched_out;
    if (builder->on_cpu) {
        row->self -= switched_out;
        builder->profile->by_kind[kind] -= switched_out;
    }
    if (node->is_local && kind == PL_KIND_IO && node->parent != PL_NONE) {
        struct pl_line_row *line =
            line_of(builder, (struct pl_place){node->parent, node->file, node->line});
        line->self += time;
        line->io += time;
    } else if (node->is_local && kind != PL_KIND_ASLEEP && kind != PL_KIND_IO) {
        builder->profile->among_threads += time;
    }
    if (!pl_starts_or_ends_runtime(kind))
        builder->profile->switched_out += switched_out;
}

/* The lengths of its calls have the cost of measuring in them, and lack what they left to a tail
 * call. So they are scaled to the total. */
static void finish_scope(struct pl_profile_row *row)
{
    double mean = row->in_scopes / (double)row->timed;
    double measured = row->timed == row->calls ? row->in_scopes : row->raw;
    double scale = measured > 0 ? row->total / measured : 0;
    row->deviation =
        scale * sqrt(fmax(row->squares / (double)row->timed - mean * mean, 0)) * (row->timed > 1);
    row->shortest.seconds *= scale;
    row->longest.seconds *= scale;
}

static void finish_operation(struct pl_profile_row *row)
{
    double calls = (double)row->timed;
    double mean = row->raw / calls;
    row->deviation = row->timed > 1 ? sqrt(fmax(row->squares / calls - mean * mean, 0)) : 0;
    /* A rare, slow piece of measuring may have fallen into the very call. */
    row->longest.seconds = fmax(fmin(row->longest.seconds, row->self), row->self / calls);
    row->shortest.seconds = fmin(row->shortest.seconds, row->self / calls);
}

/* Time between calls */

/* The innermost region or function of the user's; failing that, the path itself. */
static uint32_t holder_of_time_off(const struct pl_paths *paths, uint32_t path)
{
    for (uint32_t id = path; id != PL_NONE; id = paths->nodes.at[id].parent)
        if (paths->nodes.at[id].user == id || paths->nodes.at[id].kind == PL_KIND_REGION)
            return id;
    return path;
}

static void add_share(struct builder *builder, struct pl_place place, struct share share,
                      bool asked_to_sleep)
{
    struct pl_paths *paths = builder->paths;
    if (place.path == PL_NONE)
        place.path = pl_path_entry(paths, PL_NONE, PL_KIND_FUNCTION, PL_NOT_SAMPLED);
    add_time(builder, place.path, share.running, share.measuring);
    uint32_t holder = holder_of_time_off(paths, place.path);
    if (share.asleep > 0)
        add_time(builder, pl_path_entry(paths, holder, PL_KIND_ASLEEP, "(asleep)"), share.asleep,
                 0);
    if (share.switched_out > 0) {
        uint32_t entry = pl_path_entry(paths, holder, PL_KIND_SWITCHED_OUT, "(switched out)");
        add_time(builder, entry, builder->on_cpu ? 0 : share.switched_out, 0)->switched_out +=
            share.switched_out;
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
    double each = gap->after == PL_NONE
                      ? 0
                      : pl_cost_before(&builder->costs,
                                       builder->thread->state->decoder.sites.at[gap->after].kind);
    double paused = seconds(builder, gap->pauses[PL_PAUSE_MEASURING]);
    share.measuring = fmin(paused + (double)gap->count * each / 1e9 +
                               builder->costs.sampling * fmax(on_cpu - paused, 0),
                           on_cpu);
    share.running = on_cpu - share.measuring;
    return share;
}

struct pool {
    double weight;
    double heaviest;
    uint32_t likeliest; /* the path of the heaviest sample */
};

static void add_sample(struct builder *builder, const struct pl_sample_totals *sample,
                       const struct pool *pool)
{
    struct pl_place place = pl_stack_place(builder->paths, builder->thread, sample->stack);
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
            pool->likeliest = pl_stack_place(builder->paths, builder->thread, sample->stack).path;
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
                      pl_place_gap(builder->paths, builder->thread, fold->gaps.at[i].before,
                                   fold->gaps.at[i].after,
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
        if (row->sites && pl_is_scope(paths->nodes.at[row->path].kind))
            finish_scope(row);
        else if (row->sites)
            finish_operation(row);
        uint32_t parent = pl_map_get(&profile->row_index, paths->nodes.at[row->path].parent, 0);
        if (parent != PL_NONE) {
            profile->rows.at[parent].total += row->total;
            profile->rows.at[parent].raw += row->raw;
        }
    }
}

static void add_normalised(struct builder *builder, const struct pl_profile_sources *sources)
{
    const struct pl_makeup *makeup = &sources->study->makeup;
    const uint32_t *pieces = &makeup->first_piece.at[builder->thread->index];
    for (uint32_t i = makeup->pieces.at[pieces[0]].first_part;
         i < makeup->parts.count && makeup->parts.at[i].piece < pieces[1]; i++) {
        const struct pl_part *part = &makeup->parts.at[i];
        if (sources->blame->of_parts[i].normalised > 0 && part->sort != PL_PART_OTHER)
            row_of(builder->profile, part->path)->normalised +=
                sources->blame->of_parts[i].normalised / 1e9;
    }
}

void pl_profile_init(struct pl_profile *profile, const struct pl_run_thread *thread,
                     const struct pl_profile_sources *sources)
{
    const struct pl_study *study = sources->study;
    const struct pl_fold *fold = sources->fold;
    const struct pl_clock *clock = pl_clock_of(study->graph.run, thread);
    PL_AUTO_FREE double *drifts = pl_alloc(fold->sites.count, sizeof *drifts);
    PL_EACH (stretch, study->graph.lanes.at[thread->index].stretches)
        if (stretch->after != PL_NONE)
            drifts[stretch->after] += (double)stretch->drift / 1e9;
    *profile = (struct pl_profile){0};
    struct builder builder = {profile,
                              sources->paths,
                              thread,
                              clock,
                              fold,
                              pl_costs_of(clock, thread->process),
                              &study->lanes[thread->index],
                              drifts,
                              sources->raw,
                              sources->on_cpu};
    for (uint32_t site = 0; site < fold->sites.count; site++)
        add_site(&builder, site);
    add_gaps(&builder);
    if (sources->paths->structure)
        add_normalised(&builder, sources);
    add_up(profile, builder.paths);
}

void pl_profile_ask_instances(const struct pl_run *run, const struct pl_paths *paths,
                              const struct pl_run_thread *thread, const struct pl_fold *fold,
                              struct pl_retimed_lane *out)
{
    struct pl_map first_sites PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t site = 0; site < fold->sites.count; site++) {
        if (!fold->sites.at[site].calls || pl_is_moment(thread->state->decoder.sites.at[site].kind))
            continue;
        uint32_t first = pl_map_get(&first_sites, pl_site_path(paths, thread, site), 0);
        if (first == PL_NONE) {
            pl_map_set(&first_sites, pl_site_path(paths, thread, site), 0, site);
            continue;
        }
        PL_EXTEND(out->queries, fold->sites.count);
        uint32_t both[] = {first, site};
        for (int i = 0; i < 2; i++) {
            const struct pl_site_totals *totals = &fold->sites.at[both[i]];
            const struct pl_clock *clock = pl_clock_of(run, thread);
            /* Failed polls are no nodes, so nothing can be counted among them. */
            out->queries.at[both[i]] =
                totals->failed_polls ? (struct pl_instance_query){first + 1, {INT64_MIN, INT64_MIN}}
                                     : (struct pl_instance_query){
                                           first + 1,
                                           {pl_thread_time(clock, thread, totals->shortest.start),
                                            pl_thread_time(clock, thread, totals->longest.start)}};
        }
    }
}
