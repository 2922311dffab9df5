#include "control/section.h"

#include <math.h>
#include <string.h>

enum {
    CHUNK = 512
};

static const int64_t LONGEST = INT64_C(1) << 46;

/* Own, selected elements that follow each other along the fastest axis. */
struct run {
    uintptr_t address;
    int64_t stride, count;
    size_t index;
    const int64_t *positions; /* of the first, in the selection */
};

struct walk {
    const struct pl_section *section;
    void (*visit)(void *context, const struct run *run);
    void *context;
    int64_t positions[PL_MOST_AXES];
};

static bool is_within(int64_t value, int64_t least)
{
    return value >= least && value <= LONGEST;
}

static bool fits(int64_t a, int64_t b)
{
    int64_t product;
    return !__builtin_mul_overflow(a, b, &product) && is_within(product, -LONGEST);
}

bool pl_section_is_sound(const struct pl_section *section)
{
    size_t size = section->type.size;
    bool is_real = section->type.sort >= PL_NUMBER_REAL;
    if (section->rank > PL_MOST_AXES || !size || size & (size - 1) || size > (is_real ? 16 : 8) ||
        (is_real && size < (section->type.sort == PL_NUMBER_QUAD ? 16 : 4)))
        return false;
    int64_t elements = 1;
    for (const struct pl_axis *axis = section->axes; axis < section->axes + section->rank; axis++) {
        if (!is_within(axis->owned, 0) || !is_within(axis->first, 0) ||
            !is_within(axis->block, 1) || !is_within(axis->cycle, axis->block) ||
            !is_within(axis->from, 0) || !is_within(axis->count, 0) || !is_within(axis->step, 1) ||
            !fits(axis->stride, axis->owned) || !fits(axis->count, axis->step) ||
            !fits(axis->stride, axis->step) || !fits(axis->owned / axis->block, axis->cycle) ||
            !fits(elements, axis->count))
            return false;
        elements *= axis->count;
    }
    return true;
}

/* Selected elements of one block of an axis. */
struct piece {
    int64_t next_block;
    int64_t own, position, count;
};

static int64_t divide_up(int64_t value, int64_t by)
{
    return value > 0 ? (value + by - 1) / by : 0;
}

static bool next_piece(const struct pl_axis *axis, struct piece *piece)
{
    int64_t block = PL_MAX(piece->next_block, (axis->from - axis->first) / axis->cycle);
    for (; block * axis->block < axis->owned; block++) {
        int64_t own = block * axis->block;
        int64_t start = axis->first + block * axis->cycle - axis->from;
        int64_t position = divide_up(start, axis->step);
        int64_t end = divide_up(start + PL_MIN(axis->block, axis->owned - own), axis->step);
        if (position >= axis->count)
            return false;
        if (position >= end)
            continue;
        *piece = (struct piece){block + 1, own + position * axis->step - start, position,
                                PL_MIN(end, axis->count) - position};
        return true;
    }
    return false;
}

static size_t axis_at_depth(const struct pl_section *section, size_t depth)
{
    return section->is_column_major ? section->rank - 1 - depth : depth;
}

static void descend(struct walk *walk, size_t depth, uintptr_t address, size_t index)
{
    size_t number = axis_at_depth(walk->section, depth);
    const struct pl_axis *axis = &walk->section->axes[number];
    for (struct piece piece = {0}; next_piece(axis, &piece);) {
        struct run run = {address + (uintptr_t)(piece.own * axis->stride),
                          axis->stride * axis->step, piece.count,
                          index * (size_t)axis->count + (size_t)piece.position, walk->positions};
        walk->positions[number] = piece.position;
        if (depth + 1 == walk->section->rank) {
            walk->visit(walk->context, &run);
            continue;
        }
        for (int64_t i = 0; i < piece.count; i++, walk->positions[number]++)
            descend(walk, depth + 1, run.address + (uintptr_t)(i * run.stride),
                    run.index + (size_t)i);
    }
}

static void each_run(const struct pl_section *section,
                     void (*visit)(void *context, const struct run *run), void *context)
{
    struct walk walk = {section, visit, context};
    if (section->rank)
        descend(&walk, 0, section->address, 0);
    else
        visit(context, &(struct run){section->address, 0, 1, 0, walk.positions});
}

