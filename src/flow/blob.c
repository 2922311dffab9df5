#include "flow/blob.h"

#include "base/memory.h"

static const uint64_t SEAL = 0x776f6c66736e6c70;

/* Scalars are not worth the atomic operations. */
enum {
    LEAST_COUNTED = 256
};

static _Atomic uint64_t counted, peak;

struct pl_blob *pl_blob_try(size_t size, uint32_t element_size)
{
    struct pl_blob *blob = size < PTRDIFF_MAX - sizeof *blob ? malloc(sizeof *blob + size) : NULL;
    if (!blob)
        return NULL;
    *blob = (struct pl_blob){1, element_size, size, .seal = SEAL};
    uint64_t now = size >= LEAST_COUNTED ? atomic_fetch_add(&counted, size) + size : 0;
    for (uint64_t most = peak; now > most && !atomic_compare_exchange_weak(&peak, &most, now);)
        continue;
    return blob;
}

struct pl_blob *pl_blob_create(size_t size, uint32_t element_size)
{
    struct pl_blob *blob = pl_blob_try(size, element_size);
    if (!blob)
        pl_out_of_memory();
    return blob;
}

void pl_blob_release(struct pl_blob *blob)
{
    if (!blob || (blob->users > 1 && --blob->users))
        return;
    if (blob->size >= LEAST_COUNTED)
        counted -= blob->size;
    *(volatile uint64_t *)&blob->seal = 0;
    free(blob);
}

/* For any other pointer, this reads the word or two before it. */
__attribute__((no_sanitize("address"))) struct pl_blob *pl_blob_of(const void *bytes)
{
    struct pl_blob *blob = (struct pl_blob *)((uintptr_t)bytes - offsetof(struct pl_blob, bytes));
    return bytes && (uintptr_t)bytes % 16 == 0 && blob->seal == SEAL ? blob : NULL;
}

uint64_t pl_blob_peak(void)
{
    return peak;
}
