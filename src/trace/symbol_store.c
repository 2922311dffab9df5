#include "trace/symbol_store.h"

#include "base/cursor.h"
#include "base/files.h"
#include "base/text.h"
#include "format/block.h"
#include "format/manifest.h"
#include "symbols/flow.h"

enum {
    MAX_COMPILERS = 4
};

/* In place of the hash of a callee's name. */
enum {
    NO_CALLEE,
    ANY_CALLEE
};

struct file {
    const char *path, *build_id;
    const char *problem, *problem_with_loops;
    enum pl_code_owner owner;
    pl_texts compilers;
};

struct entry {
    uint64_t address, callee;
    uint32_t file, first, count;
    bool lasting; /* else it is only a stand-in for what a missing file would say */
};

struct pl_symbol_store {
    char *path;
    struct pl_names names;
    struct pl_resolver *resolver;
    PL_ARRAY(struct file) files; /* in the resolver's order */
    PL_ARRAY(struct entry) entries;
    pl_locations locations;
    struct pl_map file_index, entry_index;
    bool changed, puts_off_loops;
};

struct pl_names *pl_symbol_names(struct pl_symbol_store *store)
{
    return &store->names;
}

uint32_t pl_symbol_file(struct pl_symbol_store *store, const char *path, const char *build_id)
{
    struct file *file =
        PL_FIND_OR_ADD(store->files, store->file_index, pl_names_add(&store->names, path),
                       pl_names_add(&store->names, build_id));
    if (!file->path) {
        *file = (struct file){.path = pl_names_intern(&store->names, path),
                              .build_id = pl_names_intern(&store->names, build_id),
                              .owner = pl_code_owner_of(path)};
        pl_resolver_add_file(store->resolver, path, build_id);
    }
    return (uint32_t)(file - store->files.at);
}

enum pl_code_owner pl_symbol_file_owner(const struct pl_symbol_store *store, uint32_t file)
{
    return store->files.at[file].owner;
}

const pl_texts *pl_symbol_file_compilers(const struct pl_symbol_store *store, uint32_t file)
{
    return &store->files.at[file].compilers;
}

void pl_symbol_origins(const struct pl_symbol_store *store, struct pl_map *out)
{
    PL_EACH (entry, store->entries) {
        for (uint32_t i = 0; i < entry->count; i++) {
            const struct pl_location *location = &store->locations.at[entry->first + i];
            pl_map_set(out, (uintptr_t)location->file, 0, entry->file);
            pl_map_set(out, (uintptr_t)location->defined_file, 0, entry->file);
        }
    }
}

const char *pl_symbol_file_path(const struct pl_symbol_store *store, uint32_t file)
{
    return store->files.at[file].path;
}

static void add_compiler(struct file *file, const char *compiler)
{
    PL_EACH (known, file->compilers)
        if (compiler && pl_equal(*known, compiler))
            return;
    if (compiler && file->compilers.count < MAX_COMPILERS)
        PL_PUSH(file->compilers, pl_copy_text(compiler));
}

/* Files the locations from `first` on. */
static uint32_t add_entry(struct pl_symbol_store *store, struct entry entry)
{
    entry.count = (uint32_t)store->locations.count - entry.first;
    struct entry *place = PL_FIND_OR_ADD(store->entries, store->entry_index,
                                         pl_hash(entry.callee, entry.file), entry.address);
    *place = entry;
    store->changed |= entry.lasting;
    return (uint32_t)(place - store->entries.at);
}

