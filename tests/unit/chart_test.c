/* The timeline's spans, and its levels of detail. */
#include "chart/chart.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "chart/answers.h"
#include "support/random.h"
#include "support/simulator.h"
#include "trace/directory.h"

#define AUTO_CHART(name) struct pl_chart *name PL_CLEANUP(pl_chart_release) = open_chart()

static const char LATE_SENDER[] = "r0 5 sample @main:2>light:7\n"
                                  "r0 10..50 Recv peer=1 bytes=8 @main:3\n"
                                  "r1 10 sample @main:2>heavy:9\n"
                                  "r1 30 sample @main:2>other:9\n"
                                  "r1 40..45 Send peer=0 bytes=8 @main:4\n"
                                  "r1 46 end\n"
                                  "r0 55 sample @main:5>last:1\n"
                                  "r0 60 end\n";

static struct pl_chart *open_chart(void)
{
    struct pl_chart *chart = NULL;
    assert_no_error(pl_chart_open(run_path(), false, NULL, &chart));
    return chart;
}

/* The caller releases its cells. */
static struct pl_strip strip_of(int descriptor, const struct pl_tree *tree,
                                struct pl_picture picture)
{
    struct pl_strip strip = {0};
    assert_true(pl_read_strip(descriptor, tree, picture, &strip));
    return strip;
}

static struct pl_strip all_spans(const struct pl_chart *chart, size_t lane)
{
    return strip_of(chart->descriptor, &chart->lanes.at[lane].tree,
                    (struct pl_picture){0, chart->length, 1 << 20});
}

/* "START..END DOING NAME", a star if it is critical, and its details. In microseconds. */
static void assert_spans(const struct pl_chart *chart, size_t lane, const char *expected)
{
    static const char *const doings[] = {"compute", "wait",  "transfer", "io",
                                         "sleep",   "start", "unknown"};
    struct pl_strip strip = all_spans(chart, lane);
    PL_AUTO_BUFFER text = {0};
    struct pl_cursor cursor = pl_cursor_over(strip.cells.at, strip.cells.count);
    int64_t now = strip.start;
    for (struct pl_cell cell = {0}; pl_read_cell(&cursor, &cell); cell = (struct pl_cell){0}) {
        assert_false(cell.head & PL_CELL_SUMMARY);
        pl_buffer_printf(&text, "%s%" PRId64 "..%" PRId64 " %s %s%s", text.count ? "; " : "",
                         now / 1000, (now + cell.length) / 1000, doings[pl_doing_of(&cell)],
                         cell.path == PL_NONE ? "-" : chart->paths.at[cell.path].name,
                         cell.head & PL_CELL_CRITICAL ? "*" : "");
        struct pl_cursor details = pl_cursor_over(cell.details.bytes, cell.details.length);
        while (pl_cursor_left(&details))
            pl_buffer_printf(&text, " %" PRIu64, pl_cursor_varint(&details));
        now += cell.length;
    }
    PL_PUSH(text, 0);
    pl_buffer_deinit(&strip.cells);
    assert_string_equal((const char *)text.at, expected);
}

static void a_receive_is_a_wait_and_then_a_transfer_with_an_arrow(void **state)
{
    (void)state;
    given(LATE_SENDER);
    AUTO_CHART(chart);
    assert_int_equal(chart->length, 60000);
    assert_spans(chart, 0,
                 "0..10 compute light; 10..40 wait Recv* 1 1; "
                 "40..50 transfer Recv* 2 8 1 10000 8; 50..60 compute last*");
    assert_spans(chart, 1,
                 "0..20 compute heavy*; 20..40 compute other*; 40..45 transfer Send 1 8; "
                 "45..46 compute main");
}

