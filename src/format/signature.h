/* What the partners of a message or collective must agree on. These numbers are stored in runs. */
#pragma once

#include "base/compiler.h"

/* Types that differ only in name are one element. A complex number is two of its parts. */
#define PL_ELEMENTS(X)                       \
    X(CHARACTER, "characters", 1)            \
    X(INT16, "2-byte integers", 2)           \
    X(UINT16, "2-byte unsigned integers", 2) \
    X(INT32, "4-byte integers", 4)           \
    X(UINT32, "4-byte unsigned integers", 4) \
    X(INT64, "8-byte integers", 8)           \
    X(UINT64, "8-byte unsigned integers", 8) \
    X(FLOAT, "4-byte reals", 4)              \
    X(DOUBLE, "8-byte reals", 8)             \
    X(LONG_DOUBLE, "16-byte reals", 16)

#define PL_ELEMENT_ID(id, name, size) PL_ELEMENT_##id,
enum pl_element {
    PL_ELEMENT_UNKNOWN, /* or raw bytes: it agrees with anything */
    PL_ELEMENTS(PL_ELEMENT_ID) PL_ELEMENT_COUNT
};

/* In the plural. */
const char *pl_element_name(unsigned element);

/* A signature is the elements of a type, as runs from the low bits up: four bits of element, and
 * eight of count. They repeat for as long as the message lasts, unless PL_SIGNATURE_CUT says that
 * what follows them is not known. A type of one element has a count of 1. 0 is an unknown type. */
enum {
    PL_SIGNATURE_RUNS = 5,
    PL_SIGNATURE_RUN_BITS = 12,
    PL_LONGEST_RUN = 255
};

#define PL_SIGNATURE_CUT (UINT64_C(1) << PL_SIGNATURE_RUNS * PL_SIGNATURE_RUN_BITS)

static inline uint64_t pl_signature_run(unsigned element, unsigned count)
{
    return element ? element | count << 4 : 0;
}

/* The one element that a type is made of, or PL_ELEMENT_UNKNOWN. */
static inline unsigned pl_sole_element(uint64_t signature)
{
    return signature >> PL_SIGNATURE_RUN_BITS ? PL_ELEMENT_UNKNOWN : signature & 15;
}

/* The signature of `first` followed by `count` of `next`. Start with PL_NO_ELEMENTS, and end with
 * pl_signature_finish. */
#define PL_NO_ELEMENTS (PL_SIGNATURE_CUT << 1)
uint64_t pl_signature_append(uint64_t first, uint64_t next, uint64_t count);
uint64_t pl_signature_finish(uint64_t signature);

/* Whether they are known to differ within so many bytes; `out` then gets the two elements. */
bool pl_signatures_differ(uint64_t sent, uint64_t received, uint64_t bytes, unsigned out[2]);

#define PL_REDUCTIONS(X) \
    X(MAX) X(MIN) X(SUM) X(PROD) X(LAND) X(BAND) X(LOR) X(BOR) X(LXOR) X(BXOR) X(MINLOC) X(MAXLOC)

#define PL_REDUCTION_ID(id) PL_REDUCTION_##id,
enum pl_reduction_code {
    PL_REDUCTION_NONE,
    PL_REDUCTIONS(PL_REDUCTION_ID) PL_REDUCTION_OWN /* the program's */
};

const char *pl_reduction_name(unsigned reduction);

/* How the bytes that the members of a collective send and receive must add up. */
enum pl_balance {
    PL_BALANCE_UNKNOWN,
    PL_BALANCE_SAME,      /* the greater of the two is the same for all */
    PL_BALANCE_GATHERS,   /* whoever gathers receives all that is sent */
    PL_BALANCE_SCATTERS,  /* whoever scatters sends all that is received */
    PL_BALANCE_EXCHANGES, /* the two sums are equal */
};

/* The tag of a collective. */
union pl_terms {
    struct {
        uint8_t which; /* a number for each collective of the model; 0 if only its shape is known */
        uint8_t reduction, element;
        uint8_t balance : 3;
        uint8_t is_unordered : 1; /* members may start such collectives in any order */
    };
    int32_t tag;
};