struct pl_location_span pl_symbol_lookup(struct pl_symbol_store *store, uint32_t file,
                                         uint64_t address, const char *callee)
{
    uint64_t key = callee ? pl_hash_text(0, callee) : NO_CALLEE;
    uint32_t index = pl_map_get(&store->entry_index, pl_hash(key, file), address);
    bool wants_loops = callee && pl_equal(callee, PL_LOOPS);
    if (index == PL_NONE) {
        index = pl_map_get(&store->entry_index, pl_hash(ANY_CALLEE, file), address);
        if (wants_loops &&
            (index != PL_NONE || !pl_can_read_code() ||
             (store->puts_off_loops && pl_starts_with(store->files.at[file].path, "/usr/"))))
            return (struct pl_location_span){0};
    }
    if (index == PL_NONE) {
        struct entry entry = {address, key, file, .first = (uint32_t)store->locations.count};
        const char *problem = pl_resolve(store->resolver, file, address, callee, &store->locations);
        *(wants_loops ? &store->files.at[file].problem_with_loops
                      : &store->files.at[file].problem) = problem;
        entry.lasting = !problem;
        index = add_entry(store, entry);
        add_compiler(&store->files.at[file], pl_resolve_compiler(store->resolver, file, address));
    }
    const struct entry *entry = &store->entries.at[index];
    return (struct pl_location_span){entry->count ? store->locations.at + entry->first : NULL,
                                     entry->count};
}

void pl_symbol_define(struct pl_symbol_store *store, uint32_t file, uint64_t address,
                      struct pl_location_span locations)
{
    uint32_t first = (uint32_t)store->locations.count;
    for (size_t i = 0; i < locations.count; i++) {
        struct pl_location location = locations.at[i];
        location.function = pl_names_intern(&store->names, location.function);
        location.file = pl_names_intern(&store->names, location.file);
        location.defined_file = pl_names_intern(&store->names, location.defined_file);
        PL_PUSH(store->locations, location);
    }
    add_entry(store, (struct entry){address, ANY_CALLEE, file, first, .lasting = true});
}

void pl_symbol_store_put_off_loops(struct pl_symbol_store *store)
{
    store->puts_off_loops = true;
}

void pl_symbol_store_notices(const struct pl_symbol_store *store, pl_notices *out)
{
    PL_EACH (file, store->files)
        pl_notice(out, "missing_loops", file->problem_with_loops && !file->problem,
                  "%s, so its loops are not shown; run parlens analyze where that file is",
                  file->problem_with_loops);
    PL_EACH (file, store->files)
        pl_notice(out, "missing_symbols", file->problem != NULL,
                  "%s, so its code is shown by address; run parlens analyze where that file is",
                  file->problem);
}

/* The file: a list of texts, and then the files and entries, which name texts by 1 + their place.
 */

static void write_text(struct pl_names *texts, pl_buffer *out, const char *text)
{
    pl_buffer_varint(out, (uint32_t)(pl_names_add(texts, text) + 1));
}

static void write_entry(const struct pl_symbol_store *store, const struct entry *entry,
                        struct pl_names *texts, pl_buffer *out)
{
    pl_buffer_varint(out, entry->file);
    pl_buffer_varint(out, entry->address);
    pl_buffer_varint(out, entry->callee);
    pl_buffer_varint(out, entry->count);
    for (uint32_t i = 0; i < entry->count; i++) {
        const struct pl_location *location = &store->locations.at[entry->first + i];
        write_text(texts, out, location->function);
        write_text(texts, out, location->file);
        write_text(texts, out, location->defined_file);
        pl_buffer_varint(out, location->line);
        pl_buffer_varint(out, location->defined_line);
        pl_buffer_varint(out, location->flags);
    }
}

struct pl_error *pl_symbol_store_save(struct pl_symbol_store *store)
{
    if (!store->changed)
        return NULL;
    struct pl_names texts PL_CLEANUP(pl_names_deinit) = {0};
    PL_AUTO_BUFFER body = {0};
    pl_buffer_varint(&body, store->files.count);
    PL_EACH (file, store->files) {
        write_text(&texts, &body, file->path);
        write_text(&texts, &body, file->build_id);
        pl_buffer_varint(&body, file->compilers.count);
        PL_EACH (compiler, file->compilers)
            write_text(&texts, &body, *compiler);
    }
    PL_EACH (entry, store->entries)
        if (entry->lasting)
            write_entry(store, entry, &texts, &body);

