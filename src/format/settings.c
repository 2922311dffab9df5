#include "format/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"

const struct pl_setting pl_settings[PL_SETTING_COUNT] = {
    [PL_SETTING_RUN] = {.name = "PARLENS_RUN", .fallback = "", .is_internal = true},
    [PL_SETTING_TRACE_LIMIT] = {.name = "PARLENS_TRACE_LIMIT",
                                .fallback = "1G",
                                .help = "The most trace to keep for each process",
                                .expects = "a size such as 500M",
                                .type = PL_TYPE_SIZE},
    /* A prime, so that samples do not keep step with a program's own round periods. */
    [PL_SETTING_SAMPLE_RATE] = {.name = "PARLENS_SAMPLE_RATE",
                                .fallback = "487",
                                .help = "Samples a second of processor time; 0 for none",
                                .expects = "a whole number from 0 to 20000",
                                .type = PL_TYPE_COUNT,
                                .most = 20000},
    [PL_SETTING_SAMPLER] = {.name = "PARLENS_SAMPLER",
                            .fallback = "auto",
                            .help = "timer: sample without perf events, at the kernel's tick rate",
                            .expects = "auto|timer",
                            .type = PL_TYPE_CHOICE},
    [PL_SETTING_STORAGE] = {.name = "PARLENS_STORAGE",
                            .fallback = "auto",
                            .help = "network: never map a file of the run directory; local: always",
                            .expects = "auto|local|network",
                            .type = PL_TYPE_CHOICE},
    [PL_SETTING_CLOCK] = {.name = "PARLENS_CLOCK",
                          .fallback = "auto",
                          .help = "monotonic: do not use the processor's cycle counter",
                          .expects = "auto|monotonic",
                          .type = PL_TYPE_CHOICE},
    [PL_SETTING_SOURCES] = {.name = "PARLENS_SOURCES",
                            .fallback = "keep",
                            .help = "none: as --no-sources",
                            .expects = "keep|none",
                            .type = PL_TYPE_CHOICE},
    [PL_SETTING_INCLUDE] = {.name = "PARLENS_INCLUDE", .fallback = "", .is_internal = true},
    [PL_SETTING_EXCLUDE] = {.name = "PARLENS_EXCLUDE", .fallback = "", .is_internal = true},
    [PL_SETTING_FUNCTIONS_WITHIN] = {.name = "PARLENS_FUNCTIONS_WITHIN",
                                     .fallback = "",
                                     .is_internal = true},
    [PL_SETTING_FUNCTIONS_TIME] = {.name = "PARLENS_FUNCTIONS_TIME",
                                   .fallback = ":",
                                   .expects = "FROM:TO in seconds, such as 1.5:4",
                                   .type = PL_TYPE_INTERVAL,
                                   .is_internal = true},
    /* "NAME TYPE CONFIG CONFIG1 CONFIG2;" for each, with the numbers in hexadecimal. */
    [PL_SETTING_COUNTERS] = {.name = "PARLENS_COUNTER_CODES", .fallback = "", .is_internal = true},
    /* The directory of the scripts. */
    [PL_SETTING_REPLAY] = {.name = "PARLENS_REPLAY", .fallback = "", .is_internal = true},
    [PL_SETTING_STEER] = {.name = "PARLENS_STEER",
                          .fallback = "no",
                          .expects = "no|yes",
                          .type = PL_TYPE_CHOICE,
                          .is_internal = true},
    [PL_SETTING_ADVICE] = {.name = "PARLENS_ADVICE", .fallback = "", .is_internal = true},
    [PL_SETTING_POINTS] = {.name = "PARLENS_POINTS", .fallback = "", .is_internal = true},
    [PL_SETTING_PATIENCE] = {.name = "PARLENS_PATIENCE",
                             .fallback = "10",
                             .help =
                                 "Seconds for which ranks at a steering point wait for the others",
                             .expects = "a whole number of seconds, up to 86400",
                             .type = PL_TYPE_COUNT,
                             .most = 86400},
};

static bool parse_choice(const char *words, const char *text, uint64_t *out)
{
    for (uint64_t position = 0; *words; position++) {
        size_t length = strcspn(words, "|");
        if (strlen(text) == length && strncmp(text, words, length) == 0) {
            *out = position;
            return true;
        }
        words += length + (words[length] == '|');
    }
    return false;
}

bool pl_setting_parse(enum pl_setting_id id, const char *text, uint64_t *out)
{
    const struct pl_setting *setting = &pl_settings[id];
    switch (setting->type) {
    case PL_TYPE_SIZE:
        return pl_parse_size(text, out);
    case PL_TYPE_COUNT:
        return pl_parse_count(text, out) && *out <= setting->most;
    case PL_TYPE_CHOICE:
        return parse_choice(setting->expects, text, out);
    case PL_TYPE_INTERVAL: {
        double ends[2];
        *out = 0;
        return pl_parse_interval(text, ends) && ends[0] < ends[1];
    }
    default:
        *out = 0;
        return true;
    }
}

const char *pl_setting_text(enum pl_setting_id id)
{
    const char *text = getenv(pl_settings[id].name);
    return text ? text : "";
}

uint64_t pl_setting_value(enum pl_setting_id id)
{
    const char *text = getenv(pl_settings[id].name);
    uint64_t value = 0;
    if (!text || !pl_setting_parse(id, text, &value))
        pl_setting_parse(id, pl_settings[id].fallback, &value);
    return value;
}
