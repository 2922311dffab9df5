/* The part of a selection from an array that one rank holds, and the loops over it. */
#pragma once

#include "base/compiler.h"

enum {
    PL_MOST_AXES = 8
};

enum pl_number_sort {
    PL_NUMBER_SIGNED,
    PL_NUMBER_UNSIGNED,
    PL_NUMBER_REAL, /* with 16 bytes, the x87's extended form */
    PL_NUMBER_QUAD,
};

struct pl_number_type {
    enum pl_number_sort sort;
    size_t size;
};

/* Own element i lies `i * stride` bytes on, and is element first + i / block * cycle + i % block of
 * the whole axis. Of those, from, from + step, ... are selected. */
struct pl_axis {
    int64_t stride, owned, first, block, cycle;
    int64_t from, count, step;
};

/* An "index" counts through all of the selection, in C's order or in Fortran's. */
struct pl_section {
    uintptr_t address;
    struct pl_number_type type;
    bool is_column_major;
    size_t rank;
    struct pl_axis axes[PL_MOST_AXES];
};

/* Whether the functions below can take it, with no overflow. */
bool pl_section_is_sound(const struct pl_section *section);

/* Of the selection, and of the own part of it. */
size_t pl_section_size(const struct pl_section *section);
size_t pl_section_own_size(const struct pl_section *section);

/* The bytes that hold the own part, counted from `address`. False if it is empty. */
bool pl_section_span(const struct pl_section *section, int64_t *from, int64_t *to);

double pl_load_number(struct pl_number_type type, uintptr_t address);

/* In the bytes that the next four functions take and give, longer reals are doubles. */
static inline size_t pl_packed_size(struct pl_number_type type)
{
    return PL_MIN(type.size, sizeof(double));
}

void pl_section_pack(const struct pl_section *section, uint8_t *own);

/* Puts packed elements in their places among all of the selection. Reads no `address`. */
void pl_section_place(const struct pl_section *section, const uint8_t *own, uint8_t *all);

/* `values` is all of the selection, or with `is_one` a value for every element. */
void pl_section_assign(const struct pl_section *section, const uint8_t *values, bool is_one);

struct pl_finding {
    size_t count;
    size_t index; /* of the first, as are the next two */
    uintptr_t address;
    double value;
};

/* The elements that are NaN or outside the range; or with `before`, those that differ from it. */
struct pl_finding pl_section_search(const struct pl_section *section, double least, double most,
                                    const uint8_t *before);

struct pl_summary_of_numbers {
    size_t count, nans; /* the first without the second */
    double least, most, sum;
    double squares; /* about the mean */
    size_t least_index, most_index;
};

struct pl_summary_of_numbers pl_section_summarise(const struct pl_section *section);

enum pl_reduction_method {
    PL_BY_MEAN,
    PL_BY_LEAST,
    PL_BY_MOST,
    PL_BY_WEIGHT, /* reads nothing; merging then keeps the value of the heaviest */
};

/* One cell of a coarser picture of the selection. Any NaN in it makes it NaN. */
struct pl_cell {
    uint32_t index;
    float weight;
    double value;
};

/* Adds the own elements to `cells`, which has `shape[0] * shape[1] * ...` zeroed ones. No length of
 * the shape may exceed that of the selection. */
void pl_section_reduce(const struct pl_section *section, const int64_t *shape,
                       enum pl_reduction_method method, struct pl_cell *cells);

/* For the mean, values are sums. */
void pl_merge_cell(struct pl_cell *into, struct pl_cell more, enum pl_reduction_method method);
