#include "cli/command.h"
#include "cli/quote.h"
#include "cli/staging.h"
#include "cli/terminal.h"
#include "exchange/import.h"

enum {
    OPTION_OUTPUT
};

static struct pl_error *import(const char *draft, void *file)
{
    pl_notices notices PL_CLEANUP(pl_notices_deinit) = {0};
    struct pl_error *error = pl_import_trace(file, draft, pl_show_progress, &notices);
    pl_end_progress();
    PL_EACH (notice, notices)
        pl_say("note: %s", notice->detail);
    return error;
}

static struct pl_error *run_import(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *run = arguments->options[OPTION_OUTPUT];
    char *file = arguments->words[0];
    if (!run)
        return pl_errorf("name the run to make, as in -o trace.parlens");
    struct pl_error *error = pl_stage(run, true, file, import, file);
    if (!error) {
        PL_AUTO_FREE char *word = pl_quote_words((char *[]){(char *)run, NULL});
        pl_say("imported; see parlens report %s, or parlens view %s", word, word);
    }
    return error;
}

static void explain(FILE *out)
{
    fputs("\nFILE is the anchor file of an OTF2 archive, or its directory; or Chrome's JSON,\n"
          "plain or gzipped. What the trace lacks is said, and kept among the notices.\n",
          out);
}

const struct pl_command pl_import_command = {
    .name = "import",
    .usage = "FILE -o RUN",
    .summary = "Make a run of another tool's trace",
    .options = {[OPTION_OUTPUT] = {"output", "RUN", "the run directory to make", 'o'}},
    .explain = explain,
    .examples = "  parlens import scorep-run/traces.otf2 -o solver.parlens\n"
                "  parlens import trace.json.gz -o training.parlens\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_import,
};
