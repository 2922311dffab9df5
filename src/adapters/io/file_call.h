/* Records a call on a file. Those that the C library or a runtime makes for a recorded call do not
 * come here, or come while the thread is in that call, so each byte is counted once. */
#pragma once

#include "record/call.h"
#include "record/files.h"
#include "record/points.h"

struct pl_file_call {
    struct pl_call call; /* its thread is NULL unless it is being recorded */
    uint32_t file;
};

#define PL_FILE_CALL_TYPE(name) static const struct pl_call_type type = {name, PL_KIND_IO, PL_LOCAL}

/* Declares a wrapper under any name, free of what the headers make of it; and `real_NAME()`. */
#define PL_FILE_WRAPPER(result, name, ...)                               \
    PL_EXPORT result wrap_##name(__VA_ARGS__) __asm__(#name);            \
    static __typeof__(wrap_##name) *real_##name(void)                    \
    {                                                                    \
        static void *_Atomic found;                                      \
        if (PL_UNLIKELY(!found))                                         \
            found = pl_next_function(#name);                             \
        return (__typeof__(wrap_##name) *)found;                         \
    }                                                                    \
    __attribute__((constructor(101))) static void find_real_##name(void) \
    {                                                                    \
        real_##name();                                                   \
    }                                                                    \
    PL_EXPORT result wrap_##name(__VA_ARGS__)

/* 0 unless the calling thread's use of the descriptor is to be recorded. */
PL_HOT uint32_t pl_file_in_use(int descriptor)
{
    return pl_thread_at_work() ? pl_file_of(descriptor) : 0;
}

/* With a file of 0, these record nothing. A result below 0 counts no bytes. */
struct pl_file_call pl_begin_file_call(const struct pl_call_type *type, const void *frame,
                                       uint32_t file);
void pl_end_file_call(struct pl_file_call *call, int64_t read, int64_t written);

/* For a call in which the kernel moves the bytes. One of the two files may be 0. */
void pl_end_copying(struct pl_file_call *call, uint32_t from, uint32_t to, int64_t bytes);

/* For a call that opens a file, and gives a descriptor or -1. */
struct pl_file_call pl_begin_opening(const struct pl_call_type *type, const void *frame,
                                     const char *path);
void pl_end_opening(struct pl_file_call *call, int descriptor);

void pl_forget_descriptor(int descriptor);
