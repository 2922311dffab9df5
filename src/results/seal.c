#include "results/seal.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"

enum {
    SEAL_OFFSET = 60 /* the "user version" of the header, which SQLite leaves to its users */
};

/* The checksum of all but the seal, which goes to `stored`. */
static uint32_t checksum(int descriptor, uint32_t *stored)
{
    uint8_t bytes[1 << 16];
    uint32_t sum = 0;
    uint64_t offset = 0;
    for (size_t size; (size = pl_read_at(descriptor, bytes, sizeof bytes, offset));
         offset += size) {
        if (offset == 0 && size >= SEAL_OFFSET + sizeof *stored) {
            memcpy(stored, bytes + SEAL_OFFSET, sizeof *stored);
            memset(bytes + SEAL_OFFSET, 0, sizeof *stored);
        }
        sum = pl_crc32c(sum, bytes, size);
    }
    return sum;
}

bool pl_seal_tables(const char *path)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    uint32_t old;
    uint32_t sum = checksum(descriptor, &old);
    return pwrite(descriptor, &sum, sizeof sum, SEAL_OFFSET) == sizeof sum;
}

bool pl_seal_is_intact(const char *path)
{
    PL_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint32_t stored = 1; /* so that an empty file fails */
    uint32_t sum = descriptor >= 0 ? checksum(descriptor, &stored) : 0;
    return sum == stored;
}
