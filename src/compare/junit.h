/* Tested assertions as the JUnit XML that CI services read. */
#pragma once

#include "base/buffer.h"
#include "compare/assertions.h"

void pl_put_junit(const char *file, const pl_assertions *assertions, pl_buffer *out);
