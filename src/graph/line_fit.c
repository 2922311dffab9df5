#include "graph/line_fit.h"

#include <math.h>

enum {
    SEARCH_STEPS = 60
};

struct stretch {
    const struct pl_bound *bounds;
    size_t count;
    size_t first_knot, last_knot;
};

/* The values at position 0 that a line of some slope may have. */
struct corridor {
    double low, high;
};

static struct corridor corridor_at(struct stretch stretch, double slope)
{
    struct corridor corridor = {-INFINITY, INFINITY};
    for (size_t i = 0; i < stretch.count; i++) {
        double value = stretch.bounds[i].value - slope * stretch.bounds[i].position;
        if (stretch.bounds[i].is_upper)
            corridor.high = fmin(corridor.high, value);
        else
            corridor.low = fmax(corridor.low, value);
    }
    return corridor;
}

static double margin_at(struct stretch stretch, double slope)
{
    struct corridor corridor = corridor_at(stretch, slope);
    return (corridor.high - corridor.low) / 2;
}

/* The margin is concave in the slope, so a ternary search finds its peak. Then the gentlest slope
 * that is about as good is taken: bounds that lie at different times would favour the steepest. */
static double choose_slope(struct stretch stretch, struct pl_fit_limits limits)
{
    if (margin_at(stretch, 0) >= limits.margin)
        return 0;
    double low = -limits.slope;
    double high = limits.slope;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3;
        if (margin_at(stretch, low + third) < margin_at(stretch, high - third))
            low += third;
        else
            high -= third;
    }
    bool has_peak = fabs(low) < 0.999 * limits.slope;
    double wanted = fmin(margin_at(stretch, low), has_peak ? limits.margin : 0) - 0.01;
    double gentle = 0;
    for (int step = 0; step < SEARCH_STEPS && margin_at(stretch, 0) < wanted; step++) {
        double middle = (gentle + low) / 2;
        *(margin_at(stretch, middle) >= wanted ? &low : &gentle) = middle;
    }
    return margin_at(stretch, 0) >= wanted ? 0 : low;
}

/* Half the smallest gap between an upper and a lower bound that lie side by side; 0 if none do.
 * A bend in the true function narrows the corridor of a straight line, but not this. */
static double local_margin(struct stretch stretch, double slope)
{
    double smallest = INFINITY;
    for (size_t i = 1; i < stretch.count; i++) {
        const struct pl_bound *pair = &stretch.bounds[i - 1];
        if (pair[1].position - pair[0].position <= 1)
            smallest = fmin(smallest, margin_at((struct stretch){pair, 2}, slope));
    }
    return isinf(smallest) ? 0 : smallest;
}

/* `prior` is the value to stay near. Adds to the knots; those on a seam get two values. */
static double fit(struct stretch stretch, struct pl_fit_limits limits, double prior, double *knots,
                  unsigned *weights)
{
    double slope = choose_slope(stretch, limits);
    struct corridor corridor = corridor_at(stretch, slope);
    double half_width = (corridor.high - corridor.low) / 2;
    double margin = isinf(half_width) ? 0 : fmin(half_width, limits.margin);
    double misfit = corridor.low - corridor.high;
    size_t middle = (stretch.first_knot + stretch.last_knot) / 2;
    double base =
        fmin(fmax(prior - slope * (double)middle, corridor.low + margin), corridor.high - margin);
    if (half_width < 0 && middle > stretch.first_knot) {
        struct stretch left = {stretch.bounds, 0, stretch.first_knot, middle};
        while (left.count < stretch.count && stretch.bounds[left.count].position < (double)middle)
            left.count++;
        struct stretch right = {stretch.bounds + left.count, stretch.count - left.count, middle,
                                stretch.last_knot};
        prior = base + slope * (double)middle;
        double left_error = fit(left, limits, prior, knots, weights);
        double right_error = fit(right, limits, prior, knots, weights);
        /* Of a half with bounds on one side, only the misfit of the whole is known. */
        return fmax(isinf(left_error) ? misfit : left_error,
                    isinf(right_error) ? misfit : right_error);
    }
    for (size_t knot = stretch.first_knot; knot <= stretch.last_knot; knot++) {
        knots[knot] += base + slope * (double)knot;
        weights[knot]++;
    }
    double least = fmax(misfit, fmin(local_margin(stretch, slope), limits.margin));
    return fmax(least, fmax(base - corridor.low, corridor.high - base));
}

static int by_position(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_bound *)a)->position,
                      ((const struct pl_bound *)b)->position);
}

double pl_fit_line(pl_bounds *bounds, struct pl_fit_limits limits, double *knots, size_t knot_count)
{
    PL_SORT(*bounds, by_position);
    PL_AUTO_FREE unsigned *weights = pl_alloc(knot_count, sizeof *weights);
    memset(knots, 0, knot_count * sizeof *knots);
    double error = fit((struct stretch){bounds->at, bounds->count, 0, knot_count - 1}, limits, 0,
                       knots, weights);
    for (size_t knot = 0; knot < knot_count; knot++)
        knots[knot] /= weights[knot];
    return error;
}
