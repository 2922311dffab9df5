/* What a process has to tell while no client may be listening: prints, hits, tracked values. The
 * file is a row of entries, each a length of four bytes and a value of wire.lua. */
#pragma once

#include "live/live.h"

/* False once the journal is full. */
bool pl_journal_add(const void *entry, uint32_t size);
void pl_journal_flush(void);
