/* The recorder's reading of ELF files. */
/* NOLINTBEGIN(bugprone-suspicious-include): the recorder is in no library that can be linked. */
#include "record/elf_image.c"
#include "record/guest.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "base/files.h"
#include "support/fixture.h"

static ptrdiff_t sections_found_at(uint64_t offset)
{
    const Elf64_Ehdr file[4] = {{.e_shoff = offset, .e_shnum = 2}};
    assert_no_error(pl_replace_file(run_file("program"), file, sizeof file));
    struct pl_elf_image image = {0};
    assert_true(pl_elf_image_open(run_file("program"), &image));
    ptrdiff_t count = image.sections_end - image.sections;
    pl_elf_image_close(&image);
    return count;
}

static void a_misplaced_table_of_sections_is_ignored(void **state)
{
    (void)state;
    given("r0 1..2 Barrier");
    assert_int_equal(sections_found_at(64), 2);
    assert_int_equal(sections_found_at(65), 0);
    assert_int_equal(sections_found_at(136), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {RUN_TEST(a_misplaced_table_of_sections_is_ignored)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
