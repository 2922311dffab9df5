/* What a program built by `parlens cc --advise` says of itself, and what its run leaves behind.
 *
 * A file of advice is a header, and then its entities, their findings, the nodes, the bins and the
 * texts. Entities refer to each other by index, and to texts by offset; 0 is none. */
#pragma once

#include "base/compiler.h"

#define PL_ADVICE_DIRECTORY "advice"
#define PL_ADVICE_MAGIC 0x31534956444c5250ULL /* "PRLDVIS1" */

enum pl_entity_sort {
    PL_ENTITY_NONE,
    PL_ENTITY_ROUTINE,
    PL_ENTITY_LOOP,   /* its members follow it */
    PL_ENTITY_MEMBER, /* a variable that the loop mentions */
    PL_ENTITY_SITE,   /* an access or a call */
};

enum pl_entity_flag {
    /* Routines and loops. */
    PL_IS_FORTRAN = 1 << 0,
    PL_IS_FIXED_FORM = 1 << 1,
    PL_IS_COUNTED = 1 << 2,    /* its iterations are known at its start */
    PL_NEEDS_REWRITE = 1 << 3, /* but it is not written as OpenMP wants */
    /* Members. */
    PL_IS_TRACKED = 1 << 4, /* it has a slot, and shadows in memory */
    PL_IS_INNER = 1 << 5,   /* each iteration has its own anyway */
    PL_IS_COUNTER = 1 << 6,
    PL_IS_LINEAR = 1 << 7, /* it grows by `size` in each iteration */
    PL_IS_LIVE = 1 << 8,   /* of a counter: it is used after the loop */
    PL_IS_ARRAY = 1 << 9,
    PL_IS_ALLOCATABLE = 1 << 10,
    PL_IS_ALIASED = 1 << 11, /* a pointer may lead to it, past any clause */
    PL_IS_ONLY_UPDATED = 1 << 12,
    /* Sites. */
    PL_NAMES_GLOBAL = 1 << 13,
    PL_IS_IN_HEADER = 1 << 14, /* of the system, so the user's call stands for it */
    PL_IS_INTRICATE = 1 << 15, /* an update that cannot be atomic */
};

enum pl_update {
    PL_UPDATE_NONE,
    PL_UPDATE_SUM,
    PL_UPDATE_PRODUCT,
    PL_UPDATE_MIN,
    PL_UPDATE_MAX,
    PL_UPDATE_AND,
    PL_UPDATE_OR,
    PL_UPDATE_XOR,
    PL_UPDATE_COUNT
};

struct pl_entity {
    uint8_t sort;
    uint8_t action; /* of a site: a pl_update, or a pl_effect */
    uint16_t flags;
    uint32_t name, file, line;
    union {
        uint32_t last_line; /* of a routine or loop */
        uint32_t global;    /* of a member or site: a hash of the global's symbol, or 0 */
    };
    uint32_t routine;
    uint32_t size;  /* of an access; the members of a loop; the step of a linear member */
    uint32_t other; /* a member's slot; the line on which a loop may be left early */
};

enum pl_dependence_sort {
    PL_NO_DEPENDENCE,
    PL_FLOW,
    PL_ANTI,
    PL_OUTPUT,
    PL_THROUGH_FILE,
    PL_THROUGH_STATE, /* of a library, such as that of its random numbers */
};

/* Between two iterations. */
struct pl_dependence {
    uint32_t sort, source, sink;
    uint32_t member;   /* 0 if it is none of the loop's */
    uint32_t distance; /* the least; 0 if it is beyond PL_KEPT_ITERATIONS */
};

enum pl_finding_flag {
    PL_WAS_CUT = 1 << 0,        /* the analysis stopped inside the loop */
    PL_WAS_TOO_DEEP = 1 << 1,   /* some of its runs were */
    PL_WAS_EXPOSED = 1 << 2,    /* the member's value from before the loop was read */
    PL_WAS_KEPT = 1 << 3,       /* it was read after the loop */
    PL_WAS_KEPT_EARLY = 1 << 4, /* and not as the last iteration had left it */
    PL_WAS_UNWRITTEN = 1 << 5,
    PL_HAD_SHARED_UPDATES = 1 << 6,
};

enum {
    PL_KEPT_ITERATIONS = 1024,
    PL_MOST_SHARED_UPDATES = 6,
    PL_ADVICE_BINS = 1024
};

/* What the run has shown of a loop, of one of its members, or of a site. */
struct pl_loop_finding {
    struct pl_dependence dependence; /* one that binds the loop; the member's rewriting */
    uint32_t flags;
    uint32_t unseen;                         /* a call into code that was not instrumented */
    uint32_t update;                         /* a site that reduces the member */
    uint32_t shared[PL_MOST_SHARED_UPDATES]; /* of a site: loops in which it reduces what no clause
                                                can name */
    uint32_t most_iterations;                /* of one run */
};

/* A routine or loop, on one path. A recursive call counts for the outer one. Parents come first. */
struct pl_advice_node {
    uint32_t parent, entity;
    uint64_t instances, iterations;
    uint64_t first_work, work;
    uint64_t timed_work, span; /* of the instances whose span is known */
    uint64_t longest;          /* the work of each instance's longest iteration, summed */
};

enum pl_cost_class {
    PL_COST_ARITHMETIC,
    PL_COST_DIVIDE,
    PL_COST_FUNCTION,
    PL_COST_MEMORY,
    PL_COST_SYNC,
    PL_COST_COUNT
};

enum pl_advice_stop {
    PL_RAN_OUT_OF_MEMORY = 1 << 0,
    PL_RAN_OUT_OF_TIME = 1 << 1, /* spans are known only up to then */
    PL_HAD_THREADS = 1 << 2,
    PL_RAN_OUT_OF_ROOM = 1 << 3, /* for entities or nodes */
};

struct pl_advice_header {
    uint64_t magic;
    uint64_t entities, nodes, text_bytes;
    uint64_t bin_width; /* the bins hold the work that starts in each such stretch of time */
    uint64_t shadow_bytes, data_bytes, memory_limit;
    uint64_t processors; /* 0 for any number */
    uint64_t stops;
};
_Static_assert(sizeof(struct pl_entity) == 32 && sizeof(struct pl_loop_finding) == 60 &&
                   sizeof(struct pl_advice_node) == 64 && sizeof(struct pl_advice_header) == 80,
               "part of the run format");

/* The abstract machine, and what to look at: "KEY=VALUE,..." as --advice takes it. */
struct pl_advice_options {
    uint64_t costs[PL_COST_COUNT];
    uint64_t processors, memory;
    uint64_t from, to; /* in work */
    bool counts_reuse;
    char within[128];
};

/* Allocates nothing. On failure, returns the start of the setting that is wrong; else NULL. */
const char *pl_parse_advice_options(const char *text, struct pl_advice_options *out);
