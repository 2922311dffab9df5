#include "exchange/protobuf.h"

#include "base/text.h"

enum wire_type {
    NUMBER,
    FIXED,
    DELIMITED
};

static void put_number(pl_buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        PL_PUSH(*out, (uint8_t)(value | 0x80));
    PL_PUSH(*out, (uint8_t)value);
}

void pl_put_number_field(pl_buffer *out, unsigned field, uint64_t value)
{
    put_number(out, field << 3 | NUMBER);
    put_number(out, value);
}

void pl_put_fixed_field(pl_buffer *out, unsigned field, uint64_t bits)
{
    put_number(out, field << 3 | FIXED);
    pl_buffer_add(out, &bits, sizeof bits);
}

void pl_put_text_field(pl_buffer *out, unsigned field, const char *text)
{
    put_number(out, field << 3 | DELIMITED);
    put_number(out, strlen(text));
    for (size_t length; *text; text += PL_MAX(length, 1)) {
        length = pl_utf8_length(text);
        pl_buffer_add(out, length ? text : "?", PL_MAX(length, 1));
    }
}

void pl_put_message_field(pl_buffer *out, unsigned field, pl_buffer *message)
{
    put_number(out, field << 3 | DELIMITED);
    put_number(out, message->count);
    pl_buffer_add(out, message->at, message->count);
    message->count = 0;
}
