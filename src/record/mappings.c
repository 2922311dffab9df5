#include "record/mappings.h"

#include <fcntl.h>

#include "base/text.h"
#include "record/guest.h"

/* "start-end rwxp offset major:minor inode path" */
struct line {
    uintptr_t start, end, offset;
    uint64_t inode;
    bool executable;
    char *path;
};

/* Reads digits, and steps over the one character behind them. */
static uint64_t take_number(char **text, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t value = 0;
    for (const char *digit; **text && (digit = memchr(digits, **text, base)); (*text)++)
        value = value * base + (uint64_t)(digit - digits);
    *text += **text != '\0';
    return value;
}

static struct line parse_line(char *text)
{
    struct line line = {0};
    line.start = take_number(&text, 16);
    line.end = take_number(&text, 16);
    line.executable = strnlen(text, 5) == 5 && text[2] == 'x';
    text += strnlen(text, 5);
    line.offset = take_number(&text, 16);
    take_number(&text, 16);
    take_number(&text, 16);
    line.inode = take_number(&text, 10);
    line.path = text + strspn(text, " ");
    static const char deleted[] = " (deleted)";
    if (pl_ends_with(line.path, deleted))
        line.path[strlen(line.path) - strlen(deleted)] = '\0';
    return line;
}

static bool search(int descriptor, uintptr_t address, struct pl_mapping *out)
{
    struct line file = {0};
    size_t held = 0;
    for (long got;
         (got = pl_raw_read(descriptor, out->lines + held, sizeof out->lines - held)) > 0;) {
        char *next = out->lines;
        char *end = out->lines + held + got;
        for (char *newline; (newline = memchr(next, '\n', (size_t)(end - next)));
             next = newline + 1) {
            *newline = '\0';
            struct line line = parse_line(next);
            /* In a small file, a later segment may start within the first page too. */
            bool continues = line.inode && line.inode == file.inode && line.start == file.end;
            if (line.offset == 0 && *line.path && !continues)
                file = line;
            file.end = line.end;
            if (address >= line.end)
                continue;
            out->start = line.start;
            out->end = line.end;
            out->file_start = *line.path && line.inode == file.inode ? file.start : 0;
            *stpncpy(out->path, line.path, sizeof out->path - 1) = '\0';
            return address >= line.start && line.executable;
        }
        held = (size_t)(end - next);
        memmove(out->lines, next, held);
    }
    return false;
}

bool pl_find_code_mapping(uintptr_t address, struct pl_mapping *out)
{
    int descriptor = pl_raw_open("/proc/thread-self/maps", O_RDONLY);
    bool found = descriptor >= 0 && search(descriptor, address, out);
    pl_raw_close(descriptor);
    return found;
}
