/* Whether the members of a collective mean the same one. */
#pragma once

#include "format/signature.h"
#include "trace/process.h"

/* An operation, and where it was made. */
struct pl_deed {
    const struct pl_run_thread *thread; /* NULL for none */
    uint32_t site;
    struct pl_op op;
};

typedef PL_ARRAY(struct pl_deed) pl_deeds;

/* The gravest first. */
enum pl_discord {
    PL_AGREED,
    PL_OTHER_COLLECTIVE,
    PL_OTHER_ROOT,
    PL_OTHER_REDUCTION,
    PL_OTHER_ELEMENT,
    PL_OTHER_SIZE,
};

enum pl_discord pl_compare_members(const struct pl_deed *a, const struct pl_deed *b);

/* Equal for members that agree with the same others. */
uint64_t pl_hash_member(const struct pl_deed *member);

/* For all members of one collective. `out` gets the indices of one that differs from most, and of
 * one that it differs from. */
enum pl_discord pl_find_discord(const struct pl_deed *members, size_t count, bool are_all,
                                size_t out[2]);

/* For qsort. */
int pl_by_rank(const void *a, const void *b);

static inline const struct pl_site_facts *pl_facts_of(const struct pl_deed *deed)
{
    return &deed->thread->state->decoder.sites.at[deed->site];
}

static inline int32_t pl_rank_of(const struct pl_deed *deed)
{
    return (int32_t)deed->thread->process->rank;
}
