/* A consistent look at the files of a process that may be writing them. */
#pragma once

#include "format/block.h"
#include "format/process.h"

struct pl_ring_copy {
    uint64_t offset; /* of the first byte, in the stream */
    pl_buffer bytes;
    struct pl_thread_mark mark;
};

struct pl_block_file {
    int descriptor; /* -1 if the file is absent */
    pl_blocks blocks;
    struct pl_scan_result scan;
};

struct pl_process_files {
    struct pl_block_file log, tail;
    PL_ARRAY(struct pl_ring_copy) rings;
    PL_ARRAY(struct pl_thread_mark) marks; /* the latest there are */
    struct pl_identity identity;
    struct pl_pulse pulse;
    bool has_identity, has_live_file;
    bool lacks_rings; /* the live file is too short for what it says it holds */
    bool running;     /* the program is, or its keeper is still at work */
    bool complete;    /* the log has its closing checkpoint */
};

enum pl_depth {
    PL_READ_PULSE,
    PL_READ_STATE, /* in a time that does not follow the length of the trace */
    PL_READ_ALL
};

void pl_process_files_open(const char *stem, enum pl_depth depth, struct pl_process_files *out);
void pl_process_files_close(struct pl_process_files *files);
