/* Blocks: the checked, self-describing units that a run's binary files consist of. */
#pragma once

#include "base/buffer.h"

enum pl_block_type {
    PL_BLOCK_IDENTITY = 1,
    PL_BLOCK_RECORDS,    /* whole records of `stream`, from `offset` on */
    PL_BLOCK_PULSE,      /* a pl_pulse and the threads' marks */
    PL_BLOCK_CHECKPOINT, /* `offset` grows from one to the next */
    PL_BLOCK_SYMBOLS,
    PL_BLOCK_SOURCES,
};

/* The `stream` of a checkpoint. Between the last two, records of threads are not in the log. */
enum pl_trace_change {
    PL_TRACE_GOES_ON,
    PL_TRACE_STOPS,
    PL_TRACE_RESUMES
};

struct pl_block_header {
    uint32_t magic;
    uint32_t header_crc; /* of the fields after it */
    uint32_t payload_crc;
    uint16_t type;
    uint16_t compressed;
    uint32_t stored_size, size;
    uint64_t offset;
    uint32_t stream;
    uint32_t unused;
};
_Static_assert(sizeof(struct pl_block_header) == 40, "part of the run format");

/* A block and where its header lies in its file. */
struct pl_block {
    struct pl_block_header header;
    uint64_t position;
};

typedef PL_ARRAY(struct pl_block) pl_blocks;

/* Appends a block. `header` gives the type, stream and offset, and whether to try compression. */
void pl_block_write(pl_buffer *out, struct pl_block_header header, const void *payload,
                    size_t size);

struct pl_scan_result {
    uint64_t size;
    uint64_t skipped; /* bytes inside the file that belong to no block */
    bool torn;        /* the file ends in the middle of a block */
};

/* Lists a file's blocks by their headers, stepping over damage. */
struct pl_scan_result pl_blocks_scan(int descriptor, pl_blocks *out);

/* Lists only the first block, and an end of the file that holds its last checkpoint. */
struct pl_scan_result pl_blocks_scan_end(int descriptor, pl_blocks *out);

/* Replaces `out` with the payload. False if it cannot be read or fails its checksum. */
bool pl_block_read(int descriptor, const struct pl_block *block, pl_buffer *out);

/* The same for a file that is one block of this type. */
bool pl_read_sole_block(const char *path, enum pl_block_type type, pl_buffer *out);