size_t pl_section_size(const struct pl_section *section)
{
    size_t size = 1;
    for (size_t i = 0; i < section->rank; i++)
        size *= (size_t)section->axes[i].count;
    return size;
}

size_t pl_section_own_size(const struct pl_section *section)
{
    size_t size = 1;
    for (size_t i = 0; i < section->rank; i++) {
        int64_t count = 0;
        for (struct piece piece = {0}; next_piece(&section->axes[i], &piece);)
            count += piece.count;
        size *= (size_t)count;
    }
    return size;
}

bool pl_section_span(const struct pl_section *section, int64_t *from, int64_t *to)
{
    *from = 0;
    *to = (int64_t)section->type.size;
    for (const struct pl_axis *axis = section->axes; axis < section->axes + section->rank; axis++) {
        struct piece piece = {0};
        if (!next_piece(axis, &piece))
            return false;
        int64_t first = piece.own * axis->stride;
        while (next_piece(axis, &piece))
            continue;
        int64_t last = (piece.own + (piece.count - 1) * axis->step) * axis->stride;
        *from += PL_MIN(first, last);
        *to += PL_MAX(first, last);
    }
    return true;
}

/* Elements of a packed structure need not be aligned. */
#define LOAD_ALL(stored)                                                    \
    for (int64_t i = 0; i < count; i++) {                                   \
        stored value;                                                       \
        memcpy(&value, (const char *)address + i * stride, sizeof(stored)); \
        out[i] = (double)value;                                             \
    }                                                                       \
    return

static void load(struct pl_number_type type, uintptr_t address, int64_t stride, int64_t count,
                 double *out)
{
    switch ((size_t)type.sort * 32 + type.size) {
    case PL_NUMBER_SIGNED * 32 + 1:
        LOAD_ALL(int8_t);
    case PL_NUMBER_SIGNED * 32 + 2:
        LOAD_ALL(int16_t);
    case PL_NUMBER_SIGNED * 32 + 4:
        LOAD_ALL(int32_t);
    case PL_NUMBER_SIGNED * 32 + 8:
        LOAD_ALL(int64_t);
    case PL_NUMBER_UNSIGNED * 32 + 1:
        LOAD_ALL(uint8_t);
    case PL_NUMBER_UNSIGNED * 32 + 2:
        LOAD_ALL(uint16_t);
    case PL_NUMBER_UNSIGNED * 32 + 4:
        LOAD_ALL(uint32_t);
    case PL_NUMBER_UNSIGNED * 32 + 8:
        LOAD_ALL(uint64_t);
    case PL_NUMBER_REAL * 32 + 4:
        LOAD_ALL(float);
    case PL_NUMBER_REAL * 32 + 8:
        LOAD_ALL(double);
    case PL_NUMBER_REAL * 32 + 16:
        LOAD_ALL(long double);
    default:
        LOAD_ALL(__float128);
    }
}

double pl_load_number(struct pl_number_type type, uintptr_t address)
{
    double value = 0;
    load(type, address, 0, 1, &value);
    return value;
}

/* Up to CHUNK values of a run, from `done` on, or all the rest where they need no copy. */
static const double *next_values(struct pl_number_type type, const struct run *run, int64_t done,
                                 int64_t most, double *room, int64_t *count)
{
    uintptr_t address = run->address + (uintptr_t)(done * run->stride);
    *count = most;
    if (type.sort == PL_NUMBER_REAL && type.size == sizeof(double) &&
        run->stride == sizeof(double) && address % sizeof(double) == 0)
        return (const double *)address;
    *count = PL_MIN(most, CHUNK);
    load(type, address, run->stride, *count, room);
    return room;
}

struct copying {
    struct pl_number_type type;
    const uint8_t *from;
    uint8_t *to;
    bool is_one;
};

static void pack_run(void *context, const struct run *run)
{
    struct copying *copying = context;
    size_t size = pl_packed_size(copying->type);
    if (size == copying->type.size && run->stride == (int64_t)size) {
        copying->to = mempcpy(copying->to, (const void *)run->address, (size_t)run->count * size);
        return;
    }
    for (int64_t i = 0; i < run->count; i++) {
        uintptr_t address = run->address + (uintptr_t)(i * run->stride);
        double shorter = size < copying->type.size ? pl_load_number(copying->type, address) : 0;
        copying->to = mempcpy(copying->to,
                              size < copying->type.size ? &shorter : (const void *)address, size);
    }
}

