/* The values of options, and the names of symbols. */
#include "base/parse.h"
#include "base/ranges.h"
#include "cli/counter_names.h"
#include "symbols/source_names.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    PL_AUTO_FREE char *text = text_of(bytes, size);
    uint64_t count = 0;
    double reals[2] = {0};
    pl_parse_count(text, &count);
    pl_parse_size(text, &count);
    pl_parse_real(text, reals);
    pl_parse_interval(text, reals);
    REQUIRE(reals[0] >= 0 && reals[1] >= 0);

    PL_AUTO_RANGES ranges = {0};
    PL_AUTO_RANGES again = {0};
    if (pl_ranges_parse(text, &ranges)) {
        PL_AUTO_FREE char *tidy = pl_ranges_text(&ranges);
        REQUIRE(pl_ranges_parse(tidy, &again) && pl_ranges_tidy(&again) == pl_ranges_tidy(&ranges));
    }

    PL_AUTO_BUFFER counters = {0};
    pl_error_destroy(pl_encode_counters(text, &counters));

    PL_AUTO_FREE char *name = pl_source_name(text, size % 2);
    pl_is_outlined(text);
    pl_names_same_call(text, name);
    pl_names_same_template(text, text + strlen(text) / 2);
    return 0;
}
