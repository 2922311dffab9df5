/* UPC's events in GASP 1.5, and the operations that they stand for. */
#pragma once

#include <stdarg.h>

#include "adapters/gasp/parlens_upc.h"
#include "record/sites.h"

enum pl_gasp_action {
    PL_GASP_TIMED,
    PL_GASP_FUNCTION,
    PL_GASP_FORALL,
    PL_GASP_NOTIFY,
    PL_GASP_WAIT,
    PL_GASP_COLLECTIVE,
    PL_GASP_TRANSFER,
    PL_GASP_FLUSH,
    PL_GASP_LOCK,
    PL_GASP_ATTEMPT,
    PL_GASP_UNLOCK,
};

struct pl_gasp_event {
    const char *constant;
    struct pl_call_type type;
    unsigned usual_tag; /* GNU UPC's and Clang UPC's, for a runtime that is not described */
    enum pl_gasp_action action;
    /* A letter for each argument: i an int, p a pointer of no interest, n the bytes, and t, f and r
     * the shared pointers that data goes to, comes from, and that give the root or lock.
     * S, G and X are the bytes for each thread in a scatter, a gather and an exchange. */
    const char *arguments;
    unsigned detail; /* a pl_manner or pl_shape */
};

enum {
    PL_GASP_EVENT_COUNT = 41
};
extern __attribute__((visibility("hidden")))
const struct pl_gasp_event pl_gasp_events[PL_GASP_EVENT_COUNT];

struct pl_gasp_job {
    const struct parlens_upc *upc; /* NULL if shared pointers cannot be read */
    int32_t own;
    uint32_t size, group;
};

/* Gives at most two operations, and returns their number. Uses `arguments` up. */
size_t pl_gasp_describe(const struct pl_gasp_event *event, const struct pl_gasp_job *job,
                        va_list arguments, struct pl_op *ops);
