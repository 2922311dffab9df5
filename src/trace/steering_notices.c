#include "trace/steering_notices.h"

#include "format/settings.h"

int64_t pl_time_stopped(const struct pl_run *run)
{
    double most = 0;
    PL_EACH (each, run->processes) {
        double stopped = (double)pl_process_figure(*each, PL_FIGURE_STOPPED_TICKS) *
                         run->clocks.at[(*each)->clock].ns_per_tick;
        most = PL_MAX(most, stopped);
    }
    return pl_bounded_time(most);
}

bool pl_has_switched_trace(const struct pl_run *run)
{
    PL_EACH (process, run->processes)
        if (pl_process_figure(*process, PL_FIGURE_TRACE_SWITCHED))
            return true;
    return false;
}

void pl_note_steering(struct pl_run *run)
{
    const char *points = NULL;
    uint64_t reached = 0;
    PL_EACH (each, run->processes) {
        if ((*each)->running)
            return;
        points = points ? points : pl_find_property(&(*each)->state.definitions, "points");
        reached |= pl_process_figure(*each, PL_FIGURE_POINTS_REACHED);
    }
    PL_AUTO_BUFFER missed = {0};
    unsigned count = 0;
    for (unsigned bit = 0; points && bit < 64; bit++) {
        int length = (int)strcspn(points, PL_PATTERN_SEPARATOR);
        if (!(reached >> bit & 1))
            pl_buffer_printf(&missed, "%s--point '%.*s'", count++ ? ", " : "", length, points);
        points = points[length] ? points + length + 1 : NULL;
    }
    pl_notice(&run->notices, "unreached_points", count,
              "%s %s never reached. A point is a name given to parlens_point, or the line of a "
              "measured call in code built with -g, as parlens report RUN tree shows them",
              pl_buffer_text(&missed), count == 1 ? "was" : "were");
}
