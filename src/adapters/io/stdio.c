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

/* Bytes that ungetc has put back, and that were counted before. C++'s cin does that all the time.
 */
static PL_TLS struct {
    uint32_t file, count;
} put_back;

PL_HOT int64_t newly_read(uint32_t file, int64_t read)
{
    if (PL_LIKELY(read <= 0 || put_back.file != file))
        return read;
    uint32_t again = (uint32_t)PL_MIN(read, (int64_t)put_back.count);
    put_back.count -= again;
    return read - again;
}

/* `read` and `written` are expressions in `result`. */
#define USE_STREAM(name, stream, is_buffered, real_call, read, written) \
    USE_FILE(name, file_of(stream), is_buffered, real_call, read, written)

#define USE_FILE(name, number, is_buffered, real_call, read, written)                        \
    PL_FILE_CALL_TYPE(name);                                                                 \
    uint32_t file = number;                                                                  \
    if (!file) {                                                                             \
        pl_pass_line(&type, PL_FRAME);                                                       \
        return real_call;                                                                    \
    }                                                                                        \
    struct pl_file_call call = {0};                                                          \
    if (!(is_buffered))                                                                      \
        call = pl_begin_file_call(&type, PL_FRAME, file);                                    \
    __auto_type result = real_call;                                                          \
    if (call.file)                                                                           \
        pl_end_file_call(&call, newly_read(file, (int64_t)(read)), (int64_t)(written));      \
    else                                                                                     \
        tally(&type, PL_FRAME, file, newly_read(file, (int64_t)(read)), (int64_t)(written)); \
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
GETC(fgetc_unlocked, "fgetc")
GETC(getc_unlocked, "getc")
PUTC(fputc_unlocked, "fputc")
PUTC(putc_unlocked, "putc")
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

PL_FILE_WRAPPER(int, getchar, void)
{
    USE_STREAM("getchar", stdin, unread(stdin), real_getchar()(), result != EOF, 0);
}

PL_FILE_WRAPPER(int, ungetc, int letter, FILE *stream)
{
    int result = real_ungetc()(letter, stream);
    uint32_t file = result == EOF ? 0 : file_of(stream);
    if (file) {
        put_back.count = put_back.file == file ? put_back.count + 1 : 1;
        put_back.file = file;
    }
    return result;
}

/* Formatting takes long enough to be timed. */

/* NOLINTBEGIN(clang-analyzer-valist.Unterminated): the cleanup ends them */
static void end_arguments(va_list *arguments)
{
    va_end(*arguments);
}

#define FURTHER_ARGUMENTS                        \
    va_list arguments PL_CLEANUP(end_arguments); \
    va_start(arguments, format)

#define VPRINTF(symbol, name, number, arguments_, ...)                        \
    PL_FILE_WRAPPER(int, symbol, __VA_ARGS__, va_list arguments)              \
    {                                                                         \
        USE_FILE(name, number, false, real_##symbol() arguments_, 0, result); \
    }

VPRINTF(vfprintf, "vfprintf", file_of(stream), (stream, format, arguments), FILE *stream,
        const char *format)
VPRINTF(vprintf, "vprintf", file_of(stdout), (format, arguments), const char *format)
VPRINTF(vdprintf, "vdprintf", pl_file_in_use(to), (to, format, arguments), int to,
        const char *format)
VPRINTF(__vfprintf_chk, "vfprintf", file_of(stream), (stream, flag, format, arguments),
        FILE *stream, int flag, const char *format)
VPRINTF(__vprintf_chk, "vprintf", file_of(stdout), (flag, format, arguments), int flag,
        const char *format)
VPRINTF(__vdprintf_chk, "vdprintf", pl_file_in_use(to), (to, flag, format, arguments), int to,
        int flag, const char *format)

#define PRINTF(symbol, name, number, real_call, ...)                \
    PL_EXPORT int wrap_##symbol(__VA_ARGS__, ...) __asm__(#symbol); \
    PL_EXPORT int wrap_##symbol(__VA_ARGS__, ...)                   \
    {                                                               \
        FURTHER_ARGUMENTS;                                          \
        USE_FILE(name, number, false, real_call, 0, result);        \
    }

PRINTF(fprintf, "fprintf", file_of(stream), real_vfprintf()(stream, format, arguments),
       FILE *stream, const char *format)
PRINTF(printf, "printf", file_of(stdout), real_vfprintf()(stdout, format, arguments),
       const char *format)
PRINTF(dprintf, "dprintf", pl_file_in_use(to), real_vdprintf()(to, format, arguments), int to,
       const char *format)
PRINTF(__fprintf_chk, "fprintf", file_of(stream),
       real___vfprintf_chk()(stream, flag, format, arguments), FILE *stream, int flag,
       const char *format)
PRINTF(__printf_chk, "printf", file_of(stdout),
       real___vfprintf_chk()(stdout, flag, format, arguments), int flag, const char *format)
PRINTF(__dprintf_chk, "dprintf", pl_file_in_use(to),
       real___vdprintf_chk()(to, flag, format, arguments), int to, int flag, const char *format)

/* A scan does not say how much it took, and asking for the position is a system call. So a scan for
 * numbers, which are shorter than a buffer, is followed by the buffer's pointers. */
struct scan {
    const char *next, *end; /* NULL if it is followed by the position */
    int64_t position;
};

static int64_t position_of(FILE *stream)
{
    PL_KEEP_ERRNO;
    return ftello(stream);
}

static struct scan begin_scan(FILE *stream, const char *format)
{
    enum {
        AMPLE = 64
    };
    if (!file_of(stream))
        return (struct scan){0};
    return unread(stream) >= AMPLE && format && !strpbrk(format, "sScC[")
               ? (struct scan){stream->_IO_read_ptr, stream->_IO_read_end}
               : (struct scan){.position = position_of(stream)};
}

static int64_t bytes_scanned(FILE *stream, struct scan scan)
{
    if (!scan.next)
        return position_of(stream) - scan.position;
    const char *next = stream->_IO_read_ptr;
    bool was_refilled = next < scan.next || stream->_IO_read_end != scan.end;
    return was_refilled ? (scan.end - scan.next) + (next - stream->_IO_read_base)
                        : next - scan.next;
}

#define SCAN(name, prefix, stream)                                                       \
    struct scan scan = begin_scan(stream, format);                                       \
    USE_STREAM(name, stream, false, real_##prefix##vfscanf()(stream, format, arguments), \
               bytes_scanned(stream, scan), 0)

#define SCANF(prefix, name, stream, ...)                                        \
    PL_EXPORT int wrap_##prefix##name(__VA_ARGS__, ...) __asm__(#prefix #name); \
    PL_EXPORT int wrap_##prefix##name(__VA_ARGS__, ...)                         \
    {                                                                           \
        FURTHER_ARGUMENTS;                                                      \
        SCAN(#name, prefix, stream);                                            \
    }

#define FSCANF(prefix)                                                                         \
    PL_FILE_WRAPPER(int, prefix##vfscanf, FILE *stream, const char *format, va_list arguments) \
    {                                                                                          \
        SCAN("vfscanf", prefix, stream);                                                       \
    }                                                                                          \
    SCANF(prefix, fscanf, stream, FILE *stream, const char *format)                            \
    SCANF(prefix, scanf, stdin, const char *format)

FSCANF()
FSCANF(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
FSCANF(__isoc23_)
#endif
/* NOLINTEND(clang-analyzer-valist.Unterminated) */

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
