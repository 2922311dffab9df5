/* A run that is being made of another tool's trace, one process after another.
 *
 * Times are nanoseconds from the trace's start. Routines and call paths are limited in number, so
 * that memory does not follow the trace's length. After a failed write, the rest is not written. */
#pragma once

#include "base/buffer.h"
#include "base/names.h"
#include "base/progress.h"
#include "exchange/call_names.h"
#include "format/log.h"

enum {
    PL_MOST_ROUTINES = 100000,
    PL_MOST_NAME_BYTES = 16 << 20,
    PL_MOST_DRAFT_PATHS = 100000,
    PL_DEEPEST_DRAFT_PATH = 1000,
    PL_TICKS_AT_START = 1000000000
};

/* A line of the source. Zeroed, it is not known. */
struct pl_line {
    const char *file; /* one of the draft's texts */
    uint32_t number;
};

/* A function, region or operation. */
struct pl_routine {
    const char *name;
    struct pl_line defined;
    uint32_t flags; /* of a pl_location */
    struct pl_call_model model;
};

struct pl_draft_path {
    uint32_t parent, routine, depth;
    struct pl_line called_at;
};

struct pl_draft_address {
    uint32_t routine;
    struct pl_line line;
};

struct pl_draft {
    const char *run;
    char *command;
    int64_t started_ns; /* real time */
    int status;         /* of the job, or -1 */
    uint32_t size, processes;
    pl_progress *progress; /* may be NULL */
    uint64_t gaps[PL_GAP_COUNT], all_gaps[PL_GAP_COUNT];
    struct pl_names texts;
    size_t name_bytes;
    PL_ARRAY(struct pl_routine) routines;
    PL_ARRAY(struct pl_draft_path) paths;
    PL_ARRAY(struct pl_draft_address) addresses;
    struct pl_map routine_index, path_index, address_index;
    struct pl_error *error;
    /* The present process. */
    struct pl_log *log;
    pl_buffer definitions;
    struct pl_map region_modules;
    uint32_t sites;
    int64_t end;
    bool was_cut_off; /* its first thread is left in a call */
};

/* Appends what `put`, an expression in `out`, writes. */
#define PL_ADD_RECORD(buffer, put)                              \
    ({                                                          \
        PL_RESERVE(*(buffer), (buffer)->count + PL_MAX_RECORD); \
        uint8_t *out = (buffer)->at + (buffer)->count;          \
        (buffer)->count = (size_t)((put) - (buffer)->at);       \
    })

void pl_draft_init(struct pl_draft *draft, const char *run, const char *command,
                   int64_t started_ns);
void pl_draft_deinit(struct pl_draft *draft);

/* Writes the symbols, and then the manifest. Gives the error of any write. */
struct pl_error *pl_draft_finish(struct pl_draft *draft);

/* The draft's copy, cut to PL_MAX_TEXT bytes; NULL for NULL or "". */
const char *pl_draft_text(struct pl_draft *draft, const char *text);

/* Equal ones have one index. */
uint32_t pl_draft_routine(struct pl_draft *draft, struct pl_routine routine);

/* The same for one that is known only by its name. */
uint32_t pl_routine_named(struct pl_draft *draft, const char *name);

/* `parent` itself if there is no room. */
uint32_t pl_draft_path(struct pl_draft *draft, uint32_t parent, uint32_t routine,
                       struct pl_line at);

/* Fills `out`, innermost first, and returns how many. `at` is in the innermost function. */
size_t pl_frames_of_path(struct pl_draft *draft, uint32_t path, struct pl_line at, uint64_t *out);

/* A rank's own process comes first, and then its children. */
void pl_begin_process(struct pl_draft *draft, uint32_t rank, bool is_child, const char *host,
                      int64_t time);
void pl_end_process(struct pl_draft *draft);
void pl_define_property(struct pl_draft *draft, const char *key, const char *value);

/* `members` has the own side first. */
void pl_define_group(struct pl_draft *draft, const struct pl_group_facts *facts,
                     const int32_t *members);

/* Takes the stream's next records, and empties them. */
void pl_store_records(struct pl_draft *draft, uint32_t stream, pl_buffer *records);
