#include "trace/process_files.h"

#include <errno.h>
#include <signal.h>

#include "base/cursor.h"
#include "base/files.h"
#include "base/launcher.h"
#include "base/text.h"
#include "format/live.h"

/* A process on another host counts as running for this long after its last pulse. */
static const int64_t PULSE_PATIENCE_NS = 10000000000;

static int open_with_ending(const char *stem, const char *ending)
{
    PL_AUTO_FREE char *path = pl_format("%s%s", stem, ending);
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void copy_ring(int descriptor, uint32_t index, struct pl_process_files *files)
{
    struct pl_live_slot slot;
    uint64_t start = (uint64_t)pl_slot_offset(index);
    bool is_there = pl_read_at(descriptor, &slot, sizeof slot, start) == sizeof slot;
    files->lacks_rings |= !is_there;
    if (!is_there || (slot.state != PL_SLOT_ACTIVE && slot.state != PL_SLOT_ENDED))
        return;
    uint64_t size = pl_excess(slot.written, slot.drained);
    struct pl_ring_copy ring = {.offset = slot.drained, .mark = slot.mark};
    PL_EXTEND(ring.bytes, PL_MIN(size, PL_RING_BYTES) + 1);
    size_t at = ring.offset % PL_RING_BYTES;
    size_t first = PL_MIN(size, PL_RING_BYTES - at);
    ring.bytes.count = pl_read_at(descriptor, ring.bytes.at, first, start + PL_PAGE + at);
    if (ring.bytes.count == first && size <= PL_RING_BYTES)
        ring.bytes.count +=
            pl_read_at(descriptor, ring.bytes.at + first, size - first, start + PL_PAGE);
    files->lacks_rings |= ring.bytes.count < size;
    PL_PUSH(files->rings, ring);
}

static void read_live_file(const char *stem, bool with_rings, struct pl_process_files *files)
{
    PL_AUTO_CLOSE int descriptor = open_with_ending(stem, PL_LIVE_ENDING);
    struct pl_live_header header;
    if (descriptor < 0 || pl_read_at(descriptor, &header, sizeof header, 0) < sizeof header ||
        header.magic != PL_LIVE_MAGIC)
        return;
    files->has_live_file = files->has_identity = true;
    files->identity = header.identity;
    files->pulse = header.pulse;
    bool program_lives = pl_owner_lives(descriptor, PL_OWNER_PROGRAM);
    files->running = program_lives || pl_owner_lives(descriptor, PL_OWNER_KEEPER);
    /* The definitions, in slot 0, come last, and so cover all that the threads refer to. */
    uint32_t slots =
        with_rings ? (uint32_t)(lseek(descriptor, 0, SEEK_END) / PL_SLOT_BYTES) + 1 : 0;
    for (uint32_t i = PL_MIN(header.slot_count, slots); i-- > 0;)
        copy_ring(descriptor, i, files);
    /* Locks are seen only on their own host, so these are the process's own clocks. */
    if (program_lives && !header.pulse.gone && !header.pulse.stop_errno)
        files->pulse.clock = pl_read_clocks(header.identity.tick_source);
}

static void scan(const char *stem, const char *ending, enum pl_depth depth,
                 struct pl_block_file *file)
{
    file->descriptor = open_with_ending(stem, ending);
    if (file->descriptor >= 0)
        file->scan = (depth == PL_READ_ALL ? pl_blocks_scan : pl_blocks_scan_end)(file->descriptor,
                                                                                  &file->blocks);
}

static void read_identity(struct pl_process_files *files)
{
    const struct pl_block *first = files->log.blocks.at;
    PL_AUTO_BUFFER bytes = {0};
    if (!files->has_identity && first && first->header.type == PL_BLOCK_IDENTITY &&
        pl_block_read(files->log.descriptor, first, &bytes) &&
        bytes.count >= sizeof files->identity) {
        memcpy(&files->identity, bytes.at, sizeof files->identity);
        files->has_identity = true;
    }
    files->identity.host[PL_NAME_BYTES - 1] = files->identity.program[PL_NAME_BYTES - 1] = '\0';
}

static void take_pulse(const pl_buffer *bytes, struct pl_process_files *files)
{
    struct pl_cursor cursor = pl_cursor_over(bytes->at, bytes->count);
    struct pl_span span = pl_cursor_span(&cursor);
    struct pl_pulse pulse = {0};
    memcpy(&pulse, span.bytes, PL_MIN(span.length, sizeof pulse));
    files->pulse.trace_cut |= pulse.trace_cut;
    if (!pulse.gone && (files->has_live_file || pulse.clock.ticks < files->pulse.clock.ticks))
        return;
    pulse.trace_cut = files->pulse.trace_cut;
    pulse.stop_errno = pulse.stop_errno ? pulse.stop_errno : files->pulse.stop_errno;
    files->pulse = pulse;
    files->marks.count = 0;
    while (pl_cursor_left(&cursor)) {
        struct pl_thread_mark mark = {0};
        span = pl_cursor_span(&cursor);
        memcpy(&mark, span.bytes, PL_MIN(span.length, sizeof mark));
        PL_PUSH(files->marks, mark);
    }
}

static void read_last_pulse(struct pl_block_file *file, struct pl_process_files *files)
{
    PL_AUTO_BUFFER bytes = {0};
    for (size_t i = file->blocks.count; i-- > 0;) {
        const struct pl_block *block = &file->blocks.at[i];
        if (block->header.type != PL_BLOCK_PULSE)
            continue;
        if (pl_block_read(file->descriptor, block, &bytes)) {
            take_pulse(&bytes, files);
            return;
        }
        file->scan.skipped += block->header.stored_size;
    }
}

static bool seems_alive(const struct pl_process_files *files)
{
    char host[PL_NAME_BYTES] = "";
    gethostname(host, sizeof host - 1);
    int64_t last = PL_MAX(files->pulse.clock.realtime_ns, files->identity.start.realtime_ns);
    if (files->pulse.stop_errno || last < pl_clock_ns(CLOCK_REALTIME) - PULSE_PATIENCE_NS)
        return false;
    pid_t pid = files->identity.pid;
    return !pl_equal(host, files->identity.host) ||
           (pid > 0 && (kill(pid, 0) == 0 || errno == EPERM) && !pl_is_zombie(pid));
}

void pl_process_files_open(const char *stem, enum pl_depth depth, struct pl_process_files *out)
{
    /* Records move from the ring to the tail or log, and from the tail to the log. Reading in that
     * order may see some twice, but misses none. */
    *out = (struct pl_process_files){0};
    read_live_file(stem, depth != PL_READ_PULSE, out);
    scan(stem, PL_TAIL_ENDING, depth, &out->tail);
    scan(stem, PL_LOG_ENDING, depth, &out->log);
    read_identity(out);
    PL_EACH (ring, out->rings)
        PL_PUSH(out->marks, ring->mark);
    read_last_pulse(&out->tail, out);
    read_last_pulse(&out->log, out);
    out->pulse.trace_cut |= out->tail.descriptor >= 0;
    const pl_blocks *blocks = &out->log.blocks;
    out->complete = out->pulse.gone && blocks->count >= 2 &&
                    PL_LAST(*blocks).header.type == PL_BLOCK_PULSE &&
                    blocks->at[blocks->count - 2].header.type == PL_BLOCK_CHECKPOINT;
    if (!out->has_live_file)
        out->running = !out->pulse.gone && seems_alive(out);
}

void pl_process_files_close(struct pl_process_files *files)
{
    pl_close_descriptor(&files->log.descriptor);
    pl_close_descriptor(&files->tail.descriptor);
    PL_RELEASE(files->log.blocks);
    PL_RELEASE(files->tail.blocks);
    PL_EACH (ring, files->rings)
        pl_buffer_deinit(&ring->bytes);
    PL_RELEASE(files->rings);
    PL_RELEASE(files->marks);
}
