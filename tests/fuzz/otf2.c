/* What is done with the records of OTF2. The input is a list of changes to an exported archive: a
 * file, a place and a byte. Whatever is imported must open. */
#include <sys/stat.h>

#include "exchange/otf2/archive.h"
#include "sample_run.h"

static const char *const FILES[] = {"traces.def", "traces/0.evt", "traces/1.evt", "traces/2.evt"};
static pl_buffer originals[PL_COUNT(FILES)];

enum {
    HEADER_SIZE = 18 /* of a chunk. It is the library's to check, as are the last two bytes. */
};

/* NOLINTBEGIN(*-reserved-identifier) */
PL_EXPORT const char *__lsan_default_suppressions(void);
PL_EXPORT const char *__asan_default_options(void);

/* The library leaks what it has read of a damaged record. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libopen-trace-format2";
}

/* It also asks for whatever a damaged count says, which costs nothing until ASan shadows it. */
const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=256";
}
/* NOLINTEND(*-reserved-identifier) */

static void export_once(void)
{
    given(SAMPLE_RUN);
    PL_AUTO_FREE char *archive = pl_copy_text(run_file("archive"));
    REQUIRE(mkdir(archive, 0700) == 0);
    REQUIRE(!pl_export_run(run_path(), pl_exporters, &(struct pl_excerpt){PL_WHOLE_RUN}, NULL,
                           archive, false));
    for (size_t i = 0; i < PL_COUNT(FILES); i++) {
        PL_AUTO_FREE char *path = pl_format("%s/%s", archive, FILES[i]);
        REQUIRE(!pl_read_file(path, &originals[i]));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (!originals[0].count)
        export_once();
    PL_AUTO_FREE char *archive = pl_copy_text(run_file("archive"));
    for (size_t file = 0; file < PL_COUNT(FILES); file++) {
        PL_AUTO_BUFFER changed = {0};
        pl_buffer_add(&changed, originals[file].at, originals[file].count);
        for (size_t i = 1; i + 4 <= size; i += 4) {
            size_t place = (size_t)(bytes[i + 1] | bytes[i + 2] << 8);
            if (bytes[i] % PL_COUNT(FILES) == file)
                changed.at[HEADER_SIZE + place % (changed.count - HEADER_SIZE - 2)] = bytes[i + 3];
        }
        PL_AUTO_FREE char *path = pl_format("%s/%s", archive, FILES[file]);
        REQUIRE(!pl_replace_file(path, changed.at, changed.count));
    }
    pl_ignores_own_attributes = size && bytes[0] & 1;
    require_sound_import(archive);
    return 0;
}