    PL_AUTO_BUFFER payload = {0};
    PL_AUTO_BUFFER block = {0};
    pl_buffer_varint(&payload, texts.texts.count);
    PL_EACH (text, texts.texts)
        pl_buffer_span(&payload, *text, strlen(*text));
    pl_buffer_add(&payload, body.at, body.count);
    pl_block_write(&block, (struct pl_block_header){.type = PL_BLOCK_SYMBOLS, .compressed = true},
                   payload.at, payload.count);
    store->changed = false;
    return pl_replace_file(store->path, block.at, block.count);
}

struct loader {
    struct pl_symbol_store *store;
    struct pl_cursor cursor;
    pl_indices texts, files;
};

static const char *read_text(struct loader *loader, const char *fallback)
{
    uint64_t place = pl_cursor_varint(&loader->cursor) - 1;
    return place < loader->texts.count
               ? pl_names_text(&loader->store->names, loader->texts.at[place])
               : fallback;
}

static void read_entry(struct loader *loader)
{
    struct pl_cursor *cursor = &loader->cursor;
    struct pl_symbol_store *store = loader->store;
    uint64_t file = pl_cursor_varint(cursor);
    struct entry entry = {.first = (uint32_t)store->locations.count, .lasting = true};
    entry.address = pl_cursor_varint(cursor);
    entry.callee = pl_cursor_varint(cursor);
    for (size_t left = pl_cursor_count(cursor); left; left--) {
        struct pl_location *location = PL_APPEND(store->locations);
        location->function = read_text(loader, "");
        location->file = read_text(loader, NULL);
        location->defined_file = read_text(loader, NULL);
        location->line = (uint32_t)pl_cursor_varint(cursor);
        location->defined_line = (uint32_t)pl_cursor_varint(cursor);
        location->flags = (uint32_t)pl_cursor_varint(cursor);
    }
    if (file < loader->files.count && !cursor->failed) {
        entry.file = loader->files.at[file];
        add_entry(store, entry);
    }
}

static void load(struct pl_symbol_store *store, const pl_buffer *payload)
{
    struct loader loader = {.store = store, .cursor = pl_cursor_over(payload->at, payload->count)};
    for (size_t left = pl_cursor_count(&loader.cursor); left; left--) {
        struct pl_span text = pl_cursor_span(&loader.cursor);
        PL_PUSH(loader.texts, pl_names_add_span(&store->names, text.bytes, text.length));
    }
    for (size_t left = pl_cursor_count(&loader.cursor); left; left--) {
        const char *path = read_text(&loader, "");
        uint32_t file = pl_symbol_file(store, path, read_text(&loader, ""));
        PL_PUSH(loader.files, file);
        for (size_t compilers = pl_cursor_count(&loader.cursor); compilers; compilers--)
            add_compiler(&store->files.at[file], read_text(&loader, NULL));
    }
    while (pl_cursor_left(&loader.cursor))
        read_entry(&loader);
    PL_RELEASE(loader.texts);
    PL_RELEASE(loader.files);
    store->changed = false;
}

struct pl_symbol_store *pl_symbol_store_open(const char *run, int64_t ran_ns)
{
    struct pl_symbol_store *store = pl_alloc(1, sizeof *store);
    store->path = pl_format("%s/" PL_SYMBOL_FILE, run);
    store->resolver = pl_resolver_create(&store->names, ran_ns);
    PL_AUTO_BUFFER payload = {0};
    if (pl_read_sole_block(store->path, PL_BLOCK_SYMBOLS, &payload))
        load(store, &payload);
    return store;
}

void pl_symbol_store_destroy(struct pl_symbol_store *store)
{
    if (!store)
        return;
    pl_resolver_destroy(store->resolver);
    PL_EACH (file, store->files)
        pl_texts_deinit(&file->compilers);
    PL_RELEASE(store->files);
    PL_RELEASE(store->entries);
    PL_RELEASE(store->locations);
    pl_map_deinit(&store->file_index);
    pl_map_deinit(&store->entry_index);
    pl_names_deinit(&store->names);
    free(store->path);
    free(store);
}
