#include "base/buffer.h"

#include "base/varint.h"

void pl_buffer_deinit(pl_buffer *buffer)
{
    PL_RELEASE(*buffer);
}

void pl_buffer_add(pl_buffer *buffer, const void *bytes, size_t size)
{
    if (!size)
        return;
    PL_RESERVE(*buffer, buffer->count + size);
    memcpy(buffer->at + buffer->count, bytes, size);
    buffer->count += size;
}

void pl_buffer_varint(pl_buffer *buffer, uint64_t value)
{
    PL_RESERVE(*buffer, buffer->count + PL_VARINT_MAX);
    buffer->count = (size_t)(pl_put_varint(buffer->at + buffer->count, value) - buffer->at);
}

void pl_buffer_span(pl_buffer *buffer, const void *bytes, size_t size)
{
    pl_buffer_varint(buffer, size);
    pl_buffer_add(buffer, bytes, size);
}

void pl_buffer_printf(pl_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PL_AUTO_FREE char *text = pl_format_list(format, arguments);
    va_end(arguments);
    pl_buffer_add(buffer, text, strlen(text));
}

char *pl_buffer_text(pl_buffer *buffer)
{
    PL_RESERVE(*buffer, buffer->count + 1);
    buffer->at[buffer->count] = 0;
    return (char *)buffer->at;
}

char *pl_buffer_finish(pl_buffer *buffer)
{
    char *text = pl_buffer_text(buffer);
    *buffer = (pl_buffer){0};
    return text;
}
