/* Lists whose length follows the trace's. Up to a set size they lie in memory, and the rest in a
 * nameless file in TMPDIR, of which only the part in use stays resident. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* Zeroed, it is empty. */
struct pl_spill {
    size_t extents_in_memory;
    PL_ARRAY(char *) extents;
    size_t used;     /* of the last extent */
    size_t reserved; /* the further extents whose addresses follow the last */
    int descriptor;
    bool has_file;
    struct pl_error *error; /* once the file has failed; memory is used from then on */
};

/* `sharers` spills together keep to one allowance of memory. */
void pl_spill_init(struct pl_spill *spill, size_t sharers);
void pl_spill_deinit(struct pl_spill *spill);

/* Zeroed, and valid until the spill ends. */
void *pl_spill_get(struct pl_spill *spill, size_t size);

/* Lets the pages of the file leave the process. They come back when touched. Safe from any thread
 * once nothing is added. */
void pl_spill_evict(const struct pl_spill *spill);

enum {
    PL_SPILL_CHUNK = 128
};

/* Items never move. A zeroed list is empty. */
#define PL_SPILL_LIST(type)      \
    struct {                     \
        PL_ARRAY(type *) chunks; \
        uint32_t count;          \
    }

#define PL_SPILL_AT(list, index) \
    (&(list).chunks.at[(index) / PL_SPILL_CHUNK][(index) % PL_SPILL_CHUNK])

/* Adds a zeroed item, and returns its address. */
#define PL_SPILL_APPEND(spill, list)                                                  \
    ({                                                                                \
        uint32_t index_ = (list).count++;                                             \
        if (PL_UNLIKELY(index_ % PL_SPILL_CHUNK == 0))                                \
            PL_PUSH((list).chunks,                                                    \
                    pl_spill_get(spill, PL_SPILL_CHUNK * sizeof **(list).chunks.at)); \
        PL_SPILL_AT(list, index_);                                                    \
    })
