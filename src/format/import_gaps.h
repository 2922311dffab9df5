/* What an imported trace lacked, or had to be changed in. Each is a figure of a process, and
 * becomes a notice. The numbers are stored in runs: add at the end. */
#pragma once

/* After the first three, messages cannot be expected to add up. */
#define PL_IMPORT_GAPS(X)                                                                         \
    X(EXCERPT, "trace_is_excerpt",                                                                \
      "the trace is a part of a run, so messages and collectives at its edges lack partners")     \
    X(ENDS, "missing_completions",                                                                \
      "# non-blocking receive(s) or collectives have no end in the trace, so the waits for them " \
      "are not found, and later messages may be paired with the wrong sends")                     \
    X(PARTNERS, "missing_partners",                                                               \
      "# call(s) between ranks have no partner or size in the trace; they are timed, but have "   \
      "no traffic or waits")                                                                      \
    X(NESTING, "repaired_slices",                                                                 \
      "# slice(s) lacked a beginning or an end; one without an end lasts until the slice around " \
      "it ends, or its thread")                                                                   \
    X(OVERLAPS, "overlapping_slices",                                                             \
      "# slice(s) overlapped others of their thread without nesting, and got further threads")    \
    X(CROWDING, "merged_slices",                                                                  \
      "# slice(s) were beyond the limits on names, call paths or depth, and count for the slice " \
      "around them or as (other names)")                                                          \
    X(UNUSED, "skipped_events",                                                                   \
      "skipped # event(s) of kinds that Parlens does not use, or without a time or partner")      \
    X(CUT, "trace_cut_short", "the file ends in the middle, so later events are missing")

/* Where an imported thread is while it has no slice. */
#define PL_OUTSIDE_SLICES "(outside slices)"

#define PL_IMPORT_GAP_ID(id, name, text) PL_GAP_##id,
enum pl_import_gap {
    PL_IMPORT_GAPS(PL_IMPORT_GAP_ID) PL_GAP_COUNT
};
