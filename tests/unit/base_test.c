/* Containers, checksums, and numbers as people write them. */
#include "base/crc32c.h"
#include "base/map.h"
#include "base/parse.h"
#include "base/ranges.h"
#include "base/units.h"
#include "support/cmocka_all.h"
#include "support/random.h"

static void map_agrees_with_an_array(void **state)
{
    (void)state;
    enum {
        KEYS = 300
    };
    struct pl_map map PL_CLEANUP(pl_map_deinit) = {0};
    uint32_t model[KEYS];
    memset(model, 0xff, sizeof model);
    uint64_t seed = 1;
    size_t count = 0;
    for (uint32_t step = 0; step < 50000; step++) {
        uint32_t key = random_below(&seed, 1 + step % KEYS);
        assert_int_equal(pl_map_get(&map, key % 7, key / 7), model[key]);
        count -= model[key] != PL_NONE;
        if (random_below(&seed, 2)) {
            pl_map_set(&map, key % 7, key / 7, step);
            model[key] = step;
            count++;
        } else {
            assert_int_equal(pl_map_take(&map, key % 7, key / 7), model[key]);
            model[key] = PL_NONE;
        }
        assert_int_equal(map.count, count);
    }
}

static void crc_gives_the_values_of_rfc_3720(void **state)
{
    (void)state;
    static const uint32_t expected[] = {0x8a9136aa, 0x62a8ab43, 0x46dd794e, 0x113fdb5c};
    for (size_t vector = 0; vector < PL_COUNT(expected); vector++) {
        uint8_t bytes[32];
        for (int i = 0; i < 32; i++)
            bytes[i] = (uint8_t)(int[]){0, 0xff, i, 31 - i}[vector];
        assert_int_equal(pl_crc32c_portable(0, bytes, 32), expected[vector]);
        for (size_t cut = 0; cut <= 32; cut++)
            assert_int_equal(pl_crc32c(pl_crc32c(0, bytes, cut), bytes + cut, 32 - cut),
                             expected[vector]);
    }
}

enum {
    REFUSED = 12345
};

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
    uint64_t value = REFUSED;
    bool accepted = parse(text, &value);
    assert_int_equal(accepted, value != REFUSED);
    return value;
}

static void counts_and_sizes_are_parsed(void **state)
{
    (void)state;
    assert_int_equal(parsed(pl_parse_count, "18446744073709551615"), UINT64_MAX);
    assert_int_equal(parsed(pl_parse_size, "0"), 0);
    assert_int_equal(parsed(pl_parse_size, "4096B"), 4096);
    assert_int_equal(parsed(pl_parse_size, "64k"), 64 << 10);
    assert_int_equal(parsed(pl_parse_size, "500MiB"), 500 << 20);
    assert_int_equal(parsed(pl_parse_size, "1.5G"), 3ULL << 29);
    assert_int_equal(parsed(pl_parse_size, "0.375K"), 384);
    assert_int_equal(parsed(pl_parse_size, "2TB"), 1ULL << 41);
    static const char *const bad[] = {
        "", "-1", " 1", "1 ", "K", "1X", "1KK", "1iB", "0x10", "99999999T", "18446744073709551616"};
    for (size_t i = 0; i < PL_COUNT(bad); i++) {
        assert_int_equal(parsed(pl_parse_count, bad[i]), REFUSED);
        assert_int_equal(parsed(pl_parse_size, bad[i]), REFUSED);
    }
}

static void reals_are_finite_and_not_negative(void **state)
{
    (void)state;
    static const char *const bad[] = {"", "-1", "nan", "inf", "1e999", "1s"};
    double value = 0;
    assert_true(pl_parse_real("2.5e-1", &value));
    for (size_t i = 0; i < PL_COUNT(bad); i++)
        assert_false(pl_parse_real(bad[i], &value));
    assert_true(value == 0.25);
}

static void ranges_are_sorted_and_merged(void **state)
{
    (void)state;
    PL_AUTO_RANGES ranges = {0};
    assert_true(pl_ranges_parse("8, 2-3,0 - 1,3,20-30,22-25", &ranges));
    pl_ranges_add(&ranges, 9);
    pl_ranges_add(&ranges, 12);
    PL_AUTO_FREE char *text = pl_ranges_text(&ranges);
    assert_string_equal(text, "0-3,8-9,12,20-30");
    assert_int_equal(pl_ranges_tidy(&ranges), 18);
    assert_true(pl_ranges_contain(&ranges, 30));
    assert_false(pl_ranges_contain(&ranges, 4));
    static const char *const bad[] = {"", "1,", "-1", "3-1", "1-", "a", "1 2", "4294967296"};
    for (size_t i = 0; i < PL_COUNT(bad); i++)
        assert_false(pl_ranges_parse(bad[i], &ranges));
}

static void quantities_are_shown_to_three_figures(void **state)
{
    (void)state;
    assert_string_equal(pl_show_seconds(0).text, "0 s");
    assert_string_equal(pl_show_seconds(12.44).text, "12.4 s");
    assert_string_equal(pl_show_seconds(0.9996).text, "1.00 s");
    assert_string_equal(pl_show_seconds(0.09996).text, "100 ms");
    assert_string_equal(pl_show_seconds(-4.1e-6).text, "-4.10 us");
    assert_string_equal(pl_show_seconds(23e-9).text, "23 ns");
    assert_string_equal(pl_show_bytes(1023).text, "1023 B");
    assert_string_equal(pl_show_bytes(2048).text, "2 KiB");
    assert_string_equal(pl_show_bytes(1572864).text, "1.50 MiB");
    assert_string_equal(pl_show_count(999).text, "999");
    assert_string_equal(pl_show_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(pl_show_share(0).text, "0%");
    assert_string_equal(pl_show_share(0.0001).text, "<0.1%");
    assert_string_equal(pl_show_share(0.003).text, "0.3%");
    assert_string_equal(pl_show_share(0.714).text, "71%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(map_agrees_with_an_array),
        cmocka_unit_test(crc_gives_the_values_of_rfc_3720),
        cmocka_unit_test(counts_and_sizes_are_parsed),
        cmocka_unit_test(reals_are_finite_and_not_negative),
        cmocka_unit_test(ranges_are_sorted_and_merged),
        cmocka_unit_test(quantities_are_shown_to_three_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
