/* The source locations of a run's addresses. They are looked up once, in the files that ran, and
 * kept in the run, so that it can be read after a rebuild or on another machine. */
#pragma once

#include "base/error.h"
#include "symbols/resolver.h"
#include "trace/notices.h"

struct pl_symbol_store;

/* Never fails: a symbol file that is missing or damaged is made again. */
struct pl_symbol_store *pl_symbol_store_open(const char *run, int64_t ran_ns);
void pl_symbol_store_destroy(struct pl_symbol_store *store);

/* Writes the symbol file if anything was added. */
struct pl_error *pl_symbol_store_save(struct pl_symbol_store *store);

/* The texts of the locations. */
struct pl_names *pl_symbol_names(struct pl_symbol_store *store);

/* An index for the file, the same for all processes. */
uint32_t pl_symbol_file(struct pl_symbol_store *store, const char *path, const char *build_id);
enum pl_code_owner pl_symbol_file_owner(const struct pl_symbol_store *store, uint32_t file);

/* The compilers of the code that was looked up in the file. */
const pl_texts *pl_symbol_file_compilers(const struct pl_symbol_store *store, uint32_t file);

/* Files the index of a file of code under the address of each source file's name that it gave. */
void pl_symbol_origins(const struct pl_symbol_store *store, struct pl_map *out);
const char *pl_symbol_file_path(const struct pl_symbol_store *store, uint32_t file);

struct pl_location_span {
    const struct pl_location *at;
    size_t count;
};

/* As pl_resolve. Valid until the next look-up. */
struct pl_location_span pl_symbol_lookup(struct pl_symbol_store *store, uint32_t file,
                                         uint64_t address, const char *callee);

/* States what is at an address, whatever it calls, for runs that come from no executable. */
void pl_symbol_define(struct pl_symbol_store *store, uint32_t file, uint64_t address,
                      struct pl_location_span locations);

/* From now on, loops are not looked for in installed files, which nobody is about to rebuild. */
void pl_symbol_store_put_off_loops(struct pl_symbol_store *store);

void pl_symbol_store_notices(const struct pl_symbol_store *store, pl_notices *out);
