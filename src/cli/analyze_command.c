#include "base/launcher.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "results/tables.h"
#include "trace/directory.h"

static struct pl_error *run_analyze(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    /* Under a launcher, the first copy does the work. */
    if (pl_launcher_rank() > 0 && pl_launcher_size() > 1)
        return NULL;
    const char *path = arguments->words[0];
    pl_texts others PL_CLEANUP(pl_texts_deinit) = {0};
    struct pl_error *error = pl_split_jobs(path, &others);
    PL_EACH (other, others)
        pl_say("a further job of the command is now the run %s", *other);
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    if (error || (error = pl_tables_open(path, &options, true, &tables)))
        return error;
    pl_end_progress();
    PL_EACH (notice, tables->run->notices)
        pl_say("note: %s", notice->detail);
    if (tables->run->ended == PL_RUN_RUNNING)
        pl_say("the job is still running, so its tables were not stored");
    return NULL;
}

const struct pl_command pl_analyze_command = {
    .name = "analyze",
    .usage = "RUN",
    .summary = "Rebuild every table of a run; other commands do so when they must",
    .examples = "  parlens analyze solver-1.parlens\n"
                "  TMPDIR=/scratch/local parlens analyze large.parlens\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_analyze,
};
