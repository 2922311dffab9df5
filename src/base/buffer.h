/* Growable bytes, for building files and texts. A zeroed buffer is empty. */
#pragma once

#include "base/array.h"

typedef PL_ARRAY(uint8_t) pl_buffer;

void pl_buffer_deinit(pl_buffer *buffer);
void pl_buffer_add(pl_buffer *buffer, const void *bytes, size_t size);
void pl_buffer_varint(pl_buffer *buffer, uint64_t value);

/* A length and the bytes, as pl_cursor_span reads them. */
void pl_buffer_span(pl_buffer *buffer, const void *bytes, size_t size);
void pl_buffer_printf(pl_buffer *buffer, const char *format, ...) PL_PRINTF(2, 3);

/* The contents as a string, valid until the buffer changes. */
char *pl_buffer_text(pl_buffer *buffer);

/* The contents as a string that the caller frees. The buffer is left empty. */
char *pl_buffer_finish(pl_buffer *buffer);

#define PL_AUTO_BUFFER PL_CLEANUP(pl_buffer_deinit) pl_buffer
