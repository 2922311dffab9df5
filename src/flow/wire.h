/* Messages between ranks. Those to one rank arrive in order, and travel together in pieces that MPI
 * sends at once, so that a sender may go back to work. Large data goes apart, with no copy. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "flow/blob.h"
#include "flow/transport.h"

/* Each is read by the function that messages.c names. */
enum pl_message {
    PL_SITE,
    PL_CALL,
    PL_ROUTE,
    PL_DATA,
    PL_DONE,
    PL_RELEASE,
    PL_FAILED,
    PL_NOTICED,
    PL_WIDEN,
    PL_CANCEL,
    /* The rest give no rank work, and are not counted. */
    PL_LOAD,
    PL_ASK,
    PL_ANSWER,
    PL_LIST,
    PL_WAITS,
    PL_STOP,
    PL_MESSAGE_COUNT
};

/* Neither needs the rank's lock. All ranks close together. */
void pl_wire_open(const struct pl_transport *transport);
void pl_wire_close(void);

/* Starts a message, to which the caller adds before the next. */
pl_buffer *pl_write(int rank, enum pl_message type);

/* A whole message of numbers. */
#define PL_WRITE(rank, type, ...)                                 \
    pl_write_numbers(rank, type, (const uint64_t[]){__VA_ARGS__}, \
                     sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
pl_buffer *pl_write_numbers(int rank, enum pl_message type, const uint64_t *numbers, size_t count);
void pl_write_to_all(enum pl_message type, uint64_t number);

/* For small ones, within a message. */
void pl_put_blob(pl_buffer *out, const struct pl_blob *blob);
struct pl_blob *pl_take_blob(struct pl_cursor *in);

/* It is given to pl_value_arrives, perhaps after later messages. */
void pl_send_data(int rank, uint64_t name, struct pl_blob *blob);
void pl_read_data(int sender, struct pl_cursor *in);

/* Has what was written sent without delay. */
void pl_hurry(void);

/* Of messages that may give work. A rank's sums differ while one is on its way. */
uint64_t pl_messages_sent(void);
uint64_t pl_messages_received(void);

/* The rest is called without the rank's lock. */

/* Sends, receives and acts on messages, unless another thread is at it. True if any moved. */
bool pl_tend_wire(void);

/* The same, if something is urgent, or the last time was some microseconds before `now`. */
void pl_tend_wire_if_due(int64_t now);

bool pl_wire_has_unsent(void);
int64_t pl_wire_last_tended(void);

/* Whether a transfer is under way that needs tending to go on. */
bool pl_wire_is_busy(void);

/* In messages.c. */
void pl_read_message(int sender, enum pl_message type, struct pl_cursor *in);
