#include "exchange/output.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"

enum {
    BYTES_IN_WRITE = 256 << 10
};

struct pl_error *pl_output_open(const char *path, bool compress, struct pl_output *out)
{
    const char *mode = compress ? "we3" : "weT";
    /* Opening standard output again would empty a file that it appends to. */
    *out = (struct pl_output){.file = pl_matches(path, "- /dev/stdout")
                                          ? gzdopen(dup(STDOUT_FILENO), mode)
                                          : gzopen(path, mode)};
    return out->file ? NULL : pl_system_errorf("cannot write the output");
}

static void write_bytes(struct pl_output *output)
{
    if (output->bytes.count && !output->error_number &&
        !gzfwrite(output->bytes.at, output->bytes.count, 1, output->file))
        output->error_number = errno ? errno : EIO;
    output->bytes.count = 0;
}

void pl_output_drain(struct pl_output *output)
{
    if (output->bytes.count >= BYTES_IN_WRITE)
        write_bytes(output);
}

struct pl_error *pl_output_close(struct pl_output *output)
{
    write_bytes(output);
    pl_buffer_deinit(&output->bytes);
    if (gzclose(output->file) != Z_OK && !output->error_number)
        output->error_number = errno ? errno : EIO;
    errno = output->error_number;
    return errno ? pl_system_errorf("cannot write the output") : NULL;
}
