/* Blocks from machine code, and loops from blocks. */
#include "base/buffer.h"
#include "support/cmocka_all.h"
#include "symbols/nesting.h"

enum {
    CODE = 0x1000,
    TABLE = 0x2000,
    ABORT = 0x3000,
};

struct data {
    const void *bytes;
    size_t size;
};

static bool never_returns(void *context, uint64_t target, bool is_slot)
{
    (void)context, (void)is_slot;
    return target == ABORT;
}

static const void *bytes_at(void *context, uint64_t address, size_t size)
{
    const struct data *table = context;
    return address >= TABLE && address - TABLE + size <= table->size
               ? (const char *)table->bytes + (address - TABLE)
               : NULL;
}

/* A block is its offset in the code, and those of its successors. */
static void assert_parts(const struct pl_code *parts, size_t count, struct data table,
                         const char *expected)
{
    if (!pl_can_read_code())
        skip();
    pl_flow flow = {0};
    pl_read_flow(parts, count, (struct pl_surroundings){never_returns, bytes_at, &table}, &flow);
    PL_AUTO_BUFFER text = {0};
    PL_EACH (block, flow) {
        pl_buffer_printf(&text, "%s%lu:", text.count ? " " : "", block->start - CODE);
        PL_EACH (next, block->successors)
            pl_buffer_printf(&text, "%s%lu", next == block->successors.at ? "" : ",",
                             flow.at[*next].start - CODE);
        assert_int_equal(pl_block_at(&flow, block->last), block - flow.at);
    }
    assert_int_equal(pl_block_at(&flow, CODE - 1), PL_NONE);
    assert_int_equal(pl_block_at(&flow, PL_LAST(flow).end), PL_NONE);
    pl_flow_deinit(&flow);
    assert_string_equal(pl_buffer_text(&text), expected);
}

#define PART(offset, bytes) \
    ((struct pl_code){CODE + (offset), (const uint8_t *)(bytes), sizeof(bytes) - 1})
#define assert_flow(bytes, expected) assert_parts(&PART(0, bytes), 1, (struct data){0}, expected)

#define DEC "\xff\xc8"
#define JNE "\x75"
#define JMP "\xeb"
#define RET "\xc3"
#define NOP "\x90"

static void jumps_and_their_targets_cut_blocks(void **state)
{
    (void)state;
    assert_flow(DEC DEC JNE "\xfc" RET, "0:2 2:2,6 6:");
}

static void call_ends_the_flow_only_if_it_never_returns(void **state)
{
    (void)state;
    assert_flow("\xe8\xfb\x0f\0\0" JMP "\xf9", "0:0");
    assert_flow("\xe8\xfb\x1f\0\0" JMP "\xf9", "0: 5:0");
    assert_flow("\xff\x15\xfa\x1f\0\0" JMP "\xf8", "0: 6:0");
}

static void padding_leads_nowhere(void **state)
{
    (void)state;
    assert_flow(JMP "\x03" NOP DEC JNE "\xfc" RET, "0:5 2: 3:5 5:3,7 7:");
}

static void jumps_out_of_the_function_or_into_an_instruction_lead_nowhere(void **state)
{
    (void)state;
    assert_flow(DEC JNE "\xfd" JMP "\x70", "0:4 4:");
}

static void bytes_that_are_no_instruction_are_passed_over(void **state)
{
    (void)state;
    assert_flow("\x06" DEC JNE "\xfc"
                "\x0f",
                "0:1 1:1,5 5:");
}

static void cold_part_belongs_to_the_function(void **state)
{
    (void)state;
    const struct pl_code parts[] = {PART(0, JNE "\x1e" DEC), PART(32, JMP "\xde")};
    assert_parts(parts, 2, (struct data){0}, "0:32,2 2: 32:0");
}

static void switch_has_the_cases_of_its_table_of_addresses(void **state)
{
    (void)state;
    const uint64_t table[] = {CODE + 7, CODE + 9, 0, CODE + 10};
    /* jmp *TABLE(,%rax,8) */
    assert_parts(&PART(0, "\xff\x24\xc5\0\x20\0\0" JMP "\xf7" RET RET), 1,
                 (struct data){table, sizeof table}, "0:7,9 7:0 9: 10:");
}

static void switch_has_the_cases_of_its_table_of_offsets(void **state)
{
    (void)state;
    const int32_t table[] = {CODE + 16 - TABLE, CODE + 18 - TABLE};
    /* lea TABLE(%rip),%rdx; movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax */
    assert_parts(
        &PART(0, "\x48\x8d\x15\xf9\x0f\0\0\x48\x63\x04\x82\x48\x01\xd0\xff\xe0" JMP "\xf5" RET), 1,
        (struct data){table, sizeof table}, "0:7 7:16,18 16:7 18:");
}

