#include "control/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"

enum {
    /* Raise this when an order, a status or a task changes its form. */
    NOTE_VERSION = 1
};

struct header {
    uint32_t version, crc;
    uint64_t label, size;
};

int pl_open_own_file(const char *path, int flags)
{
    int descriptor = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    struct stat status;
    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return descriptor;
    close(descriptor);
    errno = EACCES;
    return -1;
}

static uint32_t checksum(const struct header *header, const void *bytes)
{
    return pl_crc32c(pl_crc32c(0, &header->label, sizeof header->label), bytes, header->size);
}

bool pl_note_write(const char *path, uint64_t label, const void *bytes, size_t size)
{
    struct header header = {NOTE_VERSION, 0, label, size};
    header.crc = checksum(&header, bytes);
    int descriptor = pl_open_own_file(path, O_WRONLY | O_CREAT);
    if (descriptor < 0)
        return false;
    /* A writer that is killed cannot tear what one call writes to one page. */
    uint8_t start[2048];
    size_t first = PL_MIN(size, sizeof start - sizeof header);
    memcpy(mempcpy(start, &header, sizeof header), bytes, first);
    bool written = pl_write_all(descriptor, start, sizeof header + first) &&
                   pl_write_all(descriptor, (const char *)bytes + first, size - first);
    int reason = errno;
    if (close(descriptor) != 0)
        return false;
    errno = reason;
    return written;
}

static bool fail(int reason)
{
    errno = reason;
    return false;
}

static bool read_header(int descriptor, struct header *out)
{
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return false;
    if (pl_read_at(descriptor, out, sizeof *out, 0) != sizeof *out)
        return fail(EAGAIN);
    if (out->version != NOTE_VERSION)
        return fail(EPROTO);
    return out->size <= pl_excess((uint64_t)status.st_size, sizeof *out) || fail(EAGAIN);
}

static bool read_body(int descriptor, const struct header *header, void *out)
{
    return (pl_read_at(descriptor, out, header->size, sizeof *header) == header->size &&
            checksum(header, out) == header->crc) ||
           fail(EAGAIN);
}

bool pl_note_read(const char *path, void *out, size_t size)
{
    PL_AUTO_CLOSE int descriptor = pl_open_own_file(path, O_RDONLY);
    struct header header;
    return read_header(descriptor, &header) && (header.size == size || fail(EAGAIN)) &&
           read_body(descriptor, &header, out);
}

bool pl_note_load(const char *path, uint64_t label, pl_buffer *out)
{
    PL_AUTO_CLOSE int descriptor = pl_open_own_file(path, O_RDONLY);
    struct header header;
    if (!read_header(descriptor, &header) || (header.label != label && !fail(EAGAIN)))
        return false;
    PL_RESERVE(*out, header.size);
    out->count = header.size;
    return read_body(descriptor, &header, out->at);
}
