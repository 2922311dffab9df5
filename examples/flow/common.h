/* What all versions of all applications share. */
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The same machine code in each version, wherever it is called from. */
#define KERNEL __attribute__((noinline, unused, aligned(64))) static

__attribute__((format(printf, 1, 2))) static inline _Noreturn void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(2);
}

/* Zeroed. */
static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        refuse("out of memory");
    return memory;
}

static inline int read_count(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > 1 << 30)
        refuse("%s is no positive number", text);
    return (int)count;
}

/* The whole file, with a zero after it. */
static inline char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    long length = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    if (length < 0 || fseek(file, 0, SEEK_SET) != 0)
        refuse("cannot read %s", path);
    char *text = allocate((size_t)length + 1, 1);
    *size = fread(text, 1, (size_t)length, file);
    fclose(file);
    return text;
}

/* Where a part of `total` things begins. */
static inline int part_start(int total, int parts, int part)
{
    return (int)((long)total * part / parts);
}
