#include "cli/run_options.h"

#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "cli/counter_names.h"
#include "cli/terminal.h"
#include "format/advice.h"
#include "format/settings.h"

void pl_warn_of_unknown_settings(void)
{
    static const char *const of_flow[] = {"PARLENS_FLOW_THREADS", "PARLENS_FLOW_MPI",
                                          "PARLENS_FLOW_COUNTS"};
    for (char **entry = environ; *entry; entry++) {
        PL_AUTO_FREE char *name = pl_copy_span(*entry, strcspn(*entry, "="));
        struct pl_suggestion suggestion = {.typed = name};
        if (!pl_starts_with(name, "PARLENS_"))
            continue;
        for (size_t i = 0; i < PL_COUNT(of_flow); i++)
            pl_suggest(&suggestion, of_flow[i]);
        for (size_t i = 0; i < PL_SETTING_COUNT; i++)
            pl_suggest(&suggestion, pl_settings[i].name);
        if (!suggestion.best)
            pl_say("%s is no setting, and is ignored; parlens run --help lists them", name);
        else if (!pl_equal(suggestion.best, name))
            pl_say("%s is no setting, and is ignored; did you mean %s?", name, suggestion.best);
    }
}

static struct pl_error *apply_settings(const struct pl_arguments *arguments)
{
    static const int options[PL_SETTING_COUNT] = {[PL_SETTING_TRACE_LIMIT] = OPTION_TRACE_LIMIT,
                                                  [PL_SETTING_SAMPLE_RATE] = OPTION_SAMPLE_RATE,
                                                  [PL_SETTING_FUNCTIONS_TIME] =
                                                      OPTION_FUNCTIONS_TIME};
    for (unsigned id = 0; id < PL_SETTING_COUNT; id++) {
        const struct pl_setting *setting = &pl_settings[id];
        const char *given = options[id] ? arguments->options[options[id]] : NULL;
        const char *text = given ? given : getenv(setting->name);
        uint64_t value;
        if (text && (given || *text) && !pl_setting_parse(id, text, &value))
            return pl_errorf("%s%s must be %s, not '%s'", given ? "--" : "",
                             given ? pl_run_command.options[options[id]].name : setting->name,
                             setting->expects, text);
        if (given)
            setenv(setting->name, given, 1);
    }
    return NULL;
}

static struct pl_error *apply_patterns(const struct pl_arguments *arguments)
{
    for (unsigned list = 0; list <= OPTION_FUNCTIONS_WITHIN - OPTION_INCLUDE; list++) {
        PL_AUTO_BUFFER patterns = {0};
        PL_EACH (given, arguments->given) {
            if (given->index == OPTION_INCLUDE + list && !*given->value)
                return pl_errorf("--%s needs a function's name, or a pattern such as 'solve*'",
                                 pl_run_command.options[given->index].name);
            if (given->index == OPTION_INCLUDE + list)
                pl_buffer_printf(&patterns, "%s%s", patterns.count ? PL_PATTERN_SEPARATOR : "",
                                 given->value);
        }
        if (patterns.count)
            setenv(pl_settings[PL_SETTING_INCLUDE + list].name, pl_buffer_text(&patterns), 1);
    }
    if (arguments->options[OPTION_FUNCTIONS_TIME] && !pl_setting_value(PL_SETTING_SAMPLE_RATE))
        return pl_errorf(
            "--functions-time looks at the clock in samples; leave out --sample-rate 0");
    return NULL;
}

static struct pl_error *apply_counters(const struct pl_arguments *arguments)
{
    PL_AUTO_BUFFER names = {0};
    PL_AUTO_BUFFER codes = {0};
    PL_EACH (given, arguments->given)
        if (given->index == OPTION_COUNTERS)
            pl_buffer_printf(&names, "%s,", given->value);
    struct pl_error *error =
        names.count ? pl_encode_counters(pl_buffer_text(&names), &codes) : NULL;
    if (!error && codes.count)
        setenv(pl_settings[PL_SETTING_COUNTERS].name, pl_buffer_text(&codes), 1);
    return error;
}

static struct pl_error *apply_advice(const struct pl_arguments *arguments)
{
    PL_AUTO_BUFFER settings = {0};
    PL_EACH (given, arguments->given)
        if (given->index == OPTION_ADVICE)
            pl_buffer_printf(&settings, "%s,", given->value);
    const char *wrong =
        pl_parse_advice_options(pl_buffer_text(&settings), &(struct pl_advice_options){0});
    if (wrong)
        return pl_errorf("--advice cannot take '%.*s'; parlens run --help lists its settings, such "
                         "as processors=8",
                         (int)strcspn(wrong, ","), wrong);
    if (settings.count)
        setenv(pl_settings[PL_SETTING_ADVICE].name, pl_buffer_text(&settings), 1);
    return NULL;
}

double pl_hang_after(const struct pl_arguments *arguments)
{
    const char *text = arguments->options[OPTION_HANG_AFTER];
    double seconds;
    return text && pl_parse_real(text, &seconds) && seconds >= 0 ? seconds : -1;
}

struct pl_error *pl_apply_run_options(const struct pl_arguments *arguments)
{
    if (arguments->options[OPTION_HANG_AFTER] && pl_hang_after(arguments) < 0)
        return pl_errorf("--hang-after must be a time in seconds, such as 30, not '%s'",
                         arguments->options[OPTION_HANG_AFTER]);
    if (arguments->options[OPTION_OTHER_BRANCH] && !arguments->options[OPTION_REPLAY])
        return pl_errorf("--other-branch needs the run that has the race; add --replay RUN");
    unsetenv(pl_settings[PL_SETTING_REPLAY].name);
    struct pl_error *error = apply_settings(arguments);
    return error || (error = apply_patterns(arguments)) || (error = apply_advice(arguments))
               ? error
               : apply_counters(arguments);
}
