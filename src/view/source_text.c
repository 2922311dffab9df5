#include "view/source_text.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"

/* A run from elsewhere could name any file of this user's. One that is running is no such run. */
static bool is_own_running_job(const struct pl_run *run)
{
    struct stat status;
    return run && run->ended == PL_RUN_RUNNING && stat(run->path, &status) == 0 &&
           status.st_uid == geteuid();
}

void pl_source_shelf_init(struct pl_source_shelf *shelf, struct pl_scope *scope,
                          const struct pl_view_options *options)
{
    const struct pl_tables *tables = scope->tables;
    struct pl_manifest manifest PL_CLEANUP(pl_manifest_deinit) = {0};
    pl_error_destroy(pl_manifest_read(tables->run_path, &manifest));
    *shelf = (struct pl_source_shelf){.started_ns = manifest.started_ns,
                                      .has_opted_out =
                                          options->hides_sources || !manifest.keeps_sources};
    if (options->hides_sources)
        return;
    pl_read_kept_sources(tables->run_path, &shelf->kept);
    if (!shelf->kept.count && is_own_running_job(tables->run))
        pl_gather_sources(tables->run, &tables->paths, &shelf->kept);
    PL_EACH (file, shelf->kept)
        PL_PUSH(shelf->named, pl_copy_text(file->path));
    if (options->source_directory && (shelf->directory = realpath(options->source_directory, NULL)))
        pl_scope_texts(scope,
                       "SELECT file FROM (SELECT file, self_s FROM stored_lines UNION ALL "
                       "SELECT file, 0 FROM paths) GROUP BY file ORDER BY total(self_s) DESC",
                       &shelf->named);
}

void pl_source_shelf_deinit(struct pl_source_shelf *shelf)
{
    pl_source_files_deinit(&shelf->kept);
    pl_texts_deinit(&shelf->named);
    free(shelf->directory);
    shelf->directory = NULL;
}

/* Tries ever shorter ends of the path. Nothing outside the directory is read. */
static bool find_in_directory(const char *directory, const char *path, struct pl_source_file *out)
{
    size_t length = pl_equal(directory, "/") ? 0 : strlen(directory);
    for (const char *end = path; end; end = strchr(end + 1, '/')) {
        PL_AUTO_FREE char *joined = pl_format("%s/%s", directory, end);
        PL_AUTO_FREE char *real = realpath(joined, NULL);
        if (real && pl_starts_with(real, directory) && real[length] == '/' &&
            pl_read_source_file(real, out))
            return true;
    }
    return false;
}

static void put_answer(const char *text, const char *state, pl_buffer *out)
{
    pl_buffer_printf(out, "{\"state\":\"%s\",\"text\":", state);
    pl_json_text(out, text);
    PL_PUSH(*out, '}');
}

static bool was_edited(const struct pl_source_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0 && status.st_mtim.tv_sec > file->modified_ns / 1000000000;
}

static bool is_named(const struct pl_source_shelf *shelf, const char *path)
{
    PL_EACH (name, shelf->named)
        if (pl_equal(*name, path))
            return true;
    return false;
}

void pl_put_source(const struct pl_source_shelf *shelf, const char *path, pl_buffer *out)
{
    PL_EACH (file, shelf->kept) {
        if (pl_equal(file->path, path)) {
            put_answer(file->text,
                       file->is_newer_than_build ? "stale"
                       : was_edited(file)        ? "edited"
                                                 : "kept",
                       out);
            return;
        }
    }
    struct pl_source_file found = {0};
    if (*path && shelf->directory && is_named(shelf, path) &&
        find_in_directory(shelf->directory, path, &found))
        put_answer(found.text, found.modified_ns > shelf->started_ns ? "stale" : "found", out);
    else
        put_answer(NULL, shelf->has_opted_out ? "opted_out" : "missing", out);
    free(found.path);
    free(found.text);
}
