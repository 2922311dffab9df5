/* The hooks that instrumented code calls. */
#pragma once

#include "advise/runtime/runtime.h"

/* Makes the calling thread the one that is followed. */
struct pl_hooks pl_start_hooks(void);