void pl_section_pack(const struct pl_section *section, uint8_t *own)
{
    struct copying copying = {section->type};
    copying.to = own;
    each_run(section, pack_run, &copying);
}

static void place_run(void *context, const struct run *run)
{
    struct copying *copying = context;
    size_t size = pl_packed_size(copying->type);
    memcpy(copying->to + run->index * size, copying->from, (size_t)run->count * size);
    copying->from += (size_t)run->count * size;
}

void pl_section_place(const struct pl_section *section, const uint8_t *own, uint8_t *all)
{
    struct copying copying = {section->type, own};
    copying.to = all;
    each_run(section, place_run, &copying);
}

static void assign_run(void *context, const struct run *run)
{
    const struct copying *copying = context;
    size_t size = pl_packed_size(copying->type);
    for (int64_t i = 0; i < run->count; i++) {
        void *to = (void *)(run->address + (uintptr_t)(i * run->stride));
        const uint8_t *from = copying->from + (copying->is_one ? 0 : run->index + (size_t)i) * size;
        double value;
        memcpy(size < copying->type.size ? &value : to, from, size);
        if (copying->type.sort == PL_NUMBER_QUAD)
            memcpy(to, &(__float128){value}, sizeof(__float128));
        else if (size < copying->type.size)
            memcpy(to, &(long double){value}, sizeof(long double));
    }
}

void pl_section_assign(const struct pl_section *section, const uint8_t *values, bool is_one)
{
    each_run(section, assign_run, &(struct copying){section->type, values, NULL, is_one});
}

struct search {
    struct pl_number_type type;
    double least, most;
    const uint8_t *before;
    struct pl_finding found;
};

static void find(struct search *search, const struct run *run, int64_t place)
{
    if (search->found.count++)
        return;
    search->found.index = run->index + (size_t)place;
    search->found.address = run->address + (uintptr_t)(place * run->stride);
    search->found.value = pl_load_number(search->type, search->found.address);
}

static void search_run(void *context, const struct run *run)
{
    struct search *search = context;
    double room[CHUNK];
    for (int64_t done = 0, count; done < run->count; done += count) {
        const double *values =
            next_values(search->type, run, done, run->count - done, room, &count);
        for (int64_t i = 0; i < count; i++)
            if (PL_UNLIKELY(!(values[i] >= search->least && values[i] <= search->most)))
                find(search, run, done + i);
    }
}

static void compare_run(void *context, const struct run *run)
{
    struct search *search = context;
    size_t size = pl_packed_size(search->type);
    for (int64_t i = 0; i < run->count; i++, search->before += size) {
        uint8_t now[sizeof(double)];
        pack_run(&(struct copying){search->type, NULL, now},
                 &(struct run){run->address + (uintptr_t)(i * run->stride), 0, 1});
        if (memcmp(now, search->before, size) != 0)
            find(search, run, i);
    }
}

struct pl_finding pl_section_search(const struct pl_section *section, double least, double most,
                                    const uint8_t *before)
{
    struct search search = {section->type, least, most, before};
    each_run(section, before ? compare_run : search_run, &search);
    return search.found;
}

struct summing {
    struct pl_number_type type;
    struct pl_summary_of_numbers summary;
    double shift, shifted; /* squares are summed about the first value, lest they cancel */
};

static void summarise_run(void *context, const struct run *run)
{
    struct summing *summing = context;
    struct pl_summary_of_numbers summary = summing->summary;
    double shifted = summing->shifted;
    double room[CHUNK];
    for (int64_t done = 0, count; done < run->count; done += count) {
        const double *values =
            next_values(summing->type, run, done, run->count - done, room, &count);
        for (int64_t i = 0; i < count; i++) {
            double value = values[i];
            if (PL_UNLIKELY(isnan(value))) {
                summary.nans++;
                continue;
            }
            if (PL_UNLIKELY(!summary.count++))
                summing->shift = isfinite(value) ? value : 0;
            if (PL_UNLIKELY(value < summary.least || summary.count == 1)) {
                summary.least = value;
                summary.least_index = run->index + (size_t)(done + i);
            }
            if (PL_UNLIKELY(value > summary.most || summary.count == 1)) {
                summary.most = value;
                summary.most_index = run->index + (size_t)(done + i);
            }
            summary.sum += value;
            shifted += value - summing->shift;
            summary.squares += (value - summing->shift) * (value - summing->shift);
        }
    }
    summing->summary = summary;
    summing->shifted = shifted;
}

