/* What is written is read back: numbers, records, checkpoints and the manifest. */
#include <errno.h>
#include <stdio.h>

#include "format/checkpoint.h"
#include "format/manifest.h"
#include "support/fixture.h"
#include "support/random.h"

static void assert_varint_round_trip(uint64_t value)
{
    uint8_t bytes[2 * PL_VARINT_MAX];
    memset(bytes, 0xff, sizeof bytes);
    size_t length = (size_t)(pl_put_varint(bytes, value) - bytes);
    size_t bits = 64 - (size_t)__builtin_clzll(value | 1);
    assert_int_equal(length, PL_MIN((bits + 6) / 7, PL_VARINT_MAX));
    for (size_t size = 0; size <= sizeof bytes; size++) {
        struct pl_cursor cursor = pl_cursor_over(bytes, size);
        uint64_t read = pl_cursor_varint(&cursor);
        assert_int_equal(cursor.failed, size < length);
        assert_int_equal(read, size < length ? 0 : value);
        assert_int_equal(pl_cursor_left(&cursor), pl_excess(size, length));
    }
    assert_int_equal(pl_unzigzag(pl_zigzag((int64_t)value)), value);
}

static void varints_round_trip_and_fail_when_cut(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int bit = 0; bit < 64; bit++) {
        assert_varint_round_trip(1ULL << bit);
        assert_varint_round_trip((1ULL << bit) - 1);
    }
    for (int i = 0; i < 2000; i++)
        assert_varint_round_trip(random_magnitude(&seed));
}

static struct pl_record decode_one(struct pl_decoder *decoder, pl_buffer *bytes)
{
    struct pl_cursor cursor = pl_cursor_over(bytes->at, bytes->count);
    struct pl_record record = {0};
    assert_true(pl_decode(decoder, &cursor, &record));
    assert_int_equal(pl_cursor_left(&cursor), 0);
    bytes->count = 0;
    return record;
}

/* Leaves the decoder at time 0, with site 0 defined. */
static void begin_stream(struct pl_decoder *decoder, pl_buffer *bytes)
{
    ADD_RECORD(bytes, pl_put_mark(out, PL_RECORD_BEGIN, 0));
    decode_one(decoder, bytes);
    ADD_RECORD(bytes, pl_put_stack(pl_put_site(out, PL_KIND_SEND, "Send"), NULL, 0,
                                   &(struct pl_stack_memory){0}));
    uint32_t site = decode_one(decoder, bytes).id;
    if (decoder->sites.at)
        assert_string_equal(pl_site_name(decoder, site), "Send");
    assert_int_equal(decoder->sites.count, 1);
}

static void change_op(struct pl_op *op, uint64_t *seed)
{
    for (uint32_t left = random_below(seed, 8); left; left--) {
        uint32_t place = random_below(seed, sizeof *op);
        ((uint8_t *)op)[place] = (uint8_t)random_bits(seed);
    }
}

static void calls_round_trip(void **state)
{
    (void)state;
    struct pl_decoder decoder PL_CLEANUP(pl_decoder_deinit) = {0};
    PL_AUTO_BUFFER bytes = {0};
    struct script_site site = {0};
    uint64_t seed = 2;
    uint64_t time = 0;
    begin_stream(&decoder, &bytes);
    for (int i = 0; i < 4000; i++) {
        bool leaving = i % 2;
        bool new_ops = random_below(&seed, 4);
        uint64_t ticks = random_magnitude(&seed) >> 16;
        struct pl_op ops[PL_MAX_OPS];
        size_t count = new_ops ? random_below(&seed, PL_MAX_OPS + 1) : site.last_count[leaving];
        memcpy(ops, site.last[leaving], sizeof ops);
        for (size_t op = 0; new_ops && op < count; op++)
            change_op(&ops[op], &seed);
        ADD_RECORD(&bytes, leaving ? pl_put_leave(out, new_ops, ticks)
                                   : pl_put_enter(out, 0, new_ops, ticks));
        if (new_ops)
            ADD_RECORD(&bytes,
                       pl_put_ops(out, ops, count, site.last[leaving], site.last_count[leaving]));
        memcpy(site.last[leaving], ops, sizeof ops);
        site.last_count[leaving] = count;
        time += ticks;

        struct pl_record record = decode_one(&decoder, &bytes);
        assert_int_equal(record.type, leaving ? PL_RECORD_LEAVE : PL_RECORD_ENTER);
        assert_int_equal(record.time, time);
        assert_int_equal(record.count, count);
        assert_memory_equal(record.ops, ops, count * sizeof *ops);
    }
}

