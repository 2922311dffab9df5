#include "format/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
#include "base/text.h"
#include "format/records.h"

static const char TITLE[] = "parlens run format ";

void pl_manifest_deinit(struct pl_manifest *manifest)
{
    free(manifest->command);
    manifest->command = NULL;
}

static char *unescape(const char *text)
{
    pl_buffer out = {0};
    for (; *text; text++) {
        bool escaped = text[0] == '\\' && text[1];
        text += escaped;
        PL_PUSH(out, escaped && *text == 'n'   ? '\n'
                     : escaped && *text == 'r' ? '\r'
                                               : (uint8_t)text[0]);
    }
    return pl_buffer_finish(&out);
}

static void read_line(struct pl_manifest *manifest, const char *key, const char *value)
{
    uint64_t number = 0;
    if (pl_equal(key, "command")) {
        free(manifest->command);
        manifest->command = unescape(value);
    } else if (!pl_parse_count(value, &number)) {
        return;
    }
    if (pl_equal(key, "job"))
        manifest->job = number;
    if (pl_equal(key, "trace_limit"))
        manifest->trace_limit = number;
    if (pl_equal(key, "started_ns"))
        manifest->started_ns = (int64_t)(number & INT64_MAX);
    if (pl_equal(key, "sources"))
        manifest->keeps_sources = number;
    if (pl_equal(key, "status") && !manifest->status) {
        manifest->has_status = true;
        manifest->status = (int)(number & UINT8_MAX);
    }
}

static struct pl_error *explain_absence(const char *run, struct pl_error *error)
{
    if (error->number != ENOENT && error->number != ENOTDIR)
        return error;
    pl_error_destroy(error);
    struct stat status;
    if (stat(run, &status) != 0)
        return pl_errorf("%s does not exist; give a directory that parlens run made", run);
    return pl_errorf("%s is not a run: it has no " PL_MANIFEST_FILE
                     " file; give a directory that parlens run made",
                     run);
}

struct pl_error *pl_manifest_read(const char *run, struct pl_manifest *out)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_MANIFEST_FILE, run);
    PL_AUTO_BUFFER contents = {0};
    struct pl_error *error = pl_read_file(path, &contents);
    if (error)
        return explain_absence(run, error);

    char *rest = NULL;
    const char *title = strtok_r(pl_buffer_text(&contents), "\r\n", &rest);
    uint64_t version = 0;
    if (!title || !pl_starts_with(title, TITLE) || !pl_parse_count(title + strlen(TITLE), &version))
        return pl_errorf("%s is damaged: its first line should be \"%s%d\"", path, TITLE,
                         PL_FORMAT_VERSION);
    if (version > PL_FORMAT_VERSION)
        return pl_errorf("%s has format %" PRIu64 ", and this Parlens reads up to %d; upgrade it",
                         run, version, PL_FORMAT_VERSION);

    struct pl_manifest manifest = {.command = pl_copy_text("")};
    for (char *line; (line = strtok_r(NULL, "\r\n", &rest));) {
        char *equals = strchr(line, '=');
        if (equals) {
            *equals = '\0';
            read_line(&manifest, line, equals + 1);
        }
    }
    *out = manifest;
    return NULL;
}

static void write_text(const struct pl_manifest *manifest, pl_buffer *out)
{
    pl_buffer_printf(out, "%s%d\ncommand=", TITLE, PL_FORMAT_VERSION);
    for (const char *next = manifest->command; *next; next++) {
        if (*next == '\\' || *next == '\n' || *next == '\r')
            PL_PUSH(*out, '\\');
        PL_PUSH(*out, *next == '\n' ? 'n' : *next == '\r' ? 'r' : (uint8_t)next[0]);
    }
    pl_buffer_printf(out, "\njob=%" PRIu64 "\ntrace_limit=%" PRIu64 "\nstarted_ns=%" PRId64 "\n",
                     manifest->job, manifest->trace_limit, manifest->started_ns);
    if (manifest->keeps_sources)
        pl_buffer_printf(out, "sources=1\n");
    if (manifest->has_status)
        pl_buffer_printf(out, "status=%d\n", manifest->status);
}

struct pl_error *pl_make_process_directory(const char *run)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_PROCESS_DIRECTORY, run);
    return mkdir(path, 0777) == 0 || errno == EEXIST ? NULL
                                                     : pl_system_errorf("cannot create %s", path);
}

struct pl_error *pl_manifest_create(const char *run, const struct pl_manifest *manifest)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_MANIFEST_FILE, run);
    PL_AUTO_FREE char *draft = pl_temporary_name(path);
    PL_AUTO_BUFFER text = {0};
    write_text(manifest, &text);
    struct pl_error *error = pl_make_process_directory(run);
    if (error || (error = pl_replace_file(draft, text.at, text.count)))
        return error;
    /* link is atomic on NFS too. File systems without links have an exclusive rename. */
    if (link(draft, path) != 0 &&
        (errno == EEXIST || renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) != 0))
        error = pl_system_errorf("cannot create %s", path);
    unlink(draft);
    return error;
}

struct pl_error *pl_manifest_add_status(const char *run, int status)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_MANIFEST_FILE, run);
    PL_AUTO_FREE char *line = pl_format("status=%d\n", status);
    PL_AUTO_CLOSE int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0 || !pl_write_all(descriptor, line, strlen(line)))
        return pl_system_errorf("cannot write %s", path);
    return NULL;
}
