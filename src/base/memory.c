#include "base/memory.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Weak, since libparlens-live must outlast it. */
__attribute__((weak)) void pl_out_of_memory(void)
{
    fputs("parlens: out of memory; try a machine with more, or a lower --trace-limit\n", stderr);
    _exit(2);
}

static void *require(void *memory)
{
    if (!memory)
        pl_out_of_memory();
    return memory;
}

void *pl_alloc(size_t count, size_t size)
{
    return require(calloc(count ? count : 1, size ? size : 1));
}

void *pl_resize(void *memory, size_t count, size_t size)
{
    return require(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *pl_copy_text(const char *text)
{
    return require(strdup(text));
}

char *pl_copy_span(const char *text, size_t length)
{
    return require(strndup(text, length));
}

char *pl_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return require(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *pl_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = pl_format_list(format, arguments);
    va_end(arguments);
    return text;
}
