#include "results/structure.h"

void pl_write_structure(struct pl_writer *writer, const struct pl_run_thread *thread,
                        struct pl_profile_sources sources)
{
    struct pl_profile profile PL_CLEANUP(pl_profile_deinit);
    sources.paths = sources.paths->structure;
    pl_profile_init(&profile, thread, &sources);
    PL_AUTO_FREE uint64_t *operations = pl_alloc(profile.rows.count, sizeof *operations);
    /* A row comes before that of its parent. */
    for (size_t i = 0; i < profile.rows.count; i++) {
        const struct pl_profile_row *row = &profile.rows.at[i];
        const struct pl_path *node = &sources.paths->nodes.at[row->path];
        uint32_t parent = pl_map_get(&profile.row_index, node->parent, 0);
        operations[i] += pl_is_scope(node->kind) ? 0 : row->calls;
        if (parent != PL_NONE) {
            operations[parent] += operations[i];
            profile.rows.at[parent].bytes_sent += row->bytes_sent;
            profile.rows.at[parent].bytes_received += row->bytes_received;
        }
        PL_INSERT(writer, "stored_structure", PL_THREAD_COLUMNS(thread), pl_integer(row->path),
                  pl_only_if(!row->is_switched_off, pl_nonzero(row->calls)), pl_real(row->total),
                  pl_real(row->self), pl_integer(operations[i]), pl_integer(row->bytes_sent),
                  pl_integer(row->bytes_received));
    }
}

void pl_write_nodes(struct pl_writer *writer, const struct pl_paths *structure)
{
    for (uint32_t id = 0; id < structure->nodes.count; id++) {
        const struct pl_path *node = &structure->nodes.at[id];
        PL_AUTO_FREE char *text = pl_path_text(structure, id);
        PL_INSERT(writer, "stored_nodes", pl_integer(id),
                  pl_only_if(node->parent != PL_NONE, pl_integer(node->parent)),
                  pl_integer(node->depth), pl_text(text), pl_text(node->name),
                  pl_text(pl_kind_name(node->kind)), pl_text(node->file), pl_nonzero(node->line),
                  pl_nonzero(node->last_line));
    }
}

struct phase {
    const char *name;
    uint64_t begun, ended;
    uint64_t start, end, ticks;
};

void pl_write_phases(struct pl_writer *writer, const struct pl_run *run,
                     const struct pl_run_thread *thread, const struct pl_fold *fold)
{
    const struct pl_decoder *decoder = &thread->state->decoder;
    PL_ARRAY(struct phase) phases = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t site = 0; site < fold->sites.count; site++) {
        const struct pl_site_totals *totals = &fold->sites.at[site];
        if (!(decoder->sites.at[site].traits & PL_PHASE) || !totals->calls)
            continue;
        struct phase *phase =
            PL_FIND_OR_ADD(phases, index, pl_hash_text(0, pl_site_name(decoder, site)), 0);
        phase->name = pl_site_name(decoder, site);
        if (decoder->sites.at[site].traits & PL_ENDS_SCOPE) {
            phase->ended += totals->calls;
            phase->end = PL_MAX(phase->end, totals->moment);
            phase->ticks += totals->scope_ticks;
        } else {
            phase->start = phase->begun ? PL_MIN(phase->start, totals->moment) : totals->moment;
            phase->begun += totals->calls;
        }
    }
    const struct pl_clock *clock = pl_clock_of(run, thread);
    PL_EACH (phase, phases) {
        bool is_open = phase->begun > phase->ended;
        if (phase->begun)
            PL_INSERT(
                writer, "phases", PL_THREAD_COLUMNS(thread), pl_text(phase->name),
                pl_integer(phase->begun), pl_time(pl_thread_time(clock, thread, phase->start)),
                pl_time(pl_thread_time(clock, thread, is_open ? thread->end : phase->end)),
                pl_only_if(!is_open, pl_real(pl_ticks_to_seconds(clock, (double)phase->ticks))));
    }
    PL_RELEASE(phases);
}