static void stacks_round_trip(void **state)
{
    (void)state;
    struct pl_decoder decoder PL_CLEANUP(pl_decoder_deinit) = {0};
    PL_AUTO_BUFFER bytes = {0};
    struct pl_stack_memory memory = {0};
    uint64_t seed = 3;
    begin_stream(&decoder, &bytes);
    for (int i = 0; i < 500; i++) {
        uint64_t frames[PL_MAX_FRAMES];
        size_t depth = i % 100 ? random_below(&seed, 8) : PL_MAX_FRAMES;
        for (size_t frame = 0; frame < depth; frame++)
            frames[frame] = random_below(&seed, 4) ? pl_frame(1, 16) : random_bits(&seed);
        ADD_RECORD(&bytes, pl_put_stack(pl_put_sample(out, PL_RECORD_SAMPLE, 5, 7), frames, depth,
                                        &memory));
        uint32_t node = decode_one(&decoder, &bytes).id;
        for (size_t frame = 0; frame < depth; frame++, node = decoder.stacks.at[node].parent)
            assert_int_equal(decoder.stacks.at[node].frame, frames[frame]);
        assert_int_equal(node, PL_NONE);
    }
}

static void polls_round_trip(void **state)
{
    (void)state;
    struct pl_decoder decoder PL_CLEANUP(pl_decoder_deinit) = {0};
    PL_AUTO_BUFFER bytes = {0};
    const struct pl_polls polls = {0, 1000, 20, 9000, 9010, 12, 130, 11, 99, 7, 31, 4};
    begin_stream(&decoder, &bytes);
    ADD_RECORD(&bytes, pl_put_polls(out, &polls, 1, 0));
    struct pl_record record = decode_one(&decoder, &bytes);
    assert_int_equal(record.count, 1);
    assert_memory_equal(record.polls, &polls, sizeof polls);
}

static void write_random_thread(uint64_t seed, pl_buffer *text)
{
    static const char *const calls[] = {"Send",
                                        "ISend",
                                        "IRecv",
                                        "Recv",
                                        "IBarrier",
                                        "Test polls=9 each=1",
                                        "sample",
                                        "sleep",
                                        "work asleep=2",
                                        "ISend failed",
                                        "Write measuring=1"};
    pl_buffer_printf(text, "r0 0..1 ISend\n");
    uint32_t requests = 1;
    for (int time = 20; time < 8000; time += 20) {
        const char *call = calls[random_below(&seed, PL_COUNT(calls))];
        uint64_t bits = random_bits(&seed);
        pl_buffer_printf(text, "r0 %d..%d ", time, time + 10 + (int)(bits % 7));
        if (bits % 5 == 0) {
            pl_buffer_printf(text, "Wait request=%u %s\n", 1 + random_below(&seed, requests),
                             bits % 3 ? "" : "cancelled");
            continue;
        }
        requests += call[0] == 'I';
        pl_buffer_printf(text, "%s peer=%d bytes=%d @main:%d>f:%d\n", call, (int)(bits % 3),
                         (int)(bits % 101), (int)(bits % 2), (int)(bits % 11 % 3));
    }
}

static void fold_in_pieces(const pl_buffer *stream, size_t longest_piece, uint64_t seed,
                           pl_buffer *checkpoint)
{
    struct pl_cursor records = pl_cursor_over(stream->at, stream->count);
    while (pl_cursor_left(&records)) {
        struct pl_state state PL_CLEANUP(pl_state_deinit) = {0};
        struct pl_cursor cursor = pl_cursor_over(checkpoint->at, checkpoint->count);
        assert_true(!checkpoint->count || pl_checkpoint_read(&cursor, &state));
        size_t goal = longest_piece ? 1 + random_below(&seed, longest_piece) : SIZE_MAX;
        assert_true(pl_state_apply(&state, 1, &records, goal));
        checkpoint->count = 0;
        pl_checkpoint_write(&state, checkpoint);
    }
}

static void folding_through_checkpoints_equals_folding_at_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct script script PL_CLEANUP(script_deinit) = {0};
        PL_AUTO_BUFFER text = {0};
        PL_AUTO_BUFFER at_once = {0};
        PL_AUTO_BUFFER in_pieces = {0};
        write_random_thread(seed, &text);
        script_read(&script, pl_buffer_text(&text));
        script_end_threads(&script);
        const pl_buffer *stream = &script.processes.at[0].threads.at[0].bytes;
        fold_in_pieces(stream, 0, seed, &at_once);
        fold_in_pieces(stream, 60, seed, &in_pieces);
        assert_int_equal(in_pieces.count, at_once.count);
        assert_memory_equal(in_pieces.at, at_once.at, at_once.count);
    }
}

