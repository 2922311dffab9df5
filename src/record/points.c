#include "record/points.h"

#include "base/parse.h"
#include "base/text.h"
#include "format/settings.h"
#include "record/call.h"
#include "record/define.h"

enum {
    MOST_POINTS = 64,
    KNOWN_CALLERS = 256
};

struct point {
    char name[PL_POINT_NAME_BYTES];
    size_t length;
    const char *file; /* NULL for a named one */
    uint64_t line;
    const char *_Atomic callee; /* a line may have several calls, and only the first counts */
    atomic_bool was_reached;
};

static struct {
    struct pl_lock lock;
    struct point at[MOST_POINTS];
    _Atomic size_t count;
    bool are_chosen;
    _Atomic uint64_t reached;
    /* Return addresses on other lines, each mixed with the epoch of the code. */
    _Atomic uintptr_t elsewhere[KNOWN_CALLERS];
} points;

static struct point *fill_next(const char *name, size_t length)
{
    struct point *point = &points.at[points.count];
    point->length = PL_MIN(length, sizeof point->name - 1);
    memcpy(point->name, name, point->length);
    return point;
}

void pl_points_configure(void)
{
    const char *setting = pl_setting_text(PL_SETTING_POINTS);
    char *rest = *setting ? pl_pages_get(strlen(setting) + 1) : NULL;
    if (!rest)
        return;
    pl_define_property("points", setting);
    memcpy(rest, setting, strlen(setting) + 1);
    points.are_chosen = true;
    for (char *text; points.count < MOST_POINTS && (text = strsep(&rest, PL_PATTERN_SEPARATOR));
         points.count++) {
        char *colon = strrchr(text, ':');
        uint64_t line = 0;
        bool is_line = colon && pl_parse_count(colon + 1, &line);
        const char *name = is_line ? pl_base_name(text) : text;
        struct point *point = fill_next(name, strlen(name));
        if (!is_line)
            continue;
        *colon = '\0';
        point->file = text + (pl_starts_with(text, "./") ? 2 : 0);
        point->line = line;
        pl_recorder.has_line_points = true;
    }
}

static const char *reach(struct point *point)
{
    if (PL_UNLIKELY(!point->was_reached) && !atomic_exchange(&point->was_reached, true)) {
        points.reached |= UINT64_C(1) << (point - points.at);
        pl_define_figure(PL_FIGURE_POINTS_REACHED, points.reached);
    }
    return point->name;
}

static struct point *search(const char *name, size_t length)
{
    for (struct point *point = points.at; point < points.at + points.count; point++)
        if (point->length == length && memcmp(point->name, name, length) == 0)
            return point;
    return NULL;
}

const char *pl_point_named(const char *name, size_t length)
{
    length = PL_MIN(length, PL_POINT_NAME_BYTES - 1);
    struct point *point = search(name, length);
    if (PL_UNLIKELY(!point) && !points.are_chosen) {
        PL_KEEP_ERRNO;
        PL_BUSY;
        pl_lock(&points.lock);
        if (!(point = search(name, length)) && points.count < MOST_POINTS) {
            point = fill_next(name, length);
            points.count++;
        }
        pl_unlock(&points.lock);
    }
    return point ? reach(point) : points.are_chosen ? NULL : "(further points)";
}

static bool is_on(const struct point *point, struct pl_source_line place)
{
    if (!point->file || !place.file || point->line < place.first_line || point->line > place.line ||
        !pl_ends_with(place.file, point->file))
        return false;
    size_t before = strlen(place.file) - strlen(point->file);
    return !before || place.file[before - 1] == '/';
}

static const char *find_point(struct pl_thread *thread, const struct pl_call_type *type,
                              size_t *depth)
{
    uintptr_t callers[PL_MOST_CALLERS];
    const struct pl_live *live = pl_live_library();
    if (!live)
        return NULL;
    size_t count = pl_unwind_callers(&thread->unwinder, NULL, callers);
    struct pl_source_line place = live->find_line(callers, count, type->name);
    *depth = place.depth;
    /* A runtime uses files when it starts, which it may do on the very line. */
    if (place.is_through_runtime && type->kind == PL_KIND_IO && type->traits & PL_LOCAL)
        return NULL;
    for (struct point *point = points.at; point < points.at + points.count; point++) {
        const char *first = NULL;
        if (is_on(point, place) &&
            (atomic_compare_exchange_strong(&point->callee, &first, type->name) ||
             pl_equal(first, type->name)))
            return reach(point);
    }
    return NULL;
}

const char *pl_point_of_call(struct pl_thread *thread, const struct pl_call_type *type)
{
    size_t depth;
    /* A function with probes, or a named region, is no call of a line. */
    return thread->is_unseen || pl_is_scope(type->kind) ? NULL : find_point(thread, type, &depth);
}

void pl_pass_line_slowly(const struct pl_call_type *type, const void *frame)
{
    struct pl_thread *thread = pl_thread_at_work();
    uintptr_t caller = pl_return_address(frame) ^ (uintptr_t)pl_recorder.code_epoch << 48;
    _Atomic uintptr_t *known = &points.elsewhere[caller % KNOWN_CALLERS];
    if (!thread || *known == caller)
        return;
    const char *point;
    {
        PL_KEEP_ERRNO;
        PL_BUSY;
        size_t depth = 0;
        uint64_t start = pl_now();
        point = find_point(thread, type, &depth);
        if (!point && !depth)
            *known = caller;
        pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
    }
    if (point)
        pl_visit_point(thread, point);
}
