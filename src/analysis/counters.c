#include "analysis/counters.h"

struct finder {
    struct pl_paths *paths;
    const struct pl_run_thread *thread;
    pl_counter_rows *rows;
    struct pl_map index;
    const char *names[PL_MAX_COUNTERS];
    size_t name_count;
};

static struct pl_counter_row *row_of(struct finder *finder, uint32_t path, const char *counter)
{
    if (path == PL_NONE)
        path = pl_path_entry(finder->paths, PL_NONE, PL_KIND_FUNCTION, PL_NOT_SAMPLED);
    struct pl_counter_row *row =
        PL_FIND_OR_ADD(*finder->rows, finder->index, path, (uintptr_t)counter);
    row->path = path;
    row->counter = counter;
    return row;
}

static void add_counts(struct finder *finder, uint32_t path, const struct pl_count_totals *counts,
                       double share)
{
    for (size_t i = 0; i < finder->name_count; i++)
        if (counts->values[i])
            row_of(finder, path, finder->names[i])->value += share * (double)counts->values[i];
}

static void read_names(struct finder *finder)
{
    struct pl_names *names = pl_symbol_names(finder->paths->symbols);
    const char *next =
        pl_find_property(&finder->thread->process->state.definitions, PL_COUNTER_NAMES);
    for (const char *end; next && finder->name_count < PL_MAX_COUNTERS && (end = strchr(next, ';'));
         next = end + 1)
        finder->names[finder->name_count++] =
            pl_names_text(names, pl_names_add_span(names, next, (size_t)(end - next)));
}

/* What a gap gained after its last sample is shared as its time is. */
static void add_read_counters(struct finder *finder, const struct pl_fold *fold)
{
    PL_AUTO_FREE double *weights = pl_alloc(fold->gaps.count, sizeof *weights);
    PL_AUTO_FREE const struct pl_count_totals **of_gap = pl_alloc(fold->gaps.count, sizeof(void *));
    PL_EACH (sample, fold->samples)
        weights[sample->gap] += (double)sample->weight;
    PL_EACH (counts, fold->counts) {
        if (counts->sort == PL_COUNTS_OF_SITE) {
            add_counts(finder, pl_site_path(finder->paths, finder->thread, counts->holder), counts,
                       1);
        } else if (counts->sort == PL_COUNTS_OF_STACK) {
            add_counts(finder, pl_stack_place(finder->paths, finder->thread, counts->holder).path,
                       counts, 1);
        } else if (weights[counts->holder] > 0) {
            of_gap[counts->holder] = counts;
        } else {
            const struct pl_gap_totals *gap = &fold->gaps.at[counts->holder];
            add_counts(
                finder,
                pl_place_gap(finder->paths, finder->thread, gap->before, gap->after, PL_NONE).path,
                counts, 1);
        }
    }
    PL_EACH (sample, fold->samples)
        if (of_gap[sample->gap] && sample->weight)
            add_counts(finder, pl_stack_place(finder->paths, finder->thread, sample->stack).path,
                       of_gap[sample->gap], (double)sample->weight / weights[sample->gap]);
}

static void add_own_counter(struct finder *finder, uint32_t site,
                            const struct pl_site_totals *totals)
{
    const struct pl_decoder *decoder = &finder->thread->state->decoder;
    const struct pl_path *path =
        &finder->paths->nodes.at[pl_site_path(finder->paths, finder->thread, site)];
    const struct pl_op *op = pl_remembered_ops(decoder, decoder->sites.at[site].entering);
    struct pl_counter_row *row = row_of(finder, path->parent, path->name);
    if (!op || op->code != PL_OP_SET) {
        row->value += totals->amount;
    } else if (totals->moment >= row->set_at) {
        row->value = totals->amount;
        row->set_at = totals->moment;
    }
}

void pl_find_counters(struct pl_paths *paths, const struct pl_run_thread *thread,
                      const struct pl_fold *fold, pl_counter_rows *out)
{
    struct finder finder = {paths, thread, out};
    read_names(&finder);
    if (fold->counts.count)
        add_read_counters(&finder, fold);
    for (uint32_t site = 0; site < fold->sites.count; site++)
        if (thread->state->decoder.sites.at[site].kind == PL_KIND_COUNTER &&
            fold->sites.at[site].calls)
            add_own_counter(&finder, site, &fold->sites.at[site]);
    pl_map_deinit(&finder.index);
}
