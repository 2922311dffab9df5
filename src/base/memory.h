/* Allocation for the tool and the keeper. These end the process when memory runs out, so code
 * inside the measured program must not call them. */
#pragma once

#include <stdarg.h>
#include <stdlib.h>

#include "base/compiler.h"

_Noreturn void pl_out_of_memory(void);

/* Zeroed. Never NULL, even for a count of 0. */
__attribute__((returns_nonnull)) void *pl_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *pl_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *pl_copy_text(const char *text);
__attribute__((returns_nonnull)) char *pl_copy_span(const char *text, size_t length);
__attribute__((returns_nonnull)) char *pl_format(const char *format, ...) PL_PRINTF(1, 2);
__attribute__((returns_nonnull)) char *pl_format_list(const char *format, va_list arguments)
    PL_PRINTF(1, 0);

static inline void pl_free_pointer(void *address)
{
    free(*(void **)address);
}

/* Frees a pointer variable when it leaves scope. */
#define PL_AUTO_FREE PL_CLEANUP(pl_free_pointer)
