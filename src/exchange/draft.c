#include "exchange/draft.h"

#include <stdio.h>

#include "base/text.h"
#include "format/manifest.h"
#include "trace/symbol_store.h"

enum {
    CODE_MODULE = 1,
    FIRST_REGION_MODULE,
    FIRST_ADDRESS = 16
};

void pl_draft_init(struct pl_draft *draft, const char *run, const char *command, int64_t started_ns)
{
    *draft = (struct pl_draft){run, pl_copy_text(command), started_ns};
}

void pl_draft_deinit(struct pl_draft *draft)
{
    free(draft->command);
    pl_names_deinit(&draft->texts);
    PL_RELEASE(draft->routines);
    PL_RELEASE(draft->paths);
    PL_RELEASE(draft->addresses);
    pl_map_deinit(&draft->routine_index);
    pl_map_deinit(&draft->path_index);
    pl_map_deinit(&draft->address_index);
    pl_map_deinit(&draft->region_modules);
    pl_error_destroy(draft->error);
    pl_log_destroy(draft->log);
    pl_buffer_deinit(&draft->definitions);
}

/* Routines and paths */

const char *pl_draft_text(struct pl_draft *draft, const char *text)
{
    size_t length = text ? strnlen(text, PL_MAX_TEXT) : 0;
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    size_t known = draft->texts.texts.count;
    const char *own =
        length ? pl_names_text(&draft->texts, pl_names_add_span(&draft->texts, text, length))
               : NULL;
    draft->name_bytes += draft->texts.texts.count > known ? length : 0;
    return own;
}

static uint64_t key_of(struct pl_line line)
{
    return pl_hash((uintptr_t)line.file, line.number);
}

uint32_t pl_draft_routine(struct pl_draft *draft, struct pl_routine routine)
{
    uint64_t name = pl_hash_text(0, routine.name);
    uint64_t rest =
        pl_hash(key_of(routine.defined), pl_pair(routine.flags, routine.model.kind_and_traits));
    uint32_t index = pl_map_get(&draft->routine_index, name, rest);
    if (index != PL_NONE)
        return index;
    if (draft->routines.count >= PL_MOST_ROUTINES || draft->name_bytes >= PL_MOST_NAME_BYTES) {
        draft->gaps[PL_GAP_CROWDING]++;
        routine = (struct pl_routine){"(other names)", .model = routine.model};
        name = 0;
        rest = routine.model.kind_and_traits;
    }
    routine.name = pl_draft_text(draft, *routine.name ? routine.name : "(no name)");
    struct pl_routine *own = PL_FIND_OR_ADD(draft->routines, draft->routine_index, name, rest);
    *own = routine;
    return (uint32_t)(own - draft->routines.at);
}

uint32_t pl_routine_named(struct pl_draft *draft, const char *name)
{
    uint64_t key = pl_hash_text(1, name);
    uint32_t index = pl_map_get(&draft->routine_index, key, 0);
    if (index != PL_NONE)
        return index;
    PL_AUTO_FREE char *usual = pl_usual_call_name(name);
    uint64_t merged = draft->gaps[PL_GAP_CROWDING];
    index = pl_draft_routine(draft, (struct pl_routine){usual, .model = pl_model_of_name(usual)});
    if (merged == draft->gaps[PL_GAP_CROWDING])
        pl_map_set(&draft->routine_index, key, 0, index);
    return index;
}

uint32_t pl_draft_path(struct pl_draft *draft, uint32_t parent, uint32_t routine, struct pl_line at)
{
    uint32_t index = pl_map_get(&draft->path_index, pl_pair(parent, routine), key_of(at));
    uint32_t depth = parent == PL_NONE ? 1 : draft->paths.at[parent].depth + 1;
    if (index != PL_NONE)
        return index;
    if (draft->paths.count >= PL_MOST_DRAFT_PATHS || depth > PL_DEEPEST_DRAFT_PATH) {
        draft->gaps[PL_GAP_CROWDING]++;
        return parent;
    }
    pl_map_set(&draft->path_index, pl_pair(parent, routine), key_of(at),
               (uint32_t)draft->paths.count);
    PL_PUSH(draft->paths, (struct pl_draft_path){parent, routine, depth, at});
    return (uint32_t)draft->paths.count - 1;
}

static bool is_region(const struct pl_draft *draft, uint32_t path)
{
    const struct pl_routine *routine = &draft->routines.at[draft->paths.at[path].routine];
    return (routine->model.kind_and_traits & ~(unsigned)PL_TRAITS) == PL_KIND_REGION;
}

/* Of the line in the innermost function of the path; 0 if it has none. */
static uint64_t address_of(struct pl_draft *draft, uint32_t path, struct pl_line at)
{
    while (path != PL_NONE && is_region(draft, path))
        path = draft->paths.at[path].parent;
    if (path == PL_NONE)
        return 0;
    uint32_t routine = draft->paths.at[path].routine;
    struct pl_draft_address *address =
        PL_FIND_OR_ADD(draft->addresses, draft->address_index, routine, key_of(at));
    *address = (struct pl_draft_address){routine, at};
    return FIRST_ADDRESS + (uint64_t)(address - draft->addresses.at);
}

static uint32_t region_module(struct pl_draft *draft, uint32_t routine)
{
    uint32_t module = FIRST_REGION_MODULE + routine;
    if (pl_map_get(&draft->region_modules, module, 0) == PL_NONE)
        PL_ADD_RECORD(
            &draft->definitions,
            pl_put_module(out, module, draft->routines.at[routine].name, PL_REGION_MODULE));
    pl_map_set(&draft->region_modules, module, 0, 0);
    return module;
}

