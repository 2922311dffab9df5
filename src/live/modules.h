/* The program's own files of code, and their debug information. */
#pragma once

#include "live/live.h"
#include "symbols/debug_info.h"

struct pl_live_module {
    char *path, *build_id;
    uintptr_t bias, start, end;
    uintptr_t thread_storage; /* the calling thread's block, or 0 */
    bool is_loaded, is_users, is_library, was_opened;
    struct pl_elf_file *elf;
    struct pl_debug_info *debug;
    struct pl_globals *globals;
};

/* These are for use within pl_live_enter, and the first must precede the others. */
void pl_survey_modules(void);

/* Those that are loaded and the user's, from 0; then NULL. */
struct pl_live_module *pl_users_module(size_t number);

/* NULL unless the user's code is there. */
struct pl_live_module *pl_users_module_at(uintptr_t address);

/* NULL if it has none. */
struct pl_debug_info *pl_module_debug(struct pl_live_module *module);

/* The innermost place in the user's own source. `callee` may be NULL. */
struct pl_location pl_locate_callers(const uintptr_t *callers, size_t count, const char *callee,
                                     size_t *depth);

/* The same from outside. */
struct pl_source_line pl_find_line(const uintptr_t *callers, size_t count, const char *callee);
