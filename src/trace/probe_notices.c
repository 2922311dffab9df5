#include "trace/probe_notices.h"

#include "base/text.h"
#include "format/settings.h"

enum {
    NAMES_SHOWN = 5,
    LONGEST_NAME = 60
};

/* Those of a template may fill many lines. */
static size_t length_without_arguments(const char *name)
{
    return strstr(name, "operator") ? strnlen(name, LONGEST_NAME) : strcspn(name, "<");
}

static void note_switched_off(struct pl_run *run, const struct pl_paths *paths)
{
    struct pl_map seen PL_CLEANUP(pl_map_deinit) = {0};
    PL_AUTO_BUFFER names = {0};
    PL_EACH (thread, run->threads) {
        for (uint32_t site = 0; site < (*thread)->state->decoder.sites.count; site++) {
            const char *name = paths->nodes.at[pl_site_path(paths, *thread, site)].name;
            if (pl_site_counting(paths, *thread, site) != PL_SWITCHED_OFF ||
                pl_map_get(&seen, (uintptr_t)name, 0) != PL_NONE)
                continue;
            if (seen.count <= NAMES_SHOWN)
                pl_buffer_printf(&names, "%s%.*s", seen.count ? ", " : "",
                                 seen.count < NAMES_SHOWN ? (int)length_without_arguments(name)
                                                          : -1,
                                 seen.count < NAMES_SHOWN ? name : "and more");
            pl_map_set(&seen, (uintptr_t)name, 0, 0);
        }
    }
    pl_notice(&run->notices, "functions_switched_off", seen.count,
              "# function(s) cost too much to count, being tiny and frequent. Such a function is "
              "switched off, and then only sampled: %s. --include keeps one on",
              pl_buffer_text(&names));
}

/* The bits of `matched` are in the order of the options, and then of their patterns. */
static void note_patterns(struct pl_run *run, const struct pl_definitions *definitions,
                          uint64_t matched, bool has_probes)
{
    static const char *const options[] = {"include", "exclude", "functions-within"};
    PL_AUTO_BUFFER unmatched = {0};
    unsigned bit = 0;
    unsigned count = 0;
    for (size_t i = 0; i < PL_COUNT(options); i++) {
        for (const char *next = pl_find_property(definitions, options[i]); next && *next; bit++) {
            int length = (int)strcspn(next, PL_PATTERN_SEPARATOR);
            if (bit < 64 && !(matched >> bit & 1))
                pl_buffer_printf(&unmatched, "%s--%s '%.*s'", count++ ? ", " : "", options[i],
                                 length, next);
            next = next[length] ? next + length + 1 : NULL;
        }
    }
    pl_notice(&run->notices, "unmatched_patterns", count, "%s %s no function with probes; %s",
              pl_buffer_text(&unmatched), count == 1 ? "matches" : "match",
              has_probes ? "an inlined one has none, and a stripped program has no names"
                         : "build the program with parlens cc --functions");
}

void pl_note_probes(struct pl_run *run, const struct pl_paths *paths)
{
    if (!run->processes.count)
        return;
    note_switched_off(run, paths);
    uint64_t matched = 0;
    bool has_probes = false;
    PL_EACH (process, run->processes) {
        matched |= pl_process_figure(*process, PL_FIGURE_MATCHED_PATTERNS);
        has_probes |= pl_process_figure(*process, PL_FIGURE_PROBED_FUNCTIONS) > 0;
    }
    const struct pl_definitions *definitions = &run->processes.at[0]->state.definitions;
    note_patterns(run, definitions, matched, has_probes);
    pl_notice(&run->notices, "functions_changed",
              pl_find_property(definitions, "functions-changed") != NULL,
              "the filters were changed during the run, so a function was counted only while they "
              "let it; the times are those of the whole run");
    const char *roots = pl_find_property(definitions, "functions-within");
    const char *time = pl_find_property(definitions, "functions-time");
    pl_notice(&run->notices, "functions_confined", roots || time,
              "functions were counted only%s%s%s%s%s; their times are those of the whole run%s",
              roots ? " within " : "", roots ? roots : "", time ? " in the time " : "",
              time ? time : "", time ? " s" : "",
              has_probes ? ""
                         : ". The program has no probes: build it with parlens cc --functions");
}
