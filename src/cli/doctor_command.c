#include <unistd.h>

#include "base/machine.h"
#include "base/text.h"
#include "cli/advise_build.h"
#include "cli/command.h"
#include "cli/counter_names.h"
#include "cli/program.h"
#include "cli/rows.h"
#include "exchange/otf2/archive.h"
#include "results/writer.h"
#include "steer/session.h"
#include "symbols/flow.h"
#include "symbols/source_names.h"
#include "view/viewer.h"

enum {
    OPTION_FORMAT
};

/* "ok"; "note", for what works less well; "missing", for an optional part; or "broken". */
static void add_check(struct pl_writer *writer, const char *check, const char *status,
                      const char *detail)
{
    PL_INSERT(writer, "checks", pl_text(check), pl_text(status), pl_text(detail));
}

static bool check_file(struct pl_writer *writer, const char *check, const char *name, int mode)
{
    PL_AUTO_FREE char *path = pl_recorder_file(name);
    bool present = access(path, mode) == 0;
    PL_AUTO_FREE char *detail =
        pl_format("%s%s", path, present ? "" : " is missing; install Parlens again");
    add_check(writer, check, present ? "ok" : "broken", detail);
    return present;
}

static void check_mpi(struct pl_writer *writer, const char *name, const char *version,
                      const char *package)
{
    PL_AUTO_FREE char *detail =
        *version ? pl_format("built with the headers of %s", version)
                 : pl_format("not built; install %s, and build Parlens again", package);
    add_check(writer, name, *version ? "ok" : "missing", detail);
}

static void check_launcher(struct pl_writer *writer)
{
    static const char *const names[] = {"mpirun", "mpiexec", "srun"};
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        PL_AUTO_FREE char *path = pl_find_program(names[i]);
        if (path) {
            add_check(writer, "launcher", "ok", path);
            return;
        }
    }
    add_check(writer, "launcher", "missing",
              "no mpirun on PATH; load your MPI, or install openmpi-bin or mpich");
}

static void check_sampling(struct pl_writer *writer)
{
    int descriptor = pl_open_task_clock();
    if (descriptor >= 0)
        close(descriptor);
    add_check(writer, "sampling", descriptor >= 0 ? "ok" : "note",
              descriptor >= 0
                  ? "perf events, at any rate"
                  : "perf events are forbidden, so samples come at the kernel's tick rate; "
                    "kernel.perf_event_paranoid=2 allows them");
}

static void check_clock(struct pl_writer *writer)
{
    bool cycles = pl_cycle_counter_is_steady();
    add_check(writer, "clock", cycles ? "ok" : "note",
              cycles ? "the processor's cycle counter"
                     : "the kernel does not trust the cycle counter, so a slower clock is read for "
                       "each call");
}

static void check_directory(struct pl_writer *writer)
{
    if (access(".", W_OK) != 0)
        add_check(writer, "this directory", "note",
                  "cannot be written; give parlens run -o a directory that can");
    else if (pl_is_mappable("."))
        add_check(writer, "this directory", "ok", "local: a run here survives any kill whole");
    else
        add_check(writer, "this directory", "ok",
                  "treated as a network file system: written once a second");
}

static void check_demangler(struct pl_writer *writer)
{
    PL_AUTO_FREE char *name = pl_source_name("_ZN1a1bEv", false);
    bool works = pl_equal(name, "a::b");
    add_check(writer, "C++ names", works ? "ok" : "missing",
              works ? "demangled" : "not demangled; install libstdc++6");
}

static void check_counters(struct pl_writer *writer)
{
    bool has_hardware;
    PL_AUTO_FREE char *list = pl_list_counters(&has_hardware);
    add_check(writer, "counters", has_hardware ? "ok" : "note", list);
}

static struct pl_error *run_doctor(const struct pl_arguments *arguments, int *status)
{
    enum pl_row_format format;
    struct pl_error *error = pl_parse_row_format(arguments->options[OPTION_FORMAT], &format);
    if (error)
        return error;
    struct pl_writer writer = {0};
    sqlite3_open(":memory:", &writer.database);
    pl_writer_execute(&writer, "CREATE TABLE checks (part TEXT, status TEXT, detail TEXT)");
    add_check(&writer, "parlens", "ok", "version " PL_VERSION);
    bool whole = check_file(&writer, "recorder", PL_RECORDER_LIBRARY, R_OK);
    whole &= check_file(&writer, "keeper", PL_KEEPER_PROGRAM, X_OK);
    whole &= check_file(&writer, "recorder for --memory", PL_HEAP_RECORDER_LIBRARY, R_OK);
    whole &= check_file(&writer, "prober", PL_PROBER_PROGRAM, X_OK);
    check_mpi(&writer, "Open MPI", PL_OPENMPI_VERSION, "libopenmpi-dev");
    check_mpi(&writer, "MPICH", PL_MPICH_VERSION, "libmpich-dev");
    check_launcher(&writer);
    check_sampling(&writer);
    check_clock(&writer);
    check_directory(&writer);
    check_demangler(&writer);
    add_check(&writer, "loops", pl_can_read_code() ? "ok" : "missing",
              pl_can_read_code() ? "found in the machine code"
                                 : "not built; install libzydis-dev, and build Parlens again");
    add_check(&writer, "viewer", pl_viewer_lack() ? "missing" : "ok",
              pl_viewer_lack() ? pl_viewer_lack() : "built");
    add_check(&writer, "OTF2", pl_otf2_lack() ? "missing" : "ok",
              pl_otf2_lack() ? pl_otf2_lack() : "built");
    add_check(&writer, "steering", pl_steering_lack() ? "missing" : "ok",
              pl_steering_lack() ? pl_steering_lack() : "built");
    PL_AUTO_FREE char *instrumenter = pl_recorder_file(PL_INSTRUMENTER_PROGRAM);
    bool can_advise = access(instrumenter, X_OK) == 0;
    add_check(&writer, "advisor", can_advise ? "ok" : "missing",
              can_advise ? "built" : "not built; install llvm-19-dev, and build Parlens again");
    check_counters(&writer);
    sqlite3_stmt *rows = NULL;
    if (!(error = pl_writer_finish(&writer))) {
        sqlite3_prepare_v2(writer.database, "SELECT * FROM checks", -1, &rows, NULL);
        struct pl_screen screen = pl_screen_of(stdout);
        error = pl_print_rows(&screen, rows, format);
    }
    sqlite3_close(writer.database);
    *status = whole ? 0 : PL_EXIT_USAGE;
    return error;
}

const struct pl_command pl_doctor_command = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .summary = "Check this installation and machine, and say what is missing",
    .options = {[OPTION_FORMAT] = PL_FORMAT_OPTION},
    .examples = "  parlens doctor\n"
                "  srun -n 1 parlens doctor      # on a compute node\n",
    .run = run_doctor,
};
