#include "live/statements.h"

#include <strings.h>

#include "base/files.h"
#include "base/text.h"

enum {
    CONTINUATION_COLUMN = 5
};

static bool ends_with_ampersand(const char *text)
{
    const char *mark = strrchr(text, '&');
    return mark && strchr("!", mark[1 + strspn(mark + 1, " \t\r")]);
}

uint32_t pl_first_line_of_statement(const char *path, uint32_t line)
{
    const char *ending = strrchr(path, '.');
    PL_AUTO_BUFFER bytes = {0};
    if (!ending || strncasecmp(ending, ".f", 2) != 0 || pl_failed(pl_read_file(path, &bytes)))
        return line;
    bool is_fixed = strcasecmp(ending, ".f") == 0 || strcasecmp(ending, ".for") == 0;
    bool goes_on = false;
    uint32_t first = line;
    char *rest = pl_buffer_text(&bytes);
    for (uint32_t number = 1; number <= line && rest; number++) {
        const char *text = strsep(&rest, "\n");
        size_t indent = strspn(text, " \t\r");
        bool is_marked = is_fixed && indent == CONTINUATION_COLUMN && text[indent] != '0';
        if (!is_marked && (strchr("!", text[indent]) || (is_fixed && strchr("cC*", text[0]))))
            continue;
        first = goes_on || is_marked ? first : number;
        goes_on = !is_fixed && ends_with_ampersand(text);
    }
    return first;
}
