#pragma once

/* XRay's latent sled at a function's entry is a jump, which slows a tiny function by half. This
 * turns those in the files that the compiler command has made into the prober's probe, which is
 * free. A file that it cannot change is left as it is, and still works. */
void pl_flatten_sleds(char *const *command);
