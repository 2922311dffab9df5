#include "symbols/loop_heads.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/files.h"

void pl_source_text_deinit(struct pl_source_text *text)
{
    pl_buffer_deinit(&text->bytes);
    PL_RELEASE(text->lines);
}

static void read_source(struct pl_source_text *text, const char *file, time_t built)
{
    struct stat status;
    text->file = file;
    text->bytes.count = text->lines.count = 0;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_mtime > built ||
        pl_failed(pl_read_file(file, &text->bytes)))
        return;
    for (char *rest = pl_buffer_text(&text->bytes); rest;)
        PL_PUSH(text->lines, strsep(&rest, "\n"));
}

static bool starts_with_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !isalnum((unsigned char)text[length]) &&
           text[length] != '_';
}

/* It may follow a label, a brace or a condition. */
static bool has_loop(const char *line)
{
    for (const char *at = line;
         *at && *at != '!' && strncmp(at, "//", 2) != 0 && strncmp(at, "/*", 2) != 0; at++) {
        bool starts_word = at == line || (!isalnum((unsigned char)at[-1]) && at[-1] != '_');
        if (starts_word && starts_with_word(at, "end"))
            return false;
        if (starts_word && (starts_with_word(at, "for") || starts_with_word(at, "do") ||
                            starts_with_word(at, "while") || starts_with_word(at, "forall")))
            return true;
    }
    return false;
}

/* SIZE_MAX for a line whose indentation says nothing. */
static size_t indentation_of(const char *line)
{
    size_t length = strspn(line, " \t0123456789");
    bool is_comment = strchr("Cc*", line[0]) && isspace((unsigned char)line[!!line[0]]);
    return is_comment || strchr("#!/*{\r", line[length]) ? SIZE_MAX : length;
}

uint32_t pl_find_loop_head(struct pl_source_text *text, const char *file, time_t built,
                           uint32_t line, uint32_t outer_line)
{
    if (text->file != file)
        read_source(text, file, built);
    if (!line || line > text->lines.count || has_loop(text->lines.at[line - 1]))
        return line;
    size_t indentation = indentation_of(text->lines.at[line - 1]);
    for (uint32_t above = line - 1; above > outer_line; above--) {
        const char *candidate = text->lines.at[above - 1];
        if (indentation_of(candidate) >= indentation)
            continue;
        if (has_loop(candidate))
            return above;
        indentation = indentation_of(candidate);
    }
    return line;
}
