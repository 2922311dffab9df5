/* Writes one thread of a draft's present process, as the recorder would have. A time before the
 * last one counts as that. */
#pragma once

#include "exchange/draft.h"

struct pl_site_key {
    uint32_t path; /* of the caller; for a function, or the end of a region, its own */
    struct pl_line at;
    unsigned kind_and_traits;
    const char *name; /* one of the draft's texts, or a constant */
    uint32_t twin;    /* tells sites apart that are alike in all else */
};

struct pl_scribed_site {
    struct pl_op *ops;
    uint8_t op_count, mishap;
};

struct pl_scribe {
    struct pl_draft *draft;
    uint32_t stream, open_site;
    int64_t time;
    pl_buffer records;
    struct pl_stack_memory *stack;
    PL_ARRAY(struct pl_scribed_site) sites;
    struct pl_map site_index;
};

void pl_scribe_begin(struct pl_scribe *scribe, struct pl_draft *draft, uint32_t stream,
                     int64_t time);

/* Releases the scribe. A thread in a call stays so, as a killed one does. */
void pl_scribe_end(struct pl_scribe *scribe, int64_t time);

/* Not within a call. PL_NONE if it is new, the process has too many, and it is not `needed`. */
uint32_t pl_scribe_site(struct pl_scribe *scribe, struct pl_site_key key, bool needed);

void pl_scribe_enter(struct pl_scribe *scribe, uint32_t site, int64_t time, const struct pl_op *ops,
                     size_t count);

/* `mishap` is 0, PL_OP_FAILED or PL_OP_ABANDONED. */
void pl_scribe_leave(struct pl_scribe *scribe, int64_t time, unsigned mishap);

/* A sample or a sleep that ends at `time`. Not within a call. */
void pl_scribe_sighting(struct pl_scribe *scribe, enum pl_record_type type, uint32_t path,
                        struct pl_line at, int64_t time, uint64_t length);

/* The records of the stream, for those without a function here. */
#define PL_SCRIBE(scribe, put) PL_ADD_RECORD(&(scribe)->records, put)
