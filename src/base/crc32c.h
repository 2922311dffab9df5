#pragma once

#include "base/compiler.h"

/* The Castagnoli CRC of RFC 3720. Pass 0 to start, or an earlier result to go on. */
uint32_t pl_crc32c(uint32_t crc, const void *bytes, size_t size);

/* The same without the processor's CRC instruction. */
uint32_t pl_crc32c_portable(uint32_t crc, const void *bytes, size_t size);
