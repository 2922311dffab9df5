#include "steer/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "control/notes.h"
#include "format/manifest.h"

enum {
    TRIES_AT_TORN_NOTE = 200,
    TORN_NAP_NS = 500000,
    MOST_RANKS = 1 << 24
};

char *pl_job_file(const struct pl_steered_job *job, const char *name)
{
    return pl_format("%s/%s", job->directory, name);
}

static struct pl_error *fill_directory(const char *directory, struct pl_order order)
{
    static const char *const names[] = {PL_LOCK_FILE, PL_BELL_FILE, PL_TASK_FILE, PL_ORDER_FILE};
    if (mkdir(directory, 0700) != 0)
        return pl_system_errorf("cannot make %s", directory);
    for (size_t i = 0; i < PL_COUNT(names); i++) {
        PL_AUTO_FREE char *path = pl_format("%s/%s", directory, names[i]);
        PL_AUTO_CLOSE int empty = pl_open_own_file(path, O_WRONLY | O_CREAT);
        if (empty < 0 ||
            (pl_equal(names[i], PL_ORDER_FILE) && !pl_note_write(path, 0, &order, sizeof order)))
            return pl_system_errorf("cannot write %s", path);
    }
    return NULL;
}

struct pl_error *pl_prepare_steering(const char *run, bool starts_paused, int64_t patience_ns)
{
    struct pl_order order = {.serial = 1, .round = 1, .patience_ns = patience_ns};
    if (starts_paused) {
        order.stage = PL_STAGE_AIM;
        order.purpose = PL_FOR_STEP;
        order.target = 1;
    }
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_STEERING_DIRECTORY, run);
    PL_AUTO_FREE char *draft = pl_temporary_name(directory);
    struct pl_error *error = fill_directory(draft, order);
    if (!error && rename(draft, directory) != 0 && errno != ENOTEMPTY && errno != EEXIST)
        error = pl_system_errorf("cannot make %s", directory);
    pl_remove_tree(draft);
    return error;
}

void pl_end_steering(const char *run)
{
    struct pl_steered_job job PL_CLEANUP(pl_job_deinit);
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    if (pl_failed(pl_job_init(&job, run)) || pl_failed(pl_job_look(&job)) ||
        pl_failed(pl_job_give(&job, (struct pl_order){.stage = PL_STAGE_ENDED})) ||
        pl_failed(pl_list_directory(job.directory, &names)))
        return;
    PL_EACH (name, names) {
        PL_AUTO_FREE char *path = pl_job_file(&job, *name);
        if (pl_ends_with(*name, PL_REPLY_ENDING) || pl_equal(*name, PL_TASK_FILE))
            unlink(path);
    }
}

static bool read_note(const char *path, void *out, size_t size)
{
    for (int tries = 0; !pl_note_read(path, out, size); tries++) {
        if (errno != EAGAIN || tries == TRIES_AT_TORN_NOTE)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = TORN_NAP_NS}, NULL);
    }
    return true;
}

static struct pl_error *read_order(struct pl_steered_job *job)
{
    PL_AUTO_FREE char *path = pl_job_file(job, PL_ORDER_FILE);
    struct pl_order order;
    if (read_note(path, &order, sizeof order)) {
        order.failure[sizeof order.failure - 1] = '\0';
        job->order = order;
        return NULL;
    }
    return errno == EPROTO
               ? pl_errorf("%s was started by another version of Parlens; steer it with that",
                           job->run)
               : pl_system_errorf("cannot read %s", path);
}

struct pl_error *pl_job_init(struct pl_steered_job *job, const char *run)
{
    *job = (struct pl_steered_job){pl_copy_text(run), pl_format("%s/" PL_STEERING_DIRECTORY, run),
                                   .lock = -1};
    gethostname(job->host, sizeof job->host - 1);
    struct stat status;
    if (lstat(job->directory, &status) != 0) {
        struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
        struct pl_error *error = pl_manifest_read(run, &manifest);
        error = error ? error
                      : pl_errorf("%s was not started for steering; give parlens run --steer, "
                                  "--point or --pause",
                                  run);
        error->number = ENOENT;
        return error;
    }
    if (status.st_uid != geteuid())
        return pl_errorf("%s is another user's job, and only its owner can steer it", run);
    struct pl_error *error = read_order(job);
    job->patience_ns = job->order.patience_ns;
    return error;
}

static void forget_ranks(struct pl_steered_job *job)
{
    PL_EACH (rank, job->ranks)
        free(rank->stem);
    job->ranks.count = 0;
}

void pl_job_deinit(struct pl_steered_job *job)
{
    forget_ranks(job);
    PL_RELEASE(job->ranks);
    pl_close_descriptor(&job->lock);
    free(job->run);
    free(job->directory);
}

