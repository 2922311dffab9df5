/* Whether a loop could have run in parallel, and how to say so in OpenMP. */
#pragma once

#include "trace/evidence.h"

/* Each allows less than the one before. */
enum pl_verdict_sort {
    PL_VERDICT_PARALLEL,
    PL_VERDICT_REDUCTION,
    PL_VERDICT_SERIAL
};

struct pl_verdict {
    enum pl_verdict_sort sort;
    char *advice;    /* the directive and what else it needs, or the reason */
    char *directive; /* NULL for a serial loop */
    /* The updates that need a directive of their own: "FILE:LINE DIRECTIVE", one a line. */
    char *guards;
    const char *variable;
    struct pl_dependence dependence;
};

/* `total` is the sum of the loop's nodes. */
struct pl_verdict pl_judge_loop(const struct pl_evidence *evidence, uint32_t loop,
                                const struct pl_advice_node *total);
void pl_verdict_deinit(struct pl_verdict *verdict);

const char *pl_verdict_name(enum pl_verdict_sort sort);
