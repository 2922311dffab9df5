/* Tells a difference between repeated measurements from their noise. */
#pragma once

#include "base/compiler.h"

struct pl_series {
    size_t count;
    double mean, squares; /* the sum of squared deviations */
};

void pl_add_to_series(struct pl_series *series, double value);

/* NAN for fewer than two values. */
double pl_standard_error(const struct pl_series *series);

/* The chance that Student's t lies further from 0 than `t`. */
double pl_student_tails(double t, double freedom);

/* The p-value of Welch's test. A side with one value is taken to vary as the other does; if both
 * have one, the result is NAN. */
double pl_chance_of_difference(const struct pl_series *a, const struct pl_series *b);

/* The largest p-value that passes Benjamini and Hochberg's rule, or -1. Sorts `chances`. */
double pl_discovery_threshold(double *chances, size_t count, double false_share);
