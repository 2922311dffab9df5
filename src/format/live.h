/* The live file: memory that a measured process shares with its keeper.
 *
 * A header page is followed by slots, each a control page and a ring. A thread writes whole
 * records into its ring and then raises `written`; the keeper copies them to the log and then
 * raises `drained`. So at every instant the log and the ring together hold the whole stream. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "format/process.h"
#include "format/records.h"

#define PL_LIVE_MAGIC 0x4556494c4c524150ULL /* "PARLLIVE" */

enum {
    PL_PAGE = 4096,
    PL_RING_BYTES = 1 << 20,
    PL_SLOT_BYTES = PL_PAGE + PL_RING_BYTES,
    PL_KEEPER_DESCRIPTOR = 3, /* where the keeper finds the live file */
};

struct pl_live_header {
    uint64_t magic;
    struct pl_identity identity;
    uint64_t trace_limit;
    struct pl_pulse pulse; /* both sides update single fields of it */
    _Atomic uint32_t slot_count;
    _Atomic uint32_t doorbell; /* raised to wake the keeper */
    _Atomic uint32_t flushes_asked, flushes_done;
    _Atomic uint32_t trace_is_off; /* from the end of the next flush on */
};
_Static_assert(sizeof(struct pl_live_header) <= PL_PAGE, "the header has one page");

enum pl_slot_state {
    PL_SLOT_FREE,
    PL_SLOT_CLAIMED, /* by a thread that is still setting it up */
    PL_SLOT_ACTIVE,
    PL_SLOT_ENDED, /* the keeper frees it once it is drained */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each side writes its own cache line */
struct pl_live_slot {
    _Atomic uint64_t written;
    struct pl_thread_mark mark;
    _Alignas(64) _Atomic uint32_t state;
    _Atomic uint32_t progress; /* raised with `drained`, to wake a thread that waits for room */
    _Atomic uint64_t drained;
};
_Static_assert(sizeof(struct pl_live_slot) <= PL_PAGE, "a slot's control has one page");

static inline off_t pl_slot_offset(uint32_t slot)
{
    return PL_PAGE + (off_t)slot * PL_SLOT_BYTES;
}

/* Each side holds a lock on one byte of the live file for as long as it lives. These locks belong
 * to the open file, which a mapping keeps open, so the program needs no descriptor for its own. */
enum pl_live_owner {
    PL_OWNER_PROGRAM,
    PL_OWNER_KEEPER
};

static inline struct flock pl_owner_lock(enum pl_live_owner owner)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = owner, .l_len = 1};
}

static inline bool pl_claim_owner(int descriptor, enum pl_live_owner owner)
{
    struct flock lock = pl_owner_lock(owner);
    return fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
}

static inline bool pl_owner_lives(int descriptor, enum pl_live_owner owner)
{
    struct flock lock = pl_owner_lock(owner);
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static inline void pl_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static inline void pl_raise_and_wake(_Atomic uint32_t *word)
{
    atomic_fetch_add(word, 1);
    pl_wake(word);
}

/* Sleeps while the word holds `seen`, at most that long. May return early. */
static inline void pl_await_change(_Atomic uint32_t *word, uint32_t seen, int64_t nanoseconds)
{
    struct timespec limit = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    syscall(SYS_futex, word, FUTEX_WAIT, seen, &limit, NULL, 0);
}
