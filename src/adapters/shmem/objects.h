/* The symmetric objects: blocks of the heap, and the executable's static variables. Safe from any
 * thread; errno is kept. */
#pragma once

#include "record/call.h"

/* An address is the same on all PEs once its object's `shift` is added. */
struct pl_shmem_object {
    uint64_t start, end, shift;
    uint64_t number; /* 0 if it is not known */
};

/* Rises whenever a block goes. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t pl_shmem_heap_epoch;

struct pl_shmem_object pl_shmem_search_object(uintptr_t address);

/* A site mostly touches one object, which it remembers. */
PL_HOT struct pl_shmem_object pl_shmem_object_at(struct pl_site *site, uintptr_t address)
{
    uint64_t *kept = site->arguments;
    uint64_t epoch = atomic_load_explicit(&pl_shmem_heap_epoch, memory_order_relaxed);
    if (PL_UNLIKELY(address < kept[0] || address >= kept[1] || kept[4] != epoch)) {
        struct pl_shmem_object found = pl_shmem_search_object(address);
        kept[0] = found.start;
        kept[1] = found.end;
        kept[2] = found.shift;
        kept[3] = found.number;
        kept[4] = epoch;
    }
    return (struct pl_shmem_object){kept[0], kept[1], kept[2], kept[3]};
}

/* The blocks that one site allocates are one object. */
void pl_shmem_add_block(const struct pl_call *call, uintptr_t start, size_t size);
void pl_shmem_remove_block(uintptr_t start);
