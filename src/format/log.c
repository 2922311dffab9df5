#include "format/log.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "format/block.h"
#include "format/checkpoint.h"

enum {
    /* A reader holds one block for each thread, so they are small. Writes gather many. */
    BLOCK_GOAL = 32 << 10,
    /* The most that a reader of a running job must fold, unless checkpoints are large. */
    CHECKPOINT_INTERVAL = 512 << 10,
    LONGEST_TAIL = 16 << 20,
    RECORDS_PER_CHECKPOINT_BYTE = 32,
    RECORDS_PER_TAIL_CHECKPOINT_BYTE = 8,
};

struct pl_log {
    char *log_path, *tail_path;
    int log, tail; /* the tail is open once the trace is cut */
    bool is_off;   /* it is cut, but not for its limit */
    uint64_t trace_limit, log_size;
    uint64_t checkpoints, checkpoint_size, since_checkpoint;
    uint64_t tail_size;
    pl_buffer pending, latest_pulse;
    struct pl_state state;
};

static bool is_cut(const struct pl_log *log)
{
    return log->tail >= 0;
}

void pl_log_destroy(struct pl_log *log)
{
    if (!log)
        return;
    pl_close_descriptor(&log->log);
    pl_close_descriptor(&log->tail);
    pl_buffer_deinit(&log->pending);
    pl_buffer_deinit(&log->latest_pulse);
    pl_state_deinit(&log->state);
    free(log->log_path);
    free(log->tail_path);
    free(log);
}

static struct pl_error *write_pending(struct pl_log *log)
{
    size_t size = log->pending.count;
    log->pending.count = 0;
    *(is_cut(log) ? &log->tail_size : &log->log_size) += size;
    if (!pl_write_all(is_cut(log) ? log->tail : log->log, log->pending.at, size))
        return pl_system_errorf("cannot write %s", is_cut(log) ? log->tail_path : log->log_path);
    return NULL;
}

