/* The library's errors, and what Parlens adds to its archives.
 *
 * The standard events are whole without those additions. They carry what OTF2 has no event for,
 * such as samples, wildcards and the cost of measuring, so that an archive gives the same tables
 * again. */
#pragma once

#include <otf2/otf2.h>

#include "base/error.h"

/* From now on the library prints nothing, and its first error is kept. */
void pl_catch_otf2_errors(void);

/* Gives that error, after the formatted text, and forgets it. NULL if there was none. */
struct pl_error *pl_take_otf2_error(const char *format, ...) PL_PRINTF(1, 2);

#define PL_OWN_PREFIX "parlens:"
#define PL_LINE_ATTRIBUTE "SOURCE_CODE_LOCATION"
#define PL_SYSTEM_REGION "a function of a system library"
#define PL_RUNTIME_REGION "a function of a parallel runtime"

/* All are numbers, and left out if 0. */
/* clang-format off */
#define PL_OWN_ATTRIBUTES(X)                                                          \
    /* At an end of a slice that was measured: 1 + its site, and that site's kind. */ \
    X(SITE, "site") X(KIND, "kind") X(MISHAP, "mishap")                               \
    /* A pl_op, with 1 + a communicator for its group. */                             \
    X(HEAD, "operation") X(GROUP, "group") X(PEER, "peer") X(TAG, "tag")              \
    X(BYTES, "bytes") X(EXTRA, "extra")                                               \
    /* A pl_polls from its third field on, and how many more runs belong to it. */    \
    X(POLLS, "first start") X(LAST_START, "last start") X(LAST_END, "last end")       \
    X(TIMED, "timed") X(TIMED_NS, "timed ns") X(BRIEF, "brief")                       \
    X(BRIEF_NS, "brief ns") X(MIN_NS, "min ns") X(MAX_NS, "max ns")                   \
    X(OFF_CPU_NS, "off cpu ns") X(MORE_POLLS, "more polls")

/* The first three are in the order of pl_pause. */
#define PL_OWN_PARAMETERS(X)                                                              \
    X(ASLEEP, "ns asleep") X(SWITCHED_OUT, "ns switched out") X(MEASURING, "ns measuring") \
    X(SAMPLE, "ns sampled") X(SLEEP, "ns of sleep") X(POLLS, "failed polls")              \
    X(TALLY, "untimed calls") X(OPERATION, "operation")
/* clang-format on */

#define PL_OWN_ATTRIBUTE_ID(id, name) PL_ATTRIBUTE_##id,
#define PL_OWN_PARAMETER_ID(id, name) PL_PARAMETER_##id,
enum pl_own_attribute {
    PL_OWN_ATTRIBUTES(PL_OWN_ATTRIBUTE_ID) PL_ATTRIBUTE_COUNT
};
enum pl_own_parameter {
    PL_OWN_PARAMETERS(PL_OWN_PARAMETER_ID) PL_PARAMETER_COUNT
};

extern const char *const pl_own_attributes[PL_ATTRIBUTE_COUNT];
extern const char *const pl_own_parameters[PL_PARAMETER_COUNT];

/* Properties of locations and their groups, all texts. */
#define PL_LIFE_PROPERTY PL_OWN_PREFIX "life"     /* "BEGIN END", in nanoseconds */
#define PL_RANK_PROPERTY PL_OWN_PREFIX "rank"     /* "RANK PROCESS STATUS IS-EXCERPT" */
#define PL_COSTS_PROPERTY PL_OWN_PREFIX "costs"   /* a pl_costs, in millionths */
#define PL_OBJECT_PROPERTY PL_OWN_PREFIX "object" /* and a number: "NUMBER STREAM SITE NAME" */
#define PL_COMMAND_PROPERTY PL_OWN_PREFIX "command"
#define PL_SETTING_PREFIX PL_OWN_PREFIX "environment:"
