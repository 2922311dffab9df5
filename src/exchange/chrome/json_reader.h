/* Reads JSON from a file of any size, plain or gzipped, one value at a time.
 *
 * After the first fault, or the end of the file, every function does nothing and gives nothing. */
#pragma once

#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    PL_DEEPEST_JSON = 256,
    PL_LONGEST_JSON_TEXT = 16 << 20,
    PL_JSON_END = -1
};

struct pl_json {
    const char *path;
    gzFile file;
    uint8_t *bytes;
    const uint8_t *next, *end;
    uint64_t read;             /* up to `end` */
    uint64_t line, line_start; /* from 1; an offset */
    unsigned depth;
    bool is_first; /* an array or object has just been opened */
    pl_buffer text;
    struct pl_error *error;
    bool is_cut_short; /* the file ended where more had to come; that is not in `error` */
};

struct pl_error *pl_json_open(const char *path, struct pl_json *out);
void pl_json_close(struct pl_json *json);

/* Sets `error` to the cause and the present place. */
void pl_json_fail(struct pl_json *json, const char *format, ...) PL_PRINTF(2, 3);

static inline bool pl_json_has_stopped(const struct pl_json *json)
{
    return json->error || json->is_cut_short;
}

/* The first character of what comes next, or PL_JSON_END. */
int pl_json_peek(struct pl_json *json);

/* Goes into the array or object that comes next. */
void pl_json_enter(struct pl_json *json);

/* False, and out of the array, after its last. A comma after that is allowed. */
bool pl_json_has_item(struct pl_json *json);

/* The same for an object. The name is valid until the next is read. */
const char *pl_json_next_member(struct pl_json *json);

/* A string's content, or a number or literal as it is written; NULL for what has parts, which is
 * passed over. Valid until the next is read. */
const char *pl_json_scalar(struct pl_json *json);
