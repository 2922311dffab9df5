/* The sampling signal, shared with a program that does not know of it.
 *
 * It is SIGURG, which few programs use, and which is ignored by default, so one that arrives after
 * an exec does no harm. SIGPROF and the timers stay the program's. A handler that the program sets
 * for SIGURG is kept aside and gets every signal that is not a sample. */
#pragma once

#include <signal.h>

#include "record/guest.h"

#define PL_SAMPLE_SIGNAL SIGURG

/* A thread that blocks all signals is still sampled, though it sees the signal as blocked. */
extern PL_TLS __attribute__((visibility("hidden"))) bool pl_program_blocks_signal;

void pl_signals_install(void);
void pl_signals_unblock(void);
