/* What a call's operations come to, in one row. */
#pragma once

#include "format/vocabulary.h"

struct pl_call_summary {
    int32_t peer, tag; /* negative where there is none, or more than one */
    uint64_t bytes_sent, bytes_received, file_bytes;
    bool is_resumed;
};

/* For a call that sends and receives, the peer and tag are those of the send. */
struct pl_call_summary pl_summarise_call(const struct pl_op *ops, size_t count);
