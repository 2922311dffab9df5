/* Writes the fields of Protocol Buffers. */
#pragma once

#include "base/buffer.h"

void pl_put_number_field(pl_buffer *out, unsigned field, uint64_t value);
void pl_put_fixed_field(pl_buffer *out, unsigned field, uint64_t bits);

/* Bytes that are not UTF-8 become '?', since readers refuse them. */
void pl_put_text_field(pl_buffer *out, unsigned field, const char *text);

/* Empties `message`. */
void pl_put_message_field(pl_buffer *out, unsigned field, pl_buffer *message);
