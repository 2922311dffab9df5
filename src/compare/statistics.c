#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>

void pl_add_to_series(struct pl_series *series, double value)
{
    double step = value - series->mean;
    series->mean += step / (double)++series->count;
    series->squares += step * (value - series->mean);
}

static double variance_of(const struct pl_series *series)
{
    return series->count > 1 ? series->squares / (double)(series->count - 1) : NAN;
}

double pl_standard_error(const struct pl_series *series)
{
    return sqrt(variance_of(series) / (double)series->count);
}

/* The regularised incomplete beta function, by its power series. It converges for x below 1, and
 * quickly up to the mean of the distribution. */
static double incomplete_beta(double x, double a, double b)
{
    double sum = 1;
    double term = 1;
    for (int n = 0; term > sum * 1e-15 && n < 100000; n++)
        sum += term *= x * (a + b + n) / (a + 1 + n);
    return sum / a * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
}

double pl_student_tails(double t, double freedom)
{
    double x = freedom / (freedom + t * t);
    double half = freedom / 2;
    return x < (half + 1) / (half + 2.5) ? incomplete_beta(x, half, 0.5)
                                         : 1 - incomplete_beta(1 - x, 0.5, half);
}

double pl_chance_of_difference(const struct pl_series *a, const struct pl_series *b)
{
    if (a->count < 2 && b->count < 2)
        return NAN;
    double counts[] = {(double)a->count, (double)b->count};
    double parts[] = {variance_of(a->count > 1 ? a : b) / counts[0],
                      variance_of(b->count > 1 ? b : a) / counts[1]};
    double variance = parts[0] + parts[1];
    double difference = fabs(a->mean - b->mean);
    if (difference <= 1e-9 * fabs(a->mean))
        return 1;
    if (variance <= 0)
        return 0;
    double freedom = a->count < 2 || b->count < 2
                         ? counts[0] + counts[1] - 2
                         : 1 / (pow(parts[0] / variance, 2) / (counts[0] - 1) +
                                pow(parts[1] / variance, 2) / (counts[1] - 1));
    return pl_student_tails(difference / sqrt(variance), freedom);
}

static int by_size(const void *left, const void *right)
{
    return PL_COMPARE(*(const double *)left, *(const double *)right);
}

double pl_discovery_threshold(double *chances, size_t count, double false_share)
{
    if (count > 1)
        qsort(chances, count, sizeof *chances, by_size);
    for (size_t passed = count; passed > 0; passed--)
        if (chances[passed - 1] <= false_share * (double)passed / (double)count)
            return chances[passed - 1];
    return -1;
}
