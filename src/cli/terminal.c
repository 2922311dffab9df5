#include "cli/terminal.h"

#include <langinfo.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "format/clock.h"

enum {
    USUAL_WIDTH = 100,
    NARROWEST = 60
};

static bool utf8_locale;

void pl_terminal_init(void)
{
    /* Only the character set: numbers are written the same way everywhere. */
    locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    utf8_locale = locale && pl_equal(nl_langinfo_l(CODESET, locale), "UTF-8");
    if (locale)
        freelocale(locale);
}

struct pl_screen pl_screen_of(FILE *file)
{
    struct pl_screen screen = {
        .file = file, .is_terminal = isatty(fileno(file)), .width = USUAL_WIDTH};
    const char *no_colour = getenv("NO_COLOR");
    const char *type = getenv("TERM");
    screen.colour =
        screen.is_terminal && !(no_colour && *no_colour) && !(type && pl_equal(type, "dumb"));
    screen.unicode = screen.is_terminal && utf8_locale;
    struct winsize size;
    if (screen.is_terminal && ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col)
        screen.width = PL_MAX(size.ws_col, NARROWEST);
    return screen;
}

static void put_harmless(FILE *file, const char *text, const char *end)
{
    for (size_t length; text < end; text += length) {
        const uint8_t *bytes = (const uint8_t *)text;
        length = pl_utf8_length(text);
        bool control = bytes[0] < ' ' || bytes[0] == 0x7f ||
                       (length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0);
        if (length && !control)
            fwrite(text, 1, length, file);
        else
            fputc(bytes[0] == '\t' || bytes[0] == '\n' ? ' ' : '?', file);
        length = PL_MAX(length, 1);
    }
}

static void put_styled(const struct pl_screen *screen, enum pl_style style, const char *text,
                       const char *end)
{
    /* Blue, orange, sky blue and purple stay apart for colour-blind readers. */
    static const char *const codes[] = {"",         "1",        "2",        "38;5;32",
                                        "38;5;208", "38;5;117", "38;5;175", "1;38;5;208"};
    bool coloured = screen->colour && style != PL_STYLE_PLAIN && end > text;
    if (coloured)
        fprintf(screen->file, "\033[%sm", codes[style]);
    put_harmless(screen->file, text, end);
    if (coloured)
        fputs("\033[0m", screen->file);
}

void pl_print(const struct pl_screen *screen, enum pl_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *text = pl_format_list(format, arguments);
    va_end(arguments);
    size_t leading = strspn(format, "\n");
    size_t trailing = 0;
    for (size_t length = strlen(format);
         leading + trailing < length && format[length - 1 - trailing] == '\n';)
        trailing++;
    const char *end = text + strlen(text) - trailing;
    fwrite(text, 1, leading, screen->file);
    put_styled(screen, style, text + leading, end);
    fputs(end, screen->file);
}

void pl_print_wrapped(const struct pl_screen *screen, enum pl_style style, unsigned indent,
                      const char *text)
{
    size_t room = screen->is_terminal ? PL_MIN(screen->width, 120) - indent - 1 : SIZE_MAX;
    while (strlen(text) > room) {
        const char *space = memrchr(text, ' ', room);
        if (!space && !(space = strchr(text, ' ')))
            break;
        put_styled(screen, style, text, space);
        fprintf(screen->file, "\n%*s", (int)indent, "");
        text = space + 1;
    }
    pl_print(screen, style, "%s\n", text);
}

void pl_print_bar(const struct pl_screen *screen, enum pl_style style, unsigned cells)
{
    static const char *const glyphs[][2] = {[PL_STYLE_FAINT] = {" ", "·"},
                                            [PL_STYLE_COMPUTING] = {"#", "█"},
                                            [PL_STYLE_WAITING] = {"=", "▒"},
                                            [PL_STYLE_TRANSFERRING] = {"-", "░"},
                                            [PL_STYLE_IO] = {"_", "▁"}};
    PL_AUTO_BUFFER bar = {0};
    for (unsigned i = 0; i < cells; i++)
        pl_buffer_printf(&bar, "%s", glyphs[style][screen->unicode]);
    pl_print(screen, style, "%s", pl_buffer_text(&bar));
}

