/* Walks a thread's own stack. Every read is checked, so a wrong table cuts the path short and no
 * more. Safe in a signal handler; the caller must be busy (PL_BUSY). May change errno. */
#pragma once

#include <ucontext.h>

#include "format/records.h"
#include "record/frame_rule.h"

enum {
    PL_MAX_CHECKS = 2 * PL_MAX_FRAMES,
    PL_CACHED_RULES = 2048
};

/* A word of the stack that the path depends on. */
struct pl_slot_check {
    const uintptr_t *slot;
    uintptr_t value;
};

struct pl_cached_rule {
    uintptr_t address;
    uint64_t frame;
    uint32_t epoch;
    struct pl_frame_rule rule;
};

/* A thread's working memory, and the result of its latest walk. */
struct pl_unwinder {
    size_t depth, check_count;
    bool complete;                  /* the walk reached the outermost frame */
    bool checkable;                 /* the path is the same whenever `checks` hold */
    bool met_wrapper;               /* the wrapper frame that the caller named is on the stack */
    uint64_t frames[PL_MAX_FRAMES]; /* innermost first, without this library's own */
    struct pl_slot_check checks[PL_MAX_CHECKS];
    struct pl_cached_rule rules[PL_CACHED_RULES];
};

/* `wrapper` is the frame address of one of this library's functions, or NULL. The checks cover the
 * frames beyond its caller, innermost first, so that each proves the next one safe to read. */
void pl_unwind_here(struct pl_unwinder *unwinder, const void *wrapper);
void pl_unwind_context(struct pl_unwinder *unwinder, const ucontext_t *context,
                       const void *wrapper);