size_t pl_frames_of_path(struct pl_draft *draft, uint32_t path, struct pl_line at, uint64_t *out)
{
    size_t count = 0;
    for (; path != PL_NONE; path = draft->paths.at[path].parent) {
        const struct pl_draft_path *node = &draft->paths.at[path];
        if (is_region(draft, path)) {
            out[count++] = pl_frame(region_module(draft, node->routine),
                                    address_of(draft, path, node->called_at));
        } else {
            out[count++] = pl_frame(CODE_MODULE, address_of(draft, path, at));
            at = node->called_at;
        }
    }
    return count;
}

/* Processes */

static struct pl_clock_reading reading_at(const struct pl_draft *draft, int64_t time)
{
    return (struct pl_clock_reading){(uint64_t)time + PL_TICKS_AT_START, time,
                                     draft->started_ns + time};
}

void pl_store_records(struct pl_draft *draft, uint32_t stream, pl_buffer *records)
{
    if (!draft->error)
        draft->error = pl_log_records(draft->log, stream, records->at, records->count, true);
    if (!draft->error)
        draft->error = pl_log_commit(draft->log);
    records->count = 0;
}

void pl_begin_process(struct pl_draft *draft, uint32_t rank, bool is_child, const char *host,
                      int64_t time)
{
    struct pl_identity identity = {
        .version = PL_FORMAT_VERSION,
        .tick_source = PL_TICKS_MONOTONIC,
        .start = reading_at(draft, time),
        .launcher_rank = -1,
        .launcher_size = -1,
        .pid = (int32_t)(is_child ? draft->size + draft->processes : rank) + 1,
        .ancestors = {is_child ? (int32_t)rank + 1 : 0}};
    snprintf(identity.host, sizeof identity.host, "%s", host ? host : "unknown");
    PL_AUTO_FREE char *stem =
        pl_format("%s/" PL_PROCESS_DIRECTORY "/imported-%08u", draft->run, draft->processes++);
    if (!draft->error && draft->processes == 1)
        draft->error = pl_make_process_directory(draft->run);
    if (!draft->error)
        draft->error = pl_log_create(stem, &identity, UINT64_MAX, &draft->log);
    draft->sites = 0;
    draft->end = time;
    draft->was_cut_off = false;
    PL_ADD_RECORD(&draft->definitions,
                  pl_put_figure(out, PL_FIGURE_JOB_SIZE, is_child ? 0 : draft->size));
    PL_ADD_RECORD(&draft->definitions, pl_put_figure(out, PL_FIGURE_RANK, rank));
    PL_ADD_RECORD(&draft->definitions, pl_put_module(out, CODE_MODULE, PL_IMPORTED_CODE, ""));
}

void pl_end_process(struct pl_draft *draft)
{
    for (unsigned gap = 0; gap < PL_GAP_COUNT; gap++) {
        PL_ADD_RECORD(&draft->definitions,
                      pl_put_figure(out, PL_FIGURE_IMPORT_GAPS + gap, draft->gaps[gap]));
        draft->all_gaps[gap] += draft->gaps[gap];
        draft->gaps[gap] = 0;
    }
    pl_store_records(draft, PL_DEFINITION_STREAM, &draft->definitions);
    if (!draft->error) {
        pl_log_pulse(draft->log,
                     (struct pl_pulse){reading_at(draft, draft->end), .exited = !draft->was_cut_off,
                                       .gone = true},
                     NULL, 0);
        draft->error = pl_log_finish(draft->log);
    }
    pl_log_destroy(draft->log);
    draft->log = NULL;
    pl_map_deinit(&draft->region_modules);
}

void pl_define_property(struct pl_draft *draft, const char *key, const char *value)
{
    PL_ADD_RECORD(&draft->definitions, pl_put_property(out, key, strlen(key), value));
}

void pl_define_group(struct pl_draft *draft, const struct pl_group_facts *facts,
                     const int32_t *members)
{
    PL_ADD_RECORD(&draft->definitions, pl_put_group(out, facts));
    uint32_t count = facts->size + facts->other_size;
    for (uint32_t first = 0, end; first < count; first = end) {
        int32_t stride = first + 1 < count ? members[first + 1] - members[first] : 0;
        for (end = first + 1; end < count && members[end] - members[end - 1] == stride;)
            end++;
        struct pl_member_run run = {members[first], stride, end - first};
        PL_ADD_RECORD(&draft->definitions, pl_put_members(out, facts->number, &run, 1));
    }
}

static struct pl_error *write_symbols(const struct pl_draft *draft)
{
    struct pl_symbol_store *symbols = pl_symbol_store_open(draft->run, draft->started_ns);
    uint32_t file = pl_symbol_file(symbols, PL_IMPORTED_CODE, "");
    for (size_t i = 0; i < draft->addresses.count; i++) {
        struct pl_line line = draft->addresses.at[i].line;
        const struct pl_routine *routine = &draft->routines.at[draft->addresses.at[i].routine];
        struct pl_location location = {routine->name,           line.file,
                                       routine->defined.file,   line.number,
                                       routine->defined.number, routine->flags};
        pl_symbol_define(symbols, file, FIRST_ADDRESS + i, (struct pl_location_span){&location, 1});
    }
    struct pl_error *error = pl_symbol_store_save(symbols);
    pl_symbol_store_destroy(symbols);
    return error;
}

struct pl_error *pl_draft_finish(struct pl_draft *draft)
{
    struct pl_error *error = draft->error;
    draft->error = NULL;
    if (error || (error = write_symbols(draft)))
        return error;
    return pl_manifest_create(
        draft->run, &(struct pl_manifest){
                        draft->command, .trace_limit = UINT64_MAX, .started_ns = draft->started_ns,
                        .has_status = draft->status >= 0, .status = draft->status});
}
