#include "results/resources.h"

#include "analysis/counters.h"

void pl_write_counters(struct pl_writer *writer, struct pl_paths *paths,
                       const struct pl_run_thread *thread, const struct pl_fold *fold)
{
    pl_counter_rows rows = {0};
    pl_find_counters(paths, thread, fold, &rows);
    PL_EACH (row, rows)
        PL_INSERT(writer, "stored_counters", PL_THREAD_COLUMNS(thread), pl_integer(row->path),
                  pl_text(row->counter), pl_real(row->value));
    PL_RELEASE(rows);
}

void pl_write_io(struct pl_writer *writer, const struct pl_run *run, const struct pl_paths *paths,
                 const struct pl_run_thread *thread, const struct pl_fold *fold)
{
    const struct pl_clock *clock = pl_clock_of(run, thread);
    double cost = pl_costs_of(clock, thread->process).inside / 1e9;
    PL_AUTO_FREE double *in_files = pl_alloc(fold->sites.count, sizeof *in_files);
    PL_EACH (row, fold->files)
        in_files[row->site] += (double)row->ticks;
    PL_EACH (row, fold->files) {
        const struct pl_object *file =
            pl_find_object(&thread->process->state.definitions, row->file);
        const struct pl_site_totals *site = &fold->sites.at[row->site];
        /* The site's cost of measuring is shared among its files as its time is. */
        double measuring = pl_ticks_to_seconds(clock, (double)site->pauses[PL_PAUSE_MEASURING]) +
                           (double)site->calls * cost;
        double kept = site->ticks
                          ? fmax(1 - measuring / pl_ticks_to_seconds(clock, (double)site->ticks), 0)
                          : 0;
        /* A call that copies is one of both its files. */
        if (in_files[row->site] > (double)site->ticks)
            kept *= (double)site->ticks / in_files[row->site];
        PL_INSERT(writer, "stored_io", PL_THREAD_COLUMNS(thread),
                  pl_integer(pl_site_path(paths, thread, row->site)),
                  pl_text(file ? file->name : NULL), pl_integer(row->calls),
                  pl_integer(row->bytes_read), pl_integer(row->bytes_written),
                  pl_real(kept * pl_ticks_to_seconds(clock, (double)row->ticks)));
    }
}

static void write_allocations(struct pl_writer *writer, struct pl_paths *paths,
                              const struct pl_process *process, int64_t peak_at)
{
    struct pl_map threads PL_CLEANUP(pl_map_deinit) = {0};
    for (uint32_t i = 0; i < process->threads.count && process->state.definitions.allocations.count;
         i++)
        pl_map_set(&threads, process->threads.at[i].state->stream, 0, i);
    PL_EACH (row, process->state.definitions.allocations) {
        uint32_t index = pl_map_get(&threads, row->stream, 0);
        const struct pl_run_thread *thread = index == PL_NONE ? NULL : &process->threads.at[index];
        uint32_t path = thread && row->site < thread->state->decoder.sites.count
                            ? pl_site_path(paths, thread, row->site)
                            : pl_path_entry(paths, PL_NONE, PL_KIND_MEMORY, "(unmeasured threads)");
        PL_INSERT(writer, "stored_allocations", pl_integer(process->rank),
                  pl_integer(process->number), thread ? pl_integer(thread->number) : pl_null(),
                  pl_integer(path), pl_integer(row->calls), pl_integer(row->bytes),
                  pl_integer(row->blocks_at_peak), pl_integer(row->bytes_at_peak),
                  pl_time(peak_at));
    }
}

void pl_write_memory(struct pl_writer *writer, const struct pl_run *run, struct pl_paths *paths,
                     struct pl_window window)
{
    int64_t length = pl_run_length(run);
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        const struct pl_run_thread *first = process->threads.at;
        if (!process->threads.count)
            continue;
        const struct pl_clock *clock = pl_clock_of(run, first);
        PL_EACH (seen, process->state.observed.residences) {
            /* The last look is taken while the process waits to exit. */
            int64_t time = pl_thread_time(clock, first, seen->ticks);
            time = PL_MIN(time, length);
            if (time >= window.from && time <= window.to)
                PL_INSERT(writer, "memory", pl_integer(process->rank), pl_integer(process->number),
                          pl_time(time), pl_integer(seen->bytes), pl_integer(seen->peak_bytes));
        }
        write_allocations(
            writer, paths, process,
            pl_thread_time(
                clock, first,
                PL_MAX(pl_process_figure(process, PL_FIGURE_HEAP_PEAK_TICKS), first->begin)));
    }
}
