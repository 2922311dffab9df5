/* Records where a sampler's signal found the thread. */
#pragma once

#include <signal.h>
#include <ucontext.h>

void pl_take_sample(const siginfo_t *info, const ucontext_t *context);
