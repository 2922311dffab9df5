/* The loops over a rank's part of a selection, against a plain walk over the whole array. */
#include <math.h>

#include "control/section.h"
#include "support/fixture.h"

enum {
    LONGEST = 9,
    ROOM = LONGEST * LONGEST * LONGEST,
    CASES = 3000
};

struct example {
    struct pl_section whole; /* as one rank with everything would have it */
    int64_t sizes[3], ranks[3], blocks[3], shape[3];
    int32_t all[ROOM];
};

static uint64_t seed = 1;

static int64_t below(int64_t bound)
{
    seed = seed * 6364136223846793005 + 1442695040888963407;
    return (int64_t)((seed >> 33) % (uint64_t)bound);
}

static void invent(struct example *out)
{
    *out = (struct example){
        {.type = {PL_NUMBER_SIGNED, 4}, .is_column_major = below(2), .rank = (size_t)below(3) + 1}};
    for (size_t i = 0; i < 3; i++) {
        bool is_used = i < out->whole.rank;
        int64_t size = out->sizes[i] = is_used ? below(LONGEST) + 1 : 1;
        int64_t from = below(size);
        int64_t step = below(3) + 1;
        int64_t count = below((size - 1 - from) / step + 1) + 1;
        out->whole.axes[i] = (struct pl_axis){0, size, 0, size, size, from, count, step};
        out->ranks[i] = is_used ? below(3) + 1 : 1;
        out->blocks[i] = below(4) + 1;
        out->shape[i] = below(count) + 1;
    }
    for (size_t i = 0; i < ROOM; i++)
        out->all[i] = (int32_t)below(2000) - 1000;
}

static int32_t *element(int32_t *array, const int64_t *at)
{
    return &array[(at[0] * LONGEST + at[1]) * LONGEST + at[2]];
}

static bool next_position(int64_t *at, const int64_t *lengths)
{
    for (size_t i = 0; i < 3; at[i++] = 0)
        if (++at[i] < lengths[i])
            return true;
    return false;
}

/* Deals the rank's elements into `own`. */
static struct pl_section deal(struct example *example, const int64_t *rank, int32_t *own)
{
    struct pl_section section = example->whole;
    section.address = (uintptr_t)own;
    int64_t stride = sizeof *own * LONGEST * LONGEST;
    for (size_t i = 0; i < 3; i++, stride /= LONGEST) {
        struct pl_axis *axis = &section.axes[i];
        *axis = (struct pl_axis){stride,
                                 0,
                                 rank[i] * example->blocks[i],
                                 example->blocks[i],
                                 example->ranks[i] * example->blocks[i],
                                 axis->from,
                                 axis->count,
                                 axis->step};
        for (int64_t index = 0; index < example->sizes[i]; index++)
            axis->owned += index / axis->block % example->ranks[i] == rank[i];
    }
    int64_t at[3] = {0};
    do {
        int64_t local[3];
        bool is_own = true;
        for (size_t i = 0; i < 3; i++) {
            const struct pl_axis *axis = &section.axes[i];
            is_own &= at[i] / axis->block % example->ranks[i] == rank[i];
            local[i] = at[i] / axis->cycle * axis->block + at[i] % axis->block;
        }
        if (is_own)
            *element(own, local) = *element(example->all, at);
    } while (next_position(at, example->sizes));
    return section;
}

static size_t index_of(const struct pl_section *section, const int64_t *at, const int64_t *lengths)
{
    return (size_t)(section->is_column_major ? (at[2] * lengths[1] + at[1]) * lengths[0] + at[0]
                                             : (at[0] * lengths[1] + at[1]) * lengths[2] + at[2]);
}

struct outcome {
    int32_t gathered[ROOM];
    struct pl_cell cells[ROOM];
    size_t count, above;
    double sum;
};

static void ask_ranks(struct example *example, enum pl_reduction_method method, struct outcome *out)
{
    int64_t rank[3] = {0};
    do {
        int32_t own[ROOM] = {0};
        uint8_t packed[sizeof own];
        struct pl_section section = deal(example, rank, own);
        assert_true(pl_section_is_sound(&section));
        pl_section_pack(&section, packed);
        pl_section_place(&section, packed, (uint8_t *)out->gathered);
        pl_section_reduce(&section, example->shape, method, out->cells);
        out->count += pl_section_own_size(&section);
        out->sum += pl_section_summarise(&section).sum;
        out->above += pl_section_search(&section, -INFINITY, 500, NULL).count;
        pl_section_assign(&section, (const uint8_t *)out->gathered, false);
        assert_int_equal(pl_section_search(&section, 0, 0, packed).count, 0);
    } while (next_position(rank, example->ranks));
}

static void walk_whole(struct example *example, enum pl_reduction_method method,
                       struct outcome *out)
{
    const struct pl_axis *axes = example->whole.axes;
    const int64_t counts[] = {axes[0].count, axes[1].count, axes[2].count};
    int64_t at[3] = {0};
    do {
        int64_t index[3];
        int64_t cell[3];
        for (size_t i = 0; i < 3; i++) {
            index[i] = axes[i].from + at[i] * axes[i].step;
            cell[i] = at[i] * example->shape[i] / counts[i];
        }
        int32_t value = *element(example->all, index);
        struct pl_cell *into = &out->cells[index_of(&example->whole, cell, example->shape)];
        into->value = into->weight == 0      ? value
                      : method == PL_BY_MEAN ? into->value + value
                      : method == PL_BY_MOST ? fmax(into->value, value)
                                             : fmin(into->value, value);
        into->weight++;
        out->gathered[index_of(&example->whole, at, counts)] = value;
        out->count++;
        out->sum += value;
        out->above += value > 500;
    } while (next_position(at, counts));
}

static void the_parts_of_any_layout_make_up_the_whole(void **state)
{
    (void)state;
    for (int i = 0; i < CASES; i++) {
        static struct example example;
        static struct outcome outcomes[2];
        enum pl_reduction_method method = (enum pl_reduction_method)below(PL_BY_WEIGHT);
        memset(outcomes, 0, sizeof outcomes);
        invent(&example);
        ask_ranks(&example, method, &outcomes[0]);
        walk_whole(&example, method, &outcomes[1]);
        assert_memory_equal(&outcomes[0], &outcomes[1], sizeof *outcomes);
    }
}

static void a_large_offset_does_not_spoil_the_variance(void **state)
{
    (void)state;
    double values[] = {1e9 + 1, NAN, 1e9 + 3, 1e9 + 2};
    struct pl_section section = {
        (uintptr_t)values, {PL_NUMBER_REAL, 8}, .rank = 1, .axes = {{8, 4, 0, 4, 4, 0, 4, 1}}};
    struct pl_summary_of_numbers summary = pl_section_summarise(&section);
    assert_int_equal(summary.nans, 1);
    assert_int_equal(summary.most_index, 2);
    assert_true(summary.squares == 2);
}

static void sizes_that_would_overflow_are_refused(void **state)
{
    (void)state;
    const int64_t huge = INT64_C(1) << 40;
    struct pl_axis axis = {1, huge, 0, huge, huge, 0, huge, 1};
    struct pl_section section = {0, {PL_NUMBER_SIGNED, 1}, .rank = 1, .axes = {axis, axis}};
    assert_true(pl_section_is_sound(&section));
    section.rank = 2;
    assert_false(pl_section_is_sound(&section));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_of_any_layout_make_up_the_whole),
        cmocka_unit_test(a_large_offset_does_not_spoil_the_variance),
        cmocka_unit_test(sizes_that_would_overflow_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
