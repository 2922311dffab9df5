#include "chart/pages.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/crc32c.h"
#include "base/files.h"

enum {
    WRITE_SIZE = 1 << 20,
    LARGEST_PAGE = 1 << 28
};

static void flush(struct pl_page_writer *writer)
{
    if (!writer->error_number &&
        !pl_write_all(writer->descriptor, writer->unwritten.at, writer->unwritten.count))
        writer->error_number = errno;
    writer->unwritten.count = 0;
}

struct pl_page pl_write_page(struct pl_page_writer *writer, const pl_buffer *bytes)
{
    uint32_t checksum = pl_crc32c(0, bytes->at, bytes->count);
    pthread_mutex_lock(&writer->lock);
    struct pl_page page = {writer->size, sizeof checksum + bytes->count};
    pl_buffer_add(&writer->unwritten, &checksum, sizeof checksum);
    pl_buffer_add(&writer->unwritten, bytes->at, bytes->count);
    writer->size += page.size;
    if (writer->unwritten.count >= WRITE_SIZE)
        flush(writer);
    pthread_mutex_unlock(&writer->lock);
    return page;
}

bool pl_finish_pages(struct pl_page_writer *writer, struct pl_page last)
{
    pl_buffer_add(&writer->unwritten, &last, sizeof last);
    flush(writer);
    pl_buffer_deinit(&writer->unwritten);
    errno = writer->error_number;
    return !writer->error_number;
}

struct pl_cursor pl_read_page(int descriptor, struct pl_page page, pl_buffer *room)
{
    struct pl_cursor cursor = pl_cursor_over(NULL, 0);
    if (page.size <= LARGEST_PAGE) {
        PL_RESERVE(*room, page.size);
        cursor = pl_cursor_over(room->at, pl_read_at(descriptor, room->at, page.size, page.offset));
    }
    uint32_t checksum;
    if (pl_cursor_left(&cursor) != page.size ||
        !pl_cursor_copy(&cursor, &checksum, sizeof checksum) ||
        checksum != pl_crc32c(0, cursor.next, pl_cursor_left(&cursor)))
        pl_cursor_fail(&cursor);
    return cursor;
}

struct pl_cursor pl_read_last_page(int descriptor, pl_buffer *room)
{
    struct stat status;
    struct pl_page last = {0};
    if (fstat(descriptor, &status) == 0 && status.st_size >= (off_t)sizeof last)
        pl_read_at(descriptor, &last, sizeof last, (uint64_t)status.st_size - sizeof last);
    return pl_read_page(descriptor, last, room);
}
