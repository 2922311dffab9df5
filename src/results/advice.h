/* Advice that depends on the programming model, which only the names of calls tell. */
#pragma once

#include "base/buffer.h"
#include "trace/paths.h"

void pl_advise_on_partner(pl_buffer *out, const struct pl_path *waiter);
void pl_advise_on_gets(pl_buffer *out, const char *call);
void pl_advise_on_grain(pl_buffer *out, const char *call, enum pl_kind kind);
