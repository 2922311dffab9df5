/* parlens-keeper: moves one measured process's records from its live file to its log.
 *
 * The recorder starts it as `parlens-keeper STEM`, with the live file open. It does all that would
 * be unsafe or slow inside the program: folding, compressing and writing. It outlives the program,
 * however that ends, and prints nothing: a failure is left in the run for the report. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/launcher.h"
#include "format/live.h"
#include "format/log.h"
#include "keeper/memory_watch.h"
#include "keeper/standstill.h"

enum {
    PULSE_INTERVAL_NS = 1000000000,
    /* Compressing takes some 5 ns a byte. At this pace of recording, that is 0.1% of a core. */
    UNHURRIED_NS_PER_BYTE = 5000,
};

struct slot {
    struct pl_live_slot *control;
    const uint8_t *ring; /* mapped twice in a row, so that any stretch is contiguous */
    uint64_t copied;     /* the value of `written` that this round works with */
    bool in_use, ended;
};

struct keeper {
    const char *stem;
    struct pl_live_header *header;
    PL_ARRAY(struct slot) slots;
    PL_ARRAY(struct pl_thread_mark) marks;
    struct pl_log *log;
    struct pl_memory_watch memory;
    struct pl_standstill_watch standstill;
    int64_t last_round_ns;
    atomic_bool program_gone;
};

static void *watch_program(void *argument)
{
    struct keeper *keeper = argument;
    struct flock lock = pl_owner_lock(PL_OWNER_PROGRAM);
    while (fcntl(PL_KEEPER_DESCRIPTOR, F_OFD_SETLKW, &lock) != 0 && errno == EINTR)
        continue;
    keeper->program_gone = true;
    pl_raise_and_wake(&keeper->header->doorbell);
    return NULL;
}

