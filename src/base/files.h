/* Whole-file operations. Nothing here maps a file, so all of it suits network file systems. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

void pl_close_descriptor(int *descriptor);

/* Closes a descriptor variable when it leaves scope, unless it is negative. */
#define PL_AUTO_CLOSE PL_CLEANUP(pl_close_descriptor)

/* Reads until `size` bytes, the end of the file or an error. Returns how many it got. */
size_t pl_read_at(int descriptor, void *out, size_t size, uint64_t offset);

/* False, with errno set, unless every byte was written. */
bool pl_write_all(int descriptor, const void *bytes, size_t size);

/* Adds the file's contents to `out`. */
struct pl_error *pl_read_file(const char *path, pl_buffer *out);

/* A text that a person saved, without its byte-order mark. The caller frees it. */
struct pl_error *pl_read_typed_file(const char *path, char **out);

/* A name beside `path` that no other process on any host uses. The caller frees it. */
char *pl_temporary_name(const char *path);

/* Removes the files of such names that processes of this host left when they were killed. */
void pl_remove_abandoned_drafts(const char *directory);

/* Readers see the old contents or the new, never a mixture. */
struct pl_error *pl_replace_file(const char *path, const void *bytes, size_t size);

/* Adds the directory's entries, sorted, without "." and "..". */
struct pl_error *pl_list_directory(const char *path, pl_texts *out);

/* A file, or a directory with all in it. False, with errno set, on failure. */
bool pl_remove_tree(const char *path);

/* The running executable's directory, joined with `relative`. The caller frees it. */
char *pl_beside_executable(const char *relative);

/* TMPDIR, or else /tmp. */
const char *pl_scratch_directory(void);

/* A nameless file there, for reading and writing; or -1, with errno set. */
int pl_open_scratch_file(void);
