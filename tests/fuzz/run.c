/* The files of a run. The input is a list of changes to a sound one: a file, a place and a byte.
 * After a first byte of 255, it is the stored sources. */
#include "base/crc32c.h"
#include "chart/answers.h"
#include "format/manifest.h"
#include "sample_run.h"
#include "trace/sources.h"

static const char *const FILES[] = {"processes/p0.log", "processes/p0.tail", "processes/p0.live",
                                    PL_SYMBOL_FILE,     PL_MANIFEST_FILE,    PL_CHART_FILE};

/* In place of the library's, so that changes get past the checksums. */
uint32_t pl_crc32c(uint32_t crc, const void *bytes, size_t size)
{
    (void)crc, (void)bytes, (void)size;
    return 0;
}

static void read_chart(void)
{
    struct pl_chart *chart PL_CLEANUP(pl_chart_release) = NULL;
    PL_AUTO_BUFFER out = {0};
    if (pl_failed(pl_chart_open(run_path(), false, NULL, &chart)))
        return;
    pl_chart_layout(chart, &out);
    pl_error_destroy(pl_chart_tracks(chart, 0, &out));
    pl_error_destroy(pl_chart_picture(chart, (struct pl_picture){0, 100000, 100},
                                      &(pl_indices){(uint32_t[]){0, 1}, 2}, &out));
}

static void read_sources(const uint8_t *payload, size_t size)
{
    given("r0 1..2 Barrier");
    PL_AUTO_BUFFER block = {0};
    pl_block_write(&block, (struct pl_block_header){.type = PL_BLOCK_SOURCES}, payload, size);
    REQUIRE(!pl_replace_file(run_file(PL_SOURCE_FILE), block.at, block.count));
    pl_source_files files PL_CLEANUP(pl_source_files_deinit) = {0};
    pl_read_kept_sources(run_path(), &files);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < 2)
        return 0;
    if (bytes[0] == UINT8_MAX) {
        read_sources(bytes + 1, size - 1);
        return 0;
    }
    const char *name = FILES[bytes[0] % PL_COUNT(FILES)];
    bool is_chart = name == FILES[PL_COUNT(FILES) - 1];
    given_plan((struct run_plan){is_chart ? RUN_FINISHED : bytes[1] % 4, bytes[1] & 4 ? 200 : 0},
               SAMPLE_RUN);
    if (is_chart)
        read_chart();
    PL_AUTO_BUFFER file = {0};
    if (pl_failed(pl_read_file(run_file(name), &file)) || !file.count)
        return 0;
    for (size_t i = 2; i + 3 <= size; i += 3)
        file.at[(size_t)(bytes[i] | bytes[i + 1] << 8) % file.count] = bytes[i + 2];
    REQUIRE(!pl_replace_file(run_file(name), file.at, file.count));
    if (is_chart)
        read_chart();
    else if (!pl_failed(try_to_open(IN_MEMORY)))
        answer("SELECT * FROM events");
    return 0;
}
