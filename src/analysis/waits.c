#include "analysis/waits.h"

void pl_find_waits(const struct pl_study *study, const struct pl_run_thread *thread,
                   pl_wait_rows *out)
{
    const struct pl_run *run = study->graph.run;
    const struct pl_paths *paths = study->makeup.paths;
    struct pl_map row_index PL_CLEANUP(pl_map_deinit) = {0};
    struct pl_map partner_index PL_CLEANUP(pl_map_deinit) = {0};
    PL_ARRAY(double) by_partner = {0};
    PL_EACH (tally, study->lanes[thread->index].waits) {
        uint32_t path = pl_site_path(paths, thread, tally->site);
        if (pl_starts_or_ends_runtime(paths->nodes.at[path].kind))
            continue;
        struct pl_wait_row *row = PL_FIND_OR_ADD(*out, row_index, path, tally->pattern);
        row->path = path;
        row->pattern = tally->pattern;
        row->count += tally->count;
        row->seconds += (double)tally->length / 1e9;
        const struct pl_run_thread *partner = run->threads.at[tally->source_thread];
        uint32_t partner_path = pl_site_path(paths, partner, tally->source_site);
        double *seconds = PL_FIND_OR_ADD(by_partner, partner_index, (uint64_t)(row - out->at),
                                         pl_pair(partner->process->rank, partner_path));
        *seconds += (double)tally->length / 1e9;
        if (*seconds > row->partner_seconds) {
            row->partner_rank = partner->process->rank;
            row->partner_path = partner_path;
            row->partner_seconds = *seconds;
        }
    }
    PL_RELEASE(by_partner);
}
