/* A model of run time against the number of workers, p: a/p + b + c g(p), with no coefficient below
 * 0. docs/comparing.md has the choices of g, and the meaning of the range. */
#pragma once

#include "base/compiler.h"

enum {
    PL_FEWEST_SIZES = 3,
    PL_MOST_SIZES = 24,
    PL_MODEL_TERMS = 3
};

struct pl_point {
    double workers, seconds;
    double noise; /* the standard error of `seconds`, or NAN */
};

struct pl_model {
    unsigned growth; /* which g */
    double factors[PL_MODEL_TERMS];
    double misfit; /* the largest relative error at a point */
};

struct pl_estimate {
    double seconds, low, high;
};

/* The points have different sizes and positive times, and their count is within the limits above.
 */
struct pl_model pl_fit_model(const struct pl_point *points, size_t count);
struct pl_estimate pl_extrapolate(const struct pl_model *model, const struct pl_point *points,
                                  size_t count, double workers);

/* As "12.0/p + 0.5 + 0.01 log2(p)". The caller frees it. */
char *pl_model_text(const struct pl_model *model);
