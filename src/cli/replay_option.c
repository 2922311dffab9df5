#include "cli/replay_option.h"

#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
#include "base/text.h"
#include "cli/summary.h"
#include "format/replay.h"
#include "format/settings.h"

void pl_replay_request_deinit(struct pl_replay_request *request)
{
    pl_run_destroy(request->run);
    request->run = NULL;
}

static struct pl_error *find_branch(struct pl_replay_request *request, const char *text)
{
    PL_AUTO_FREE char *id_text = pl_copy_span(text, strcspn(text, ":"));
    const char *rank_text = strchr(text, ':');
    uint64_t id = 0;
    uint64_t rank = 0;
    if (!pl_parse_count(id_text, &id) || (rank_text && !pl_parse_count(rank_text + 1, &rank)))
        return pl_errorf(
            "--other-branch '%s' is not the number of a race, with or without a sender, "
            "such as 2 or 2:5",
            text);
    struct pl_tables *tables PL_CLEANUP(pl_tables_release) = NULL;
    sqlite3_stmt *row PL_CLEANUP(pl_finalize) = NULL;
    struct pl_error *error =
        pl_tables_open(request->run->path, &(struct pl_fill_options){PL_WHOLE_RUN}, false, &tables);
    if (error || (error = pl_tables_prepare(
                      tables,
                      "SELECT * FROM stored_branches WHERE id = ?1 AND (?2 IS NULL OR peer = ?2) "
                      "ORDER BY rowid",
                      &row)))
        return error;
    sqlite3_bind_int64(row, 1, (int64_t)id);
    if (rank_text)
        sqlite3_bind_int64(row, 2, (int64_t)rank);
    if (!pl_next_row(row) || pl_count_in(row, "thread") >= request->run->threads.count)
        return pl_errorf("%s has no message race %s%s%s; parlens verify lists its races",
                         request->run->path, id_text, rank_text ? " that was lost by rank " : "",
                         rank_text ? rank_text + 1 : "");
    request->branch =
        (struct pl_branch){request->run->threads.at[pl_count_in(row, "thread")],
                           pl_count_in(row, "call"), (int32_t)pl_count_in(row, "peer")};
    return NULL;
}

struct pl_error *pl_replay_request_init(struct pl_replay_request *request, const char *recorded,
                                        const char *other_branch)
{
    struct pl_error *error = pl_run_open(recorded, NULL, &request->run);
    if (error || (error = pl_check_replayable(request->run)))
        return error;
    return other_branch ? find_branch(request, other_branch) : NULL;
}

static void remove_directory(const char *directory)
{
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    pl_error_destroy(pl_list_directory(directory, &names));
    PL_EACH (name, names) {
        PL_AUTO_FREE char *path = pl_format("%s/%s", directory, *name);
        unlink(path);
    }
    rmdir(directory);
}

/* Returns the directory of the scripts. The caller frees it. */
static char *tell_recorder(const char *run)
{
    PL_AUTO_FREE char *absolute = realpath(run, NULL);
    char *directory = pl_format("%s/" PL_REPLAY_DIRECTORY, absolute ? absolute : run);
    setenv(pl_settings[PL_SETTING_REPLAY].name, directory, 1);
    return directory;
}

struct pl_error *pl_provide_replay(const struct pl_replay_request *request, const char *run)
{
    PL_AUTO_FREE char *directory = tell_recorder(run);
    PL_AUTO_FREE char *draft = pl_format("%s.new", directory);
    struct pl_error *error =
        pl_write_replay(request->run, request->branch.thread ? &request->branch : NULL, draft);
    if (!error && rename(draft, directory) != 0)
        error = pl_system_errorf("cannot create %s", directory);
    if (error)
        remove_directory(draft);
    return error;
}

bool pl_await_replay(const char *run)
{
    enum {
        LONGEST_NAP_NS = 500000000
    };
    free(tell_recorder(run));
    for (long nap = 1000000;; nap = PL_MIN(nap * 3 / 2, LONGEST_NAP_NS)) {
        struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
        pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
        /* A network file system would remember that a name was not found; a listing is fresh. */
        if (pl_failed(pl_manifest_read(run, &manifest)) || manifest.has_status ||
            pl_failed(pl_list_directory(run, &names)))
            return false;
        PL_EACH (name, names)
            if (pl_equal(*name, PL_REPLAY_DIRECTORY))
                return true;
        nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    }
}

void pl_remove_replay(const char *run)
{
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_REPLAY_DIRECTORY, run);
    remove_directory(directory);
}
