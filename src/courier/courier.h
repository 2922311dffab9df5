/* Carries letters between the processes of `mpirun parlens analyze`. It is a library of its own for
 * each MPI, so that the tool needs none until then. Errors are MPI's, and end the job. */
#pragma once

#include <stdint.h>

#define PL_COURIER_SYMBOL "parlens_courier"

struct pl_courier {
    void (*start)(uint32_t *size, uint32_t *own);
    /* The bytes must stay until `flush` has returned. */
    void (*send)(uint32_t to, const void *bytes, int size);
    /* Waits for the next letter from the member, and returns its size. `take` must follow. */
    int (*await)(uint32_t from);
    void (*take)(uint32_t from, void *out, int size);
    void (*flush)(void);
    void (*stop)(void);
};
