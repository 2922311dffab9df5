/* Lists whose length follows the trace's. The first few megabytes of all of them lie in memory,
 * and the rest in a nameless file in TMPDIR, of which only the part in use stays resident. */
#pragma once

#include "base/array.h"
#include "base/error.h"

/* Zeroed, it is empty. */
struct pl_spill {
    PL_ARRAY(char *) extents;
    size_t used; /* of the last extent */
    size_t touched;
    int descriptor;
    bool has_file;
    struct pl_error *error; /* once the file has failed; memory is used from then on */
};

void pl_spill_deinit(struct pl_spill *spill);

/* Zeroed, and valid until the spill ends. */
void *pl_spill_get(struct pl_spill *spill, size_t size);

/* Lets the pages of the file leave the process. They come back when touched. */
void pl_spill_evict(struct pl_spill *spill);

/* A pass calls this with the bytes it goes over, which keeps the resident part bounded. */
static inline void pl_spill_touch(struct pl_spill *spill, size_t bytes)
{
    enum {
        EVICTION_INTERVAL = 24 << 20
    };
    if (PL_UNLIKELY((spill->touched += bytes) > EVICTION_INTERVAL))
        pl_spill_evict(spill);
}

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
