/* What a probe calls. A trampoline keeps every register but the flags, since a compiler may know
 * that the function leaves some alone. It passes its own frame to the hot function, and, if that
 * returns false, saves the vector registers too and calls the slow one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void pl_entry_trampoline(void);
void pl_exit_trampoline(void);
void pl_branch_trampoline(void); /* an exit that keeps the flags too */

bool pl_enter_function(const uintptr_t *frame);
bool pl_exit_function(const uintptr_t *frame);
void pl_enter_function_slowly(const uintptr_t *frame);
void pl_exit_function_slowly(const uintptr_t *frame);

/* The bytes that XSAVE needs; 0 where there is only FXSAVE. */
extern __attribute__((visibility("hidden"))) uint64_t pl_vector_state_size;

/* An empty function whose probes are on, and one with none. */
void pl_probed_nothing(void);
void pl_plain_nothing(void);
