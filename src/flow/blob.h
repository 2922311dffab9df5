/* The bytes of a value. They never change once shared, so a rank needs only one copy. None of these
 * functions needs the rank's lock. */
#pragma once

#include <stdatomic.h>

#include "base/compiler.h"

struct pl_blob {
    _Atomic uint32_t users;
    uint32_t element_size; /* 0 in a failure */
    size_t size;
    uint64_t maker;   /* the call that returned it, or 0 */
    uintptr_t handle; /* from parlens_array until it is shared */
    uint64_t seal;
    _Alignas(16) char bytes[];
};

/* With one user. NULL if memory has run out. */
struct pl_blob *pl_blob_try(size_t size, uint32_t element_size);
struct pl_blob *pl_blob_create(size_t size, uint32_t element_size);

static inline struct pl_blob *pl_blob_share(struct pl_blob *blob)
{
    blob->users++;
    return blob;
}

/* Accepts NULL. */
void pl_blob_release(struct pl_blob *blob);

/* NULL if these are not the bytes of a blob. */
struct pl_blob *pl_blob_of(const void *bytes);

static inline bool pl_is_failure(const struct pl_blob *blob)
{
    return !blob->element_size;
}

/* The most bytes that all blobs, but for small ones, have held at once. */
uint64_t pl_blob_peak(void);
