/* Fits a piecewise linear function between lower and upper bounds. */
#pragma once

#include "base/array.h"

/* At `position`, counted in knots, the function is at least `value`, or at most. */
struct pl_bound {
    double position, value;
    bool is_upper;
};

typedef PL_ARRAY(struct pl_bound) pl_bounds;

struct pl_fit_limits {
    double slope; /* the steepest plausible, for each knot */
    double
        margin; /* bounds further apart than twice this say nothing of where between them it lies */
};

/* Takes the straight line that keeps furthest from the bounds; where no line fits, halves the
 * range. Loose bounds move it as little from 0 as they must. Sorts the bounds. Returns the largest
 * distance from the line to where the bounds would let it be, which is infinite if they are all on
 * one side. */
double pl_fit_line(pl_bounds *bounds, struct pl_fit_limits limits, double *knots,
                   size_t knot_count);
