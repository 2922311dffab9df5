#include "cli/quote.h"

#include <ctype.h>

#include "base/buffer.h"

static bool needs_quotes(const char *word)
{
    for (const char *next = word; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("%+,-./:=@_^", *next) &&
            (unsigned char)*next < 0x80)
            return true;
    return !*word;
}

char *pl_quote_words(char *const *words)
{
    pl_buffer text = {0};
    for (char *const *word = words; *word; word++) {
        const char *quote = needs_quotes(*word) ? "'" : "";
        pl_buffer_printf(&text, "%s%s", word == words ? "" : " ", quote);
        for (const char *next = *word; *next; next++)
            pl_buffer_add(&text, *next == '\'' ? "'\\''" : next, *next == '\'' ? 4 : 1);
        pl_buffer_printf(&text, "%s", quote);
    }
    return pl_buffer_finish(&text);
}
