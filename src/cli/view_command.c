#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/program.h"
#include "cli/staging.h"
#include "cli/terminal.h"
#include "view/viewer.h"

enum {
    OPTION_HTML,
    OPTION_PORT,
    OPTION_NO_BROWSER,
    OPTION_SOURCE_DIR,
    OPTION_NO_SOURCES,
    OPTION_METRICS
};

static char *signpost;

/* The server has nothing to finish: whatever it stores is put in place whole. */
static void leave(int number)
{
    (void)number;
    if (signpost)
        unlink(signpost);
    _exit(0);
}

static bool is_set(const char *name)
{
    const char *value = getenv(name);
    return value && *value;
}

/* Others can read a command's arguments. So the browser gets a private file, which leads on to the
 * address. Returns its path, or NULL. */
static char *write_signpost(const char *address)
{
    char *path = pl_format("%s/parlens-view-XXXXXX.html", pl_scratch_directory());
    PL_AUTO_CLOSE int descriptor = mkostemps(path, (int)strlen(".html"), O_CLOEXEC);
    PL_AUTO_FREE char *page =
        pl_format("<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n", address);
    if (descriptor >= 0 && pl_write_all(descriptor, page, strlen(page)))
        return path;
    free(path);
    return NULL;
}

static bool start_browser(char *file)
{
    PL_AUTO_FREE char *program =
        pl_find_program(is_set("BROWSER") ? getenv("BROWSER") : "xdg-open");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    /* It must outlast the Ctrl-C that ends the server. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    bool is_started = program && file &&
                      !posix_spawn(NULL, program, &actions, &attributes,
                                   (char *[]){program, file, NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return is_started;
}

static void explain_tunnel(unsigned port)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(geteuid());
    pl_say("to see it on your own computer, run this there, and then open the address:");
    fprintf(stderr, "    ssh -N -L %u:127.0.0.1:%u %s%s%s\n", port, port, user ? user->pw_name : "",
            user ? "@" : "", host);
}

static struct pl_error *serve(const struct pl_view_options *options, unsigned port, bool may_browse)
{
    struct pl_server_address server;
    struct pl_error *error = pl_start_server(options, port, &server);
    pl_end_progress();
    if (error)
        return error;
    PL_AUTO_FREE char *address = pl_format("http://localhost:%u/%s/", server.port, server.token);
    may_browse &= is_set("BROWSER") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    signpost = may_browse ? write_signpost(address) : NULL;
    for (const int *number = (int[]){SIGINT, SIGTERM, SIGHUP, 0}; *number; number++)
        if (signal(*number, leave) == SIG_IGN)
            signal(*number, SIG_IGN);
    if (!start_browser(signpost) || is_set("SSH_CONNECTION"))
        explain_tunnel(server.port);
    pl_say("the viewer runs until Ctrl-C, at");
    puts(address);
    fflush(stdout);
    for (;;)
        pause();
}

static struct pl_error *write_file(const struct pl_view_options *options, const char *path)
{
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return pl_errorf("--html '%s' is no name for a file; give one such as report.html", path);
    struct pl_error *error = pl_spare_runs(path);
    if (!error)
        error = pl_write_page_file(options, path);
    pl_end_progress();
    if (!error && stat(path, &status) == 0)
        pl_say("wrote %s (%s)", path, pl_show_bytes((double)status.st_size).text);
    return error;
}

static struct pl_error *run_view(const struct pl_arguments *arguments, int *status)
{
    (void)status;
    const char *const *given = arguments->options;
    struct pl_view_options options = {arguments->words,         (size_t)arguments->word_count,
                                      given[OPTION_SOURCE_DIR], given[OPTION_NO_SOURCES],
                                      pl_show_progress,         given[OPTION_METRICS]};
    uint64_t port = 0;
    struct stat directory;
    if (given[OPTION_PORT] && given[OPTION_HTML])
        return pl_errorf("--html serves nothing; leave out --port");
    if (given[OPTION_PORT] && (!pl_parse_count(given[OPTION_PORT], &port) || port > UINT16_MAX))
        return pl_errorf("--port '%s' is not a number from 0 to 65535", given[OPTION_PORT]);
    if (options.source_directory &&
        (stat(options.source_directory, &directory) != 0 || !S_ISDIR(directory.st_mode)))
        return pl_errorf("--source-dir '%s' is not a directory", options.source_directory);
    return given[OPTION_HTML] ? write_file(&options, given[OPTION_HTML])
                              : serve(&options, (unsigned)port, !given[OPTION_NO_BROWSER]);
}

static void explain(FILE *out)
{
    fputs("\nIt serves on 127.0.0.1 only, under a random token, and prints the address. With\n"
          "no display it also prints the ssh command for a tunnel. Several runs are shown\n"
          "side by side, and a running job is followed.\n",
          out);
}

const struct pl_command pl_view_command = {
    .name = "view",
    .usage = "RUN... [OPTIONS]",
    .summary = "Explore runs in a browser, or write them as one web page",
    .options = {[OPTION_HTML] = {"html", "FILE",
                                 "write one self-contained file, and serve nothing"},
                [OPTION_PORT] = {"port", "PORT", "listen on this port, in place of any free one"},
                [OPTION_NO_BROWSER] = {"no-browser", NULL, "only print the address"},
                [OPTION_SOURCE_DIR] = {"source-dir", "DIR",
                                       "look there for source files that the run has not kept"},
                [OPTION_NO_SOURCES] = {"no-sources", NULL, "show no source text"},
                [OPTION_METRICS] = PL_METRICS_OPTION},
    .explain = explain,
    .examples = "  parlens view solver-1.parlens\n"
                "  parlens view before.parlens after.parlens\n"
                "  parlens view solver-1.parlens --html solver.html\n",
    .least_words = 1,
    .most_words = INT_MAX,
    .run = run_view,
};
