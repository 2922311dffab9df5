/* The recorder's side of the steering calls of parlens.h. */
#include "format/annotation.h"
#include "record/call.h"
#include "record/points.h"

static size_t length_of(const char *text, size_t most)
{
    size_t length = text ? strnlen(text, PL_MIN(most, PL_MAX_TEXT)) : 0;
    while (length && text[length - 1] == ' ')
        length--;
    return length;
}

PL_EXPORT void parlens_tool_point(const char *name, size_t length)
{
    struct pl_thread *thread = pl_recorder.is_steered ? pl_thread_at_work() : NULL;
    const char *point = thread ? pl_point_named(name ? name : "", length_of(name, length)) : NULL;
    if (point)
        pl_visit_point(thread, point);
}

PL_EXPORT void parlens_tool_declare(const char *name, size_t length, enum pl_declared what,
                                    const int64_t *numbers)
{
    struct pl_thread *thread = pl_recorder.is_steered ? pl_thread_at_work() : NULL;
    if (!thread)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    uint64_t start = pl_now();
    const struct pl_live *live = pl_live_library();
    if (live)
        live->declare(&(struct pl_declaration){name ? name : "", length_of(name, length),
                                               length != SIZE_MAX, what, numbers});
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}
