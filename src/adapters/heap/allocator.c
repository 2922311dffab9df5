/* The allocator's functions. They are only in the recorder that `parlens run --memory` preloads. */
#include <malloc.h>
#include <stdlib.h>

#include "adapters/heap/ledger.h"

static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
    __typeof__(free) *free;
    __typeof__(posix_memalign) *posix_memalign;
    __typeof__(aligned_alloc) *aligned_alloc;
    __typeof__(memalign) *memalign;
    __typeof__(pvalloc) *pvalloc;
    __typeof__(valloc) *valloc;
} real;

/* Looking the real ones up may itself allocate. That is served from here, and never freed. */
static struct {
    _Alignas(16) char bytes[4096];
    size_t used;
} early;

static void *allocate_early(size_t size)
{
    size = (size + 15) / 16 * 16;
    if (size > sizeof early.bytes - early.used)
        return NULL;
    early.used += size;
    return early.bytes + early.used - size;
}

static bool is_early(const void *block)
{
    return (uintptr_t)block - (uintptr_t)early.bytes < sizeof early.bytes;
}

/* The first allocation comes before there is a second thread. False while they are looked up. */
PL_HOT bool has_real(void)
{
    static bool is_looking;
    if (PL_LIKELY(real.valloc) || is_looking)
        return real.valloc;
    is_looking = true;
#define LOOK_UP(name) real.name = (__typeof__(real.name))pl_next_function(#name)
    LOOK_UP(malloc);
    LOOK_UP(calloc);
    LOOK_UP(realloc);
    LOOK_UP(free);
    LOOK_UP(posix_memalign);
    LOOK_UP(aligned_alloc);
    LOOK_UP(memalign);
    LOOK_UP(pvalloc);
    LOOK_UP(valloc);
    return true;
}

/* The recorder's own blocks are left out. */
#define NOTE(name, block, size)                                                   \
    ({                                                                            \
        static const struct pl_call_type type = {name, PL_KIND_MEMORY, PL_LOCAL}; \
        void *noted = block;                                                      \
        if (!pl_thread_is_busy)                                                   \
            pl_note_allocation(&type, PL_FRAME, noted, size);                     \
        noted;                                                                    \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
PL_EXPORT void *malloc(size_t size)
{
    return has_real() ? NOTE("malloc", real.malloc(size), size) : allocate_early(size);
}

PL_EXPORT void *calloc(size_t count, size_t size)
{
    return has_real() ? NOTE("calloc", real.calloc(count, size), count * size)
                      : allocate_early(count * size);
}

PL_EXPORT void *realloc(void *old, size_t size)
{
    if (!has_real() || is_early(old)) {
        void *block = malloc(size);
        size_t left = (size_t)(early.bytes + sizeof early.bytes - (char *)old);
        return block && old ? memmove(block, old, PL_MIN(size, left)) : block;
    }
    struct pl_heap_block held = pl_note_release(pl_thread_is_busy ? NULL : old);
    void *block = real.realloc(old, size);
    if (!block && size)
        pl_undo_release(held);
    return NOTE("realloc", block, size);
}

PL_EXPORT void free(void *block)
{
    if (is_early(block) || !has_real())
        return;
    if (!pl_thread_is_busy)
        pl_note_release(block);
    real.free(block);
}

PL_EXPORT int posix_memalign(void **out, size_t alignment, size_t size)
{
    int error = has_real() ? real.posix_memalign(out, alignment, size) : ENOMEM;
    NOTE("posix_memalign", error ? NULL : *out, size);
    return error;
}

PL_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    return has_real() ? NOTE("aligned_alloc", real.aligned_alloc(alignment, size), size) : NULL;
}

PL_EXPORT void *memalign(size_t alignment, size_t size)
{
    return has_real() ? NOTE("memalign", real.memalign(alignment, size), size) : NULL;
}

PL_EXPORT void *valloc(size_t size)
{
    return has_real() ? NOTE("valloc", real.valloc(size), size) : NULL;
}

PL_EXPORT void *pvalloc(size_t size)
{
    return has_real() ? NOTE("pvalloc", real.pvalloc(size), size) : NULL;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
