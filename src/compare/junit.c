#include "compare/junit.h"

#include "base/text.h"

/* XML cannot hold control characters, U+FFFE or U+FFFF, even as references. */
static void put_text(pl_buffer *out, const char *text)
{
    for (size_t length; *text; text += PL_MAX(length, 1)) {
        length = pl_utf8_length(text);
        if (strchr("<>&\"'\t\n", *text))
            pl_buffer_printf(out, "&#%d;", *text);
        else if (!length || (unsigned char)*text < ' ' || pl_starts_with(text, "\xef\xbf\xbe") ||
                 pl_starts_with(text, "\xef\xbf\xbf"))
            PL_PUSH(*out, '?');
        else
            pl_buffer_add(out, text, length);
    }
}

static void put_attribute(pl_buffer *out, const char *name, const char *value)
{
    pl_buffer_printf(out, " %s=\"", name);
    put_text(out, value);
    PL_PUSH(*out, '"');
}

void pl_put_junit(const char *file, const pl_assertions *assertions, pl_buffer *out)
{
    size_t failures = 0;
    PL_EACH (assertion, *assertions)
        failures += assertion->failure != NULL;
    pl_buffer_printf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite");
    put_attribute(out, "name", file);
    pl_buffer_printf(out, " tests=\"%zu\" failures=\"%zu\" errors=\"0\">\n", assertions->count,
                     failures);
    PL_EACH (assertion, *assertions) {
        pl_buffer_printf(out, "  <testcase classname=\"parlens\"");
        put_attribute(out, "name", assertion->comment ? assertion->comment : assertion->text);
        put_attribute(out, "file", file);
        pl_buffer_printf(out, " line=\"%u\">", assertion->line);
        if (assertion->failure) {
            pl_buffer_printf(out, "<failure");
            put_attribute(out, "message", assertion->failure);
            PL_PUSH(*out, '>');
            put_text(out, assertion->text);
            pl_buffer_printf(out, "</failure>");
        }
        pl_buffer_printf(out, "</testcase>\n");
    }
    pl_buffer_printf(out, "</testsuite>\n</testsuites>\n");
}
