#include "record/guest.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CHUNK = 256 << 10,
    ALIGNMENT = 16
};

static struct pl_spares spare_chunks;

struct pl_arena_chunk {
    struct pl_arena_chunk *next;
    size_t size;
};

void *pl_raw_map(void *address, size_t size, int protection, int flags, int descriptor,
                 off_t offset)
{
    long pages =
        syscall(SYS_mmap, address, size, (long)protection, (long)flags, (long)descriptor, offset);
    return pages == -1 ? NULL : (void *)pages;
}

void *pl_pages_get(size_t size)
{
    return pl_raw_map(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void pl_pages_put(void *pages, size_t size)
{
    if (pages)
        syscall(SYS_munmap, pages, size);
}

void *pl_spare_take(struct pl_spares *spares)
{
    void *pages = NULL;
    for (size_t i = 0; i < PL_COUNT(spares->at) && !pages; i++)
        pages = spares->at[i] ? atomic_exchange(&spares->at[i], NULL) : NULL;
    return pages;
}

void pl_spare_give(struct pl_spares *spares, void *pages, size_t size)
{
    for (size_t i = 0; i < PL_COUNT(spares->at); i++) {
        void *none = NULL;
        if (atomic_compare_exchange_strong(&spares->at[i], &none, pages))
            return;
    }
    pl_pages_put(pages, size);
}

void *pl_arena_get(struct pl_arena *arena, size_t size)
{
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->chunks || arena->used + size > arena->chunks->size) {
        size_t wanted = PL_MAX(size + sizeof(struct pl_arena_chunk), CHUNK);
        struct pl_arena_chunk *chunk = wanted == CHUNK ? pl_spare_take(&spare_chunks) : NULL;
        if (!chunk && !(chunk = pl_pages_get(wanted)))
            return NULL;
        *chunk = (struct pl_arena_chunk){arena->chunks, wanted};
        *arena = (struct pl_arena){chunk, sizeof *chunk, arena->total + wanted};
    }
    arena->used += size;
    return (char *)arena->chunks + arena->used - size;
}

void pl_arena_release(struct pl_arena *arena)
{
    for (struct pl_arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        if (arena->total == CHUNK)
            pl_spare_give(&spare_chunks, memset(chunk, 0, arena->used), CHUNK);
        else
            pl_pages_put(chunk, chunk->size);
    }
    *arena = (struct pl_arena){0};
}

void pl_lock_slowly(struct pl_lock *lock)
{
    for (unsigned tries = 0; lock->held || atomic_exchange(&lock->held, true); tries++) {
        if (tries < 100)
            __builtin_ia32_pause();
        else
            sched_yield();
    }
}

int pl_raw_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

long pl_raw_read(int descriptor, void *out, size_t size)
{
    return syscall(SYS_read, descriptor, out, size);
}

void pl_raw_close(int descriptor)
{
    PL_KEEP_ERRNO;
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
}

bool pl_is_readable(uintptr_t address)
{
    /* The kernel copies the set in before it looks at the request, which is invalid here. So the
     * call changes nothing, and fails with EFAULT exactly when the word cannot be read. */
    address &= ~(uintptr_t)7;
    return address && syscall(SYS_rt_sigprocmask, -1, address, NULL, 8) != 0 && errno != EFAULT;
}

void *pl_next_function(const char *name)
{
    PL_KEEP_ERRNO;
    /* Before glibc 2.36, dlsym gives the condition variables of 2002. */
    void *current =
        strncmp(name, "pthread_cond_", strlen("pthread_cond_")) == 0 && !strstr(name, "clock")
            ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2")
            : NULL;
    return current ? current : dlsym(RTLD_NEXT, name);
}
