#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/launcher.h"
#include "base/text.h"
#include "cli/claim.h"
#include "cli/command.h"
#include "cli/hang_watch.h"
#include "cli/launch.h"
#include "cli/problems.h"
#include "cli/program.h"
#include "cli/quote.h"
#include "cli/replay_option.h"
#include "cli/run_options.h"
#include "cli/steering_watch.h"
#include "control/orders.h"
#include "format/advice.h"
#include "format/settings.h"
#include "trace/directory.h"
#include "trace/sources.h"

enum {
    EXIT_REFUSED = 2
};

/* This copy's part, when a launcher starts `parlens run` once a rank. */
struct role {
    uint64_t job; /* 0 if this is the only copy */
    uint32_t ranks;
    bool reports;
};

static struct role find_role(char *const *command)
{
    int32_t rank = pl_launcher_rank();
    int32_t size = pl_launcher_size();
    /* A shell inside an allocation has a rank too, but what it launches is a job of its own. */
    bool launches =
        pl_matches(pl_base_name(command[0]), "mpirun* mpiexec* oshrun srun prterun aprun jsrun");
    if (rank < 0 || size == 1 || launches)
        return (struct role){.reports = true};
    uint64_t job = pl_launcher_job();
    return (struct role){job ? job : pl_hash(0, (uint32_t)size), (uint32_t)PL_MAX(size, 1),
                         rank == 0};
}

static const char *recorder_for(const struct pl_arguments *arguments)
{
    return arguments->options[OPTION_MEMORY] ? PL_HEAP_RECORDER_LIBRARY : PL_RECORDER_LIBRARY;
}

static struct pl_error *check_installation(const char *recorder)
{
    PL_AUTO_FREE char *library = pl_recorder_file(recorder);
    PL_AUTO_FREE char *keeper = pl_recorder_file(PL_KEEPER_PROGRAM);
    const char *missing = access(library, R_OK) != 0  ? library
                          : access(keeper, X_OK) != 0 ? keeper
                                                      : NULL;
    if (missing)
        return pl_errorf("%s is missing; install Parlens again, and keep its bin and lib together",
                         missing);
    return strchr(library, ':')
               ? pl_errorf(
                     "the loader cannot preload %s, as it has a ':'; install Parlens elsewhere",
                     library)
               : NULL;
}

static void tell(struct pl_error *error)
{
    if (error)
        pl_say("%s", error->message);
    pl_error_destroy(error);
}

/* The run is whole without them, so a failure is not worth a message. */
static void keep_sources(struct pl_tables *tables)
{
    if (!pl_failed(pl_tables_load_run(tables)))
        pl_error_destroy(pl_keep_sources(tables->run, &tables->paths));
}

static struct pl_error *print_report(const char *run)
{
    struct pl_report report = {.screen = pl_screen_of(stderr), .window = PL_WHOLE_RUN};
    struct pl_fill_options options = {.window = PL_WHOLE_RUN, .progress = pl_show_progress};
    struct pl_error *error = pl_tables_open(run, &options, false, &report.tables);
    pl_end_progress();
    if (error)
        return error;
    keep_sources(report.tables);
    pl_report_add_functions(&report);
    fputc('\n', stderr);
    error = pl_print_view(&report, pl_views);
    pl_tables_close(report.tables);
    return error;
}

/* Symbols are stored now all the same: the program may be rebuilt before the tables are needed. */
static struct pl_error *print_warnings(const char *path, bool has_told_of_deadlock)
{
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    struct pl_error *error = pl_tables_glance(path, &tables);
    if (error || (!has_told_of_deadlock && (error = pl_print_fatal_problems(tables, stderr))))
        return error;
    keep_sources(tables);
    const struct pl_run *run = tables->run;
    PL_EACH (notice, run->notices)
        pl_say("note: %s", notice->detail);
    bool cut = false;
    PL_EACH (process, run->processes)
        cut |= (*process)->pulse.trace_cut != 0;
    if (cut)
        pl_say("note: the trace reached its limit; the profile is whole, but waits cover only the "
               "start");
    return NULL;
}

static void report_runs(const char *first, const struct pl_arguments *arguments, bool has_told)
{
    pl_texts runs PL_CLEANUP(pl_texts_deinit) = {0};
    PL_PUSH(runs, pl_copy_text(first));
    if (access(first, W_OK) != 0)
        tell(pl_system_errorf("keep the program, since its symbols cannot be stored in %s", first));
    PL_AUTO_FREE char *advice = pl_format("%s/" PL_ADVICE_DIRECTORY, first);
    if (arguments->options[OPTION_ADVICE] && access(advice, F_OK) != 0)
        pl_say("note: --advice had no effect; build the program with parlens cc --advise");
    tell(pl_split_jobs(first, &runs));
    if (runs.count > 1)
        pl_say("the command started %zu jobs, and each is a run of its own", runs.count);
    PL_EACH (run, runs) {
        bool quiet = arguments->options[OPTION_NO_REPORT];
        if (quiet && (runs.count > 1 || !arguments->options[OPTION_OUTPUT]))
            pl_say("the run is %s", *run);
        tell(quiet ? print_warnings(*run, has_told) : print_report(*run));
    }
}

