/* The line that a loop starts on, from its source. */
#include "support/cmocka_all.h"
#include "symbols/loop_heads.h"

/* For each line, what `find` gives. */
static void assert_lines(uint32_t (*find)(const struct pl_source_text *, uint32_t, uint32_t),
                         const char *source, uint32_t bound, const char *expected)
{
    struct pl_source_text text = {0};
    pl_buffer_printf(&text.bytes, "%s", source);
    for (char *rest = pl_buffer_text(&text.bytes); rest;)
        PL_PUSH(text.lines, strsep(&rest, "\n"));
    PL_AUTO_BUFFER found = {0};
    for (uint32_t line = 1; line <= text.lines.count; line++)
        pl_buffer_printf(&found, "%s%u", line > 1 ? " " : "", find(&text, line, bound));
    pl_source_text_deinit(&text);
    assert_string_equal(pl_buffer_text(&found), expected);
}

#define assert_heads(source, expected) assert_lines(pl_find_loop_head, source, 0, expected)

static void body_belongs_to_the_loop_that_it_is_indented_in(void **state)
{
    (void)state;
    static const char source[] = "for (;;) {\n  if (a)\n    b();\n  while (c)\n    d();\n  e();";
    assert_heads(source, "1 1 1 4 4 1");
    assert_lines(pl_find_loop_head, source, 1, "1 2 3 4 4 6");
}

static void words_in_comments_texts_and_names_open_no_loop(void **state)
{
    (void)state;
    assert_heads("for (;;) {\n  a(); // for b\n  puts(\"wait for c\");\n  do_it(before);",
                 "1 1 1 1");
}

static void while_at_the_end_belongs_to_its_do(void **state)
{
    (void)state;
    assert_heads("do {\n  a();\n} while (b);\nwhile (c)\n  d();", "1 1 1 4 4");
    assert_heads("do a(); while (b);\nwhile (c);", "1 2");
}

static void fortran_may_have_labels_and_fixed_form(void **state)
{
    (void)state;
    assert_heads("      DO 10 I = 1, N\nC     DO NOT\n         A(I) = 0\n   10 CONTINUE",
                 "1 2 1 4");
    assert_heads("rows: do i = 1, n\n  a(i) = 0 ! for now\nend do rows", "1 1 3");
}

static void directive_stands_for_its_loop_or_for_none(void **state)
{
    (void)state;
    assert_heads("#pragma omp parallel\n#pragma omp for\nfor (;;)\n  a();", "0 3 3 3");
    assert_heads("!$omp parallel do &\n!$omp private(x)\ndo i = 1, n", "3 0 3");
}

static void shared_loop_is_found_from_those_inside_it(void **state)
{
    (void)state;
    static const char source[] =
        "for (;;)\n#pragma omp for \\\n  nowait\n  for (;;)\n    for (;;)\n      a();";
    assert_lines(pl_find_shared_loop, source, 1, "0 0 0 4 4 4");
    assert_lines(pl_find_shared_loop, "#pragma omp simd\nfor (;;)\n  a();", 1, "0 0 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(body_belongs_to_the_loop_that_it_is_indented_in),
        cmocka_unit_test(words_in_comments_texts_and_names_open_no_loop),
        cmocka_unit_test(while_at_the_end_belongs_to_its_do),
        cmocka_unit_test(fortran_may_have_labels_and_fixed_form),
        cmocka_unit_test(directive_stands_for_its_loop_or_for_none),
        cmocka_unit_test(shared_loop_is_found_from_those_inside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
