#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/comparison.h"
#include "compare/changes.h"

enum {
    OPTION_VS,
    OPTION_BY,
    OPTION_ALL,
    OPTION_FORMAT
};

enum {
    FEW_ROWS = 8,
    MANY_ROWS = 40
};

#define TIMES "signed_time(change_s) AS change, before_s, after_s, verdict, "
#define PLACE "name, place(file, line) AS line"
#define IS_LARGE                                                 \
    "max(abs(change_s), abs(coalesce(effect_s, 0))) >= 0.005 * " \
    "(SELECT min(before_s, after_s) FROM changes WHERE aspect = 'run')"

static const struct listing {
    const char *caption, *columns, *condition;
} LISTINGS[PL_ASPECT_COUNT] = {
    [PL_ASPECT_FUNCTION] = {"Functions, by their effect on the run time. The other times are a "
                            "worker's mean, without waits.",
                            "signed_time(effect_s) AS effect, " TIMES PLACE, IS_LARGE},
    [PL_ASPECT_PATH] = {"Call paths.", "signed_time(effect_s) AS effect, " TIMES "name AS path",
                        IS_LARGE},
    [PL_ASPECT_WAIT] = {"Waits, as a worker's mean.", TIMES PLACE, IS_LARGE},
    [PL_ASPECT_TRAFFIC] = {"Traffic, of all ranks.",
                           "signed_time(effect_s) AS effect, before_count AS messages_n, "
                           "after_count AS now_n, before_bytes AS bytes_b, after_bytes AS now_b, "
                           "verdict, " PLACE,
                           "1"},
};

static void print_headline(const struct pl_comparison *comparison)
{
    const struct pl_tally *tally = &comparison->tally;
    struct pl_series before = pl_series_of(tally, tally->items.at, PL_MEASURE_MEAN, PL_BEFORE);
    struct pl_series after = pl_series_of(tally, tally->items.at, PL_MEASURE_MEAN, PL_AFTER);
    pl_print(&comparison->screen, PL_STYLE_STRONG, "Run time: %s before, %s after (%+.1f%%)\n",
             pl_show_seconds(before.mean).text, pl_show_seconds(after.mean).text,
             before.mean > 0 ? 100 * (after.mean / before.mean - 1) : 0);
    double chance = pl_chance_of_difference(&before, &after);
    PL_AUTO_FREE char *trust =
        isnan(chance)
            ? pl_copy_text("One run on each side cannot tell a change from noise. Repeat "
                           "them, and put --vs between the sides.")
            : pl_format("With %zu and %zu runs, that is %s noise (p = %.2g).", before.count,
                        after.count, chance <= PL_FALSE_SHARE ? "more than" : "within the", chance);
    pl_print_wrapped(&comparison->screen, PL_STYLE_PLAIN, 0, trust);
}

static struct pl_error *print_changes(struct pl_comparison *comparison, enum pl_aspect only)
{
    if (comparison->format != PL_ROWS_TABLE) {
        PL_AUTO_FREE char *sql = pl_format("SELECT * FROM changes WHERE %d OR aspect = '%s'", !only,
                                           pl_aspect_names[only]);
        return pl_print_comparison(comparison, NULL, sql, 0);
    }
    print_headline(comparison);
    struct pl_error *error = NULL;
    for (unsigned aspect = PL_ASPECT_FUNCTION; aspect < PL_ASPECT_COUNT && !error; aspect++) {
        const struct listing *listing = &LISTINGS[aspect];
        PL_AUTO_FREE char *sql = pl_format(
            "SELECT %s FROM changes WHERE aspect = '%s' "
            "AND (%d OR verdict NOT IN ('same', 'noise') AND %s) ORDER BY rowid",
            listing->columns, pl_aspect_names[aspect], comparison->all_rows, listing->condition);
        if (only ? aspect == only : aspect != PL_ASPECT_PATH)
            error =
                pl_print_comparison(comparison, listing->caption, sql, only ? MANY_ROWS : FEW_ROWS);
    }
    if (error || comparison->all_rows)
        return error;
    fputc('\n', comparison->screen.file);
    pl_print(&comparison->screen, PL_STYLE_FAINT,
             "Noise, and changes under 0.5%% of the run time, need --all.\n");
    return NULL;
}

static struct pl_error *count_before(const struct pl_arguments *arguments, int *out)
{
    *out = -1;
    PL_EACH (option, arguments->given) {
        if (option->index == OPTION_VS && *out >= 0)
            return pl_errorf("--vs is given twice; there are two sides");
        *out = option->index == OPTION_VS ? option->words_before : *out;
    }
    if (*out < 0 && arguments->word_count > 2)
        return pl_errorf("with more than two runs, put --vs between the sides");
    if (*out == 0 || *out == arguments->word_count)
        return pl_errorf("--vs needs runs on both sides");
    *out = PL_MAX(*out, 1);
    return NULL;
}

static void note_mixed_sizes(const struct pl_tally *tally)
{
    for (const struct pl_tallied_run *run = tally->runs.at; run < &PL_LAST(tally->runs); run++)
        if (run[0].group == run[1].group && run[0].workers != run[1].workers)
            pl_say("note: %s and %s differ in size, but count as repeats; see parlens scaling",
                   run[0].path, run[1].path);
}

static struct pl_error *run_diff(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *by = arguments->options[OPTION_BY];
    enum pl_aspect only = PL_ASPECT_TRAFFIC;
    while (only && !(by && pl_equal(by, pl_aspect_names[only])))
        only--;
    if (by && !only)
        return pl_errorf("--by '%s' is none of function, path, wait and traffic", by);
    struct pl_comparison comparison PL_CLEANUP(pl_comparison_deinit);
    struct pl_error *error = pl_comparison_init(&comparison, arguments->options[OPTION_FORMAT],
                                                arguments->options[OPTION_ALL]);
    int before = 0;
    error = error ? error : count_before(arguments, &before);
    for (int i = 0; i < arguments->word_count && !error; i++)
        error = pl_compare_run(&comparison, arguments->words[i], i < before ? PL_BEFORE : PL_AFTER);
    if (!error)
        note_mixed_sizes(&comparison.tally);
    error = error ? error : pl_write_changes(&comparison.tally, comparison.database);
    return error ? error : print_changes(&comparison, only);
}

const struct pl_command pl_diff_command = {
    .name = "diff",
    .usage = "RUN RUN | RUN... --vs RUN... [OPTIONS]",
    .summary = "Say what got faster or slower between runs",
    .options = {[OPTION_VS] = {"vs", NULL, "stands between the runs before and those after"},
                [OPTION_BY] = {"by", "ASPECT", "only function, path, wait or traffic"},
                [OPTION_ALL] = {"all", NULL, "noise and small changes too; csv and json have them"},
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .examples = "  parlens diff before.parlens after.parlens\n"
                "  parlens diff old-*.parlens --vs new-*.parlens --by path\n",
    .least_words = 2,
    .most_words = INT_MAX,
    .run = run_diff,
};
