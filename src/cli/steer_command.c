#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/prompt.h"
#include "cli/terminal.h"
#include "format/clock.h"
#include "format/manifest.h"
#include "steer/session.h"

enum {
    OPTION_EXECUTE,
    START_NAP_NS = 20000000,
    LONGEST_START_NS = 2000000000
};

/* A script may start this straight after `parlens run ... &`. */
static bool may_yet_start(const char *run, int64_t since_ns)
{
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    if (!pl_failed(pl_manifest_read(run, &manifest)))
        since_ns = manifest.has_status ? 0 : PL_MIN(manifest.started_ns, since_ns);
    return pl_clock_ns(CLOCK_REALTIME) - since_ns < LONGEST_START_NS;
}

static struct pl_error *open_session(const char *run, struct pl_session **out)
{
    for (int64_t since = pl_clock_ns(CLOCK_REALTIME);;) {
        struct pl_error *error = pl_session_open(run, out);
        if (!error || error->number != ENOENT || !may_yet_start(run, since))
            return error;
        pl_error_destroy(error);
        nanosleep(&(struct timespec){.tv_nsec = START_NAP_NS}, NULL);
    }
}

static void interrupt(int number)
{
    (void)number;
    pl_session_is_interrupted = true;
}

static void converse(struct pl_session *session)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = interrupt}, NULL);
    pl_say("this is Lua 5.4; help lists the steering functions, and Ctrl-D leaves");
    PL_AUTO_BUFFER typed = {0};
    for (;;) {
        PL_AUTO_FREE char *prompt = typed.count ? pl_copy_text("... ") : pl_session_prompt(session);
        PL_AUTO_FREE char *line = pl_read_line(prompt);
        bool is_unfinished = false;
        if (!line && !pl_session_is_interrupted)
            break;
        if (line && pl_matches(line, "quit\n exit\n"))
            break;
        pl_buffer_printf(&typed, "%s", line ? line : "");
        struct pl_error *error =
            line ? pl_session_converse(session, pl_buffer_text(&typed), &is_unfinished) : NULL;
        fflush(stdout);
        if (error)
            pl_say("%s", error->message);
        pl_error_destroy(error);
        typed.count = is_unfinished ? typed.count : 0;
    }
    PL_AUTO_FREE char *state = pl_session_prompt(session);
    if (pl_starts_with(state, "visit"))
        pl_say("the job stays stopped, until a client calls resume()");
}

static struct pl_error *read_input(char **out)
{
    pl_buffer text = {0};
    char chunk[4096];
    for (size_t size; (size = fread(chunk, 1, sizeof chunk, stdin));)
        pl_buffer_add(&text, chunk, size);
    *out = pl_buffer_finish(&text);
    return ferror(stdin) ? pl_system_errorf("cannot read the script") : NULL;
}

static struct pl_error *run_steer(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *path = arguments->words[1];
    bool has_text = arguments->options[OPTION_EXECUTE];
    if (path && has_text)
        return pl_errorf("give either -e or a script, not both");
    bool reads_input = path ? pl_equal(path, "-") : !has_text && !isatty(STDIN_FILENO);
    PL_AUTO_FREE char *script = NULL;
    struct pl_session *session = NULL;
    struct pl_error *error = reads_input ? read_input(&script)
                             : path      ? pl_read_typed_file(path, &script)
                                         : NULL;
    if (error || (error = open_session(arguments->words[0], &session)))
        return error;
    if (script)
        error = pl_session_run(session, reads_input ? "input" : path, script);
    else if (!has_text)
        converse(session);
    for (size_t i = 0; i < arguments->given.count && !error; i++)
        error = pl_session_run(session, "-e", arguments->given.at[i].value);
    pl_session_close(session);
    fflush(stdout);
    return error;
}

static void explain(FILE *out)
{
    fputs("\nThe job must have been started with --steer, --point or --pause. With no script,\n"
          "this gives a prompt. The main functions are pause(), step(n), resume(),\n"
          "get(name, rank), set(name, value) and print; help() lists all. A job that a\n"
          "script has stopped stays so after the script has ended.\n",
          out);
}

const struct pl_command pl_steer_command = {
    .name = "steer",
    .usage = "RUN [-e LUA | SCRIPT]",
    .summary = "Look inside a running job, and change it, with Lua",
    .options = {[OPTION_EXECUTE] = {"execute", "LUA", "run this; may be repeated", 'e'}},
    .explain = explain,
    .examples = "  parlens run -o job --point solver.c:120 -- mpirun -n 4 ./solver &\n"
                "  parlens steer job -e 'pause() print(get(\"grid.cells[3]\", 1))'\n"
                "  parlens steer job -e 'set(\"dt\", 0.01) resume()'\n",
    .least_words = 1,
    .most_words = 2,
    .run = run_steer,
};