/* Then the command's own failure is all that there is to say. */
static void remove_unused_run(const char *run)
{
    PL_AUTO_FREE char *processes = pl_format("%s/" PL_PROCESS_DIRECTORY, run);
    PL_AUTO_FREE char *manifest = pl_format("%s/" PL_MANIFEST_FILE, run);
    PL_AUTO_FREE char *steering = pl_format("%s/" PL_STEERING_DIRECTORY, run);
    if (rmdir(processes) == 0) {
        pl_remove_tree(steering);
        unlink(manifest);
        rmdir(run);
    }
}

struct watches {
    struct pl_hang_watch *hang;
    struct pl_steering_watch steering;
};

static void tend_job(void *context, pid_t command)
{
    struct watches *watches = context;
    pl_steering_watch_start(&watches->steering);
    pl_watch_for_hang(watches->hang, command);
}

static int measure(const char *run, const struct pl_arguments *arguments, struct role role)
{
    struct pl_hang_watch watch PL_CLEANUP(pl_hang_watch_deinit) = {run, pl_hang_after(arguments),
                                                                   role.ranks};
    struct pl_outcome outcome;
    if (role.reports) {
        struct watches watches = {&watch, {run}};
        pl_hang_watch_start(&watch);
        outcome = pl_launch(arguments->words, tend_job, &watches);
        pl_hang_watch_stop(&watch);
        pl_steering_watch_stop(&watches.steering);
    } else {
        outcome = pl_launch(arguments->words, watch.hang_after >= 0 ? pl_follow_hang_watch : NULL,
                            &watch);
    }
    outcome.status = watch.has_ended_job ? PL_EXIT_HUNG : outcome.status;
    pl_clean_up_environment(run);
    if (!outcome.started)
        pl_remove_replay(run);
    if (!outcome.started && !role.job) {
        remove_unused_run(run);
        return outcome.status;
    }
    /* A launcher ends the other ranks soon after one has failed, so that is noted at once. */
    if (outcome.status)
        tell(pl_manifest_add_status(run, outcome.status));
    if (!role.reports && watch.has_ended_job)
        pl_await_hang_report(&watch);
    if (!role.reports)
        return outcome.status;
    pl_await_processes(run, outcome.status || outcome.interrupted ? 0 : role.ranks);
    pl_remove_replay(run);
    if (!outcome.status)
        tell(pl_manifest_add_status(run, 0));
    setvbuf(stderr, NULL, _IOFBF, 0);
    report_runs(run, arguments, watch.announced);
    fflush(stderr);
    return outcome.status;
}

static struct pl_error *open_replay(struct pl_replay_request *replay,
                                    const struct pl_arguments *arguments)
{
    return pl_replay_request_init(replay, arguments->options[OPTION_REPLAY],
                                  arguments->options[OPTION_OTHER_BRANCH]);
}

/* Of several copies only the first reads the recorded run, and the others wait for its word: a
 * launcher need not end ranks that wait for one which never started. */
static bool start_replay(struct pl_replay_request *replay, const struct pl_arguments *arguments,
                         const char *run, struct role role)
{
    if (!role.reports)
        return pl_await_replay(run);
    struct pl_error *error = role.job ? open_replay(replay, arguments) : NULL;
    if (!error && !(error = pl_provide_replay(replay, run)))
        return true;
    tell(error);
    if (role.job)
        tell(pl_manifest_add_status(run, EXIT_REFUSED));
    else
        remove_unused_run(run);
    return false;
}

static struct pl_error *run_run(const struct pl_arguments *arguments, int *status)
{
    struct role role = find_role(arguments->words);
    struct pl_error *error = pl_apply_run_options(arguments);
    if (error || (error = pl_apply_steering_options(arguments)) ||
        (error = check_installation(recorder_for(arguments))))
        return error;
    const char *wanted = arguments->options[OPTION_OUTPUT];
    if (wanted && !*wanted)
        return pl_errorf("-o needs the name of a directory");
    struct pl_replay_request replay PL_CLEANUP(pl_replay_request_deinit) = {0};
    const char *recorded = arguments->options[OPTION_REPLAY];
    if (recorded && !role.job && (error = open_replay(&replay, arguments)))
        return error;
    const char *program = pl_program_word(arguments->words);
    PL_AUTO_FREE char *file = pl_find_program(program);
    const char *obstacle = pl_why_unmeasurable(file ? file : program);
    if (role.reports)
        pl_warn_of_unknown_settings();
    if (role.reports && obstacle)
        pl_say("%s %s", program, obstacle);

    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {
        .command = pl_quote_words(arguments->words),
        .job = role.job,
        .trace_limit = pl_setting_value(PL_SETTING_TRACE_LIMIT),
        .started_ns = pl_clock_ns(CLOCK_REALTIME),
        .keeps_sources = !arguments->options[OPTION_NO_SOURCES] &&
                         pl_setting_value(PL_SETTING_SOURCES) == PL_SOURCES_KEEP};
    PL_AUTO_FREE char *run = NULL;
    error = pl_claim_run(wanted, program, &manifest, &run);
    if (error && (pl_is_full_disk(error->number) || error->number == EFBIG)) {
        /* A job that has waited for its turn in a queue is worth more than its measurement. */
        pl_say("the program runs without being measured, because %s",
               error->number == EFBIG ? "the limit on file size (ulimit -f) leaves no room"
                                      : "the disk is full");
        pl_error_destroy(error);
        *status = pl_launch(arguments->words, NULL, NULL).status;
        return NULL;
    }
    if (!error && recorded && !start_replay(&replay, arguments, run, role)) {
        *status = EXIT_REFUSED;
        return NULL;
    }
    if (error || (error = pl_open_to_steering(run, arguments)) ||
        (error = pl_prepare_environment(run, recorder_for(arguments), !role.job)))
        return error;
    pl_replay_request_deinit(&replay);
    *status = measure(run, arguments, role);
    return NULL;
}

