/* Writes one process's files: folds its streams, and keeps them as trace while the limit allows.
 *
 * Past the limit, records go to a tail file that starts with a checkpoint and is replaced whenever
 * it grows long. So the profile is always on disk, and the space is bounded. Files are only
 * appended to or renamed into place. After an error, the log accepts only pl_log_destroy. */
#pragma once

#include "base/error.h"
#include "format/process.h"

struct pl_log;
struct pl_state;

/* `stem` is the path of the process's files, without an ending. */
struct pl_error *pl_log_create(const char *stem, const struct pl_identity *identity,
                               uint64_t trace_limit, struct pl_log **out);
void pl_log_destroy(struct pl_log *log);

/* Takes the stream's next whole records. They are on disk after the next commit. */
struct pl_error *pl_log_records(struct pl_log *log, uint32_t stream, const uint8_t *bytes,
                                size_t size, bool compress);
void pl_log_pulse(struct pl_log *log, struct pl_pulse pulse, const struct pl_thread_mark *marks,
                  size_t mark_count);
/* The fold of all records so far. */
const struct pl_state *pl_log_state(const struct pl_log *log);
struct pl_error *pl_log_commit(struct pl_log *log);

/* While it is off, records go to the tail. A log that has reached its limit stays as it is. */
struct pl_error *pl_log_switch_trace(struct pl_log *log, bool on);
bool pl_log_is_full(const struct pl_log *log);

/* Ends the log with a checkpoint and the latest pulse, and removes the tail. */
struct pl_error *pl_log_finish(struct pl_log *log);