static void sleep_and_files_have_their_own_spans(void **state)
{
    (void)state;
    given("r0 0 object 1 /data\n r0 5 sample @main:1>f:2\n r0 10..20 File object=1 read=64\n"
          "r0 20..50 sleep @main:3>nap:4\n r0 50 end\n");
    AUTO_CHART(chart);
    assert_spans(chart, 0, "0..10 compute f*; 10..20 io File* 0 64; 20..50 sleep nap*");
}

struct totals {
    int64_t length;
    size_t cells;
    double times[PL_SHARE_COUNT];
};

/* Releases the strip. */
static struct totals totals_of(struct pl_strip strip)
{
    struct pl_blend blend = {0};
    struct pl_cursor cursor = pl_cursor_over(strip.cells.at, strip.cells.count);
    for (struct pl_cell cell; pl_read_cell(&cursor, &cell);)
        pl_blend_cell(&blend, &cell);
    assert_false(cursor.failed);
    pl_buffer_deinit(&strip.cells);
    struct totals totals = {blend.length, blend.count};
    memcpy(totals.times, blend.times, sizeof totals.times);
    return totals;
}

static void spans_add_up_to_the_tables(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        given_program(random_program(seed));
        AUTO_CHART(chart);
        double waiting = 0;
        double critical = 0;
        for (size_t lane = 0; lane < chart->lanes.count; lane++) {
            struct totals totals = totals_of(all_spans(chart, lane));
            waiting += totals.times[PL_DOES_WAIT];
            critical += totals.times[PL_SHARE_CRITICAL];
        }
        assert_near(waiting / 1000, answer_number("SELECT total(wait_s) FROM waits"));
        assert_near(critical / 1000, answer_number("SELECT total(time_s) FROM critical_path"));
    }
}

static void time_past_the_trace_limit_is_unknown(void **state)
{
    (void)state;
    struct program program = random_program(1);
    program.rounds = 200;
    program.trace_limit = 1000;
    given_program(program);
    AUTO_CHART(chart);
    struct totals totals = totals_of(all_spans(chart, 0));
    double known =
        totals.times[PL_DOES_COMPUTE] + totals.times[PL_DOES_WAIT] + totals.times[PL_DOES_TRANSFER];
    assert_true(known > 0 && known < (double)totals.length / 2);
}

typedef PL_ARRAY(struct pl_cell) cell_list;

/* Their lengths differ a millionfold, as those of calls and gaps do. */
static struct pl_tree write_random_tree(uint64_t *seed, size_t count, int descriptor,
                                        cell_list *spans)
{
    struct pl_page_writer pages = {descriptor};
    struct pl_tree_writer writer = {&pages};
    for (size_t i = 0; i < count; i++) {
        int64_t length = 1 + random_below(seed, UINT64_C(1) << random_below(seed, 21));
        PL_PUSH(*spans, ((struct pl_cell){length, pl_span_head(random_below(seed, 3), 0),
                                          random_below(seed, 20)}));
        pl_add_span(&writer, &PL_LAST(*spans));
    }
    struct pl_tree tree = pl_finish_tree(&writer, 1000);
    assert_true(pl_finish_pages(&pages, tree.root));
    return tree;
}

/* Of the spans that make up exactly that interval. */
static struct totals expected_totals(const cell_list *spans, int64_t from, int64_t to)
{
    struct totals totals = {0};
    int64_t now = 1000;
    PL_EACH (span, *spans) {
        if (now >= from && now < to) {
            totals.length += span->length;
            totals.times[pl_doing_of(span)] += (double)span->length;
            totals.cells++;
        }
        now += span->length;
    }
    return totals;
}

