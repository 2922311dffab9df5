/* Writes JSON values. */
#pragma once

#include "base/buffer.h"

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void pl_json_text(pl_buffer *out, const char *text);

/* With nine figures. What is not finite gives null. */
void pl_json_number(pl_buffer *out, double value);

/* Adds a comma, unless an array or object has just been opened. */
void pl_json_next(pl_buffer *out);

/* The same, and then a member's name. */
void pl_json_key(pl_buffer *out, const char *name);
