/* What a run would take after the changes that a user names. */
#pragma once

#include "analysis/study.h"

struct pl_change {
    enum {
        PL_CHANGE_SCALE,
        PL_CHANGE_BALANCE
    } type;
    const char *name; /* as for pl_select_by_name */
    double factor;    /* of its time */
};

struct pl_question {
    PL_ARRAY(struct pl_change) changes;
    bool sets_network;
    double latency, time_per_byte; /* in nanoseconds */
};

/* The study must be retimed. Work is scaled first, and then balanced. Gives nanoseconds. */
struct pl_error *pl_what_if(const struct pl_study *study, const struct pl_question *question,
                            double *predicted);

enum {
    PL_CURVE_POINTS = 12
};

extern const double pl_curve_speedups[PL_CURVE_POINTS];

/* The run's length, in nanoseconds, after each of several changes alone. */
struct pl_curve {
    double faster[PL_CURVE_POINTS];
    double balanced; /* NAN if the name has no work */
    double on_ideal_network;
};

/* Takes as long as two of pl_what_if. */
struct pl_error *pl_find_curve(const struct pl_study *study, const char *name,
                               struct pl_curve *out);
