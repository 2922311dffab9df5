#include "base/launcher.h"
#include "chart/chart.h"
#include "cli/command.h"
#include "cli/launched_team.h"
#include "cli/terminal.h"
#include "graph/follow.h"
#include "results/tables.h"
#include "trace/directory.h"

enum {
    OPTION_TIMELINE
};

static struct pl_error *rebuild(const char *path, struct pl_team *team, bool may_split)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {
        .window = PL_WHOLE_RUN, .progress = pl_show_progress, .team = team};
    struct pl_error *error = pl_tables_open(path, &options, true, &tables);
    pl_end_progress();
    pl_texts others PL_CLEANUP(pl_texts_deinit) = {0};
    if (error ||
        (may_split && tables->run->has_other_jobs && (error = pl_split_jobs(path, &others))))
        return error;
    PL_EACH (other, others)
        pl_say("a further job of the command is now the run %s", *other);
    if (others.count)
        return rebuild(path, team, false);
    PL_EACH (notice, tables->run->notices)
        pl_say("note: %s", notice->detail);
    if (tables->run->ended == PL_RUN_RUNNING)
        pl_say("the job is still running, so its tables were not stored");
    return NULL;
}

static struct pl_error *rebuild_in_team(const char *path)
{
    struct pl_team team;
    struct pl_error *error = pl_launched_team_init(&team);
    if (error) {
        if (!pl_launcher_rank())
            pl_say("the first process works alone: %s", error->message);
        pl_error_destroy(error);
        return pl_launcher_rank() ? NULL : rebuild(path, NULL, true);
    }
    if (team.own) {
        pl_follow(&team);
    } else {
        error = rebuild(path, &team, true);
        pl_dismiss(&team);
    }
    pl_launched_team_deinit(&team);
    return error;
}

static struct pl_error *run_analyze(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *path = arguments->words[0];
    bool is_launched = pl_launcher_rank() >= 0 && pl_launcher_size() > 1;
    struct pl_error *error = is_launched ? rebuild_in_team(path) : rebuild(path, NULL, true);
    if (error || !arguments->options[OPTION_TIMELINE] || (is_launched && pl_launcher_rank()))
        return error;
    struct pl_chart *chart PL_CLEANUP(pl_chart_release) = NULL;
    error = pl_chart_open(path, true, pl_show_progress, &chart);
    pl_end_progress();
    return error;
}

static void explain(FILE *out)
{
    fputs("\nIt uses all cores. Under mpirun, the processes share the recorded ranks, and\n"
          "each reads only its share. The tables are the same either way.\n",
          out);
}

const struct pl_command pl_analyze_command = {
    .name = "analyze",
    .usage = "RUN [OPTIONS]",
    .summary = "Rebuild every table of a run; other commands do so when they must",
    .options = {[OPTION_TIMELINE] =
                    {"timeline", NULL,
                     "also prepare the viewer's timeline, which is else made on first use"}},
    .explain = explain,
    .examples = "  parlens analyze solver-1.parlens\n"
                "  TMPDIR=/scratch/local mpirun -n 16 parlens analyze large.parlens\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_analyze,
};