static void any_picture_is_small_and_keeps_the_time_of_each_activity(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 7, 8, 127, 128, 129, 1023, 1024, 1025, 8192, 70001};
    for (uint64_t i = 0, seed = 1; i < PL_COUNT(counts); i++) {
        PL_AUTO_CLOSE int descriptor = pl_open_scratch_file();
        cell_list spans = {0};
        struct pl_tree tree = write_random_tree(&seed, counts[i], descriptor, &spans);
        int64_t length = expected_totals(&spans, 0, INT64_MAX).length;
        for (int trial = 0; trial < 30; trial++) {
            int64_t width = PL_MAX(length >> trial % 15, 1);
            int64_t from = 1000 + (length - width) * random_below(&seed, 1001) / 1000;
            struct pl_picture picture = {from, from + width, 1 + random_below(&seed, 500)};
            struct pl_strip strip = strip_of(descriptor, &tree, picture);
            struct totals got = totals_of(strip);
            struct totals wanted = expected_totals(&spans, strip.start, strip.start + got.length);
            assert_true(strip.start <= picture.from && strip.start + got.length >= picture.to);
            assert_int_equal(got.length, wanted.length);
            assert_true(got.cells <= 2 * (size_t)picture.columns + 4);
            /* A share has eight bits, and is rounded twice. */
            for (int doing = 0; doing < PL_SHARE_COUNT; doing++)
                assert_within(got.times[doing], wanted.times[doing], (double)got.length / 250);
            if (wanted.cells <= picture.columns / PL_FAN_OUT)
                assert_int_equal(got.cells, wanted.cells);
        }
        PL_RELEASE(spans);
    }
}

static struct pl_error *read_everything(const struct pl_chart *chart, pl_buffer *out)
{
    uint32_t both[] = {0, 1};
    pl_indices lanes = {both, PL_COUNT(both)};
    struct pl_error *error =
        pl_chart_picture(chart, (struct pl_picture){0, chart->length, 1000}, &lanes, out);
    for (uint32_t lane = 0; lane <= lanes.count && !error; lane++)
        error = pl_chart_tracks(chart, lane, out);
    return error;
}

static void a_damaged_file_is_made_again_or_refused(void **state)
{
    (void)state;
    given(LATE_SENDER);
    PL_AUTO_BUFFER sound = {0};
    PL_AUTO_BUFFER file = {0};
    AUTO_CHART(first);
    assert_no_error(read_everything(first, &sound));
    assert_no_error(pl_read_file(run_file(PL_CHART_FILE), &file));
    size_t refusals = 0;
    for (size_t place = 0; place < file.count; place += 3) {
        file.at[place] ^= 0x55;
        assert_no_error(
            pl_replace_file(run_file(PL_CHART_FILE), file.at, place % 2 ? file.count : place));
        file.at[place] ^= 0x55;
        PL_AUTO_BUFFER now = {0};
        AUTO_CHART(chart);
        struct pl_error *error = read_everything(chart, &now);
        if (error) {
            assert_error_says(error, "damaged");
            refusals++;
        } else {
            assert_int_equal(now.count, sound.count);
            assert_memory_equal(now.at, sound.at, sound.count);
        }
    }
    assert_true(refusals > 0);
}

static void the_file_of_another_run_is_not_used(void **state)
{
    (void)state;
    given(LATE_SENDER);
    pl_chart_close(open_chart());
    PL_AUTO_BUFFER file = {0};
    assert_no_error(pl_read_file(run_file(PL_CHART_FILE), &file));
    given("r0 10..20 Barrier\n r0 90 end\n");
    assert_no_error(pl_replace_file(run_file(PL_CHART_FILE), file.at, file.count));
    AUTO_CHART(second);
    assert_int_equal(second->length, 90000);
    assert_int_equal(second->lanes.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(a_receive_is_a_wait_and_then_a_transfer_with_an_arrow),
        RUN_TEST(sleep_and_files_have_their_own_spans),
        RUN_TEST(spans_add_up_to_the_tables),
        RUN_TEST(time_past_the_trace_limit_is_unknown),
        RUN_TEST(any_picture_is_small_and_keeps_the_time_of_each_activity),
        RUN_TEST(a_damaged_file_is_made_again_or_refused),
        RUN_TEST(the_file_of_another_run_is_not_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
