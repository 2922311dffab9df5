#include "trace/sources.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

enum {
    LARGEST_FILE = 2 << 20,
    MOST_TEXT = 16 << 20
};

struct candidate {
    const char *path;
    double weight;
};

struct candidates {
    PL_ARRAY(struct candidate) all;
    struct pl_map index;
};

void pl_source_files_deinit(pl_source_files *files)
{
    PL_EACH (file, *files) {
        free(file->path);
        free(file->text);
    }
    PL_RELEASE(*files);
}

static int64_t modified_ns(const struct stat *status)
{
    int64_t seconds = PL_MIN(PL_MAX(status->st_mtim.tv_sec, 0), INT64_C(1) << 33);
    return seconds * 1000000000 + status->st_mtim.tv_nsec;
}

bool pl_read_source_file(const char *path, struct pl_source_file *out)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE)
        return false;
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t size = (size_t)status.st_size;
    char *text = pl_alloc(size + 1, 1);
    if (!size || pl_read_at(descriptor, text, size, 0) != size || strlen(text) != size) {
        free(text);
        return false;
    }
    *out = (struct pl_source_file){pl_copy_text(path), text, modified_ns(&status)};
    return true;
}

static void add_weight(struct candidates *candidates, const char *path, double weight)
{
    if (!path || pl_starts_with(path, "/usr/include/"))
        return;
    struct candidate *own = PL_FIND_OR_ADD(candidates->all, candidates->index, (uintptr_t)path, 0);
    *own = (struct candidate){path, own->weight + weight};
}

static int by_weight(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->weight != b->weight ? PL_COMPARE(b->weight, a->weight) : strcmp(a->path, b->path);
}

static void find_candidates(const struct pl_run *run, const struct pl_paths *paths,
                            struct candidates *out)
{
    for (uint32_t id = 0; id < paths->nodes.count; id++)
        if (paths->nodes.at[id].user == id || paths->nodes.at[id].kind != PL_KIND_FUNCTION)
            add_weight(out, paths->nodes.at[id].file, 0);
    PL_EACH (each, run->threads) {
        const struct pl_fold *fold = &(*each)->state->fold;
        PL_EACH (sample, fold->samples)
            add_weight(out, pl_stack_place(paths, *each, sample->stack).user_file,
                       (double)sample->weight);
        for (uint32_t site = 0; site < fold->sites.count; site++)
            add_weight(out, paths->nodes.at[pl_site_path(paths, *each, site)].file,
                       (double)fold->sites.at[site].ticks);
    }
    PL_SORT(out->all, by_weight);
}

/* A script has no build, and a program may have been built again since it ran. */
static int64_t built_ns(const struct pl_run *run, const struct pl_paths *paths, uint32_t origin)
{
    struct stat status;
    if (origin == PL_NONE || stat(pl_symbol_file_path(paths->symbols, origin), &status) != 0)
        return run->manifest.started_ns;
    return PL_MIN(modified_ns(&status), run->manifest.started_ns);
}

void pl_gather_sources(const struct pl_run *run, const struct pl_paths *paths, pl_source_files *out)
{
    if (!run->manifest.keeps_sources)
        return;
    struct candidates candidates = {0};
    struct pl_map origins PL_CLEANUP(pl_map_deinit) = {0};
    find_candidates(run, paths, &candidates);
    pl_symbol_origins(paths->symbols, &origins);
    size_t size = 0;
    PL_EACH (candidate, candidates.all) {
        struct pl_source_file file;
        if (size >= MOST_TEXT || !pl_read_source_file(candidate->path, &file))
            continue;
        uint32_t origin = pl_map_get(&origins, (uintptr_t)candidate->path, 0);
        file.is_newer_than_build = file.modified_ns > built_ns(run, paths, origin);
        size += strlen(file.text);
        PL_PUSH(*out, file);
    }
    PL_RELEASE(candidates.all);
    pl_map_deinit(&candidates.index);
}

struct pl_error *pl_keep_sources(const struct pl_run *run, const struct pl_paths *paths)
{
    pl_source_files files PL_CLEANUP(pl_source_files_deinit) = {0};
    pl_gather_sources(run, paths, &files);
    if (!files.count)
        return NULL;
    PL_AUTO_BUFFER payload = {0};
    PL_EACH (file, files) {
        pl_buffer_span(&payload, file->path, strlen(file->path));
        pl_buffer_varint(&payload, pl_zigzag(file->modified_ns));
        pl_buffer_varint(&payload, file->is_newer_than_build);
        pl_buffer_span(&payload, file->text, strlen(file->text));
    }
    PL_AUTO_BUFFER block = {0};
    PL_AUTO_FREE char *path = pl_format("%s/" PL_SOURCE_FILE, run->path);
    pl_block_write(&block, (struct pl_block_header){.type = PL_BLOCK_SOURCES, .compressed = true},
                   payload.at, payload.count);
    return pl_replace_file(path, block.at, block.count);
}

void pl_read_kept_sources(const char *run, pl_source_files *out)
{
    PL_AUTO_FREE char *path = pl_format("%s/" PL_SOURCE_FILE, run);
    PL_AUTO_BUFFER payload = {0};
    pl_read_sole_block(path, PL_BLOCK_SOURCES, &payload);
    struct pl_cursor cursor = pl_cursor_over(payload.at, payload.count);
    while (pl_cursor_left(&cursor)) {
        struct pl_span name = pl_cursor_span(&cursor);
        int64_t modified = pl_cursor_signed(&cursor);
        bool is_newer = pl_cursor_varint(&cursor) & 1;
        struct pl_span text = pl_cursor_span(&cursor);
        if (!cursor.failed)
            PL_PUSH(*out, (struct pl_source_file){pl_copy_span(name.bytes, name.length),
                                                  pl_copy_span(text.bytes, text.length), modified,
                                                  is_newer});
    }
}
