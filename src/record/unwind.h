/* Walks a thread's own stack. Every read is checked, so a wrong table cuts the path short and no
 * more. Safe in a signal handler; the caller must be busy (PL_BUSY). May change errno. */
#pragma once

#include <ucontext.h>

#include "control/host.h"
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

/* A stack that was seen once, innermost frame first. It lasts as long as the process. */
struct pl_context {
    uint64_t hash;
    struct pl_context *next;
    size_t depth;
    uint64_t frames[];
};

/* Where the work that a thread is doing came from. Frames that lie above the one whose frame
 * address is in `*limit` are replaced by the context; all of them, if that is 0. */
struct pl_origin {
    const struct pl_context *context; /* NULL if the stack is the whole path */
    const uintptr_t *limit;
};

enum {
    PL_MAX_OPEN_REGIONS = 32
};

/* A region shows as a frame, inside the innermost function that has run since it began. */
struct pl_open_regions {
    uintptr_t key; /* tells sets of them apart; 0 until the thread has had one */
    size_t count;
    struct pl_open_region {
        const struct pl_context *begun_at;
        uint32_t module;
        uint32_t outside; /* how many of those frames lay outside it in the latest walk */
        const struct pl_region *region;
    } at[PL_MAX_OPEN_REGIONS];
};

/* A thread's working memory, and the result of its latest walk. */
struct pl_unwinder {
    struct pl_origin origin;
    struct pl_open_regions regions;
    uintptr_t script_key; /* stands in the checks for the interpreter's frames */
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
void pl_unwind_context(struct pl_unwinder *unwinder, const ucontext_t *context,
                       const void *wrapper);

static inline void pl_unwind_here(struct pl_unwinder *unwinder, const void *wrapper)
{
    pl_unwind_context(unwinder, NULL, wrapper);
}

/* These leave the latest walk as it is, and give as many frames as control/host.h allows. The
 * context may be NULL, for here. */
size_t pl_unwind_callers(struct pl_unwinder *unwinder, const ucontext_t *context, uintptr_t *out);
size_t pl_unwind_registers(struct pl_unwinder *unwinder, struct pl_program_frame *out);
