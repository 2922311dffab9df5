#include "trace/directory.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
#include "base/text.h"
#include "format/advice.h"
#include "format/manifest.h"
#include "trace/share.h"

static const char *const ENDINGS[] = {PL_LOG_ENDING, PL_TAIL_ENDING, PL_LIVE_ENDING};

void pl_listing_deinit(struct pl_listing *listing)
{
    pl_texts_deinit(&listing->stems);
    PL_RELEASE(listing->stop_reasons);
}

static uint64_t add_to_fingerprint(uint64_t fingerprint, const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    fingerprint = pl_hash(pl_hash_text(fingerprint, pl_base_name(path)), (uint64_t)status.st_size);
    return pl_hash(pl_hash(fingerprint, (uint64_t)status.st_mtim.tv_sec),
                   (uint64_t)status.st_mtim.tv_nsec);
}

/* False if it is no file of a process. */
static bool read_ending(const char *ending, uint64_t *stop_reason)
{
    for (size_t i = 0; i < PL_COUNT(ENDINGS); i++)
        if (pl_equal(ending, ENDINGS[i]))
            return true;
    return pl_starts_with(ending, PL_STOPPED_ENDING) &&
           pl_parse_count(ending + strlen(PL_STOPPED_ENDING), stop_reason);
}

struct pl_error *pl_list_run(const char *run, struct pl_listing *out)
{
    PL_AUTO_FREE char *directory = pl_format("%s/" PL_PROCESS_DIRECTORY, run);
    PL_AUTO_FREE char *manifest = pl_format("%s/" PL_MANIFEST_FILE, run);
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    struct pl_error *error = pl_list_directory(directory, &names);
    if (error)
        return error;
    struct pl_listing listing = {.fingerprint = add_to_fingerprint(0, manifest),
                                 .depth = PL_READ_ALL};
    PL_AUTO_FREE char *advice = pl_format("%s/" PL_ADVICE_DIRECTORY, run);
    if (access(advice, F_OK) == 0)
        listing.fingerprint = add_to_fingerprint(listing.fingerprint, advice);
    struct pl_map by_stem = {0};
    PL_EACH (name, names) {
        PL_AUTO_FREE char *path = pl_format("%s/%s", directory, *name);
        char *ending = strrchr(path, '.');
        uint64_t stop_reason = 0;
        if (!ending || !read_ending(ending, &stop_reason))
            continue;
        listing.fingerprint = add_to_fingerprint(listing.fingerprint, path);
        *ending = '\0';
        char **stem = PL_FIND_OR_ADD(listing.stems, by_stem, pl_hash_text(0, path), 0);
        *stem = *stem ? *stem : pl_copy_text(path);
        PL_EXTEND(listing.stop_reasons, listing.stems.count);
        if (stop_reason)
            listing.stop_reasons.at[stem - listing.stems.at] = (uint32_t)stop_reason;
    }
    pl_map_deinit(&by_stem);
    *out = listing;
    return NULL;
}

struct reading {
    const struct pl_listing *listing;
    struct pl_process **processes;
};

static void read_process(size_t index, void *context)
{
    const struct reading *reading = context;
    reading->processes[index] =
        pl_process_read(reading->listing->stems.at[index], reading->listing->stop_reasons.at[index],
                        reading->listing->depth);
}

pl_jobs pl_read_jobs(const struct pl_listing *listing, struct pl_team *team, pl_texts *unreadable)
{
    PL_AUTO_FREE struct pl_process **read = pl_alloc(listing->stems.count, sizeof(void *));
    if (team)
        pl_share_reading(team, listing, read);
    else
        pl_run_tasks(listing->stems.count, read_process, &(struct reading){listing, read});
    pl_processes all = {0};
    for (size_t i = 0; i < listing->stems.count; i++) {
        struct pl_process *process = read[i];
        if (process)
            PL_PUSH(all, process);
        else if (unreadable && !listing->stop_reasons.at[i])
            PL_PUSH(*unreadable, pl_copy_text(listing->stems.at[i]));
    }
    return pl_find_jobs(&all);
}

/* solver-1.parlens is followed by solver-1-job2.parlens, and so on. NULL with errno on failure. */
static char *make_sibling(const char *run, unsigned *number)
{
    static const char ending[] = ".parlens";
    size_t length = strlen(run);
    while (length > 1 && run[length - 1] == '/')
        length--;
    PL_AUTO_FREE char *stem = pl_copy_span(run, length);
    bool has_ending = pl_ends_with(stem, ending);
    stem[length - (has_ending ? strlen(ending) : 0)] = '\0';
    for (;;) {
        char *path = pl_format("%s-job%u%s", stem, ++*number, has_ending ? ending : "");
        if (mkdir(path, 0777) == 0)
            return path;
        free(path);
        if (errno != EEXIST)
            return NULL;
    }
}

static struct pl_error *move_job(const struct pl_job *job, const char *target)
{
    PL_EACH (process, job->processes) {
        const char *stem = (*process)->stem;
        PL_AUTO_FREE char *marker =
            pl_format(PL_STOPPED_ENDING "%03u", (*process)->pulse.stop_errno);
        for (size_t i = 0; i <= PL_COUNT(ENDINGS); i++) {
            const char *ending = i < PL_COUNT(ENDINGS) ? ENDINGS[i] : marker;
            PL_AUTO_FREE char *from = pl_format("%s%s", stem, ending);
            PL_AUTO_FREE char *to =
                pl_format("%s/" PL_PROCESS_DIRECTORY "/%s", target, pl_base_name(from));
            if (rename(from, to) != 0 && errno != ENOENT)
                return pl_system_errorf("cannot move %s", from);
        }
    }
    return NULL;
}

struct pl_error *pl_split_jobs(const char *run, pl_texts *out)
{
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    struct pl_listing listing PL_CLEANUP(pl_listing_deinit) = {0};
    struct pl_error *error = pl_manifest_read(run, &manifest);
    if (error || (error = pl_list_run(run, &listing)))
        return error;
    listing.depth = PL_READ_STATE;
    pl_jobs jobs PL_CLEANUP(pl_jobs_deinit) = pl_read_jobs(&listing, NULL, NULL);
    unsigned number = 1;
    /* The command's status says nothing of them; their own ranks' exits do. */
    manifest.has_status = false;
    for (size_t i = 1; i < jobs.count; i++)
        PL_EACH (process, jobs.at[i].processes)
            if ((*process)->running)
                return NULL;
    for (size_t i = 1; i < jobs.count && !error; i++) {
        char *sibling = make_sibling(run, &number);
        if (!sibling)
            return pl_system_errorf("cannot make a run for job %zu beside %s", i + 1, run);
        PL_PUSH(*out, sibling);
        if (!(error = pl_manifest_create(sibling, &manifest)))
            error = move_job(&jobs.at[i], sibling);
    }
    return error;
}
