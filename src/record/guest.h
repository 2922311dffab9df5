/* Tools for code that runs inside the measured program.
 *
 * Such code never exits, prints, or changes errno. It may run in a signal handler, so it takes
 * memory from the kernel and not from malloc. It keeps no descriptor, which the program might
 * close, and it avoids libc's file functions, at which a thread can be cancelled. */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/compiler.h"

#define PL_TLS _Thread_local __attribute__((tls_model("initial-exec")))

static inline void pl_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Gives errno its present value back at the end of the scope. */
#define PL_KEEP_ERRNO \
    const int kept_errno PL_CLEANUP(pl_restore_errno) __attribute__((unused)) = errno

/* value * times / over. Floating point would set the program's flags, or spring its traps. */
static inline uint64_t pl_scale(uint64_t value, uint64_t times, uint64_t over)
{
    return (uint64_t)((unsigned __int128)value * times / PL_MAX(over, 1));
}

/* As mmap, but NULL on failure. This and the next two go past libc, where MPI libraries put hooks
 * that take locks, and that a signal handler must not run. */
void *pl_raw_map(void *address, size_t size, int protection, int flags, int descriptor,
                 off_t offset);

/* Zeroed pages, or NULL. */
void *pl_pages_get(size_t size);
void pl_pages_put(void *pages, size_t size);

/* Blocks of one size that ended threads leave for new ones, which so need no page faults. */
struct pl_spares {
    _Atomic(void *) at[8];
};

/* NULL if there is none. A block comes as it was given. */
void *pl_spare_take(struct pl_spares *spares);
void pl_spare_give(struct pl_spares *spares, void *pages, size_t size);

/* Memory that is given back all at once. A zeroed arena is empty. */
struct pl_arena {
    struct pl_arena_chunk *chunks;
    size_t used, total;
};

/* Zeroed, and aligned for any record; NULL if there is no memory. */
void *pl_arena_get(struct pl_arena *arena, size_t size);
void pl_arena_release(struct pl_arena *arena);

/* For short sections. A signal handler may take one only if its thread cannot be holding it. */
struct pl_lock {
    atomic_bool held;
};

void pl_lock_slowly(struct pl_lock *lock);

static inline void pl_lock(struct pl_lock *lock)
{
    if (PL_UNLIKELY(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        pl_lock_slowly(lock);
}

static inline void pl_unlock(struct pl_lock *lock)
{
    atomic_store_explicit(&lock->held, false, memory_order_release);
}

int pl_raw_open(const char *path, int flags);
long pl_raw_read(int descriptor, void *out, size_t size);
void pl_raw_close(int descriptor);

/* Whether the aligned word at the address can be read. One system call. */
bool pl_is_readable(uintptr_t address);

/* The function that the program would call without this library. */
void *pl_next_function(const char *name);

/* Declares `next_NAME()`, which returns that function. It is looked up before main, because dlsym
 * is not safe in signal handlers and clears the program's dlerror. */
#define PL_NEXT_FUNCTION(name)                                           \
    static __typeof__(name) *next_##name(void)                           \
    {                                                                    \
        static void *_Atomic found;                                      \
        if (!found)                                                      \
            found = pl_next_function(#name);                             \
        return (__typeof__(name) *)found;                                \
    }                                                                    \
    __attribute__((constructor(101))) static void find_next_##name(void) \
    {                                                                    \
        next_##name();                                                   \
    }
