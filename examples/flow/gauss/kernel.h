/* Gaussian elimination with partial pivoting, of a pseudo-random system: PROGRAM ORDER
 *
 * Rows are dealt out in turn, and never moved: a pivot's row just leaves its block. A row as it
 * travels is its number, and then its entries from the current column on, the right side last. */
#pragma once

#include <math.h>

#include "../common.h"

struct block {
    int order, count; /* of the rows that were no pivot yet */
    int *numbers;
    double **rows, *memory;
};

/* The pivots' rows, which make the upper triangle. */
struct triangle {
    int order;
    double *entries;
};

static inline int read_order(int argc, char **argv)
{
    if (argc != 2)
        refuse("usage: %s ORDER", argv[0]);
    return read_count(argv[1]);
}

static inline double entry_at(int row, int column)
{
    uint64_t bits = ((uint64_t)row << 32 | (uint64_t)column) * 0x9e3779b97f4a7c15 + 1;
    bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93;
    return (double)((bits ^ bits >> 32) >> 11) * 0x1p-52 - 1;
}

static inline struct block make_block(int order, int blocks, int index)
{
    struct block block = {order, (order - index + blocks - 1) / blocks};
    block.numbers = allocate((size_t)block.count, sizeof *block.numbers);
    block.rows = allocate((size_t)block.count, sizeof *block.rows);
    block.memory = allocate((size_t)block.count * ((size_t)order + 1), sizeof *block.memory);
    for (int i = 0; i < block.count; i++) {
        block.numbers[i] = index + i * blocks;
        block.rows[i] = block.memory + (size_t)i * ((size_t)order + 1);
        for (int column = 0; column <= order; column++)
            block.rows[i][column] = entry_at(block.numbers[i], column);
    }
    return block;
}

static inline void free_block(struct block *block)
{
    free(block->numbers);
    free(block->rows);
    free(block->memory);
}

static inline size_t row_length(int order, int column)
{
    return (size_t)(order - column) + 2;
}

static inline int is_better(double size, double number, double other_size, double other_number)
{
    return other_number < 0 ||
           (number >= 0 && (size > other_size || (size == other_size && number < other_number)));
}

/* Takes the pivot's row out of the block, if it is there. */
static inline void remove_pivot(struct block *block, const double *pivot)
{
    for (int i = 0; i < block->count; i++) {
        if (block->numbers[i] == (int)pivot[0]) {
            block->numbers[i] = block->numbers[--block->count];
            block->rows[i] = block->rows[block->count];
        }
    }
}

/* Clears `column` in the rows from `first` to before `end`. */
KERNEL void eliminate(struct block *block, const double *restrict pivot, int column, int first,
                      int end)
{
    int length = block->order - column;
    for (int i = first; i < end; i++) {
        double *restrict row = block->rows[i] + column;
        double factor = row[0] / pivot[1];
        for (int j = 1; j <= length; j++)
            row[j] -= factor * pivot[1 + j];
    }
}

/* Finds the row that will have the largest entry in `column` once `pivot`, that of the column
 * before or NULL, is applied. It applies that to this row alone, and makes it the block's first.
 * The number in `out` is -1 if no row is left. */
KERNEL void find_candidate(struct block *block, const double *pivot, int column, double *out)
{
    int best = -1;
    double largest = 0;
    for (int i = 0; i < block->count; i++) {
        const double *row = block->rows[i] + column;
        double size = fabs(pivot ? row[0] - row[-1] / pivot[1] * pivot[2] : row[0]);
        if (is_better(size, block->numbers[i], largest, best < 0 ? -1 : block->numbers[best])) {
            best = i;
            largest = size;
        }
    }
    if (best < 0) {
        memset(out, 0, row_length(block->order, column) * sizeof *out);
        out[0] = -1;
        return;
    }
    double *row = block->rows[best];
    out[0] = block->numbers[best];
    block->rows[best] = block->rows[0];
    block->numbers[best] = block->numbers[0];
    block->rows[0] = row;
    block->numbers[0] = (int)out[0];
    if (pivot)
        eliminate(block, pivot, column - 1, 0, 1);
    memcpy(out + 1, row + column, (row_length(block->order, column) - 1) * sizeof *out);
}

static inline double *row_in(const struct triangle *triangle, int column)
{
    return triangle->entries +
           (size_t)column * (2 * (size_t)triangle->order + 5 - (size_t)column) / 2;
}

static inline struct triangle make_triangle(int order)
{
    return (struct triangle){order,
                             allocate((size_t)order * ((size_t)order + 5) / 2, sizeof(double))};
}

static inline void substitute_back(const struct triangle *triangle, double *x)
{
    for (int column = triangle->order; column-- > 0;) {
        const double *row = row_in(triangle, column) + 1;
        double rest = row[triangle->order - column];
        for (int j = 1; j < triangle->order - column; j++)
            rest -= row[j] * x[column + j];
        x[column] = rest / row[0];
    }
}

static inline void print_solution(const double *x, int order)
{
    double sum = 0;
    double residual = 0;
    for (int row = 0; row < order; row++) {
        double rest = entry_at(row, order);
        for (int column = 0; column < order; column++)
            rest -= entry_at(row, column) * x[column];
        residual = fmax(residual, fabs(rest));
        sum += x[row];
    }
    printf("sum of the solution %.17g, largest residual %.3g\n", sum, residual);
}
