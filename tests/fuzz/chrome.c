/* Chrome's JSON. */
#include "sample_run.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static bool has_directory;
    if (!has_directory)
        given("r0 1..2 Barrier");
    has_directory = true;
    require_sound_import(file_of(bytes, size));
    return 0;
}
