#include "base/units.h"

#include <math.h>
#include <stdio.h>

static struct pl_short_text three_figures(double value, const char *unit)
{
    struct pl_short_text out;
    int decimals = fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, unit);
    return out;
}

struct pl_short_text pl_show_seconds(double seconds)
{
    double size = fabs(seconds);
    if (size < 0.5e-9)
        return (struct pl_short_text){"0 s"};
    if (size >= 0.9995)
        return three_figures(seconds, "s");
    if (size >= 0.9995e-3)
        return three_figures(seconds * 1e3, "ms");
    if (size >= 0.9995e-6)
        return three_figures(seconds * 1e6, "us");
    struct pl_short_text out;
    snprintf(out.text, sizeof out.text, "%.0f ns", seconds * 1e9);
    return out;
}

struct pl_short_text pl_show_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < PL_COUNT(units); unit++)
        bytes /= 1024;
    if (bytes != floor(bytes) && unit)
        return three_figures(bytes, units[unit]);
    struct pl_short_text out;
    snprintf(out.text, sizeof out.text, "%.0f %s", bytes, units[unit]);
    return out;
}

struct pl_short_text pl_show_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);
    struct pl_short_text out = {""};
    for (int i = 0, place = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            out.text[place++] = ',';
        out.text[place++] = digits[i];
    }
    return out;
}

struct pl_short_text pl_show_share(double fraction)
{
    double percent = fraction * 100;
    if (percent > 0 && percent < 0.05)
        return (struct pl_short_text){"<0.1%"};
    struct pl_short_text out;
    snprintf(out.text, sizeof out.text, "%.*f%%", percent != 0 && fabs(percent) < 0.95, percent);
    return out;
}
