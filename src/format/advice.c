#include "format/advice.h"

#include "base/parse.h"
#include "base/text.h"

enum {
    MOST_COST = 10000,
    MOST_PROCESSORS = 1 << 24
};

static bool take_setting(const char *key, const char *value, struct pl_advice_options *out)
{
    static const char *const costs[PL_COST_COUNT] = {"arithmetic", "divide", "function", "memory",
                                                     "sync"};
    for (size_t i = 0; i < PL_COST_COUNT; i++)
        if (pl_equal(key, costs[i]))
            return pl_parse_count(value, &out->costs[i]) && out->costs[i] <= MOST_COST;
    if (pl_equal(key, "processors"))
        return pl_parse_count(value, &out->processors) && out->processors <= MOST_PROCESSORS;
    if (pl_equal(key, "limit"))
        return pl_parse_size(value, &out->memory);
    if (pl_matches(key, "from to"))
        return pl_parse_count(value, pl_equal(key, "from") ? &out->from : &out->to);
    if (pl_equal(key, "reuse")) {
        out->counts_reuse = pl_equal(value, "yes");
        return pl_matches(value, "yes no");
    }
    if (!pl_equal(key, "within") || !*value || strlen(value) >= sizeof out->within)
        return false;
    memcpy(out->within, value, strlen(value) + 1);
    return true;
}

const char *pl_parse_advice_options(const char *text, struct pl_advice_options *out)
{
    *out = (struct pl_advice_options){{1, 1, 1, 1, 0}, .to = UINT64_MAX};
    while (*text) {
        char setting[2 * sizeof out->within] = "";
        size_t length = strcspn(text, ",");
        memcpy(setting, text, PL_MIN(length, sizeof setting - 1));
        char *equals = strchr(setting, '=');
        if (equals)
            *equals = '\0';
        if (!equals || !take_setting(setting, equals + 1, out) || out->from >= out->to)
            return text;
        text += length + (text[length] == ',');
    }
    return NULL;
}
