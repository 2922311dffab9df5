/* The fold of a thread's records: its profile, traffic and open requests. Its size follows the
 * number of call paths, not of calls, so it stays exact past the trace limit. Times are ticks. */
#pragma once

#include "format/decoder.h"
#include "format/ledger.h"

struct pl_extreme {
    uint64_t ticks;
    uint64_t instance; /* which of the site's calls, from 1; 0 if it was one of a run of polls */
    uint64_t start;
};

struct pl_site_totals {
    uint64_t calls, ticks;
    double squares;
    struct pl_extreme shortest, longest;
    uint64_t bytes_sent, bytes_received;
    /* Guesses that save a look-up, each 1 + an index. They are checked before use. */
    uint32_t likely_gap, likely_traffic[2], unused;
    uint64_t pauses[PL_PAUSE_COUNT];
    uint64_t failed_polls, poll_ticks; /* parts of `calls` and `ticks` */
    uint64_t spinning_polls;           /* failed polls with no work between them */
    uint64_t errors, abandoned;
    uint64_t resumed; /* a part of `calls`, which are no calls of their own */
    uint64_t tallied; /* further calls, which were not timed */
    /* A site that ends scopes has the squares and extremes of those whose both ends are known. */
    uint64_t scopes, scope_ticks;
    uint64_t
        moment; /* when a site that begins scopes was first reached; or others of no length, last */
    double amount; /* a counter's sum, or the value that it was last set to */
    uint32_t likely_channels[2];
};

/* All the time between calls at two sites. PL_NONE stands for the thread's start or end. */
struct pl_gap_totals {
    uint32_t before, after;
    uint64_t count;
    uint64_t ticks; /* without failed polls, and without sleeps whose stack is known */
    uint64_t pauses[PL_PAUSE_COUNT];
};

struct pl_sample_totals {
    uint32_t gap, stack;
    uint64_t count, weight;
    uint64_t slept; /* in calls of the sleep family, made at this stack */
};

struct pl_traffic_totals {
    uint32_t site;
    int32_t peer;
    uint32_t code;       /* PL_OP_SEND, PL_OP_RECEIVED, or a one-sided one */
    uint32_t size_class; /* 0 for an empty message; else 1 + the exponent of its class */
    uint64_t messages, bytes;
    uint32_t object, unused;
};

struct pl_file_totals {
    uint32_t site, file;
    uint64_t calls, ticks, bytes_read, bytes_written;
};

/* What the counters gained in the calls of a site, up to the samples of a stack, or in the rest of
 * a gap. */
struct pl_count_totals {
    enum pl_count_holder {
        PL_COUNTS_OF_SITE,
        PL_COUNTS_OF_STACK,
        PL_COUNTS_OF_GAP
    } sort;
    uint32_t holder;
    uint64_t values[PL_MAX_COUNTERS];
};

struct pl_open_scope {
    uint64_t start, instance;
};

struct pl_open_request {
    uint64_t number; /* 0 marks an empty place */
    uint64_t start;
    uint32_t site;
    uint32_t turn; /* of a collective: how many its group had had in this thread, as 32 bits */
    struct pl_op op;
};

/* A request of another thread that this one ended. */
struct pl_foreign_end {
    uint64_t number;
    uint32_t stream, flags;
    int32_t peer, tag; /* of the message that it got; else PL_NO_PEER */
};

/* The gap or call that is not over yet. */
struct pl_fold_interval {
    uint64_t start;
    uint64_t explained; /* by failed polls and sleeps */
    uint64_t pauses[PL_PAUSE_COUNT];
    uint64_t latest_sign; /* the last time at which the thread is known to have run */
    uint64_t requests;    /* how many the thread has made */
    uint32_t previous;    /* 1 + the site of the last call, or 0 */
    uint32_t annotated;   /* whether a pause, sample or poll fell into the interval */
    uint64_t counts[PL_MAX_COUNTERS];
    uint64_t sampled_at;    /* the latest sample or sleep, */
    uint32_t sampled_stack; /* and 1 + its stack, or 0 */
    uint32_t receive_group; /* of the latest blocking receive */
    uint64_t unflushed;     /* bytes of one-sided transfers that may be under way */
    uint64_t cancelled;     /* requests */
    uint32_t vague_ends;    /* 1 if a receive with a wildcard was given up */
    uint32_t unused;
    uint64_t wildcards; /* receives and probes from any rank */
};

enum {
    PL_RECENT_REQUESTS = 16
};

/* A zeroed fold is empty. */
struct pl_fold {
    struct pl_fold_interval now;
    PL_ARRAY(struct pl_site_totals) sites;
    PL_ARRAY(struct pl_gap_totals) gaps;
    PL_ARRAY(struct pl_sample_totals) samples;
    PL_ARRAY(struct pl_sample_totals) interval_samples;
    PL_ARRAY(struct pl_traffic_totals) traffic;
    PL_ARRAY(struct pl_op) interval_ops; /* they stay after a call that never returned */
    /* Most requests end soon, in a place chosen by their number. The rest move to `old_requests`.
     */
    PL_ARRAY(struct pl_open_request) recent_requests;
    PL_ARRAY(struct pl_open_request) old_requests;
    PL_ARRAY(struct pl_foreign_end) foreign_ends;
    PL_ARRAY(struct pl_file_totals) files;
    PL_ARRAY(struct pl_count_totals) counts;
    PL_ARRAY(struct pl_open_scope) open_scopes[2]; /* functions, and regions */
    struct pl_ledger ledger;
    struct pl_map gap_index, sample_index, traffic_index, old_request_index, file_index,
        count_index;
};

void pl_fold_deinit(struct pl_fold *fold);

/* Rebuilds the maps from the arrays. */
void pl_fold_index(struct pl_fold *fold);

/* `record` must be the decoder's latest, though its time may have been moved. */
void pl_fold_record(struct pl_fold *fold, const struct pl_decoder *decoder,
                    const struct pl_record *record);

/* Decodes and folds whole records until at least `goal` bytes are used, or all of them. Advances
 * the cursor, which fails at a bad record, and the decoder's offset. */
void pl_fold_bytes(struct pl_fold *fold, struct pl_decoder *decoder, struct pl_cursor *cursor,
                   size_t goal);

/* Ends one of this thread's requests. False if it is not open. */
bool pl_fold_end_request(struct pl_fold *fold, const struct pl_foreign_end *end);

static inline uint64_t pl_calls_made(const struct pl_site_totals *totals)
{
    return pl_excess(totals->calls, totals->resumed) + totals->tallied;
}

/* What a one-sided transfer takes from this rank, and brings to it. */
static inline uint64_t pl_bytes_out(const struct pl_op *op)
{
    return op->code == PL_OP_GET || op->detail & PL_READS_ONLY ? 0 : op->bytes;
}

static inline uint64_t pl_bytes_in(const struct pl_op *op)
{
    return op->code == PL_OP_GET || op->detail & PL_FETCHES ? op->bytes : 0;
}

static inline uint32_t pl_size_class(uint64_t bytes)
{
    return bytes <= 1 ? (uint32_t)bytes : 65 - (uint32_t)__builtin_clzll(bytes - 1);
}
