#include "base/json.h"

#include <math.h>

#include "base/text.h"

void pl_json_text(pl_buffer *out, const char *text)
{
    if (!text) {
        pl_buffer_printf(out, "null");
        return;
    }
    PL_PUSH(*out, '"');
    for (size_t length; *text; text += PL_MAX(length, 1)) {
        length = pl_utf8_length(text);
        if (!length)
            pl_buffer_printf(out, "\\ufffd");
        else if (*text == '"' || *text == '\\')
            pl_buffer_printf(out, "\\%c", *text);
        else if ((uint8_t)text[0] < ' ')
            pl_buffer_printf(out, "\\u%04x", (unsigned)text[0]);
        else
            pl_buffer_add(out, text, length);
    }
    PL_PUSH(*out, '"');
}

void pl_json_number(pl_buffer *out, double value)
{
    if (isfinite(value))
        pl_buffer_printf(out, "%.9g", value);
    else
        pl_buffer_printf(out, "null");
}

void pl_json_next(pl_buffer *out)
{
    if (out->count && PL_LAST(*out) != '[' && PL_LAST(*out) != '{')
        PL_PUSH(*out, ',');
}

void pl_json_key(pl_buffer *out, const char *name)
{
    pl_json_next(out);
    pl_json_text(out, name);
    PL_PUSH(*out, ':');
}
