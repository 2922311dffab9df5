#include "base/text.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "cli/staging.h"
#include "cli/terminal.h"
#include "exchange/export.h"

enum {
    OPTION_TO,
    OPTION_OUTPUT,
    OPTION_RANKS,
    OPTION_TIME
};

struct request {
    const char *run;
    const struct pl_exporter *exporter;
    struct pl_excerpt excerpt;
    bool compress;
};

static struct pl_error *find_exporter(const char *name, const struct pl_exporter **out)
{
    PL_AUTO_BUFFER names = {0};
    for (*out = pl_exporters; (*out)->name; ++*out) {
        if (name && strcasecmp(name, (*out)->name) == 0)
            return NULL;
        pl_buffer_printf(&names, "%s%s", names.count ? ", " : "", (*out)->name);
    }
    return name ? pl_errorf("there is no format '%s'; choose from %s", name, pl_buffer_text(&names))
                : pl_errorf("give the format with --to: %s", pl_buffer_text(&names));
}

static struct pl_error *export(const char *draft, void *context)
{
    struct request *request = context;
    return pl_export_run(request->run, request->exporter, &request->excerpt, pl_show_progress,
                         draft, request->compress);
}

static struct pl_error *run_export(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *const *options = arguments->options;
    const char *path = options[OPTION_OUTPUT];
    struct request request = {arguments->words[0], .excerpt.window = PL_WHOLE_RUN};
    struct pl_error *error = find_exporter(options[OPTION_TO], &request.exporter);
    if (!error && !path)
        return pl_errorf("say where to write, with -o");
    if (!error)
        error = pl_parse_selection(options[OPTION_RANKS], options[OPTION_TIME],
                                   &request.excerpt.ranks, &request.excerpt.window);
    if (!error) {
        bool is_directory = request.exporter->write_directory;
        request.compress = pl_ends_with(path, ".gz");
        error = pl_stage(path, is_directory, request.run, export, &request);
    }
    pl_end_progress();
    pl_ranges_deinit(&request.excerpt.ranks);
    return error;
}

static void explain(FILE *out)
{
    fputs("\nFormats:\n", out);
    for (const struct pl_exporter *exporter = pl_exporters; exporter->name; exporter++)
        fprintf(out, "  %-9s %s\n", exporter->name, exporter->help);
}

const struct pl_command pl_export_command = {
    .name = "export",
    .usage = "RUN --to FORMAT -o PATH [OPTIONS]",
    .summary = "Write a run in another tool's format",
    .options = {[OPTION_TO] = {"to", "FORMAT", "one of those below"},
                [OPTION_OUTPUT] = {"output", "PATH",
                                   "a file, gzipped if it ends in .gz; - for standard output; for "
                                   "otf2, a new directory",
                                   'o'},
                [OPTION_RANKS] = PL_RANKS_OPTION,
                [OPTION_TIME] = PL_TIME_OPTION},
    .explain = explain,
    .examples = "  parlens export solver-1.parlens --to otf2 -o solver-otf2\n"
                "  parlens export solver-1.parlens --to perfetto -o solver.pftrace --time 2:3\n"
                "  parlens export solver-1.parlens --to folded -o - | flamegraph.pl > flame.svg\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_export,
};