/* Copies a list of a checkpoint, with items of at most `size` bytes. */
/* `zeroed` gets the list with the fields that `out` lacks as zeroes. */
static void shorten_list(struct pl_cursor *cursor, size_t size, pl_buffer *out, pl_buffer *zeroed)
{
    size_t stored = pl_cursor_varint(cursor);
    struct pl_span items = pl_cursor_span(cursor);
    size = size ? size : stored;
    pl_buffer_varint(out, size);
    pl_buffer_varint(out, items.length / stored * size);
    pl_buffer_varint(zeroed, stored);
    pl_buffer_varint(zeroed, items.length);
    for (size_t at = 0; at < items.length; at += stored) {
        pl_buffer_add(out, items.bytes + at, size);
        pl_buffer_add(zeroed, items.bytes + at, size);
        PL_EXTEND(*zeroed, zeroed->count + stored - size);
    }
}

/* The checkpoint of one thread, as it was before sites had traits and transfers had objects. */
static void write_older_checkpoint(const pl_buffer *present, pl_buffer *out, pl_buffer *zeroed)
{
    static const size_t sizes[20] = {[0] = 28, [4] = 168, [8] = 32};
    struct pl_cursor cursor = pl_cursor_over(present->at, present->count);
    for (const char *field = "nsnsnnnss"; *field; field++) {
        if (*field == 'n')
            pl_cursor_varint(&cursor);
        else
            pl_cursor_span(&cursor);
    }
    pl_buffer_add(out, present->at, present->count - pl_cursor_left(&cursor));
    pl_buffer_add(zeroed, out->at, out->count);
    for (size_t i = 0; i < PL_COUNT(sizes); i++)
        shorten_list(&cursor, sizes[i], out, zeroed);
    assert_int_equal(pl_cursor_left(&cursor), 0);
}

static void checkpoint_with_shorter_items_still_reads(void **state)
{
    (void)state;
    struct script script PL_CLEANUP(script_deinit) = {0};
    struct pl_state read PL_CLEANUP(pl_state_deinit) = {0};
    PL_AUTO_BUFFER present = {0};
    PL_AUTO_BUFFER older = {0};
    PL_AUTO_BUFFER zeroed = {0};
    PL_AUTO_BUFFER again = {0};
    script_read(
        &script,
        "r0 1..2 Send peer=1 bytes=8\n r0 3..5 Recv peer=2 bytes=80\n r0 6..7 ISend peer=3\n");
    fold_in_pieces(&script.processes.at[0].threads.at[0].bytes, 0, 0, &present);
    write_older_checkpoint(&present, &older, &zeroed);
    assert_true(older.count < present.count);
    struct pl_cursor cursor = pl_cursor_over(older.at, older.count);
    assert_true(pl_checkpoint_read(&cursor, &read));
    pl_checkpoint_write(&read, &again);
    assert_int_equal(again.count, present.count);
    assert_memory_equal(again.at, zeroed.at, zeroed.count);
}

static void manifest_keeps_any_command_and_the_first_bad_status(void **state)
{
    (void)state;
    struct pl_manifest written = {"sh -c 'a\nb' \\n x=y\rstatus=9 \\", 7, 8, 9};
    struct pl_manifest read PL_CLEANUP(pl_manifest_deinit) = {0};
    given("");
    struct pl_error *error = pl_manifest_create(run_path(), &written);
    assert_int_equal(error ? error->number : 0, EEXIST);
    pl_error_destroy(error);
    assert_int_equal(remove(run_file(PL_MANIFEST_FILE)), 0);
    assert_no_error(pl_manifest_create(run_path(), &written));
    for (int status = 0; status < 3; status++)
        assert_no_error(pl_manifest_add_status(run_path(), status));
    assert_no_error(pl_manifest_read(run_path(), &read));
    assert_string_equal(read.command, written.command);
    assert_true(read.job == 7 && read.trace_limit == 8 && read.started_ns == 9);
    assert_int_equal(read.status, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN_TEST(varints_round_trip_and_fail_when_cut),
        RUN_TEST(calls_round_trip),
        RUN_TEST(stacks_round_trip),
        RUN_TEST(polls_round_trip),
        RUN_TEST(folding_through_checkpoints_equals_folding_at_once),
        RUN_TEST(manifest_keeps_any_command_and_the_first_bad_status),
        RUN_TEST(checkpoint_with_shorter_items_still_reads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
