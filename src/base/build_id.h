#pragma once

#include <stdint.h>

/* Differs between builds of the running program, also of one version. Caches are kept under it, so
 * that a corrected analysis reaches the runs that an earlier build has read. */
uint64_t pl_build_id(void);
