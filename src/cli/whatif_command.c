#include <math.h>

#include "analysis/whatif.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/rows.h"

enum {
    OPTION_SPEEDUP,
    OPTION_ZERO,
    OPTION_BALANCE,
    OPTION_IDEAL_NETWORK,
    OPTION_LATENCY,
    OPTION_BANDWIDTH,
    OPTION_RAW,
    OPTION_FORMAT
};

/* Beyond these, a figure is a slip of the hand. */
static const double LEAST_SPEEDUP = 1e-6;
static const double LONGEST_LATENCY_S = 1e6;

struct request {
    struct pl_question question;
    pl_texts names;
    enum pl_row_format format;
};

static void request_deinit(struct request *request)
{
    PL_RELEASE(request->question.changes);
    pl_texts_deinit(&request->names);
}

static struct pl_error *parse_change(const struct pl_given_option *given, struct request *request)
{
    struct pl_change change = {given->index == OPTION_BALANCE ? PL_CHANGE_BALANCE : PL_CHANGE_SCALE,
                               given->value};
    if (given->index == OPTION_SPEEDUP) {
        const char *sign = strrchr(given->value, '=');
        double speedup;
        if (!sign || !pl_parse_real(sign + 1, &speedup) || speedup < LEAST_SPEEDUP)
            return pl_errorf(
                "--speedup '%s' is not NAME=FACTOR with a factor of 1e-6 or more, such as solve=2",
                given->value);
        PL_PUSH(request->names, pl_copy_span(given->value, (size_t)(sign - given->value)));
        change.name = PL_LAST(request->names);
        change.factor = 1 / speedup;
    }
    PL_PUSH(request->question.changes, change);
    return NULL;
}

static struct pl_error *parse_network(const char *const *options, struct pl_question *question)
{
    const char *latency = options[OPTION_LATENCY];
    const char *bandwidth = options[OPTION_BANDWIDTH];
    question->sets_network = options[OPTION_IDEAL_NETWORK] || latency || bandwidth;
    if (!latency && !bandwidth)
        return NULL;
    if (options[OPTION_IDEAL_NETWORK])
        return pl_errorf("--ideal-network has no latency or bandwidth; give one or the other");
    if (!latency || !bandwidth)
        return pl_errorf("--latency and --bandwidth go together; add %s",
                         latency ? "--bandwidth" : "--latency");
    double seconds;
    uint64_t bytes;
    if (!pl_parse_real(latency, &seconds) || seconds < 0 || seconds > LONGEST_LATENCY_S)
        return pl_errorf("--latency '%s' is not a time in seconds, such as 2e-6", latency);
    if (!pl_parse_size(bandwidth, &bytes) || !bytes)
        return pl_errorf("--bandwidth '%s' is not bytes a second above 0, such as 10G", bandwidth);
    question->latency = seconds * 1e9;
    question->time_per_byte = 1e9 / (double)bytes;
    return NULL;
}

static struct pl_error *parse_request(const struct pl_arguments *arguments, struct request *request)
{
    struct pl_error *error =
        pl_parse_row_format(arguments->options[OPTION_FORMAT], &request->format);
    PL_EACH (given, arguments->given)
        if (!error && given->index <= OPTION_BALANCE)
            error = parse_change(given, request);
    return error ? error : parse_network(arguments->options, &request->question);
}

static struct pl_error *print_answer(double measured, double predicted, enum pl_row_format format)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *row = NULL;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_prepare_v2(
            database,
            "SELECT ?1 / 1e9 AS measured_s, ?2 / 1e9 AS predicted_s, (?1 - ?2) / 1e9 AS gain_s", -1,
            &row, NULL) != SQLITE_OK)
        pl_out_of_memory();
    sqlite3_bind_double(row, 1, measured);
    sqlite3_bind_double(row, 2, round(predicted));
    struct pl_screen screen = pl_screen_of(stdout);
    struct pl_error *error = pl_print_rows(&screen, row, format);
    sqlite3_close(database);
    return error;
}

static struct pl_error *run_whatif(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    struct request request PL_CLEANUP(request_deinit) = {0};
    struct pl_run *run PL_CLEANUP(pl_run_release) = NULL;
    struct pl_error *error = parse_request(arguments, &request);
    if (error || (error = pl_run_open(arguments->words[0], NULL, &run)))
        return error;
    struct pl_paths paths PL_CLEANUP(pl_paths_deinit);
    struct pl_study study PL_CLEANUP(pl_study_deinit);
    pl_paths_init(&paths, run);
    double predicted = 0;
    if (!(error = pl_study_init(&study, run, pl_show_progress))) {
        pl_study_retime(&study, &paths,
                        (struct pl_retime_options){PL_WHOLE_RUN, arguments->options[OPTION_RAW]});
        error = pl_what_if(&study, &request.question, &predicted);
    }
    pl_end_progress();
    if (error)
        return error;
    pl_texts doubts PL_CLEANUP(pl_texts_deinit) = {0};
    pl_study_doubts(&study, &doubts);
    PL_EACH (doubt, doubts)
        pl_say("warning: %s", *doubt);
    return print_answer((double)study.graph.end, predicted, request.format);
}

static void explain(FILE *out)
{
    fputs("\nNAME is a function or an operation, with all that it calls; or FILE:LINE, or\n"
          "FILE:FIRST-LAST. The first three options may be repeated, and all changes\n"
          "combine. The run is replayed with them, so other ranks limit the gain.\n",
          out);
}

const struct pl_command pl_whatif_command = {
    .name = "whatif",
    .usage = "RUN [OPTIONS]",
    .summary = "Predict the time of a run after a change",
    .options = {[OPTION_SPEEDUP] = {"speedup", "NAME=FACTOR", "make it so many times as fast"},
                [OPTION_ZERO] = {"zero", "NAME", "make it take no time"},
                [OPTION_BALANCE] = {"balance", "NAME", "spread it evenly over ranks and threads"},
                [OPTION_IDEAL_NETWORK] = {"ideal-network", NULL, "transfers take no time"},
                [OPTION_LATENCY] = {"latency", "SECONDS", "of a message, on another network"},
                [OPTION_BANDWIDTH] = {"bandwidth", "SIZE",
                                      "bytes a second on that network, such as 10G"},
                [OPTION_RAW] = {"raw", NULL, "leave the cost of measuring in"},
                [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens whatif solver-1.parlens --balance assemble\n"
                "  parlens whatif solver-1.parlens --speedup matrix.c:88=2 --zero write_output\n"
                "  parlens whatif solver-1.parlens --latency 2e-6 --bandwidth 10G\n",
    .least_words = 1,
    .most_words = 1,
    .run = run_whatif,
};
