/* The calls on descriptors. */
#include <dirent.h>

#include "adapters/io/file_call.h"

#define LIST(...) __VA_ARGS__

/* `read` and `written` are expressions in `result`. */
#define ON_DESCRIPTOR(result_type, symbol, name, parameters, arguments, read, written) \
    PL_FILE_WRAPPER(result_type, symbol, int descriptor LIST parameters)               \
    {                                                                                  \
        PL_FILE_CALL_TYPE(name);                                                       \
        struct pl_file_call call =                                                     \
            pl_begin_file_call(&type, PL_FRAME, pl_file_in_use(descriptor));           \
        result_type result = real_##symbol()(descriptor LIST arguments);               \
        pl_end_file_call(&call, read, written);                                        \
        return result;                                                                 \
    }

/* No such call has more than five arguments, and each is one word. */
#define WORDS (, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e), (, b, c, d, e)
#define EXPAND(macro, ...) macro(__VA_ARGS__)
#define READS(symbol, name) EXPAND(ON_DESCRIPTOR, ssize_t, symbol, name, WORDS, result, 0)
#define WRITES(symbol, name) EXPAND(ON_DESCRIPTOR, ssize_t, symbol, name, WORDS, 0, result)
#define MOVES_NOTHING(symbol, name) EXPAND(ON_DESCRIPTOR, int, symbol, name, WORDS, 0, 0)

READS(read, "read")
READS(__read_chk, "read")
READS(pread, "pread")
READS(pread64, "pread")
READS(__pread_chk, "pread")
READS(__pread64_chk, "pread")
READS(readv, "readv")
READS(preadv, "preadv")
READS(preadv64, "preadv")
READS(preadv2, "preadv2")
READS(preadv64v2, "preadv2")
WRITES(write, "write")
WRITES(pwrite, "pwrite")
WRITES(pwrite64, "pwrite")
WRITES(writev, "writev")
WRITES(pwritev, "pwritev")
WRITES(pwritev64, "pwritev")
WRITES(pwritev2, "pwritev2")
WRITES(pwritev64v2, "pwritev2")
MOVES_NOTHING(fsync, "fsync")
MOVES_NOTHING(fdatasync, "fdatasync")
MOVES_NOTHING(ftruncate, "ftruncate")
MOVES_NOTHING(ftruncate64, "ftruncate")
MOVES_NOTHING(posix_fallocate, "posix_fallocate")
MOVES_NOTHING(posix_fallocate64, "posix_fallocate")
MOVES_NOTHING(fallocate, "fallocate")
MOVES_NOTHING(fallocate64, "fallocate")

#define COPIES(symbol, name, source, target)                                             \
    PL_FILE_WRAPPER(ssize_t, symbol, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, \
                    uintptr_t e, uintptr_t f)                                            \
    {                                                                                    \
        PL_FILE_CALL_TYPE(name);                                                         \
        uint32_t from = pl_file_in_use((int)(source));                                   \
        uint32_t to = pl_file_in_use((int)(target));                                     \
        struct pl_file_call call = pl_begin_file_call(&type, PL_FRAME, from | to);       \
        ssize_t result = real_##symbol()(a, b, c, d, e, f);                              \
        pl_end_copying(&call, from, to, result);                                         \
        return result;                                                                   \
    }

COPIES(sendfile, "sendfile", b, a)
COPIES(sendfile64, "sendfile", b, a)
COPIES(copy_file_range, "copy_file_range", a, c)
COPIES(splice, "splice", a, c)

#define OPENS(symbol, name, path, flags)                                                     \
    PL_FILE_WRAPPER(int, symbol, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)         \
    {                                                                                        \
        PL_FILE_CALL_TYPE(name);                                                             \
        struct pl_file_call call = pl_begin_opening(                                         \
            &type, PL_FRAME,                                                                 \
            (flags)&O_DIRECTORY && ((flags)&O_TMPFILE) != O_TMPFILE ? NULL                   \
                                                                    : (const char *)(path)); \
        int descriptor = real_##symbol()(a, b, c, d);                                        \
        pl_end_opening(&call, descriptor);                                                   \
        return descriptor;                                                                   \
    }

OPENS(open, "open", a, b)
OPENS(open64, "open", a, b)
OPENS(__open_2, "open", a, b)
OPENS(__open64_2, "open", a, b)
OPENS(openat, "openat", b, c)
OPENS(openat64, "openat", b, c)
OPENS(__openat_2, "openat", b, c)
OPENS(__openat64_2, "openat", b, c)
OPENS(creat, "creat", a, 0)
OPENS(creat64, "creat", a, 0)

/* A descriptor that has not been used is not looked into now. */
PL_FILE_WRAPPER(int, close, int descriptor)
{
    PL_FILE_CALL_TYPE("close");
    bool is_known = (unsigned)descriptor < PL_KNOWN_DESCRIPTORS && pl_known_files[descriptor];
    struct pl_file_call call =
        pl_begin_file_call(&type, PL_FRAME, is_known ? pl_file_in_use(descriptor) : 0);
    pl_forget_descriptor(descriptor);
    int result = real_close()(descriptor);
    pl_end_file_call(&call, 0, 0);
    return result;
}

/* These only change what a descriptor stands for. */

PL_FILE_WRAPPER(int, dup2, int old, int new)
{
    int result = real_dup2()(old, new);
    pl_forget_descriptor(new);
    return result;
}

PL_FILE_WRAPPER(int, dup3, int old, int new, int flags)
{
    int result = real_dup3()(old, new, flags);
    pl_forget_descriptor(new);
    return result;
}

PL_FILE_WRAPPER(int, closedir, DIR *directory)
{
    if (directory)
        pl_forget_descriptor(dirfd(directory));
    return real_closedir()(directory);
}

#if __GLIBC_PREREQ(2, 34)
PL_FILE_WRAPPER(int, close_range, unsigned first, unsigned last, int flags)
{
    pl_forget_descriptors(first, last);
    return real_close_range()(first, last, flags);
}

PL_FILE_WRAPPER(void, closefrom, int first)
{
    pl_forget_descriptors((unsigned)PL_MAX(first, 0), UINT_MAX);
    real_closefrom()(first);
}
#endif
