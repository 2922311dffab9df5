#include "cli/replay_option.h"

#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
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
    if (error ||
        (error = pl_tables_prepare(
             tables, "SELECT * FROM stored_branches WHERE id = ?1 AND (?2 IS NULL OR peer = ?2)",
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

struct pl_error *pl_provide_replay(const struct pl_replay_request *request, const char *run,
                                   bool writes)
{
    PL_AUTO_FREE char *absolute = realpath(run, NULL);
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_REPLAY_DIRECTORY, absolute ? absolute : run);
    setenv(pl_settings[PL_SETTING_REPLAY].name, directory, 1);
    /* No rank reads its script before all have started their runtime, the writer's too. */
    if (!writes)
        return NULL;
    struct pl_error *error =
        pl_write_replay(request->run, request->branch.thread ? &request->branch : NULL, directory);
    if (error)
        remove_directory(directory);
    return error;
}

void pl_remove_replay(const char *run)
{
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_REPLAY_DIRECTORY, run);
    remove_directory(directory);
}
