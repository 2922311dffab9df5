/* Users' source, in which the heads of loops are looked for. */
#include "symbols/loop_heads.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pl_source_text text PL_CLEANUP(pl_source_text_deinit) = {0};
    pl_source_text_load(&text, file_of(bytes, size), time(NULL) + 10);
    for (uint32_t line = 0; line < 24; line++) {
        pl_find_loop_head(&text, line, line / 4);
        pl_find_shared_loop(&text, line, line / 4);
    }
    return 0;
}
