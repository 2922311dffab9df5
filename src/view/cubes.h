/* Figures that add up, by rank and other dimensions. Every figure of the page is a sum over one of
 * these. A page in a file has each cube whole, and sums it as the server would, in
 * web/src/data/cube.ts. */
#pragma once

#include "view/scope.h"

enum {
    PL_MOST_DIMENSIONS = 6
};

struct pl_cube {
    const char *name;
    const char *dimensions[PL_MOST_DIMENSIONS + 1]; /* "rank" first, and NULL last */
    const char *sums;                               /* the first says which rows matter most */
    const char *rows;
};

/* Up to the first without a name. */
extern const struct pl_cube pl_cubes[];

struct pl_cut {
    bool keeps[PL_MOST_DIMENSIONS]; /* the others are summed away */
    /* NULL, or what a dimension must be: a list such as "0-3,8" for numbers, else one text. */
    const char *filters[PL_MOST_DIMENSIONS];
    uint32_t block; /* ranks and targets are rounded down to multiples of this */
    size_t most_rows;
};

/* As pl_scope_rows, with "block" and "is_cut" added and the brace closed. */
struct pl_error *pl_put_cube(struct pl_scope *scope, const struct pl_cube *cube,
                             const struct pl_cut *cut, pl_buffer *out, size_t *count);

/* With all that fits into so many rows. Threads go first, and then ranks are taken in blocks. */
struct pl_error *pl_put_whole_cube(struct pl_scope *scope, const struct pl_cube *cube,
                                   size_t most_rows, pl_buffer *out);