static const char *next_character(const char *text)
{
    size_t length = pl_utf8_length(text);
    return text + PL_MAX(length, 1);
}

unsigned pl_text_width(const char *text)
{
    unsigned width = 0;
    for (; *text; text = next_character(text))
        width++;
    return width;
}

char *pl_shorten(const char *text, unsigned width)
{
    unsigned whole = pl_text_width(text);
    if (whole <= width || width < 8)
        return pl_copy_text(text);
    const char *head_end = text;
    for (unsigned i = 0; i < (width - 3) / 3; i++)
        head_end = next_character(head_end);
    const char *tail = head_end;
    for (unsigned i = 0; i < whole - width + 3; i++)
        tail = next_character(tail);
    return pl_format("%.*s...%s", (int)(head_end - text), text, tail);
}

char *pl_shorten_list(const char *list, unsigned width)
{
    const char *last = strrchr(list, ',');
    if (strlen(list) <= width || !last || last == strchr(list, ','))
        return pl_copy_text(list);
    size_t room = pl_excess(width, strlen(",...") + strlen(last));
    const char *end = memrchr(list, ',', room + 1) ?: strchr(list, ',');
    return pl_format("%.*s,...%s", (int)(end - list), list, last);
}

char *pl_shorten_end(const char *text, unsigned width)
{
    if (pl_text_width(text) <= width)
        return pl_copy_text(text);
    const char *end = text;
    for (unsigned i = 3; i < width; i++)
        end = next_character(end);
    return pl_format("%.*s...", (int)(end - text), text);
}

char *pl_shorten_name(const char *text, unsigned width)
{
    enum {
        SHORTEST_NAME = 10
    };
    if (pl_text_width(text) <= width)
        return pl_copy_text(text);
    const char *in = strstr(text, " in ");
    size_t kept = in ? (size_t)(in - text) + strlen(" in ") : strspn(text, " ");
    if (kept + SHORTEST_NAME > width)
        kept = in ? 0 : pl_excess(width, SHORTEST_NAME);
    const char *name = text + kept + strspn(text + kept, " ");
    unsigned room = width - (unsigned)kept;
    for (const char *scope; (kept || !in) && pl_text_width(name) > room &&
                            (scope = strstr(name, "::")) &&
                            !memchr(name, '<', (size_t)(scope - name));)
        name = scope + strlen("::");
    PL_AUTO_FREE char *short_name = pl_shorten(name, room);
    return pl_format("%.*s%s", (int)kept, text, short_name);
}

void pl_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *text = pl_format_list(format, arguments);
    va_end(arguments);
    pl_end_progress();
    /* In one write, since other ranks may be speaking too. */
    PL_AUTO_FREE char *line = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&line, &size);
    if (!memory)
        pl_out_of_memory();
    pl_print(&(struct pl_screen){.file = memory}, PL_STYLE_PLAIN, "parlens: %s\n", text);
    fclose(memory);
    fputs(line, stderr);
    fflush(stderr);
}

static struct {
    int64_t due_ns;
    bool line_is_open;
} progress;

void pl_show_progress(const char *stage, double share)
{
    bool is_terminal = isatty(STDERR_FILENO);
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    if (!progress.due_ns)
        progress.due_ns = now + (is_terminal ? 500000000 : 10000000000);
    if (now < progress.due_ns)
        return;
    progress.due_ns = now + (is_terminal ? 100000000 : 10000000000);
    progress.line_is_open = is_terminal;
    fprintf(stderr, "parlens: %-20s %3.0f%%%c", stage, 100 * PL_MAX(PL_MIN(share, 1), 0),
            is_terminal ? '\r' : '\n');
    fflush(stderr);
}

void pl_end_progress(void)
{
    if (progress.line_is_open)
        fprintf(stderr, "%40s\r", "");
    progress.line_is_open = false;
}
