/* The small phrases that the words of problems are made of. Each is added to a buffer. */
#pragma once

#include "debug/standing.h"
#include "trace/paths.h"

static inline const struct pl_path *pl_path_of_deed(const struct pl_paths *paths,
                                                    const struct pl_deed *deed)
{
    return &paths->nodes.at[pl_site_path(paths, deed->thread, deed->site)];
}

/* "MPI_Send (halo.c:12)", or without lines "MPI_Send in exchange". */
void pl_say_call(pl_buffer *out, const struct pl_paths *paths, const struct pl_deed *deed);

/* "rank 3" or "ranks 0-3,8", for the noun "rank". A long list is cut short. */
void pl_say_members(pl_buffer *out, const char *noun, const pl_ranges *members);

/* "with tag 7", or "with any tag". */
void pl_say_tag(pl_buffer *out, int32_t tag);

/* What a member of a collective has, in the respect in which it differs: "has root 2". */
void pl_say_terms(pl_buffer *out, const struct pl_paths *paths, const struct pl_deed *member,
                  enum pl_discord discord);

/* What the operation lacks, to follow "waits for". `circle` is NULL if only its peer is known. */
void pl_say_want(pl_buffer *out, const struct pl_paths *paths, const struct pl_want *want,
                 const struct pl_circle *circle);
