#include "adapters/io/file_call.h"

#include "base/text.h"

struct pl_file_call pl_begin_file_call(const struct pl_call_type *type, const void *frame,
                                       uint32_t file)
{
    struct pl_file_call call = {.file = file};
    if (!file)
        pl_pass_line(type, frame);
    else if (pl_call_begin(&call.call, type, frame))
        pl_call_enter(&call.call, NULL, 0);
    return call;
}

static void leave(struct pl_file_call *call, int64_t read, int64_t written)
{
    const struct pl_op op = {.code = PL_OP_FILE,
                             .tag = (int32_t)call->file,
                             .bytes = (uint64_t)PL_MAX(read, 0),
                             .extra = (uint64_t)PL_MAX(written, 0)};
    pl_call_leave(&call->call, &op, call->file != 0);
}

void pl_end_file_call(struct pl_file_call *call, int64_t read, int64_t written)
{
    if (!call->call.thread)
        return;
    pl_call_stop(&call->call);
    leave(call, read, written);
}

void pl_end_copying(struct pl_file_call *call, uint32_t from, uint32_t to, int64_t bytes)
{
    if (!call->call.thread)
        return;
    pl_call_stop(&call->call);
    uint64_t moved = (uint64_t)PL_MAX(bytes, 0);
    const struct pl_op ops[] = {{.code = PL_OP_FILE, .tag = (int32_t)from, .bytes = moved},
                                {.code = PL_OP_FILE, .tag = (int32_t)to, .extra = moved}};
    pl_call_leave(&call->call, ops + !from, (size_t)(from != 0) + (to != 0));
}

/* Whether the text's first bytes, up to its end, can be read. */
static bool can_read_start(const char *text, size_t length)
{
    size_t in_page = PL_PAGE - (uintptr_t)text % PL_PAGE;
    return pl_is_readable((uintptr_t)text) && (in_page >= length || memchr(text, '\0', in_page) ||
                                               pl_is_readable((uintptr_t)text + in_page));
}

/* A bad pointer is for the real call to refuse. */
static bool is_of_the_kernel(const char *path)
{
    PL_KEEP_ERRNO;
    return !can_read_start(path, sizeof "/dev/shm/") || pl_starts_with(path, "/proc/") ||
           pl_starts_with(path, "/sys/") ||
           (pl_starts_with(path, "/dev/") && !pl_starts_with(path, "/dev/shm/"));
}

struct pl_file_call pl_begin_opening(const struct pl_call_type *type, const void *frame,
                                     const char *path)
{
    return pl_begin_file_call(type, frame, pl_thread_at_work() && !is_of_the_kernel(path));
}

void pl_end_opening(struct pl_file_call *call, int descriptor)
{
    pl_forget_descriptor(descriptor);
    if (!call->call.thread)
        return;
    pl_call_stop(&call->call);
    call->file = descriptor < 0 ? pl_file_named("(not opened)") : pl_file_behind(descriptor);
    leave(call, 0, 0);
}

void pl_forget_descriptor(int descriptor)
{
    pl_forget_descriptors((unsigned)descriptor, (unsigned)descriptor);
}
