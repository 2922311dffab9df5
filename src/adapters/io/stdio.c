/* The calls on streams. One that the stream's buffer can serve is only counted, as it takes less
 * time than reading the clock would. Bytes count when the program hands them over or gets them. */
#include <stdarg.h>
#include <stdio.h>

#include "adapters/io/file_call.h"
#include "record/tally.h"

/* A stream in memory has a descriptor below 0. */
PL_HOT uint32_t file_of(const FILE *stream)
{
    return stream ? pl_file_in_use(stream->_fileno) : 0;
}

/* These are hints, since another thread may hold the stream. */
PL_HOT size_t unread(const FILE *stream)
{
    return pl_excess((uintptr_t)stream->_IO_read_end, (uintptr_t)stream->_IO_read_ptr);
}

PL_HOT size_t room(const FILE *stream)
{
    return pl_excess((uintptr_t)stream->_IO_write_end, (uintptr_t)stream->_IO_write_ptr);
}

PL_HOT void tally(const struct pl_call_type *type, const void *frame, uint32_t file, int64_t read,
                  int64_t written)
{
    struct pl_thread *thread = pl_thread_at_work();
    struct pl_site *site = thread ? pl_tally_site(thread, type, frame) : NULL;
    if (!site)
        return;
    if (PL_UNLIKELY(site->tallied_file.tag != (int32_t)file)) {
        if (site->tallied)
            pl_flush_tallies(thread);
        site->tallied_file = (struct pl_op){.code = PL_OP_FILE, .tag = (int32_t)file};
    }
    site->tallied_file.bytes += (uint64_t)PL_MAX(read, 0);
    site->tallied_file.extra += (uint64_t)PL_MAX(written, 0);
    pl_tally(thread, site);
}

/* `read` and `written` are expressions in `result`. */
#define USE_STREAM(name, stream, is_buffered, real_call, read, written)    \
    PL_FILE_CALL_TYPE(name);                                               \
    uint32_t file = file_of(stream);                                       \
    if (!file)                                                             \
        return real_call;                                                  \
    struct pl_file_call call = {0};                                        \
    if (!(is_buffered))                                                    \
        call = pl_begin_file_call(&type, PL_FRAME, file);                  \
    __auto_type result = real_call;                                        \
    if (call.file)                                                         \
        pl_end_file_call(&call, (int64_t)(read), (int64_t)(written));      \
    else                                                                   \
        tally(&type, PL_FRAME, file, (int64_t)(read), (int64_t)(written)); \
    return result

