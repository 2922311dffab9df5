/* The functions that `parlens cc --functions` has given probes, in all loaded files. */
#pragma once

#include "record/guest.h"

enum pl_probe_form {
    PL_PROBE_TEST,        /* the prober's, or a jump sled that parlens cc has flattened */
    PL_PROBE_JUMP_SLED,   /* XRay's at an entry or tail call: a jump over nine bytes */
    PL_PROBE_EXIT_SLED,   /* XRay's at a return: that, and ten bytes */
    PL_PROBE_BRANCH_SLED, /* a jump sled before a conditional tail call */
};

struct pl_probe {
    uint8_t *code;
    uint8_t *entry; /* the code of its function's first probe */
    enum pl_probe_form form;
};

struct pl_function {
    struct pl_probed_file *file;
    const struct pl_probe *probes; /* the entry's is the first */
    uint32_t probe_count;
    bool is_left_out, is_named; /* the user's patterns exclude it; or include it */
    bool is_root;               /* the others are measured only while such a one runs */
    bool is_on, is_switched_off;
    _Atomic uint64_t calls; /* as far as the threads have reviewed them */
    uint64_t recent_calls;  /* in the review that is under way */
};

struct pl_probed_file {
    uintptr_t code_start, code_end; /* whole pages */
    uintptr_t bias;
    const char *path;              /* the loader's text, which lasts while the file is loaded */
    uint8_t *stubs;                /* a page within reach of a call from that code */
    struct pl_function *functions; /* by address */
    size_t function_count;
    struct pl_probed_file *next;
};

/* NULL unless an entry's probe returns to the address. */
struct pl_function *pl_function_at(uintptr_t return_address);

/* For good. False if it was already. The callers of these two must be busy. */
bool pl_switch_off(struct pl_function *function);

/* A thread has entered a root, or left some. */
void pl_count_roots(int change);
