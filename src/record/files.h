/* Numbers for the files that the program uses, which are objects of the run. These keep errno. */
#pragma once

#include <stdint.h>

/* Each name has one. A relative name is taken from the current directory. */
uint32_t pl_file_named(const char *name);

/* That of the file behind a descriptor, or 0 for a pipe, socket, device or file of the kernel's. */
uint32_t pl_file_behind(int descriptor);

/* For a forked child, which has a definition stream of its own. */
void pl_files_forget(void);

/* By descriptor: 1 + what pl_file_behind gave, or 0. Whoever closes or replaces one must clear it.
 */
enum {
    PL_KNOWN_DESCRIPTORS = 1 << 16
};
extern __attribute__((visibility("hidden"))) _Atomic uint32_t pl_known_files[PL_KNOWN_DESCRIPTORS];

void pl_forget_descriptors(unsigned first, unsigned last);

static inline uint32_t pl_file_of(int descriptor)
{
    uint32_t known = (unsigned)descriptor < PL_KNOWN_DESCRIPTORS ? pl_known_files[descriptor] : 0;
    return known ? known - 1 : pl_file_behind(descriptor);
}