struct pl_summary_of_numbers pl_section_summarise(const struct pl_section *section)
{
    struct summing summing = {section->type};
    each_run(section, summarise_run, &summing);
    if (summing.summary.count)
        summing.summary.squares -=
            summing.shifted * summing.shifted / (double)summing.summary.count;
    return summing.summary;
}

static double combine(double a, double b, enum pl_reduction_method method)
{
    if (method == PL_BY_MEAN || isnan(a) || isnan(b))
        return a + b;
    return (method == PL_BY_LEAST) == (a < b) ? a : b;
}

void pl_merge_cell(struct pl_cell *into, struct pl_cell more, enum pl_reduction_method method)
{
    if (method == PL_BY_WEIGHT || into->weight == 0) {
        *into = more.weight > into->weight ? more : *into;
        return;
    }
    into->value = combine(into->value, more.value, method);
    into->weight += more.weight;
}

struct reducing {
    const struct pl_section *section;
    const int64_t *shape;
    enum pl_reduction_method method;
    struct pl_cell *cells;
};

PL_HOT void add_values(struct pl_cell *cell, const double *values, int64_t count,
                       enum pl_reduction_method method)
{
    double value = method == PL_BY_MEAN || cell->weight > 0 ? cell->value : values[0];
    if (method == PL_BY_MEAN)
        for (int64_t i = 0; i < count; i++)
            value += values[i];
    else
        for (int64_t i = 0; i < count; i++)
            value = combine(value, values[i], method);
    cell->value = value;
    cell->weight += (float)count;
}

static int64_t scale(int64_t value, int64_t times, int64_t over)
{
    return (int64_t)((__int128)value * times / over);
}

static void reduce_run(void *context, const struct run *run)
{
    const struct reducing *reducing = context;
    const struct pl_section *section = reducing->section;
    size_t number = 0;
    int64_t index = 0;
    for (size_t depth = 0; depth < section->rank; depth++) {
        number = axis_at_depth(section, depth);
        index = index * reducing->shape[number] +
                scale(run->positions[number], reducing->shape[number], section->axes[number].count);
    }
    /* Cell c ends before position ceil((c + 1) * length / cells). That is kept without dividing. */
    int64_t length = section->rank ? section->axes[number].count : 1;
    int64_t cells = section->rank ? reducing->shape[number] : 1;
    __int128 bound = (__int128)(index % cells + 1) * length + cells - 1;
    int64_t end = (int64_t)(bound / cells) - run->positions[number];
    int64_t rest = (int64_t)(bound % cells);
    const int64_t whole = length / cells;
    const int64_t part = length % cells;
    const enum pl_reduction_method method = reducing->method;
    struct pl_cell *cell = &reducing->cells[index];
    double room[CHUNK];
    for (int64_t start = 0, count = run->count; start < run->count; start += count) {
        const double *values =
            method == PL_BY_WEIGHT
                ? NULL
                : next_values(section->type, run, start, run->count - start, room, &count);
        for (int64_t done = start; done < start + count;) {
            int64_t stop = PL_MIN(end, start + count);
            if (values)
                add_values(cell, values + (done - start), stop - done, method);
            else
                cell->weight += (float)(stop - done);
            if ((done = stop) < end)
                break;
            cell++;
            rest += part;
            end += whole + (rest >= cells);
            rest -= rest >= cells ? cells : 0;
        }
    }
}

void pl_section_reduce(const struct pl_section *section, const int64_t *shape,
                       enum pl_reduction_method method, struct pl_cell *cells)
{
    each_run(section, reduce_run, &(struct reducing){section, shape, method, cells});
}
