/* The PEs of the job, and the active sets among them. */
#pragma once

#include "format/records.h"

struct pl_shmem_job {
    int32_t own, size;
    uint32_t group; /* of all PEs; 0 until the library has started */
};

extern __attribute__((visibility("hidden"))) struct pl_shmem_job pl_shmem_job;

/* A function of the program's library, or NULL. Keeps errno, as do the others. */
void *pl_shmem_symbol(const char *name);

/* After the library has started. */
void pl_shmem_join_job(void);

/* The number of the group, or 0 if this PE is not in such a set. */
uint32_t pl_shmem_active_set(int first, int log_stride, int members);
