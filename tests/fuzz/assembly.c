/* gcc's assembly, as the prober reads it. */
/* NOLINTNEXTLINE(bugprone-suspicious-include): the prober is in no library. */
#include "prober/assembly.c"

#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PL_AUTO_FREE char *text = text_of(bytes, size);
    PL_AUTO_BUFFER out = {0};
    pl_add_probes(text, size % 2, &out);
    return 0;
}
