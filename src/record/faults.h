/* The signals of a crash. Each is recorded, and then goes where it would have gone: to the handler
 * that the program or its runtime set, which is kept aside, or to the end of the process. */
#pragma once

#include <signal.h>

#include "record/guest.h"

void pl_faults_install(void);
bool pl_watches_fault(int number);

/* As sigaction, for a signal that is watched. */
void pl_exchange_fault_action(int number, const struct sigaction *action, struct sigaction *before);

/* Gives the calling thread a stack for the handler, in case its own overflows; and takes it away.
 */
void pl_fault_stack_start(void);
void pl_fault_stack_stop(void);

/* A fault whose handler left by a long jump was no crash. These find that out: when the thread is
 * next sampled, and when it exits. */
void pl_notice_long_jump(const ucontext_t *context);
void pl_forget_mended_fault(void);
