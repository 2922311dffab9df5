#include "cli/staging.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/claim.h"
#include "cli/terminal.h"
#include "format/advice.h"
#include "format/manifest.h"

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t child, received;

static void pass_on(int number)
{
    received = number;
    if (child > 0)
        kill(child, SIGKILL);
}

_Noreturn static void work_as_child(const char *draft, pl_staged_work *work, void *context,
                                    int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct pl_error *error = work(draft, context);
    pl_end_progress();
    if (error)
        pl_write_all(pipe, error->message, strlen(error->message));
    _exit(error != NULL);
}

static struct pl_error *run_child(const char *draft, const char *subject, pl_staged_work *work,
                                  void *context)
{
    int ends[2];
    fflush(NULL);
    if (pipe(ends) != 0 || (child = fork()) < 0)
        return pl_system_errorf("cannot start a process");
    if (!child)
        work_as_child(draft, work, context, ends[1]);
    close(ends[1]);
    if (received)
        pass_on(received);
    char message[4096];
    size_t length = 0;
    for (ssize_t got; (got = read(ends[0], message + length, sizeof message - length)) > 0;)
        length += (size_t)got;
    close(ends[0]);
    int status = 0;
    waitpid(child, &status, 0);
    child = 0;
    if (length)
        return pl_errorf("%.*s", (int)length, message);
    return status ? pl_errorf("%s may be damaged: reading it failed (%s)", subject,
                              WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no memory")
                  : NULL;
}

struct pl_error *pl_spare_runs(const char *path)
{
    PL_AUTO_FREE char *real = realpath(path, NULL);
    char *slash = real ? strrchr(real, '/') : NULL;
    if (!slash)
        return NULL;
    bool is_data = pl_matches(slash + 1, PL_MANIFEST_FILE " " PL_SYMBOL_FILE " " PL_SOURCE_FILE);
    *slash = '\0';
    PL_AUTO_FREE char *manifest = pl_format("%s/%s" PL_MANIFEST_FILE, real, is_data ? "" : "../");
    is_data |= pl_matches(pl_base_name(real), PL_PROCESS_DIRECTORY " " PL_ADVICE_DIRECTORY);
    return is_data && access(manifest, F_OK) == 0
               ? pl_errorf("%s is a part of a run; choose another name", path)
               : NULL;
}

static struct pl_error *check_place(const char *path, bool is_directory)
{
    struct stat status;
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    if (!*path)
        return pl_errorf("-o needs a name");
    if (is_directory && pl_equal(path, "-"))
        return pl_errorf("a directory cannot go to standard output; give -o a name");
    if (stat(path, &status) != 0)
        return pl_make_parents(path);
    if (!is_directory)
        return S_ISDIR(status.st_mode) ? pl_errorf("%s is a directory; -o must name a file", path)
                                       : pl_spare_runs(path);
    return pl_failed(pl_list_directory(path, &names)) || names.count
               ? pl_errorf("%s already exists, and is not an empty directory; remove it, or choose "
                           "another name with -o",
                           path)
               : NULL;
}

struct pl_error *pl_stage(const char *given, bool is_directory, const char *subject,
                          pl_staged_work *work, void *context)
{
    struct stat status;
    struct pl_error *error = check_place(given, is_directory);
    if (error)
        return error;
    if (!is_directory &&
        (pl_equal(given, "-") || (lstat(given, &status) == 0 && !S_ISREG(status.st_mode))))
        return work(given, context);
    PL_AUTO_FREE char *path = realpath(given, NULL);
    path = path ? path : pl_copy_text(given);
    for (size_t length = strlen(path); length > 1 && path[--length] == '/';)
        path[length] = '\0';
    PL_AUTO_FREE char *draft = pl_temporary_name(path);
    for (size_t i = 0; i < PL_COUNT(ENDING_SIGNALS); i++)
        if (signal(ENDING_SIGNALS[i], pass_on) == SIG_IGN)
            signal(ENDING_SIGNALS[i], SIG_IGN);
    if (is_directory && mkdir(draft, 0777) != 0)
        return pl_system_errorf("cannot create %s", given);
    error = run_child(draft, subject, work, context);
    if (!error && !received && rename(draft, path) != 0)
        error = pl_system_errorf("cannot create %s", given);
    if (error || received)
        pl_remove_tree(draft);
    if (received) {
        signal(received, SIG_DFL);
        raise(received);
    }
    return error;
}
