#include "base/ranges.h"

#include <ctype.h>

#include "base/buffer.h"

void pl_ranges_deinit(pl_ranges *ranges)
{
    PL_RELEASE(*ranges);
}

static bool read_member(const char **text, uint32_t *out)
{
    *text += strspn(*text, " ");
    if (!isdigit((uint8_t)(*text)[0]))
        return false;
    char *end;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end + strspn(end, " ");
    *out = (uint32_t)value;
    return value <= INT32_MAX;
}

bool pl_ranges_parse(const char *text, pl_ranges *out)
{
    for (;; text++) {
        struct pl_range range;
        if (!read_member(&text, &range.first))
            return false;
        range.last = range.first;
        if (*text == '-') {
            text++;
            if (!read_member(&text, &range.last) || range.last < range.first)
                return false;
        }
        PL_PUSH(*out, range);
        if (*text != ',')
            return !*text;
    }
}

void pl_ranges_add(pl_ranges *ranges, uint32_t value)
{
    struct pl_range *last = ranges->count ? &PL_LAST(*ranges) : NULL;
    if (last && value >= last->first && value <= last->last + 1)
        last->last = PL_MAX(last->last, value);
    else
        PL_PUSH(*ranges, (struct pl_range){value, value});
}

bool pl_ranges_contain(const pl_ranges *ranges, uint32_t value)
{
    PL_EACH (range, *ranges)
        if (value >= range->first && value <= range->last)
            return true;
    return false;
}

static int by_first(const void *a, const void *b)
{
    return PL_COMPARE(((const struct pl_range *)a)->first, ((const struct pl_range *)b)->first);
}

uint64_t pl_ranges_tidy(pl_ranges *ranges)
{
    PL_SORT(*ranges, by_first);
    size_t kept = 0;
    PL_EACH (range, *ranges) {
        if (kept && range->first <= ranges->at[kept - 1].last + 1)
            ranges->at[kept - 1].last = PL_MAX(ranges->at[kept - 1].last, range->last);
        else
            ranges->at[kept++] = *range;
    }
    ranges->count = kept;
    uint64_t members = 0;
    PL_EACH (range, *ranges)
        members += range->last - range->first + 1;
    return members;
}

char *pl_ranges_text(pl_ranges *ranges)
{
    pl_ranges_tidy(ranges);
    pl_buffer text = {0};
    PL_EACH (range, *ranges) {
        pl_buffer_printf(&text, "%s%u", text.count ? "," : "", range->first);
        if (range->last > range->first)
            pl_buffer_printf(&text, "-%u", range->last);
    }
    return pl_buffer_finish(&text);
}
