#include "cli/claim.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* The ranks of one launch start within this time. An older run with the same id is another's. */
static const int64_t LONGEST_LAUNCH_NS = 600 * 1000000000LL;

/* True of a directory that other copies are making into a run right now, too. */
static bool holds_nothing_foreign(const char *path)
{
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    if (pl_failed(pl_list_directory(path, &names)))
        return false;
    bool has_manifest = false;
    bool has_others = false;
    PL_EACH (name, names) {
        has_manifest |= pl_equal(*name, PL_MANIFEST_FILE);
        has_others |= !pl_matches(*name, PL_MANIFEST_FILE "* " PL_PROCESS_DIRECTORY " lost+found");
    }
    return has_manifest || !has_others;
}

static bool is_own_job(const char *path, const struct pl_manifest *own)
{
    struct pl_manifest other PL_CLEANUP(pl_manifest_deinit) = {0};
    if (!own->job || pl_failed(pl_manifest_read(path, &other)))
        return false;
    /* Status 0 is written only when all ranks have ended. */
    return other.job == own->job && !(other.has_status && !other.status) &&
           own->started_ns - other.started_ns < LONGEST_LAUNCH_NS;
}

struct pl_error *pl_make_parents(const char *path)
{
    PL_AUTO_FREE char *partial = pl_copy_text(path);
    for (char *slash = partial;
         *slash && (slash = strchr(slash + 1, '/')) && slash[strspn(slash, "/")];) {
        *slash = '\0';
        if (access(partial, F_OK) != 0 && mkdir(partial, 0777) != 0 && errno != EEXIST)
            return pl_system_errorf("cannot create %s", partial);
        *slash = '/';
    }
    return NULL;
}

/* An error with the number EEXIST means that the directory is someone else's. */
static struct pl_error *claim(const char *path, const struct pl_manifest *manifest)
{
    bool made = mkdir(path, 0777) == 0;
    if (!made && errno != EEXIST)
        return pl_system_errorf("cannot create the run %s", path);
    PL_AUTO_FREE char *file = pl_format("%s/" PL_MANIFEST_FILE, path);
    struct pl_error *error = NULL;
    if (made || (access(file, F_OK) != 0 && holds_nothing_foreign(path))) {
        error = pl_manifest_create(path, manifest);
        if (!error || error->number != EEXIST)
            return error;
        pl_error_destroy(error);
    }
    if (is_own_job(path, manifest))
        return NULL;
    error = pl_errorf("%s already %s; remove it, or choose another name with -o", path,
                      access(file, F_OK) == 0 ? "holds a run"
                                              : "exists, and is not an empty directory");
    error->number = EEXIST;
    return error;
}

struct pl_error *pl_claim_run(const char *wanted, const char *program,
                              const struct pl_manifest *manifest, char **out)
{
    struct pl_error *error = wanted ? pl_make_parents(wanted) : NULL;
    for (unsigned number = 1; !error; number++) {
        char *path = wanted ? pl_copy_text(wanted)
                            : pl_format("%.100s-%u.parlens", pl_base_name(program), number);
        if (!(error = claim(path, manifest))) {
            *out = path;
            return NULL;
        }
        free(path);
        if (!wanted && error->number == EEXIST) {
            pl_error_destroy(error);
            error = NULL;
        }
    }
    return error;
}
