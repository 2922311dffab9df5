/* Conjugate gradients for A x = b, where A is symmetric and positive definite, and b is all ones:
 * PROGRAM MATRIX.mtx
 *
 * A block has some rows of A, and the same rows of each vector. Its direction is followed by the
 * entries of the others' that its rows touch, in the order of their rows. */
#pragma once

#include <math.h>

#include "../common.h"

static const double TOLERANCE = 1e-10;

struct entry {
    int row, column;
    double value;
};

struct block {
    int order, blocks, first, rows;
    size_t *starts;
    int *columns;
    double *values;
    int *ghosts, *ghost_starts; /* their rows in A; and where each block's begin among them */
    double *x, *residual, *direction, *product;
    double squared_residual;
};

static inline void check_usage(int argc, char **argv)
{
    if (argc != 2)
        refuse("usage: %s MATRIX.mtx", argv[0]);
}

/* Keeps those in the block's rows, and returns their number. */
static inline size_t read_entries(const char *path, int index, struct block *block,
                                  struct entry **out)
{
    size_t size;
    char *text = read_file(path, &size);
    char field[16] = "";
    char symmetry[16] = "";
    if (sscanf(text, "%%%%MatrixMarket matrix coordinate %15s %15s", field, symmetry) != 2 ||
        (strcmp(field, "real") != 0 && strcmp(field, "integer") != 0))
        refuse("%s is no real matrix in Matrix Market's coordinate format", path);
    char *at = text;
    while (*(at += strspn(at, " \r\n")) == '%')
        at += strcspn(at, "\n");
    long order = strtol(at, &at, 10);
    long columns = strtol(at, &at, 10);
    long listed = strtol(at, &at, 10);
    if (order < 1 || order > 1 << 30 || order != columns || listed < 0 || listed > (long)size)
        refuse("%s is no square matrix", path);
    block->order = (int)order;
    block->first = part_start(block->order, block->blocks, index);
    block->rows = part_start(block->order, block->blocks, index + 1) - block->first;
    struct entry *entries = *out = allocate(2 * (size_t)listed, sizeof *entries);
    size_t count = 0;
    for (long i = 0; i < listed; i++) {
        long row = strtol(at, &at, 10) - 1;
        long column = strtol(at, &at, 10) - 1;
        double value = strtod(at, &at);
        if (row < 0 || row >= order || column < 0 || column >= order)
            refuse("entry %ld of %s is missing, or lies outside the matrix", i + 1, path);
        if (row >= block->first && row < block->first + block->rows)
            entries[count++] = (struct entry){(int)row - block->first, (int)column, value};
        if (symmetry[0] == 's' && row != column && column >= block->first &&
            column < block->first + block->rows)
            entries[count++] = (struct entry){(int)column - block->first, (int)row, value};
    }
    free(text);
    return count;
}

/* Gives each column that the entries use its place in the direction. */
static inline int *place_columns(struct block *block, const struct entry *entries, size_t count)
{
    int *places = allocate((size_t)block->order, sizeof *places);
    int ghosts = 0;
    for (size_t i = 0; i < count; i++)
        places[entries[i].column] = 1;
    block->ghosts = allocate(count, sizeof *block->ghosts);
    block->ghost_starts = allocate((size_t)block->blocks + 1, sizeof *block->ghost_starts);
    for (int other = 0, column = 0; other < block->blocks; other++) {
        for (; column < part_start(block->order, block->blocks, other + 1); column++) {
            if (column >= block->first && column < block->first + block->rows) {
                places[column] = column - block->first;
            } else if (places[column]) {
                places[column] = block->rows + ghosts;
                block->ghosts[ghosts++] = column;
            }
        }
        block->ghost_starts[other + 1] = ghosts;
    }
    return places;
}

static inline struct block read_block(const char *path, int blocks, int index)
{
    struct block block = {.blocks = blocks};
    struct entry *entries;
    size_t count = read_entries(path, index, &block, &entries);
    size_t rows = (size_t)block.rows;
    int *places = place_columns(&block, entries, count);
    block.starts = allocate(rows + 2, sizeof *block.starts);
    block.columns = allocate(count, sizeof *block.columns);
    block.values = allocate(count, sizeof *block.values);
    for (size_t i = 0; i < count; i++)
        block.starts[entries[i].row + 2]++;
    for (size_t row = 0; row < rows; row++)
        block.starts[row + 2] += block.starts[row + 1];
    for (size_t i = 0; i < count; i++) {
        size_t place = block.starts[entries[i].row + 1]++;
        block.columns[place] = places[entries[i].column];
        block.values[place] = entries[i].value;
    }
    block.x = allocate(4 * rows + (size_t)block.ghost_starts[blocks], sizeof *block.x);
    block.residual = block.x + rows;
    block.product = block.residual + rows;
    block.direction = block.product + rows;
    for (size_t row = 0; row < rows; row++)
        block.residual[row] = block.direction[row] = 1;
    block.squared_residual = block.order;
    free(places);
    free(entries);
    return block;
}

/* Returns the sum of its part of the solution. */
static inline double finish_block(struct block *block)
{
    double sum = 0;
    for (int row = 0; row < block->rows; row++)
        sum += block->x[row];
    void *parts[] = {block->starts, block->columns,      block->values,
                     block->ghosts, block->ghost_starts, block->x};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        free(parts[i]);
    return sum;
}

static inline int count_ghosts(const struct block *block, int other)
{
    return block->ghost_starts[other + 1] - block->ghost_starts[other];
}

static inline double *ghosts_from(const struct block *block, int other)
{
    return block->direction + block->rows + block->ghost_starts[other];
}

KERNEL void pick(const struct block *block, const int *rows, size_t count, double *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = block->direction[rows[i] - block->first];
}

/* The three steps of an iteration. The first two return their parts of the next one's argument. */

KERNEL double multiply(struct block *block)
{
    double curvature = 0;
    for (int row = 0; row < block->rows; row++) {
        double sum = 0;
        for (size_t i = block->starts[row]; i < block->starts[row + 1]; i++)
            sum += block->values[i] * block->direction[block->columns[i]];
        block->product[row] = sum;
        curvature += sum * block->direction[row];
    }
    return curvature;
}

KERNEL double advance(struct block *block, double curvature)
{
    double step = block->squared_residual / curvature;
    double squared = 0;
    for (int row = 0; row < block->rows; row++) {
        block->x[row] += step * block->direction[row];
        block->residual[row] -= step * block->product[row];
        squared += block->residual[row] * block->residual[row];
    }
    return squared;
}

KERNEL void turn(struct block *block, double squared_residual)
{
    double kept = squared_residual / block->squared_residual;
    for (int row = 0; row < block->rows; row++)
        block->direction[row] = block->residual[row] + kept * block->direction[row];
    block->squared_residual = squared_residual;
}

static inline int goes_on(int order, int iterations, double squared_residual)
{
    if (iterations / 20 > order || !isfinite(squared_residual))
        refuse("no convergence; the matrix must be symmetric and positive definite");
    return squared_residual > TOLERANCE * TOLERANCE * order;
}

static inline void print_result(int iterations, double sum)
{
    printf("%d iterations, sum of the solution %.12g\n", iterations, sum);
}
