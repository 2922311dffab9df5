/* Findings in words. Advice is the one place that knows the user's programming model. */
#pragma once

#include "analysis/findings.h"

struct pl_wording {
    char *title;    /* what is wrong, to be followed by where */
    char *evidence; /* sentences, as is the next */
    char *advice;
    const char *fix; /* how "the run would take" starts */
};

struct pl_wording pl_word_finding(const struct pl_makeup *makeup, const struct pl_finding *finding);
void pl_wording_deinit(struct pl_wording *wording);
