/* flang's descriptor of an array, which is Fortran 2018's CFI_cdesc_t (section 18.5.3). */
#pragma once

#include "advise/hooks.h"

enum {
    PL_MOST_RANK = 15,
    PL_CFI_ALLOCATABLE = 2
};

struct pl_descriptor {
    uintptr_t base;
    uint64_t element_size;
    int32_t version;
    uint8_t rank, type, attribute, extra;
    struct {
        int64_t lower, extent, stride;
    } dimensions[];
};

/* Empty unless it is allocatable, and allocated. */
static inline struct pl_slot pl_allocation_of(uintptr_t address)
{
    const struct pl_descriptor *array = (const struct pl_descriptor *)address;
    if (!array || !array->base || array->attribute != PL_CFI_ALLOCATABLE ||
        array->rank > PL_MOST_RANK)
        return (struct pl_slot){0};
    struct pl_slot range = {array->base, array->element_size};
    for (unsigned i = 0; i < array->rank; i++)
        range.size *= (uint64_t)PL_MAX(array->dimensions[i].extent, 0);
    return range;
}