static void *map_live(void *address, size_t size, off_t offset)
{
    void *memory = mmap(address, size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | (address ? MAP_FIXED : 0), PL_KEEPER_DESCRIPTOR, offset);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct pl_error *map_new_slots(struct keeper *keeper)
{
    while (keeper->slots.count < keeper->header->slot_count) {
        off_t offset = pl_slot_offset((uint32_t)keeper->slots.count);
        uint8_t *memory = map_live(NULL, PL_SLOT_BYTES + PL_RING_BYTES, offset);
        if (!memory || !map_live(memory + PL_SLOT_BYTES, PL_RING_BYTES, offset + PL_PAGE))
            return pl_system_errorf("cannot map the live file");
        PL_PUSH(keeper->slots, (struct slot){.control = (void *)memory, .ring = memory + PL_PAGE});
    }
    return NULL;
}

/* Notes how far each ring is filled, and returns the number of bytes to copy. */
static uint64_t survey_slots(struct keeper *keeper)
{
    uint64_t waiting = 0;
    keeper->marks.count = 0;
    /* The definitions, in slot 0, come last: they then cover all that the threads refer to. */
    for (size_t i = keeper->slots.count; i-- > 0;) {
        struct slot *slot = &keeper->slots.at[i];
        uint32_t state = slot->control->state;
        slot->ended = state == PL_SLOT_ENDED;
        slot->in_use = state == PL_SLOT_ACTIVE || slot->ended;
        if (!slot->in_use)
            continue;
        const struct pl_thread_mark *mark = &slot->control->mark;
        if (!slot->ended && (mark->seen || mark->poll_sites || mark->polling_site ||
                             mark->awaited_since || mark->lock_count))
            PL_PUSH(keeper->marks, *mark);
        slot->copied = slot->control->written;
        waiting += slot->copied - slot->control->drained;
    }
    return waiting;
}

static void add_pulse(struct keeper *keeper, bool gone)
{
    struct pl_pulse *pulse = &keeper->header->pulse;
    pulse->clock = pl_read_clocks(keeper->header->identity.tick_source);
    pulse->gone = gone;
    /* A process that is being killed loses its threads first. */
    uint32_t threads = gone ? 0 : pl_count_threads(keeper->header->identity.pid);
    pulse->threads = threads ? threads : pulse->threads;
    pl_log_pulse(keeper->log, *pulse, keeper->marks.at, keeper->marks.count);
}

static struct pl_error *drain(struct keeper *keeper, bool with_pulse, bool gone)
{
    struct pl_error *error = map_new_slots(keeper);
    uint64_t waiting = survey_slots(keeper);
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    bool compress = (uint64_t)(now - keeper->last_round_ns) > waiting * UNHURRIED_NS_PER_BYTE;
    keeper->last_round_ns = now;
    PL_EACH (slot, keeper->slots) {
        uint64_t from = slot->control->drained;
        if (error || !slot->in_use)
            continue;
        if (slot->copied - from > PL_RING_BYTES)
            return pl_errorf("the live file was overwritten");
        error = pl_log_records(keeper->log, slot->control->mark.stream,
                               slot->ring + from % PL_RING_BYTES, slot->copied - from, compress);
    }
    pl_buffer *seen = &keeper->memory.records;
    if (!error && with_pulse)
        error = pl_log_records(keeper->log, PL_KEEPER_STREAM, seen->at, seen->count, false);
    seen->count = with_pulse ? 0 : seen->count;
    if (!error && with_pulse)
        add_pulse(keeper, gone);
    if (error || (error = pl_log_commit(keeper->log)))
        return error;
    if (with_pulse)
        pl_watch_for_standstill(&keeper->standstill, pl_log_state(keeper->log), keeper->stem);
    PL_EACH (slot, keeper->slots) {
        if (!slot->in_use || (slot->control->drained == slot->copied && !slot->ended))
            continue;
        slot->control->drained = slot->copied;
        if (slot->ended)
            slot->control->state = PL_SLOT_FREE;
        pl_raise_and_wake(&slot->control->progress);
    }
    return NULL;
}

static struct pl_error *keep(struct keeper *keeper)
{
    struct pl_live_header *header = keeper->header;
    uint32_t answered = 0;
    for (int64_t pulse_due = 0;;) {
        uint32_t rung = header->doorbell;
        uint32_t asked = header->flushes_asked;
        bool gone = keeper->program_gone;
        bool traces = !header->trace_is_off;
        int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
        bool with_pulse = gone || now >= pulse_due || asked != header->flushes_done;
        if (with_pulse)
            pulse_due = now + PULSE_INTERVAL_NS;
        if (!gone)
            pl_look_at_memory(&keeper->memory, now, asked != header->flushes_done);
        struct pl_error *error =
            with_pulse || rung != answered ? drain(keeper, with_pulse, gone) : NULL;
        if (!error && asked != header->flushes_done)
            error = pl_log_switch_trace(keeper->log, traces);
        header->pulse.trace_cut = pl_log_is_full(keeper->log);
        answered = rung;
        header->pulse.keeper_cpu_ns = (uint64_t)pl_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        if (error || gone)
            return error ? error : pl_log_finish(keeper->log);
        if (asked != header->flushes_done) {
            header->flushes_done = asked;
            pl_wake(&header->flushes_done);
        }
        pl_await_change(&header->doorbell, rung, PL_MIN(pulse_due, keeper->memory.due_ns) - now);
    }
}

/* Tells the program to stop measuring, and the report why. The live file stays, for what it holds.
 */
static void give_up(struct keeper *keeper, int number)
{
    keeper->header->pulse.clock = pl_read_clocks(keeper->header->identity.tick_source);
    keeper->header->pulse.stop_errno = (uint32_t)number;
    PL_AUTO_FREE char *marker = pl_format("%s" PL_STOPPED_ENDING "%03d", keeper->stem, number);
    close(open(marker, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    PL_EACH (slot, keeper->slots)
        pl_raise_and_wake(&slot->control->progress);
    pl_wake(&keeper->header->flushes_done);
}

/* The keeper inherits its rank's binding. Where the launcher has cores to spare it moves to those;
 * otherwise it stays, so that no rank pays for measuring another. */
static void use_spare_cores(const struct pl_identity *identity)
{
    cpu_set_t own;
    cpu_set_t launchers;
    if (identity->launcher_size > 0 && identity->ancestors[0] > 0 &&
        sched_getaffinity(0, sizeof own, &own) == 0 &&
        sched_getaffinity(identity->ancestors[0], sizeof launchers, &launchers) == 0 &&
        CPU_COUNT(&launchers) / CPU_COUNT(&own) > identity->launcher_size) {
        CPU_XOR(&launchers, &launchers, &own);
        sched_setaffinity(0, sizeof launchers, &launchers);
    }
}

int main(int argc, char **argv)
{
    static struct keeper keeper;
    keeper.header = argc == 2 ? map_live(NULL, PL_PAGE, 0) : NULL;
    if (!keeper.header || keeper.header->magic != PL_LIVE_MAGIC) {
        fputs("parlens-keeper is started by the recorder; use parlens run\n", stderr);
        return 2;
    }
    /* Batch systems signal every process of a job. The keeper ends when its program has. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    use_spare_cores(&keeper.header->identity);
    keeper.stem = argv[1];
    pl_memory_watch_init(&keeper.memory, &keeper.header->identity);
    keeper.last_round_ns = pl_clock_ns(CLOCK_MONOTONIC);
    pthread_t watcher;
    errno = pthread_create(&watcher, NULL, watch_program, &keeper);
    struct pl_error *error = errno ? pl_system_errorf("cannot start a thread")
                                   : pl_log_create(keeper.stem, &keeper.header->identity,
                                                   keeper.header->trace_limit, &keeper.log);
    if (error || (error = keep(&keeper))) {
        give_up(&keeper, error->number ? error->number : EBADMSG);
        pl_error_destroy(error);
        return 1;
    }
    PL_AUTO_FREE char *live = pl_format("%s" PL_LIVE_ENDING, keeper.stem);
    unlink(live);
    return 0;
}