#define FREAD(symbol)                                                                           \
    PL_FILE_WRAPPER(size_t, symbol, void *to, size_t size, size_t count, FILE *stream)          \
    {                                                                                           \
        USE_STREAM("fread", stream, size *count <= unread(stream),                              \
                   real_##symbol()(to, size, count, stream), result * size, 0);                 \
    }                                                                                           \
    PL_FILE_WRAPPER(size_t, __##symbol##_chk, void *to, size_t most, size_t size, size_t count, \
                    FILE *stream)                                                               \
    {                                                                                           \
        USE_STREAM("fread", stream, size *count <= unread(stream),                              \
                   real___##symbol##_chk()(to, most, size, count, stream), result * size, 0);   \
    }

#define FWRITE(symbol)                                                                         \
    PL_FILE_WRAPPER(size_t, symbol, const void *from, size_t size, size_t count, FILE *stream) \
    {                                                                                          \
        USE_STREAM("fwrite", stream, size *count <= room(stream),                              \
                   real_##symbol()(from, size, count, stream), 0, result * size);              \
    }

PL_HOT bool has_line(const FILE *stream, int end)
{
    const char *next = stream->_IO_read_ptr;
    /* Only one thread's view of the two pointers is sure to be of one buffer. */
    return !pl_recorder.has_threads && unread(stream) && memchr(next, end, unread(stream));
}

#define FGETS(symbol)                                                                            \
    PL_FILE_WRAPPER(char *, symbol, char *to, int size, FILE *stream)                            \
    {                                                                                            \
        USE_STREAM("fgets", stream, has_line(stream, '\n'), real_##symbol()(to, size, stream),   \
                   result ? strlen(to) : 0, 0);                                                  \
    }                                                                                            \
    PL_FILE_WRAPPER(char *, __##symbol##_chk, char *to, size_t most, int size, FILE *stream)     \
    {                                                                                            \
        USE_STREAM("fgets", stream, has_line(stream, '\n'),                                      \
                   real___##symbol##_chk()(to, most, size, stream), result ? strlen(to) : 0, 0); \
    }

#define FPUTS(symbol)                                                                            \
    PL_FILE_WRAPPER(int, symbol, const char *text, FILE *stream)                                 \
    {                                                                                            \
        USE_STREAM("fputs", stream, strlen(text) <= room(stream), real_##symbol()(text, stream), \
                   0, result < 0 ? 0 : strlen(text));                                            \
    }

#define GETC(symbol, name)                                                                   \
    PL_FILE_WRAPPER(int, symbol, FILE *stream)                                               \
    {                                                                                        \
        USE_STREAM(name, stream, unread(stream), real_##symbol()(stream), result != EOF, 0); \
    }

#define PUTC(symbol, name)                                                                         \
    PL_FILE_WRAPPER(int, symbol, int letter, FILE *stream)                                         \
    {                                                                                              \
        USE_STREAM(name, stream, room(stream), real_##symbol()(letter, stream), 0, result != EOF); \
    }

#define GETDELIM(symbol, name)                                                                    \
    PL_FILE_WRAPPER(ssize_t, symbol, char **line, size_t *size, int end, FILE *stream)            \
    {                                                                                             \
        USE_STREAM(name, stream, has_line(stream, end), real_##symbol()(line, size, end, stream), \
                   result, 0);                                                                    \
    }

#define FFLUSH(symbol)                                                      \
    PL_FILE_WRAPPER(int, symbol, FILE *stream)                              \
    {                                                                       \
        USE_STREAM("fflush", stream, false, real_##symbol()(stream), 0, 0); \
    }

FREAD(fread)
FREAD(fread_unlocked)
FWRITE(fwrite)
FWRITE(fwrite_unlocked)
FGETS(fgets)
FGETS(fgets_unlocked)
FPUTS(fputs)
FPUTS(fputs_unlocked)
GETC(fgetc, "fgetc")
GETC(getc, "getc")
GETC(_IO_getc, "getc")
PUTC(fputc, "fputc")
PUTC(putc, "putc")
PUTC(_IO_putc, "putc")
GETDELIM(getdelim, "getdelim")
GETDELIM(__getdelim, "getline") /* which the headers turn into this */
FFLUSH(fflush)
FFLUSH(fflush_unlocked)

PL_FILE_WRAPPER(ssize_t, getline, char **line, size_t *size, FILE *stream)
{
    USE_STREAM("getline", stream, has_line(stream, '\n'), real_getline()(line, size, stream),
               result, 0);
}

PL_FILE_WRAPPER(int, puts, const char *text)
{
    USE_STREAM("puts", stdout, strlen(text) < room(stdout), real_puts()(text), 0,
               result < 0 ? 0 : strlen(text) + 1);
}

PL_FILE_WRAPPER(int, putchar, int letter)
{
    USE_STREAM("putchar", stdout, room(stdout), real_putchar()(letter), 0, result != EOF);
}

/* Formatting takes long enough to be timed. */

static void end_arguments(va_list *arguments)
{
    va_end(*arguments);
}

#define FURTHER_ARGUMENTS                        \
    va_list arguments PL_CLEANUP(end_arguments); \
    va_start(arguments, format)

PL_FILE_WRAPPER(int, vfprintf, FILE *stream, const char *format, va_list arguments)
{
    USE_STREAM("vfprintf", stream, false, real_vfprintf()(stream, format, arguments), 0, result);
}

PL_FILE_WRAPPER(int, __vfprintf_chk, FILE *stream, int flag, const char *format, va_list arguments)
{
    USE_STREAM("vfprintf", stream, false, real___vfprintf_chk()(stream, flag, format, arguments), 0,
               result);
}

#define PRINTF(symbol, name, stream, real_call, ...)                \
    PL_EXPORT int wrap_##symbol(__VA_ARGS__, ...) __asm__(#symbol); \
    PL_EXPORT int wrap_##symbol(__VA_ARGS__, ...)                   \
    {                                                               \
        FURTHER_ARGUMENTS;                                          \
        USE_STREAM(name, stream, false, real_call, 0, result);      \
    }

PRINTF(fprintf, "fprintf", stream, real_vfprintf()(stream, format, arguments), FILE *stream,
       const char *format)
PRINTF(printf, "printf", stdout, real_vfprintf()(stdout, format, arguments), const char *format)
PRINTF(__fprintf_chk, "fprintf", stream, real___vfprintf_chk()(stream, flag, format, arguments),
       FILE *stream, int flag, const char *format)
PRINTF(__printf_chk, "printf", stdout, real___vfprintf_chk()(stdout, flag, format, arguments),
       int flag, const char *format)

/* A scan does not say how much it took. */
static int64_t position_of(FILE *stream)
{
    PL_KEEP_ERRNO;
    return ftello(stream);
}

#define FSCANF(prefix)                                                                            \
    PL_FILE_WRAPPER(int, prefix##vfscanf, FILE *stream, const char *format, va_list arguments)    \
    {                                                                                             \
        int64_t before = file_of(stream) ? position_of(stream) : 0;                               \
        USE_STREAM("vfscanf", stream, false, real_##prefix##vfscanf()(stream, format, arguments), \
                   position_of(stream) - before, 0);                                              \
    }                                                                                             \
    PL_EXPORT int wrap_##prefix##fscanf(FILE *stream, const char *format,                         \
                                        ...) __asm__(#prefix "fscanf");                           \
    PL_EXPORT int wrap_##prefix##fscanf(FILE *stream, const char *format, ...)                    \
    {                                                                                             \
        FURTHER_ARGUMENTS;                                                                        \
        int64_t before = file_of(stream) ? position_of(stream) : 0;                               \
        USE_STREAM("fscanf", stream, false, real_##prefix##vfscanf()(stream, format, arguments),  \
                   position_of(stream) - before, 0);                                              \
    }

FSCANF()
FSCANF(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
FSCANF(__isoc23_)
#endif

#define FOPEN(symbol)                                                       \
    PL_FILE_WRAPPER(FILE *, symbol, const char *path, const char *mode)     \
    {                                                                       \
        PL_FILE_CALL_TYPE("fopen");                                         \
        struct pl_file_call call = pl_begin_opening(&type, PL_FRAME, path); \
        FILE *stream = real_##symbol()(path, mode);                         \
        pl_end_opening(&call, stream ? stream->_fileno : -1);               \
        return stream;                                                      \
    }

#define FREOPEN(symbol)                                                               \
    PL_FILE_WRAPPER(FILE *, symbol, const char *path, const char *mode, FILE *stream) \
    {                                                                                 \
        PL_FILE_CALL_TYPE("freopen");                                                 \
        struct pl_file_call call = pl_begin_opening(&type, PL_FRAME, path);           \
        pl_forget_descriptor(stream->_fileno);                                        \
        stream = real_##symbol()(path, mode, stream);                                 \
        pl_end_opening(&call, stream ? stream->_fileno : -1);                         \
        return stream;                                                                \
    }

FOPEN(fopen)
FOPEN(fopen64)
FREOPEN(freopen)
FREOPEN(freopen64)

PL_FILE_WRAPPER(int, fclose, FILE *stream)
{
    PL_FILE_CALL_TYPE("fclose");
    int descriptor = stream ? stream->_fileno : -1;
    uint32_t file = file_of(stream);
    /* A killed run then has all that went into a file that was closed. */
    if (file)
        pl_flush_tallies(pl_this_thread);
    struct pl_file_call call = pl_begin_file_call(&type, PL_FRAME, file);
    pl_forget_descriptor(descriptor);
    int result = real_fclose()(stream);
    pl_end_file_call(&call, 0, 0);
    return result;
}

PL_FILE_WRAPPER(int, pclose, FILE *stream)
{
    pl_forget_descriptor(stream ? stream->_fileno : -1);
    return real_pclose()(stream);
}
