/* Regions that the program names. Each shows in the call paths of all that happens inside it. */
#pragma once

#include "record/thread.h"

/* It must last as long as the process, and so must its name. */
struct pl_region {
    struct pl_call_type begins, ends;
};

#define PL_REGION(name)                                    \
    {                                                      \
        {name, PL_KIND_REGION, PL_LOCAL},                  \
        {                                                  \
            name, PL_KIND_REGION, PL_LOCAL | PL_ENDS_SCOPE \
        }                                                  \
    }

/* For a thread at work, in the wrapper at `frame`. `file` may be NULL. */
void pl_begin_region(struct pl_thread *thread, const struct pl_region *region, const void *frame,
                     const char *file, uint32_t line);

/* Ends those inside it too, as abandoned. False if it is not open. */
bool pl_end_region(struct pl_thread *thread, const struct pl_region *region, const void *frame,
                   const char *file, uint32_t line);

/* Ends the open phase, if there is one, and the regions inside it. */
void pl_end_phase(struct pl_thread *thread, const void *frame);

/* For a thread that is ending. */
void pl_end_all_regions(struct pl_thread *thread);
