/* The frames of the script that a thread is running, in CPython 3.9 to 3.14.
 *
 * They are read straight from the interpreter's memory. Its functions for this need its lock, which
 * mpi4py has given up in a call, and they allocate. A thread's frames change only by its own doing.
 */
#pragma once

#include "base/compiler.h"

extern __attribute__((visibility("hidden"))) bool pl_runs_scripts;
extern __attribute__((visibility("hidden"))) uintptr_t pl_interpreter_code,
    pl_interpreter_code_size;

void pl_scripts_configure(void);

/* For a forked child, whose modules have other numbers. */
void pl_scripts_forget(void);

static inline bool pl_is_interpreter_code(uintptr_t address)
{
    return address - pl_interpreter_code < pl_interpreter_code_size;
}

/* Tells the calling thread's stacks of frames apart; never 0. Not for a signal handler. */
uintptr_t pl_script_key(void);

/* Gives at most `room` frames, innermost first, and their key. Every read is checked, so this is
 * safe in a signal handler. The caller must be busy. May change errno. */
size_t pl_script_frames(uint64_t *frames, size_t room, uintptr_t *key);