/* Blocks are letters, and each word lists the successors of one; "-" is none. A loop is written as
 * its own blocks, with capitals for its tests, and then its inner loops in brackets. */
static void write_loops(const struct pl_nesting *nesting, uint32_t count, uint32_t loop,
                        pl_buffer *out)
{
    for (uint32_t block = 0; loop != PL_NONE && block < count; block++) {
        bool is_test = false;
        PL_EACH (test, nesting->loops.at[loop].tests)
            is_test |= *test == block;
        if (nesting->innermost[block] == loop)
            pl_buffer_printf(out, "%c", (is_test ? 'A' : 'a') + block);
    }
    for (uint32_t inner = (uint32_t)nesting->loops.count; inner-- > 0;) {
        if (nesting->loops.at[inner].parent != loop)
            continue;
        pl_buffer_printf(out, "(");
        write_loops(nesting, count, inner, out);
        pl_buffer_printf(out, ")");
    }
}

static void assert_loops(const char *edges, const char *expected)
{
    pl_flow flow = {0};
    PL_EXTEND(flow, 1);
    for (; *edges; edges++) {
        if (*edges == ' ')
            PL_PUSH(flow, (struct pl_flow_block){0});
        else if (*edges != '-')
            PL_PUSH(PL_LAST(flow).successors, (uint32_t)(*edges - 'a'));
    }
    struct pl_nesting nesting;
    pl_nesting_init(&nesting, &flow);
    PL_AUTO_BUFFER text = {0};
    write_loops(&nesting, (uint32_t)flow.count, PL_NONE, &text);
    pl_nesting_deinit(&nesting);
    pl_flow_deinit(&flow);
    assert_string_equal(pl_buffer_text(&text), expected);
}

static void branches_are_no_loop(void **state)
{
    (void)state;
    assert_loops("bc d d -", "");
}

static void loop_is_tested_where_it_repeats_or_is_left(void **state)
{
    (void)state;
    assert_loops("b bc -", "(B)");
    assert_loops("b ce d b -", "(BcD)");
    assert_loops("b a", "(aB)");
}

static void loops_nest_and_follow_each_other(void **state)
{
    (void)state;
    assert_loops("b c cd de bf fg -", "(bE(C)(D))(F)");
    assert_loops("b c d de cf bg -", "(bF(cE(D)))");
}

static void ways_back_to_one_head_are_one_loop(void **state)
{
    (void)state;
    assert_loops("b c bd be -", "(bCD)");
}

static void loop_may_have_two_entries(void **state)
{
    (void)state;
    assert_loops("bc c bd -", "(BC)");
}

static void long_chain_needs_no_deep_stack(void **state)
{
    (void)state;
    enum {
        LENGTH = 500000
    };
    pl_flow flow = {0};
    PL_EXTEND(flow, LENGTH);
    for (uint32_t block = 0; block < LENGTH; block++)
        PL_PUSH(flow.at[block].successors, (block + 1) % LENGTH);
    struct pl_nesting nesting;
    pl_nesting_init(&nesting, &flow);
    assert_int_equal(nesting.loops.count, 1);
    assert_int_equal(nesting.loops.at[0].blocks.count, LENGTH);
    pl_nesting_deinit(&nesting);
    pl_flow_deinit(&flow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jumps_and_their_targets_cut_blocks),
        cmocka_unit_test(call_ends_the_flow_only_if_it_never_returns),
        cmocka_unit_test(padding_leads_nowhere),
        cmocka_unit_test(jumps_out_of_the_function_or_into_an_instruction_lead_nowhere),
        cmocka_unit_test(bytes_that_are_no_instruction_are_passed_over),
        cmocka_unit_test(cold_part_belongs_to_the_function),
        cmocka_unit_test(switch_has_the_cases_of_its_table_of_addresses),
        cmocka_unit_test(switch_has_the_cases_of_its_table_of_offsets),
        cmocka_unit_test(branches_are_no_loop),
        cmocka_unit_test(loop_is_tested_where_it_repeats_or_is_left),
        cmocka_unit_test(loops_nest_and_follow_each_other),
        cmocka_unit_test(ways_back_to_one_head_are_one_loop),
        cmocka_unit_test(loop_may_have_two_entries),
        cmocka_unit_test(long_chain_needs_no_deep_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