struct pl_error *pl_log_create(const char *stem, const struct pl_identity *identity,
                               uint64_t trace_limit, struct pl_log **out)
{
    struct pl_log *log = pl_alloc(1, sizeof *log);
    log->log_path = pl_format("%s" PL_LOG_ENDING, stem);
    log->tail_path = pl_format("%s" PL_TAIL_ENDING, stem);
    log->trace_limit = trace_limit;
    log->tail = -1;
    log->log = open(log->log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct pl_error *error =
        log->log < 0 ? pl_system_errorf("cannot create %s", log->log_path) : NULL;
    pl_block_write(&log->pending, (struct pl_block_header){.type = PL_BLOCK_IDENTITY}, identity,
                   sizeof *identity);
    if (error || (error = write_pending(log))) {
        pl_log_destroy(log);
        return error;
    }
    *out = log;
    return NULL;
}

/* The latest pulse follows, since it may stand nowhere else once the tail is replaced. */
static void add_checkpoint(struct pl_log *log, enum pl_trace_change change)
{
    PL_AUTO_BUFFER bytes = {0};
    pl_state_settle_requests(&log->state);
    PL_EACH (thread, log->state.threads)
        pl_ledger_prune(&thread->fold.ledger, &log->state.definitions);
    pl_checkpoint_write(&log->state, &bytes);
    struct pl_block_header header = {.type = PL_BLOCK_CHECKPOINT,
                                     .compressed = true,
                                     .offset = ++log->checkpoints,
                                     .stream = change};
    pl_block_write(&log->pending, header, bytes.at, bytes.count);
    pl_buffer_add(&log->pending, log->latest_pulse.at, log->latest_pulse.count);
    log->checkpoint_size = bytes.count;
    log->since_checkpoint = 0;
}

static struct pl_error *start_new_tail(struct pl_log *log)
{
    struct pl_error *error = write_pending(log);
    if (error)
        return error;
    add_checkpoint(log, PL_TRACE_GOES_ON);
    error = pl_replace_file(log->tail_path, log->pending.at, log->pending.count);
    log->pending.count = log->tail_size = 0;
    if (error)
        return error;
    pl_close_descriptor(&log->tail);
    log->tail = open(log->tail_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return log->tail < 0 ? pl_system_errorf("cannot open %s", log->tail_path) : NULL;
}

/* What is left of the limit for the payload of one more block. */
static uint64_t room_for_trace(const struct pl_log *log)
{
    return pl_excess(log->trace_limit,
                     log->log_size + log->pending.count + sizeof(struct pl_block_header));
}

/* A trace that resumes needs all definitions. */
static struct pl_error *write_past_tail(struct pl_log *log, size_t from)
{
    size_t size = log->pending.count - from;
    log->log_size += size;
    return pl_write_all(log->log, log->pending.at + from, size)
               ? NULL
               : pl_system_errorf("cannot write %s", log->log_path);
}

struct pl_error *pl_log_records(struct pl_log *log, uint32_t stream, const uint8_t *bytes,
                                size_t size, bool compress)
{
    struct pl_cursor cursor = pl_cursor_over(bytes, size);
    while (pl_cursor_left(&cursor)) {
        struct pl_error *error = is_cut(log) || room_for_trace(log) ? NULL : start_new_tail(log);
        if (error)
            return error;
        struct pl_block_header header = {.type = PL_BLOCK_RECORDS,
                                         .compressed = compress,
                                         .stream = stream,
                                         .offset = pl_state_offset(&log->state, stream)};
        const uint8_t *start = cursor.next;
        uint64_t goal = is_cut(log) ? size : PL_MIN(room_for_trace(log), BLOCK_GOAL);
        if (!pl_state_apply(&log->state, stream, &cursor, goal))
            return pl_errorf("stream %u holds a bad record", stream);
        size_t before = log->pending.count;
        pl_block_write(&log->pending, header, start, (size_t)(cursor.next - start));
        if (log->is_off && stream == PL_DEFINITION_STREAM && (error = write_past_tail(log, before)))
            return error;
        log->since_checkpoint += (size_t)(cursor.next - start);
    }
    return NULL;
}

void pl_log_pulse(struct pl_log *log, struct pl_pulse pulse, const struct pl_thread_mark *marks,
                  size_t mark_count)
{
    PL_AUTO_BUFFER bytes = {0};
    pulse.trace_cut = pl_log_is_full(log);
    pl_buffer_span(&bytes, &pulse, sizeof pulse);
    for (size_t i = 0; i < mark_count; i++)
        pl_buffer_span(&bytes, &marks[i], pl_mark_size(&marks[i]));
    log->latest_pulse.count = 0;
    pl_block_write(&log->latest_pulse, (struct pl_block_header){.type = PL_BLOCK_PULSE}, bytes.at,
                   bytes.count);
    pl_buffer_add(&log->pending, log->latest_pulse.at, log->latest_pulse.count);
    log->since_checkpoint += log->latest_pulse.count;
}

const struct pl_state *pl_log_state(const struct pl_log *log)
{
    return &log->state;
}

static bool checkpoint_is_due(const struct pl_log *log)
{
    return log->since_checkpoint >=
           PL_MAX(CHECKPOINT_INTERVAL, RECORDS_PER_CHECKPOINT_BYTE * log->checkpoint_size);
}

static bool tail_is_full(const struct pl_log *log)
{
    uint64_t room = PL_MIN(LONGEST_TAIL, PL_MAX(log->trace_limit / 4, CHECKPOINT_INTERVAL));
    return log->tail_size + log->pending.count >=
           PL_MAX(room, RECORDS_PER_TAIL_CHECKPOINT_BYTE * log->checkpoint_size);
}

struct pl_error *pl_log_commit(struct pl_log *log)
{
    if (is_cut(log) ? tail_is_full(log) : !room_for_trace(log))
        return start_new_tail(log);
    if (checkpoint_is_due(log))
        add_checkpoint(log, PL_TRACE_GOES_ON);
    return write_pending(log);
}

bool pl_log_is_full(const struct pl_log *log)
{
    return is_cut(log) && !log->is_off;
}

struct pl_error *pl_log_switch_trace(struct pl_log *log, bool on)
{
    if (pl_log_is_full(log) || log->is_off != on)
        return NULL;
    struct pl_error *error = write_pending(log);
    if (error)
        return error;
    log->is_off = !on;
    pl_close_descriptor(&log->tail);
    add_checkpoint(log, on ? PL_TRACE_RESUMES : PL_TRACE_STOPS);
    if (!on)
        return start_new_tail(log);
    if (!(error = write_pending(log)))
        unlink(log->tail_path);
    return error;
}

struct pl_error *pl_log_finish(struct pl_log *log)
{
    struct pl_error *error = write_pending(log);
    if (error)
        return error;
    bool had_tail = is_cut(log);
    pl_close_descriptor(&log->tail);
    add_checkpoint(log, PL_TRACE_GOES_ON);
    if ((error = write_pending(log)))
        return error;
    /* A network file system writes, and may fail, only now. The tail must last until then. */
    int closed = close(log->log);
    log->log = -1;
    if (closed != 0)
        return pl_system_errorf("cannot write %s", log->log_path);
    if (had_tail)
        unlink(log->tail_path);
    return NULL;
}
