#include "cli/command.h"
#include "cli/rows.h"
#include "results/metrics.h"

enum {
    OPTION_METRICS,
    OPTION_FORMAT
};

static struct pl_error *run_query(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    enum pl_row_format format;
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_parse_row_format(arguments->options[OPTION_FORMAT], &format);
    if (error || (error = pl_tables_open(arguments->words[0], &options, false, &tables)))
        return error;
    pl_end_progress();
    sqlite3_stmt *statement = NULL;
    if ((error = pl_load_metrics(tables, arguments->options[OPTION_METRICS])) ||
        (error = pl_tables_prepare(tables, arguments->words[1], &statement)))
        return error;
    struct pl_screen screen = pl_screen_of(stdout);
    return pl_print_rows(&screen, statement, format);
}

static void explain(FILE *out)
{
    fputs("\nTables (\"PRAGMA table_info(NAME)\" lists the columns of one):\n"
          "  run            one row: the command, how it ended, its length and size\n"
          "  notices        what was dropped, unmatched, repaired or unsupported\n"
          "  environment    hosts, binding, MPI, compilers and settings, by rank\n"
          "  threads        each thread's time: computing, waiting, transferring and so on\n"
          "  paths          the call tree\n"
          "  profile        calls, times and bytes, by thread and call path\n"
          "  lines          computing time, by rank and source line\n"
          "  structure      routines and loops, with their time, calls and bytes\n"
          "  phases         the program's own phases, by thread\n"
          "  counters       counts by thread and call path; counter_ratios follow from them\n"
          "  memory         resident size over time; allocations has the lines at its peak\n"
          "  io             calls, bytes and time, by file and call path\n"
          "  traffic        transfers and bytes, by pair of ranks, call path and size\n"
          "  waits          waiting time, by thread, call path and pattern\n"
          "  causes         the work that made others wait, by thread and line\n"
          "  critical_path  the time of each line on the critical path\n"
          "  slack          how much each line could slip without lengthening the run\n"
          "  efficiency     parallel = load_balance x serialisation x transfer\n"
          "  account        where all of ranks x wall time went\n"
          "  findings       what to change, ranked by what that would gain\n"
          "  unfinished     the call that each thread was in at the end\n"
          "  status         where each thread is, and for whom it waits\n"
          "  problems       deadlocks, mismatches, races and leaks, by call\n"
          "  crashes        the signal, address and registers of each crash\n"
          "  unverified     what could not be checked for problems\n"
          "  loop_advice    the advisor's verdict on each loop\n"
          "  parallelism    its work and span, by routine and loop; with these three:\n"
          "                 parallelism_over_time, advice_times, advice_gains\n"
          "  events         every call, read from the trace\n",
          out);
}

const struct pl_command pl_query_command = {
    .name = "query",
    .usage = "RUN SQL [OPTIONS]",
    .summary = "Ask the tables of a run a question in SQL (SQLite's dialect)",
    .options = {[OPTION_METRICS] = PL_METRICS_OPTION, [OPTION_FORMAT] = PL_FORMAT_OPTION},
    .explain = explain,
    .examples = "  parlens query solver-1.parlens \"SELECT rank, name, line, wait_s FROM waits\"\n"
                "  parlens query solver-1.parlens \"SELECT * FROM events\" --format csv\n",
    .least_words = 2,
    .most_words = 2,
    .run = run_query,
};
