#include "format/block.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/crc32c.h"
#include "base/files.h"

static const uint32_t MAGIC = 0x424c50f7; /* 0xf7, "PLB" */

static uint32_t header_crc(const struct pl_block_header *header)
{
    size_t start = offsetof(struct pl_block_header, payload_crc);
    return pl_crc32c(0, (const char *)header + start, sizeof *header - start);
}

void pl_block_write(pl_buffer *out, struct pl_block_header header, const void *payload, size_t size)
{
    PL_RESERVE(*out, out->count + sizeof header + size);
    uint8_t *stored = out->at + out->count + sizeof header;
    size_t packed = header.compressed ? ZSTD_compress(stored, size, payload, size, 1) : size;
    header.compressed = !ZSTD_isError(packed) && packed < size;
    if (!header.compressed && size)
        memcpy(stored, payload, size);
    header.magic = MAGIC;
    header.size = (uint32_t)size;
    header.stored_size = (uint32_t)(header.compressed ? packed : size);
    header.payload_crc = pl_crc32c(0, stored, header.stored_size);
    header.header_crc = header_crc(&header);
    memcpy(out->at + out->count, &header, sizeof header);
    out->count += sizeof header + header.stored_size;
}

/* The next position after `position` at which a block might start, or `size`. */
static uint64_t find_magic(int descriptor, uint64_t position, uint64_t size)
{
    char window[16384];
    for (position++; position + sizeof MAGIC <= size;) {
        size_t got = pl_read_at(descriptor, window, sizeof window, position);
        const char *found = memmem(window, got, &MAGIC, sizeof MAGIC);
        if (found)
            return position + (uint64_t)(found - window);
        if (got < sizeof window)
            break;
        position += got - sizeof MAGIC + 1;
    }
    return size;
}

/* Lists the blocks that start from `from` up to `until`. */
static struct pl_scan_result scan(int descriptor, uint64_t from, uint64_t until, uint64_t size,
                                  pl_blocks *out)
{
    struct pl_scan_result result = {.size = size};
    for (uint64_t position = from; position < PL_MIN(until, size) && !result.torn;) {
        struct pl_block block = {.position = position};
        struct pl_block_header *header = &block.header;
        if (pl_read_at(descriptor, header, sizeof *header, position) < sizeof *header) {
            result.torn = true;
        } else if (header->magic != MAGIC || header->header_crc != header_crc(header)) {
            position = find_magic(descriptor, position, result.size);
            result.skipped += position - block.position;
        } else {
            position += sizeof *header + header->stored_size;
            result.torn = position > result.size;
            if (!result.torn)
                PL_PUSH(*out, block);
        }
    }
    return result;
}

static uint64_t size_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 ? (uint64_t)status.st_size : 0;
}

struct pl_scan_result pl_blocks_scan(int descriptor, pl_blocks *out)
{
    return scan(descriptor, 0, UINT64_MAX, size_of(descriptor), out);
}

struct pl_scan_result pl_blocks_scan_end(int descriptor, pl_blocks *out)
{
    uint64_t size = size_of(descriptor);
    for (uint64_t length = 1 << 20; length < size; length *= 2) {
        scan(descriptor, 0, 1, size, out);
        struct pl_scan_result result =
            scan(descriptor, find_magic(descriptor, size - length, size), size, size, out);
        for (size_t i = 1; i < out->count && !result.skipped; i++)
            if (out->at[i].header.type == PL_BLOCK_CHECKPOINT)
                return result;
        out->count = 0;
    }
    return scan(descriptor, 0, size, size, out);
}

bool pl_block_read(int descriptor, const struct pl_block *block, pl_buffer *out)
{
    const struct pl_block_header *header = &block->header;
    PL_AUTO_BUFFER packed = {0};
    pl_buffer *stored = header->compressed ? &packed : out;
    out->count = 0;
    PL_RESERVE(*stored, header->stored_size);
    size_t got =
        pl_read_at(descriptor, stored->at, header->stored_size, block->position + sizeof *header);
    if (got != header->stored_size || pl_crc32c(0, stored->at, got) != header->payload_crc)
        return false;
    if (header->compressed) {
        if (ZSTD_getFrameContentSize(packed.at, got) != header->size)
            return false;
        PL_RESERVE(*out, header->size);
        got = ZSTD_decompress(out->at, header->size, packed.at, got);
    }
    out->count = got == header->size ? got : 0;
    return got == header->size;
}

bool pl_read_sole_block(const char *path, enum pl_block_type type, pl_buffer *out)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    pl_blocks blocks = {0};
    pl_blocks_scan(descriptor, &blocks);
    bool is_read = blocks.count && blocks.at[0].header.type == type &&
                   pl_block_read(descriptor, blocks.at, out);
    PL_RELEASE(blocks);
    return is_read;
}
