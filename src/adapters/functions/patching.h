/* Changes a file's code. Each probe is prepared while that has no effect, and is then switched by a
 * single byte, so other threads may run through it at any time. These may change errno. */
#pragma once

#include "adapters/functions/functions.h"

/* Makes the file's stubs. */
bool pl_prepare_file(struct pl_probed_file *file);

/* Whether the code is as the compiler left it. */
bool pl_is_latent(const struct pl_probe *probe);

/* Switching must lie between a call with `true` that succeeded, and one with `false`. */
bool pl_make_writable(const struct pl_probed_file *file, bool writable);
void pl_switch_probes(struct pl_function *function, bool on);

/* Where the call that a probe makes returns to. */
uintptr_t pl_probe_return_address(const struct pl_probe *probe);
