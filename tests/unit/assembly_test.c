/* Where the prober puts probes in gcc's assembly. */
/* NOLINTNEXTLINE(bugprone-suspicious-include): the prober is a program, and in no library. */
#include "prober/assembly.c"

#include "base/memory.h"
#include "support/cmocka_all.h"

#define BEGIN(name) "\t.type\t" name ", @function\n" name ":\n\t.cfi_startproc\n"
#define END(name) "\t.cfi_endproc\n\t.size\t" name ", .-" name "\n"
#define WORK "\taddl\t$1, %eax\t# 7\t[c=4 l=3]  *addsi_1/0\n"
#define RETURN "\tret\t\t# 9\t[c=0 l=1]  simple_return_internal\n"

static char *rewritten(const char *plain, bool is_fortran)
{
    PL_AUTO_FREE char *text = pl_copy_span(plain, strlen(plain));
    pl_buffer out = {0};
    pl_add_probes(text, is_fortran, &out);
    return pl_buffer_finish(&out);
}

/* `marked` has a line "@" where a probe must be, and must otherwise stay as it is. */
static void assert_probes(const char *marked, bool is_fortran)
{
    PL_AUTO_BUFFER plain = {0};
    for (const char *line = marked; *line; line = strchr(line, '\n') + 1)
        if (*line != '@')
            pl_buffer_add(&plain, line, strcspn(line, "\n") + 1);
    PL_AUTO_FREE char *probed = rewritten(pl_buffer_text(&plain), is_fortran);
    PL_AUTO_BUFFER found = {0};
    for (const char *line = probed; *line; line = strchr(line, '\n') + 1) {
        if (pl_starts_with(line, ".Lparlens")) {
            pl_buffer_printf(&found, "@\n");
            line = strstr(line, ".popsection");
        } else if (!pl_starts_with(line, "\t.reloc .Lparlens")) {
            pl_buffer_add(&found, line, strcspn(line, "\n") + 1);
        }
    }
    assert_string_equal(pl_buffer_text(&found), marked);
}

/* clang-format off */
static void returns_and_tail_calls_are_exits_but_other_jumps_are_not(void **state)
{
    (void)state;
    assert_probes(BEGIN("f") "@\n" WORK
                  "\tjmp\t.L3\t# 1\t[c=1 l=2]  jump\n"
                  "\tjmp\t*%rax\t# 2\t[c=4 l=2]  *tablejump_1\n"
                  "\tcall\tsimple_return\t# 3\t[c=0 l=5]  *call\n"
                  "@\n" RETURN
                  "@\n\tjmp\tg\t# 4\t[c=10 l=5]  *sibcall_value\n"
                  "@\n\tjmp\t*8(%rdi)\t# 5\t[c=0 l=3]  *sibcall_memory\n"
                  "@\n\trep ret\t# 6\t[c=0 l=2]  simple_return_internal_long\n" END("f"), false);
}

static void the_entry_follows_endbr_and_precedes_a_loop(void **state)
{
    (void)state;
    assert_probes(BEGIN("f") "\tendbr64\t# 1\t[c=0 l=4]  nop_endbr\n@\n" WORK END("f"), false);
    assert_probes(BEGIN("f") ".LVL0:\n\t.loc 1 2 3\n# a comment\n@\n.L2:\n" WORK END("f"), false);
    assert_probes(BEGIN("f") "@\n\t.p2align 4\n.L2:\n" WORK END("f"), false);
}

static void an_empty_function_has_both_probes(void **state)
{
    (void)state;
    assert_probes(BEGIN("f") "@\n@\n" RETURN END("f"), false);
}

static void a_function_without_code_has_none(void **state)
{
    (void)state;
    assert_probes(BEGIN("f") END("f") "\t.p2align 4\n", false);
}

static void the_programs_own_assembly_and_data_are_left_alone(void **state)
{
    (void)state;
    assert_probes("#APP\n" BEGIN("by_hand") RETURN END("by_hand") "#NO_APP\n"
                  BEGIN("f") "@\n#APP\n" RETURN "\t.size f, 0\n#NO_APP\n"
                  "\t.string\t\"ret # [c=0 l=1]  simple_return\"\n"
                  "@\n" RETURN END("f")
                  "\t.type\tdata, @object\ndata:\n\t.p2align 3\n", false);
}

static void what_the_compiler_made_up_has_no_probes(void **state)
{
    (void)state;
    assert_probes(BEGIN("f._omp_fn.0") RETURN END("f._omp_fn.0")
                  BEGIN("f.part.0") RETURN END("f.part.0")
                  BEGIN("f.resolver") RETURN END("f.resolver")
                  BEGIN("_ZThn8_N1a1fEv") RETURN END("_ZThn8_N1a1fEv")
                  BEGIN("f.isra.0") "@\n@\n" RETURN END("f.isra.0"), false);
    assert_probes(BEGIN("main") RETURN END("main"), true);
    assert_probes(BEGIN("main") "@\n@\n" RETURN END("main"), false);
}

static void a_cold_part_shares_its_functions_entry(void **state)
{
    (void)state;
    PL_AUTO_FREE char *text = rewritten(BEGIN("f") WORK BEGIN("f.cold") WORK RETURN END("f")
                                        BEGIN("g") WORK END("g"), false);
    assert_non_null(strstr(text, "\t.long .Lparlens1 - .\n\t.long .Lparlens1 - .\n"));
    assert_non_null(strstr(text, "\t.long .Lparlens2 - .\n\t.long .Lparlens1 - .\n"));
    assert_non_null(strstr(text, "\t.long .Lparlens3 - .\n\t.long .Lparlens3 - .\n"));
    assert_null(strstr(text, ".Lparlens4"));
}
/* clang-format on */

static void intel_syntax_is_followed(void **state)
{
    (void)state;
    PL_AUTO_FREE char *text = rewritten("\t.intel_syntax noprefix\n" BEGIN("f") RETURN, false);
    assert_non_null(strstr(text, "test eax, "));
    assert_null(strchr(text, '%'));
}

static void text_may_be_empty_or_end_without_a_new_line(void **state)
{
    (void)state;
    PL_AUTO_FREE char *empty = rewritten("", false);
    assert_string_equal(empty, "");
    PL_AUTO_FREE char *cut = rewritten("\n\t.type", false);
    assert_string_equal(cut, "\n\t.type\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(returns_and_tail_calls_are_exits_but_other_jumps_are_not),
        cmocka_unit_test(the_entry_follows_endbr_and_precedes_a_loop),
        cmocka_unit_test(an_empty_function_has_both_probes),
        cmocka_unit_test(a_function_without_code_has_none),
        cmocka_unit_test(the_programs_own_assembly_and_data_are_left_alone),
        cmocka_unit_test(what_the_compiler_made_up_has_no_probes),
        cmocka_unit_test(a_cold_part_shares_its_functions_entry),
        cmocka_unit_test(intel_syntax_is_followed),
        cmocka_unit_test(text_may_be_empty_or_end_without_a_new_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
