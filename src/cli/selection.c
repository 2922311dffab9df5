#include "cli/selection.h"

#include <math.h>

#include "base/parse.h"

struct pl_error *pl_parse_selection(const char *ranks_text, const char *time_text, pl_ranges *ranks,
                                    struct pl_window *window)
{
    if (ranks_text && !pl_ranges_parse(ranks_text, ranks))
        return pl_errorf("--ranks '%s' is not a list such as 0-3,8", ranks_text);
    double ends[2];
    if (!time_text)
        return NULL;
    if (!pl_parse_interval(time_text, ends))
        return pl_errorf("--time '%s' is not FROM:TO in seconds, such as 1.5:4", time_text);
    if (*time_text != ':')
        window->from = pl_bounded_time(ends[0] * 1e9 + 0.5);
    if (isfinite(ends[1]))
        window->to = pl_bounded_time(ends[1] * 1e9 + 0.5);
    return window->from < window->to
               ? NULL
               : pl_errorf("--time %s is empty; FROM must be less than TO", time_text);
}