static void explain(FILE *out)
{
    fputs("\nThe program's input and output are left alone, the report goes to standard\n"
          "error, and the exit status is the program's.\n\n"
          "Settings, as environment variables:\n",
          out);
    for (size_t i = 0; i < PL_SETTING_COUNT; i++) {
        const struct pl_setting *setting = &pl_settings[i];
        if (setting->is_internal)
            continue;
        PL_AUTO_FREE char *help = pl_format("%s (default %s)", setting->help, setting->fallback);
        pl_print_help_entry(out, setting->name, help);
    }
}

const struct pl_command pl_run_command = {
    .name = "run",
    .usage = "[OPTIONS] -- COMMAND...",
    .summary = "Run a command, measure its program, and report",
    .options =
        {[OPTION_OUTPUT] = {"output", "RUN",
                            "the run directory to make (default PROGRAM-N.parlens)", 'o'},
         [OPTION_NO_REPORT] = {"no-report", NULL,
                               "only record; the tables are built when first needed"},
         [OPTION_NO_SOURCES] = {"no-sources", NULL,
                                "do not keep the text of source files in the run"},
         [OPTION_TRACE_LIMIT] =
             {"trace-limit", "SIZE",
              "the most trace for each process (default 1G); the profile stays exact"},
         [OPTION_SAMPLE_RATE] = {"sample-rate", "HZ",
                                 "samples a second of processor time (default 487); 0 for none"},
         [OPTION_INCLUDE] = {"include", "PATTERN",
                             "of the functions that parlens cc gave probes, count only these, and "
                             "however often they are called; may be repeated"},
         [OPTION_EXCLUDE] = {"exclude", "PATTERN", "only sample these functions; may be repeated"},
         [OPTION_FUNCTIONS_WITHIN] =
             {"functions-within", "PATTERN",
              "count functions only while one of these runs; may be repeated"},
         [OPTION_FUNCTIONS_TIME] = {"functions-time", "FROM:TO",
                                    "count functions only then, in seconds from the start"},
         [OPTION_COUNTERS] =
             {"counters", "NAME,...",
              "read these counters for each call path; parlens doctor lists those of this machine"},
         [OPTION_MEMORY] = {"memory", NULL, "find the lines that hold the most memory at its peak"},
         [OPTION_HANG_AFTER] =
             {"hang-after", "SECONDS",
              "end the job, with status 124, when a deadlock has stood this long"},
         [OPTION_REPLAY] = {"replay", "RUN",
                            "make wildcard receives, probes, tests and waits for any request end "
                            "as they did in that run"},
         [OPTION_OTHER_BRANCH] = {"other-branch", "ID[:RANK]",
                                  "in the replay, let another sender, or this one, win the race "
                                  "that parlens verify gives this number"},
         [OPTION_STEER] = {"steer", NULL,
                           "let parlens steer and the viewer look inside the job, and change it"},
         [OPTION_POINT] = {"point", "NAME|FILE:LINE",
                           "steer it there: at a parlens_point of that name, or at the measured "
                           "call on that line; may be repeated"},
         [OPTION_PAUSE] = {"pause", NULL, "stop at the first steering point"},
         [OPTION_ADVICE] = {"advice", "KEY=VALUE,...",
                            "for a program built by parlens cc --advise: processors; the costs "
                            "arithmetic, divide, function, memory and sync; reuse=yes; "
                            "within=ROUTINE; from and to, in operations; limit=SIZE"}},
    .explain = explain,
    .examples = "  parlens run -- mpirun -n 4 ./solver input\n"
                "  parlens run -o big.parlens --trace-limit 50M -- mpiexec -n 64 python3 sim.py\n"
                "  srun parlens run -o job.parlens -- ./solver input\n"
                "  parlens run --hang-after 30 --replay solver-1.parlens -- mpirun -n 4 ./solver\n"
                "  parlens run -- ./serial-program\n",
    .least_words = 1,
    .most_words = -1,
    .run = run_run,
};
