#include "exchange/import.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"
#include "exchange/chrome/reader.h"
#include "exchange/otf2/archive.h"
#include "trace/run.h"

/* A pipe is not looked into, since that would take its first bytes. */
static bool is_otf2_anchor(const char *path)
{
    struct stat status;
    char head[7];
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    return pl_read_at(descriptor, head, sizeof head, 0) == sizeof head &&
           !memcmp(head + 2, "OTF2", 5);
}

static struct pl_error *find_anchor(const char *directory, char **out)
{
    pl_texts names PL_CLEANUP(pl_texts_deinit) = {0};
    struct pl_error *error = pl_list_directory(directory, &names);
    size_t count = 0;
    PL_EACH (name, names) {
        char *path = pl_format("%s/%s", directory, *name);
        if (is_otf2_anchor(path) && !count++)
            *out = path;
        else
            free(path);
    }
    if (error || count == 1)
        return error;
    return pl_errorf("%s has %s; give one, or a file of JSON", directory,
                     count ? "several anchor files of OTF2" : "no anchor file of OTF2");
}

struct pl_error *pl_import_trace(const char *file, const char *run, pl_progress *progress,
                                 pl_notices *notices)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return pl_system_errorf("cannot read %s", file);
    PL_AUTO_FREE char *anchor = NULL;
    struct pl_error *error = S_ISDIR(status.st_mode) ? find_anchor(file, &anchor) : NULL;
    if (error)
        return error;
    file = anchor ? anchor : file;
    struct pl_draft draft PL_CLEANUP(pl_draft_deinit);
    pl_draft_init(&draft, run, pl_base_name(file),
                  PL_MIN(PL_MAX(status.st_mtim.tv_sec, 0), INT64_C(1) << 32) * 1000000000);
    draft.progress = progress;
    error = is_otf2_anchor(file) ? pl_read_otf2(file, &draft) : pl_read_chrome(file, &draft);
    if (!error && !draft.processes)
        error = pl_errorf("%s has no events to import", file);
    if (error || (error = pl_draft_finish(&draft)))
        return error;
    pl_note_import_gaps(draft.all_gaps, notices);
    return NULL;
}
