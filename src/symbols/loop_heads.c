#include "symbols/loop_heads.h"

#include <ctype.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

void pl_source_text_deinit(struct pl_source_text *text)
{
    pl_buffer_deinit(&text->bytes);
    PL_RELEASE(text->lines);
}

void pl_source_text_load(struct pl_source_text *text, const char *file, time_t built)
{
    if (text->file == file)
        return;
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
         !strchr("!\"", *at) && strncmp(at, "//", 2) != 0 && strncmp(at, "/*", 2) != 0; at++) {
        bool starts_word = at == line || (!isalnum((unsigned char)at[-1]) && at[-1] != '_');
        if (starts_word && starts_with_word(at, "end"))
            return false;
        if (starts_word && (starts_with_word(at, "for") || starts_with_word(at, "do") ||
                            starts_with_word(at, "while") || starts_with_word(at, "forall")))
            return true;
    }
    return false;
}

/* What follows the mark of a directive; NULL for any other line. */
static const char *directive_in(const char *line)
{
    const char *first = line + strspn(line, " \t");
    if (*first == '#')
        return strstr(first, "pragma") ? strstr(first, "pragma") + strlen("pragma") : NULL;
    return *first && strchr("!Cc*", *first) && first[1] == '$' ? first + 2 : NULL;
}

/* SIZE_MAX for a line whose indentation says nothing. */
static size_t indentation_of(const char *line)
{
    size_t length = strspn(line, " \t0123456789");
    bool is_comment = strchr("Cc*", line[0]) && isspace((unsigned char)line[!!line[0]]);
    return is_comment || directive_in(line) || strchr("#!/*{\r", line[length]) ? SIZE_MAX : length;
}

static const char *line_at(const struct pl_source_text *text, uint32_t line)
{
    return line && line <= text->lines.count ? text->lines.at[line - 1] : "";
}

static bool continues_line(const struct pl_source_text *text, uint32_t line)
{
    return pl_ends_with(line_at(text, line - 1), "\\");
}

static bool is_statement(const struct pl_source_text *text, uint32_t line)
{
    return indentation_of(line_at(text, line)) != SIZE_MAX && !continues_line(text, line);
}

static uint32_t loop_after(const struct pl_source_text *text, uint32_t directive)
{
    uint32_t line = directive;
    while (line <= text->lines.count && !is_statement(text, line))
        line++;
    return has_loop(line_at(text, line)) ? line : 0;
}

/* Whether the text of a directive makes threads or tasks of the iterations after it. */
static bool shares_loop(const char *directive)
{
    return directive && strcasestr(directive, "omp") &&
           (has_loop(directive) || strcasestr(directive, "taskloop"));
}

static bool is_shared(const struct pl_source_text *text, uint32_t loop)
{
    for (uint32_t line = loop - 1; line && !is_statement(text, line); line--)
        if (shares_loop(directive_in(line_at(text, line))))
            return is_statement(text, loop);
    return false;
}

/* The loop after `outer_line` that the line is indented in, or 0. */
static uint32_t loop_around(const struct pl_source_text *text, uint32_t line, uint32_t outer_line)
{
    size_t indentation = indentation_of(line_at(text, line));
    for (uint32_t above = line - 1; above > outer_line; above--) {
        const char *candidate = line_at(text, above);
        if (indentation_of(candidate) >= indentation || continues_line(text, above))
            continue;
        if (has_loop(candidate))
            return above;
        indentation = indentation_of(candidate);
    }
    return 0;
}

/* The "do" that a line with "while" is the end of, or the line itself. */
static uint32_t start_of_loop(const struct pl_source_text *text, uint32_t line)
{
    const char *last = line_at(text, line);
    if (!starts_with_word(last + strspn(last, " \t}"), "while"))
        return line;
    for (uint32_t above = line - 1; above; above--) {
        const char *candidate = line_at(text, above);
        const char *word = candidate + strspn(candidate, " \t}\r");
        if (*word && indentation_of(candidate) <= indentation_of(last))
            return starts_with_word(word, "do") && !strstr(word, "while") ? above : line;
    }
    return line;
}

uint32_t pl_find_loop_head(const struct pl_source_text *text, uint32_t line, uint32_t outer_line)
{
    if (!line || line > text->lines.count)
        return line;
    const char *directive = directive_in(line_at(text, line));
    if (directive)
        return shares_loop(directive) || strcasestr(directive, "simd") ? loop_after(text, line) : 0;
    if (has_loop(line_at(text, line)))
        return start_of_loop(text, line);
    uint32_t head = loop_around(text, line, outer_line);
    return head ? head : line;
}

uint32_t pl_find_shared_loop(const struct pl_source_text *text, uint32_t line, uint32_t first_line)
{
    if (!line || line > text->lines.count)
        return 0;
    while (line && !is_shared(text, line))
        line = loop_around(text, line, first_line ? first_line - 1 : 0);
    return line;
}
