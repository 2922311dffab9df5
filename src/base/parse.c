#include "base/parse.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Returns the end of the digits, or NULL if there are none or too many. */
static const char *read_digits(const char *text, uint64_t *out)
{
    const char *next = text;
    for (*out = 0; *next >= '0' && *next <= '9'; next++)
        if (__builtin_mul_overflow(*out, 10, out) || __builtin_add_overflow(*out, *next - '0', out))
            return NULL;
    return next == text ? NULL : next;
}

bool pl_parse_count(const char *text, uint64_t *out)
{
    uint64_t value;
    const char *end = read_digits(text, &value);
    if (!end || *end)
        return false;
    *out = value;
    return true;
}

bool pl_parse_size(const char *text, uint64_t *out)
{
    /* Not strtod: the measured program may have a locale with a decimal comma. */
    uint64_t whole;
    const char *next = read_digits(text, &whole);
    if (!next)
        return false;
    double value = (double)whole;
    if (*next == '.') {
        double place = 1;
        for (next++; *next >= '0' && *next <= '9'; next++) {
            place /= 10;
            value += (*next - '0') * place;
        }
    }
    static const char units[] = "KMGT";
    const char *unit = *next ? strchr(units, toupper((uint8_t)*next)) : NULL;
    if (unit) {
        value *= (double)(1ULL << 10 * (unit - units + 1));
        next++;
    }
    bool ends = !*next || strcasecmp(next, "B") == 0 || (unit && strcasecmp(next, "iB") == 0);
    if (!ends || value >= 0x1p62)
        return false;
    *out = (uint64_t)value;
    return true;
}

bool pl_parse_real(const char *text, double *out)
{
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !isfinite(value) || value < 0)
        return false;
    *out = value;
    return true;
}

bool pl_parse_interval(const char *text, double *out)
{
    char from[64] = "";
    const char *colon = strchr(text, ':');
    if (!colon || (size_t)(colon - text) >= sizeof from)
        return false;
    memcpy(from, text, (size_t)(colon - text));
    double ends[2] = {0, INFINITY};
    if ((*from && !pl_parse_real(from, &ends[0])) ||
        (colon[1] && !pl_parse_real(colon + 1, &ends[1])))
        return false;
    memcpy(out, ends, sizeof ends);
    return true;
}
