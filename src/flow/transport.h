/* What the runtime needs of MPI. There is a library for each family, so that one program runs under
 * either, and without MPI if it has no launcher. One thread at a time may call these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PL_TRANSPORT_SYMBOL "parlens_flow_transport"

typedef uintptr_t pl_request;

struct pl_transport {
    /* NULL, or what went wrong. `neighbours` counts the ranks of this host. */
    const char *(*start)(int *rank, int *ranks, int *neighbours);
    /* All ranks call these two. The first gives each rank's number; the second the sum of what the
     * ranks have in their lists for this one. */
    void (*gather)(int own, int *all);
    uint64_t (*sum_for_me)(const uint64_t *counts);
    pl_request (*send)(int rank, int tag, const void *bytes, int size);
    /* `rank` is -1 for any. */
    pl_request (*receive)(int rank, int tag, void *bytes, int size);
    /* True once, when it is over. The sender and size are set for a receive, if not NULL. */
    bool (*test)(pl_request *request, int *sender, int *size);
    void (*cancel)(pl_request *request);
    void (*stop)(void);
};
