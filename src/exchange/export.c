#include "exchange/export.h"

#include "exchange/otf2/archive.h"
#include "exchange/output.h"
#include "graph/clock_sync.h"
#include "results/functions.h"

const struct pl_exporter pl_exporters[] = {
    {"otf2", "a directory with the trace, for Vampir, ViTE and others", pl_write_otf2},
    {"chrome", "the trace as JSON, for chrome://tracing, Perfetto and speedscope",
     .write_trace = pl_write_chrome},
    {"perfetto", "the same as protobuf, which is smaller", .write_trace = pl_write_perfetto},
    {"pprof", "the profile, for pprof", .write_profile = pl_write_pprof, .is_compressed = true},
    {"folded", "the profile as folded stacks, for flame graphs", .write_profile = pl_write_folded},
    {0},
};

static struct pl_error *check_excerpt(const struct pl_run *run, const struct pl_excerpt *excerpt)
{
    bool has_any = false;
    PL_EACH (process, run->processes)
        has_any |= pl_has_rank(excerpt, (*process)->rank);
    if (!has_any)
        return pl_errorf("the run has none of those --ranks; its ranks are %s%u",
                         run->size > 1 ? "0-" : "", run->size - 1);
    if (excerpt->window.from >= pl_run_length(run))
        return pl_errorf("--time starts after the run, which took %.3g s",
                         (double)pl_run_length(run) / 1e9);
    return NULL;
}

static struct pl_error *correct_clocks(struct pl_run *run, pl_progress *progress)
{
    if (run->clocks.count < 2)
        return NULL;
    struct pl_graph graph = {0};
    double error_s;
    struct pl_error *error = pl_graph_build_corrected(&graph, run, progress, &error_s);
    pl_graph_deinit(&graph);
    return error;
}

static struct pl_error *export_trace(struct pl_run *run, const struct pl_exporter *exporter,
                                     struct pl_export export, const char *path, bool compress)
{
    struct pl_paths paths PL_CLEANUP(pl_paths_deinit);
    pl_paths_init(&paths, run);
    export.paths = &paths;
    struct pl_error *error = correct_clocks(run, export.progress);
    if (error || exporter->write_directory)
        return error ? error : exporter->write_directory(&export, path);
    struct pl_output out;
    if ((error = pl_output_open(path, compress, &out)))
        return error;
    exporter->write_trace(&export, &out);
    return pl_output_close(&out);
}

struct pl_error *pl_export_run(const char *run_path, const struct pl_exporter *exporter,
                               struct pl_excerpt *excerpt, pl_progress *progress, const char *path,
                               bool compress)
{
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    struct pl_error *error = pl_run_open(run_path, NULL, &run);
    if (error || (error = check_excerpt(run, excerpt)))
        return error;
    if (!exporter->write_profile)
        return export_trace(run, exporter, (struct pl_export){run, NULL, excerpt, progress}, path,
                            compress);
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {.window = excerpt->window, .progress = progress};
    struct pl_output out;
    if ((error = pl_tables_open(run_path, &options, false, &tables)) ||
        (error = pl_output_open(path, compress || exporter->is_compressed, &out)))
        return error;
    pl_add_functions(tables->database, &excerpt->ranks);
    error = exporter->write_profile(tables, &out);
    struct pl_error *closing = pl_output_close(&out);
    if (!error)
        return closing;
    pl_error_destroy(closing);
    return error;
}
