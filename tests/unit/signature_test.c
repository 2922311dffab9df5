/* Signatures, against types that are written out element by element. */
#include "format/signature.h"

#include "base/array.h"
#include "support/cmocka_all.h"
#include "support/random.h"

#define ELEMENT_SIZE(id, name, size) size,
static const unsigned SIZES[] = {1, PL_ELEMENTS(ELEMENT_SIZE)};

struct type {
    uint64_t signature;
    PL_ARRAY(uint8_t) elements;
};

static void type_deinit(struct type *type)
{
    PL_RELEASE(type->elements);
}

static struct type basic_type(uint64_t *seed)
{
    static const uint8_t elements[] = {PL_ELEMENT_INT32, PL_ELEMENT_INT32, PL_ELEMENT_DOUBLE};
    uint8_t element = random_below(seed, 30) ? elements[random_below(seed, 3)] : PL_ELEMENT_UNKNOWN;
    struct type type = {pl_signature_run(element, 1)};
    PL_PUSH(type.elements, element);
    return type;
}

/* What the signature of a type of one element leaves out: how many of them it has. */
static uint64_t multiplicity(const struct type *type)
{
    return pl_sole_element(type->signature) ? type->elements.count : 1;
}

/* Blocks of earlier types, each of which is made of those before it. */
static struct type random_type(uint64_t *seed)
{
    struct type type = basic_type(seed);
    for (uint32_t depth = random_below(seed, 3); depth; depth--) {
        struct type whole = {PL_NO_ELEMENTS};
        for (uint32_t blocks = 1 + random_below(seed, 3); blocks; blocks--) {
            struct type basic PL_CLEANUP(type_deinit) = basic_type(seed);
            const struct type *part = random_below(seed, 2) ? &type : &basic;
            bool is_long = part->elements.count < 9 && !random_below(seed, 10);
            uint32_t count = is_long ? 250 + random_below(seed, 10) : 1 + random_below(seed, 3);
            whole.signature =
                pl_signature_append(whole.signature, part->signature, count * multiplicity(part));
            for (size_t i = 0; i < count * part->elements.count; i++)
                PL_PUSH(whole.elements, part->elements.at[i % part->elements.count]);
        }
        type_deinit(&type);
        whole.signature = pl_signature_finish(whole.signature);
        type = whole;
    }
    return type;
}

static bool differ_naively(const struct type *a, const struct type *b, uint64_t bytes,
                           unsigned out[2])
{
    for (uint64_t i = 0, offset = 0; offset < bytes; offset += SIZES[out[0]], i++) {
        out[0] = a->elements.at[i % a->elements.count];
        out[1] = b->elements.at[i % b->elements.count];
        if (!out[0] || !out[1] || out[0] != out[1])
            return out[0] && out[1];
    }
    return false;
}

static bool is_whole(const struct type *type)
{
    return type->signature && !(type->signature & PL_SIGNATURE_CUT);
}

static void differences_are_real_and_only_cut_types_hide_any(void **state)
{
    (void)state;
    unsigned verdicts[2][2] = {0}; /* by whether both are whole, and whether they differ */
    for (uint64_t trial = 0, seed = 1; trial < 20000; trial++) {
        struct type a PL_CLEANUP(type_deinit) = random_type(&seed);
        struct type b PL_CLEANUP(type_deinit) = random_type(&seed);
        uint64_t bytes = random_below(&seed, trial % 2 ? 40 : 6000);
        unsigned expected[2];
        unsigned found[2];
        bool differ = pl_signatures_differ(a.signature, b.signature, bytes, found);
        bool are_whole = is_whole(&a) && is_whole(&b);
        if (differ || are_whole)
            assert_int_equal(differ, differ_naively(&a, &b, bytes, expected));
        if (differ)
            assert_memory_equal(found, expected, sizeof found);
        verdicts[are_whole][differ]++;
    }
    for (int i = 0; i < 4; i++)
        assert_in_range(verdicts[i / 2][i % 2], 500, 20000);
}

static void huge_counts_are_not_expanded(void **state)
{
    (void)state;
    const uint64_t real = pl_signature_run(PL_ELEMENT_DOUBLE, 1);
    const uint64_t integer = pl_signature_run(PL_ELEMENT_INT32, 1);
    const uint64_t start = pl_signature_append(PL_NO_ELEMENTS, real, 1);
    const uint64_t pair = pl_signature_finish(pl_signature_append(start, integer, 1));
    const uint64_t two = pl_signature_finish(pl_signature_append(PL_NO_ELEMENTS, pair, 2));
    const uint64_t many =
        pl_signature_finish(pl_signature_append(PL_NO_ELEMENTS, pair, UINT64_MAX));
    unsigned found[2];
    assert_int_equal(pl_signature_finish(pl_signature_append(start, real, UINT64_MAX)), real);
    assert_false(pl_signatures_differ(pair, two, UINT64_MAX, found));
    assert_false(pl_signatures_differ(pair, many, UINT64_MAX, found));
    assert_false(pl_signatures_differ(many, real, 8, found));
    assert_true(pl_signatures_differ(many, real, 9, found));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(differences_are_real_and_only_cut_types_hide_any),
        cmocka_unit_test(huge_counts_are_not_expanded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
