#include "compare/model.h"

#include <math.h>

#include "base/buffer.h"

enum {
    TERMS = PL_MODEL_TERMS
};

/* Runs repeat no better than this, whatever a few of them suggest. */
static const double LEAST_TOLERANCE = 0.03;

static const struct growth {
    const char *text;
    double power, logarithms;
} GROWTHS[] = {{" log2(p)", 0, 1}, {"/sqrt(p)", -0.5, 0}, {" sqrt(p)", 0.5, 0}, {" p", 1, 0}};

/* Factors times terms give `value`. */
struct equation {
    double terms[TERMS], value;
};

static struct equation equation_at(unsigned growth, double workers, double value)
{
    const struct growth *g = &GROWTHS[growth];
    return (struct equation){
        {1 / workers, 1, pow(workers, g->power) * pow(log2(workers), g->logarithms)}, value};
}

static double evaluate(unsigned growth, const double *factors, double workers)
{
    const struct equation at = equation_at(growth, workers, 0);
    return factors[0] * at.terms[0] + factors[1] * at.terms[1] + factors[2] * at.terms[2];
}

static double determinant(const struct equation *rows, int replaced)
{
    double m[TERMS][TERMS];
    for (int row = 0; row < TERMS; row++)
        for (int column = 0; column < TERMS; column++)
            m[row][column] = column == replaced ? rows[row].value : rows[row].terms[column];
    return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
           m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
           m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

/* A factor below 0 becomes 0, so callers test what they get. */
static bool solve(const struct equation *rows, double *factors)
{
    double whole = determinant(rows, -1);
    for (int term = 0; term < TERMS && whole != 0; term++)
        factors[term] = fmax(determinant(rows, term) / whole, 0);
    return whole != 0;
}

static double misfit_at(unsigned growth, const double *factors, const struct pl_point *point)
{
    return fabs(evaluate(growth, factors, point->workers) / point->seconds - 1);
}

static double noise_at(const struct pl_point *point)
{
    return fmax(LEAST_TOLERANCE, 2 * point->noise / point->seconds);
}

/* Least squares of the relative errors, with the terms whose bits are in `used`. */
static struct pl_model fit_terms(const struct pl_point *points, size_t count, unsigned growth,
                                 unsigned used)
{
    struct equation normal[TERMS] = {0};
    for (const struct pl_point *point = points; point < points + count; point++) {
        struct equation at = equation_at(growth, point->workers, point->seconds);
        for (int row = 0; row < TERMS; row++) {
            for (int column = 0; column < TERMS; column++)
                normal[row].terms[column] += at.terms[row] * at.terms[column] / pow(at.value, 2);
            normal[row].value += at.terms[row] / at.value;
        }
    }
    for (int row = 0; row < TERMS; row++) {
        if (!(used >> row & 1)) {
            normal[row] = (struct equation){0};
            normal[row].terms[row] = 1;
        }
    }
    struct pl_model model = {growth};
    solve(normal, model.factors);
    for (size_t i = 0; i < count; i++)
        model.misfit = fmax(model.misfit, misfit_at(growth, model.factors, &points[i]));
    return model;
}

/* A further term is taken only while the misfit is more than noise, and a point is left to test it.
 */
struct pl_model pl_fit_model(const struct pl_point *points, size_t count)
{
    struct pl_model best = {.misfit = INFINITY};
    for (size_t terms = 1; terms <= TERMS && terms < count; terms++) {
        for (unsigned used = 1; used < 1U << TERMS; used++) {
            if ((size_t)__builtin_popcount(used) != terms)
                continue;
            for (unsigned growth = 0; growth < PL_COUNT(GROWTHS); growth++) {
                struct pl_model model = fit_terms(points, count, growth, used);
                best = model.misfit < best.misfit - 1e-9 ? model : best;
            }
        }
        bool is_within_noise = true;
        for (size_t i = 0; i < count; i++)
            is_within_noise &=
                misfit_at(best.growth, best.factors, &points[i]) <= noise_at(&points[i]) / 2;
        if (is_within_noise)
            break;
    }
    return best;
}

/* The factors whose curves pass near every point form a polyhedron, and a prediction is linear in
 * them. So its extremes lie at corners, where three limits are met exactly. */
static void widen(struct pl_estimate *range, unsigned growth, const struct pl_point *points,
                  const double *tolerances, size_t count, double workers)
{
    struct equation limits[2 * PL_MOST_SIZES + TERMS] = {{{1, 0, 0}}, {{0, 1, 0}}, {{0, 0, 1}}};
    size_t limit_count = TERMS;
    for (size_t i = 0; i < count; i++)
        for (int side = -1; side <= 1; side += 2)
            limits[limit_count++] = equation_at(growth, points[i].workers,
                                                points[i].seconds * (1 + side * tolerances[i]));
    for (size_t a = 0; a < limit_count; a++) {
        for (size_t b = 0; b < a; b++) {
            for (size_t c = 0; c < b; c++) {
                double factors[TERMS];
                bool fits = solve((struct equation[]){limits[a], limits[b], limits[c]}, factors);
                for (size_t i = 0; i < count && fits; i++)
                    fits = misfit_at(growth, factors, &points[i]) <= tolerances[i] + 1e-7;
                if (fits) {
                    range->low = fmin(range->low, evaluate(growth, factors, workers));
                    range->high = fmax(range->high, evaluate(growth, factors, workers));
                }
            }
        }
    }
}

struct pl_estimate pl_extrapolate(const struct pl_model *model, const struct pl_point *points,
                                  size_t count, double workers)
{
    double tolerances[PL_MOST_SIZES];
    for (size_t i = 0; i < count; i++)
        tolerances[i] = fmax(noise_at(&points[i]), 1.5 * model->misfit);
    double seconds = evaluate(model->growth, model->factors, workers);
    struct pl_estimate range = {seconds, seconds, seconds};
    for (unsigned growth = 0; growth < PL_COUNT(GROWTHS); growth++)
        widen(&range, growth, points, tolerances, count, workers);
    return range;
}

char *pl_model_text(const struct pl_model *model)
{
    const char *const texts[TERMS] = {"/p", "", GROWTHS[model->growth].text};
    pl_buffer out = {0};
    for (int term = 0; term < TERMS; term++)
        if (model->factors[term] > 0)
            pl_buffer_printf(&out, "%s%.3g%s", out.count ? " + " : "", model->factors[term],
                             texts[term]);
    return pl_buffer_finish(&out);
}
