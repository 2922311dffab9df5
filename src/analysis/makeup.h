/* What the graph's stretches are made of, in terms of the source. */
#pragma once

#include "analysis/workers.h"
#include "trace/paths.h"

/* One line's share of the gaps of a stretch. */
struct pl_part {
    uint32_t piece;
    uint32_t path;    /* as in the profile */
    uint32_t seen_in; /* the same, but for a sleep the function that slept */
    uint32_t owner; /* the user's function that it counts for; or the operation, for failed polls */
    uint32_t in_structure;
    uint32_t line;
    const char *file;
    double share;
    enum {
        PL_PART_WORK,
        PL_PART_IO, /* in the system's functions for files */
        PL_PART_OTHER
    } sort;
};

/* A stretch of some lane. Its parts are adjacent, and their shares add up to 1. */
struct pl_piece {
    const struct pl_stretch *stretch;
    uint32_t lane;
    uint32_t call; /* the path of the call after its gaps, or PL_NONE */
    uint32_t call_in_structure;
    uint32_t group; /* the first of the lane's pieces that lie between the same two sites */
    uint32_t first_part, part_count;
};

struct pl_makeup {
    struct pl_graph *graph;
    struct pl_paths *paths;
    PL_ARRAY(struct pl_piece) pieces; /* by lane, and then by stretch */
    PL_ARRAY(struct pl_part) parts;
    pl_indices first_piece; /* of each thread's lane, and then the end */
    /* For each path, the first that has the same names from the top down, whatever its call sites.
     */
    pl_indices named;
    struct pl_workers workers;
};

/* The graph must be retimed. May add entries to the paths. */
void pl_makeup_init(struct pl_makeup *makeup, struct pl_graph *graph, struct pl_paths *paths);
void pl_makeup_deinit(struct pl_makeup *makeup);

static inline uint32_t pl_unit_of(const struct pl_makeup *makeup, const struct pl_part *part)
{
    return makeup->named.at[part->owner];
}

/* Its time in the gaps that a scenario may change. */
static inline double pl_work_of(const struct pl_makeup *makeup, const struct pl_part *part)
{
    return part->share * (double)makeup->pieces.at[part->piece].stretch->work;
}

static inline enum pl_kind pl_call_kind(const struct pl_makeup *makeup,
                                        const struct pl_piece *piece)
{
    return piece->call == PL_NONE ? PL_KIND_FUNCTION : makeup->paths->nodes.at[piece->call].kind;
}

static inline bool pl_call_is_local(const struct pl_makeup *makeup, const struct pl_piece *piece)
{
    return piece->call != PL_NONE && makeup->paths->nodes.at[piece->call].is_local;
}

/* PL_NONE for a helper's. */
static inline uint32_t pl_seat_of(const struct pl_makeup *makeup, uint32_t piece)
{
    return makeup->workers.seat_of.at[makeup->pieces.at[piece].lane];
}

/* Some parts of gaps, and the calls of some pieces. */
struct pl_selection {
    pl_indices parts, calls;
};

void pl_selection_deinit(struct pl_selection *selection);
