#include "live/memory.h"

#include <sys/mman.h>

#include "base/array.h"
#include "format/live.h"

enum {
    MANY_PAGES = 4,
    POPULATE_READ = 22, /* MADV_POPULATE_READ, which older headers lack */
    POPULATE_WRITE = 23
};

/* Origins that are no addresses. */
enum {
    UNKNOWN,
    COMPUTED
};

struct copy {
    uint8_t *bytes;
    uintptr_t *origins;
    size_t size;
};

static PL_ARRAY(struct copy) copies;

static const struct copy *copy_at(uintptr_t address)
{
    PL_EACH (copy, copies)
        if (address - (uintptr_t)copy->bytes < copy->size)
            return copy;
    return NULL;
}

bool pl_is_copy(uintptr_t address)
{
    return copy_at(address) != NULL;
}

/* The kernel adds 0 to the word, atomically, and fails if it may not. */
static bool is_writable(uintptr_t address)
{
    static uint32_t unused;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, NULL, address & ~(uintptr_t)3,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

static const char *check_copy(const struct copy *copy, size_t offset, size_t size, bool writes)
{
    if (size > copy->size - offset)
        return "reaches past the end of its variable";
    for (const uintptr_t *origin = copy->origins + offset; size--; origin++) {
        if (*origin == UNKNOWN)
            return PL_OPTIMISED_AWAY;
        if (writes && (*origin == COMPUTED || !is_writable(*origin)))
            return "cannot be set: the compiler has made it a constant, or keeps it in no place "
                   "here; declare it volatile, or register it with parlens_variable";
    }
    return NULL;
}

const char *pl_check_memory(uintptr_t address, size_t size, bool writes)
{
    const struct copy *copy = copy_at(address);
    if (copy)
        return check_copy(copy, address - (uintptr_t)copy->bytes, size, writes);
    if (address < PL_PAGE)
        return "lies behind a null pointer";
    /* One call for all pages, from Linux 5.14 on. It fails if any is not there. */
    if (size > (size_t)MANY_PAGES * PL_PAGE &&
        madvise((void *)(address / PL_PAGE * PL_PAGE), size + address % PL_PAGE,
                writes ? POPULATE_WRITE : POPULATE_READ) == 0)
        return NULL;
    for (uintptr_t at = address; at - address < size; at = (at | (PL_PAGE - 1)) + 1) {
        if (!pl_is_readable(at))
            return "reaches into memory that the program does not have";
        if (writes && !is_writable(at))
            return "is a constant, in memory that cannot be written";
    }
    return NULL;
}

void pl_after_write(uintptr_t address, size_t size)
{
    const struct copy *copy = copy_at(address);
    for (size_t i = 0; copy && i < size; i++)
        *(uint8_t *)copy->origins[address - (uintptr_t)copy->bytes + i] = ((uint8_t *)address)[i];
}

const char *pl_read_memory(uintptr_t address, void *out, size_t size)
{
    const char *problem = pl_check_memory(address, size, false);
    if (!problem)
        memcpy(out, (const void *)address, size);
    return problem;
}

uintptr_t pl_new_copy(size_t size)
{
    PL_PUSH(copies, (struct copy){pl_alloc(size, 1), pl_alloc(size, sizeof(uintptr_t)), size});
    return (uintptr_t)PL_LAST(copies).bytes;
}

void pl_fill_copy(size_t offset, const void *bytes, size_t size, uintptr_t origin)
{
    const struct copy *copy = &PL_LAST(copies);
    for (size_t i = 0; i < size && offset + i < copy->size; i++) {
        copy->bytes[offset + i] = ((const uint8_t *)bytes)[i];
        copy->origins[offset + i] = origin ? origin + i : COMPUTED;
    }
}

void pl_forget_copies(void)
{
    PL_EACH (copy, copies) {
        free(copy->bytes);
        free(copy->origins);
    }
    copies.count = 0;
}

static bool is_chunk_size(uint64_t word)
{
    return !(word & 8) && word >= 32 && word < UINT64_C(1) << 44;
}

/* The word before a block has its size and three flags, and the next block says that it is in use.
 */
size_t pl_allocated_size(uintptr_t address)
{
    enum {
        PREVIOUS_IN_USE = 1,
        IS_MAPPED = 2
    };
    uint64_t header[2];
    uint64_t next;
    if (address % sizeof header || pl_read_memory(address - sizeof header, header, sizeof header) ||
        !is_chunk_size(header[1]))
        return 0;
    uint64_t size = header[1] & ~UINT64_C(7);
    if (header[1] & IS_MAPPED)
        return (address - sizeof header - header[0]) % PL_PAGE || (size + header[0]) % PL_PAGE
                   ? 0
                   : size - sizeof header;
    return !pl_read_memory(address + size - sizeof next, &next, sizeof next) &&
                   next & PREVIOUS_IN_USE && is_chunk_size(next)
               ? size - sizeof next
               : 0;
}