static bool read_status(const struct pl_steered_job *job, const char *stem, struct pl_status *out)
{
    PL_AUTO_FREE char *path = pl_format("%s" PL_STATUS_ENDING, stem);
    struct pl_status status;
    if (!read_note(path, &status, sizeof status) || status.size < 1 || status.size > MOST_RANKS ||
        status.rank < 0 || status.rank >= status.size || status.pid <= 0)
        return false;
    status.host[sizeof status.host - 1] = status.point[sizeof status.point - 1] = '\0';
    status.is_gone |=
        pl_equal(status.host, job->host) && kill(status.pid, 0) != 0 && errno == ESRCH;
    *out = status;
    return true;
}

/* A script may run other programs beside the job, before it or after it. */
static bool counts_for_more(const struct pl_status *a, const struct pl_status *b)
{
    return a->is_gone != b->is_gone   ? b->is_gone
           : a->is_rank != b->is_rank ? a->is_rank
                                      : a->started_ns > b->started_ns;
}

static void find_ranks(struct pl_steered_job *job)
{
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    PL_ARRAY(struct pl_job_rank) all = {0};
    size_t best = 0;
    pl_error_destroy(pl_list_directory(job->directory, &names));
    PL_EACH (name, names) {
        if (!pl_ends_with(*name, PL_STATUS_ENDING))
            continue;
        (*name)[strlen(*name) - strlen(PL_STATUS_ENDING)] = '\0';
        struct pl_job_rank process = {pl_job_file(job, *name)};
        if (!read_status(job, process.stem, &process.status)) {
            free(process.stem);
            continue;
        }
        PL_PUSH(all, process);
        best = counts_for_more(&process.status, &all.at[best].status) ? all.count - 1 : best;
    }
    forget_ranks(job);
    int32_t size = all.count ? all.at[best].status.size : 0;
    PL_EXTEND(job->ranks, (size_t)size);
    PL_EACH (process, all) {
        struct pl_job_rank *rank =
            process->status.size == size ? &job->ranks.at[process->status.rank] : NULL;
        struct pl_job_rank unused = *process;
        if (rank && (!rank->stem || counts_for_more(&process->status, &rank->status))) {
            unused = *rank;
            *rank = *process;
        }
        free(unused.stem);
    }
    PL_RELEASE(all);
    job->is_complete = size > 0;
    PL_EACH (rank, job->ranks)
        job->is_complete &= rank->stem != NULL;
}

struct pl_error *pl_job_look(struct pl_steered_job *job)
{
    struct pl_error *error = read_order(job);
    bool is_settled = job->is_complete;
    for (size_t i = 0; i < job->ranks.count && is_settled; i++) {
        struct pl_job_rank *rank = &job->ranks.at[i];
        is_settled = read_status(job, rank->stem, &rank->status) && !rank->status.is_gone &&
                     (size_t)rank->status.size == job->ranks.count &&
                     (size_t)rank->status.rank == i;
    }
    if (!is_settled)
        find_ranks(job);
    return error;
}

uint64_t pl_job_visits(const struct pl_steered_job *job)
{
    uint64_t visits = 0;
    PL_EACH (rank, job->ranks)
        visits += rank->status.visits;
    return visits;
}

bool pl_job_has_ended(const struct pl_steered_job *job)
{
    bool is_any_gone = false;
    PL_EACH (rank, job->ranks)
        is_any_gone |= rank->status.is_gone;
    return is_any_gone || job->order.stage == PL_STAGE_ENDED;
}

/* On a file system with no locks, clients must take turns by themselves. */
bool pl_job_try_lock(struct pl_steered_job *job)
{
    PL_AUTO_FREE char *path = pl_job_file(job, PL_LOCK_FILE);
    if (job->lock >= 0)
        return true;
    job->lock = pl_open_own_file(path, O_RDWR);
    struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(job->lock, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES))
        return true;
    pl_close_descriptor(&job->lock);
    return false;
}

void pl_job_unlock(struct pl_steered_job *job)
{
    pl_close_descriptor(&job->lock);
}

struct pl_error *pl_job_give(struct pl_steered_job *job, struct pl_order order)
{
    PL_AUTO_FREE char *path = pl_job_file(job, PL_ORDER_FILE);
    order.serial = job->order.serial + 1;
    order.round = PL_MAX(order.round, job->order.round);
    order.patience_ns = job->patience_ns;
    if (!pl_note_write(path, 0, &order, sizeof order))
        return pl_system_errorf("cannot write %s", path);
    job->order = order;
    return NULL;
}
