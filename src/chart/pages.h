/* A file of checked pages, each found by a reference in a later one. */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/cursor.h"

/* Of size 0, it is that of no page. */
struct pl_page {
    uint64_t offset, size;
};

/* Zeroed but for its descriptor, it is ready. */
struct pl_page_writer {
    int descriptor;
    int error_number; /* of the first write that failed */
    pthread_mutex_t lock;
    uint64_t size;
    pl_buffer unwritten;
};

/* Safe from any thread. */
struct pl_page pl_write_page(struct pl_page_writer *writer, const pl_buffer *bytes);

/* Ends the file with a reference to `last`, and releases the writer. False, with errno set, if any
 * write has failed. */
bool pl_finish_pages(struct pl_page_writer *writer, struct pl_page last);

/* The cursor lies in `room`. It has failed if the page cannot be read, or is damaged. */
struct pl_cursor pl_read_page(int descriptor, struct pl_page page, pl_buffer *room);
struct pl_cursor pl_read_last_page(int descriptor, pl_buffer *room);

static inline void pl_put_reference(pl_buffer *out, struct pl_page page)
{
    pl_buffer_varint(out, page.offset);
    pl_buffer_varint(out, page.size);
}

static inline struct pl_page pl_read_reference(struct pl_cursor *cursor)
{
    struct pl_page page;
    page.offset = pl_cursor_varint(cursor);
    page.size = pl_cursor_varint(cursor);
    return page;
}
