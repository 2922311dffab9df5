/* Small files that one process rewrites while others read them, on any host.
 *
 * They are rewritten in place, and opened anew for each use: NFS shows that at once, but may take
 * many seconds to show a file that was renamed into place. A checksum tells a torn one. A file
 * counts only if it is the caller's own, and no one else may write it. */
#pragma once

#include "base/buffer.h"

/* The first two allocate nothing. False, with errno set, on failure; EAGAIN if the note is torn. */
bool pl_note_write(const char *path, uint64_t label, const void *bytes, size_t size);
bool pl_note_read(const char *path, void *out, size_t size);

/* Replaces `out`. A note with another label counts as torn. */
bool pl_note_load(const char *path, uint64_t label, pl_buffer *out);

/* A descriptor of one of those files, or -1 with errno set. */
int pl_open_own_file(const char *path, int flags);
