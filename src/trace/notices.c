#include "trace/notices.h"

#include "base/text.h"
#include "base/units.h"

void pl_notices_deinit(pl_notices *notices)
{
    PL_EACH (notice, *notices) {
        free(notice->detail);
        free(notice->wording);
    }
    PL_RELEASE(*notices);
}

static void put_count_in(struct pl_notice *notice)
{
    const char *text = notice->wording;
    const char *plural = text[0] == '#' ? strstr(text, "(s)") : NULL;
    free(notice->detail);
    notice->detail = plural ? pl_format("%s%.*s%s%s", pl_show_count(notice->count).text,
                                        (int)(plural - text - 1), text + 1,
                                        pl_plural(notice->count), plural + strlen("(s)"))
                            : pl_copy_text(text);
}

void pl_notice(pl_notices *notices, const char *name, uint64_t count, const char *format, ...)
{
    if (!count)
        return;
    PL_EACH (notice, *notices) {
        if (pl_equal(notice->name, name)) {
            notice->count += count;
            put_count_in(notice);
            return;
        }
    }
    va_list arguments;
    va_start(arguments, format);
    PL_PUSH(*notices, (struct pl_notice){name, count, NULL, pl_format_list(format, arguments)});
    va_end(arguments);
    put_count_in(&PL_LAST(*notices));
}
