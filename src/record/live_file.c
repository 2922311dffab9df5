#include "record/live_file.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/machine.h"
#include "format/manifest.h"
#include "format/settings.h"
#include "record/process.h"
#include "record/spawn_keeper.h"

enum {
    MAX_SLOTS = 4096,
    MAX_UNDRAINED_SLOTS = 8, /* beyond these, a new thread waits for one instead of adding one */
    NAP_NS = 100000000,
    NAPS_FOR_FLUSH = 50,
    NAPS_FOR_ROOM = 600, /* a file system that stalls for a minute ends the measuring */
};

static struct {
    char stem[PATH_MAX];
    char path[PATH_MAX + 16]; /* by which the file can be opened again */
    bool in_memory;
    struct pl_lock lock;
    uint32_t slot_count;
    struct pl_live_slot *slots[MAX_SLOTS];
} live;

void pl_live_leave_marker(int reason)
{
    char path[PATH_MAX + 32];
    char *end = stpcpy(stpcpy(path, live.stem), PL_STOPPED_ENDING);
    for (int place = 100; place; place /= 10)
        *end++ = (char)('0' + reason / place % 10);
    *end = '\0';
    pl_raw_close(pl_raw_open(path, O_WRONLY | O_CREAT));
}

static bool may_map(const char *run)
{
    uint64_t storage = pl_setting_value(PL_SETTING_STORAGE);
    return storage == PL_STORAGE_AUTO ? pl_is_mappable(run) : storage == PL_STORAGE_LOCAL;
}

static bool allocate(int descriptor, off_t size)
{
    /* Growing a file past this limit raises SIGXFSZ, which would end the program. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)size) {
        errno = EFBIG;
        return false;
    }
    long result;
    do
        result = syscall(SYS_fallocate, descriptor, 0, (off_t)0, size);
    while (result != 0 && errno == EINTR);
    return result == 0;
}

static void *map(int descriptor, void *address, size_t size, off_t offset)
{
    void *memory = pl_raw_map(address, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | (address ? MAP_FIXED : 0), descriptor, offset);
    if (!memory)
        return NULL;
    /* A forked child must neither write here nor keep the program's lock alive. */
    madvise(memory, size, MADV_DONTFORK);
    /* Reading ahead would fill the whole ring with zeroes at the first store. */
    madvise(memory, size, MADV_RANDOM);
    return memory;
}

/* With room for the definitions and the first thread. */
static int create_file(const char *run)
{
    snprintf(live.path, sizeof live.path, "%s" PL_LIVE_ENDING, live.stem);
    int descriptor = may_map(run) ? pl_raw_open(live.path, O_RDWR | O_CREAT | O_EXCL) : -1;
    if (descriptor >= 0 && allocate(descriptor, pl_slot_offset(2)))
        return descriptor;
    if (descriptor >= 0)
        unlink(live.path);
    pl_raw_close(descriptor);
    live.in_memory = true;
    descriptor = memfd_create("parlens", MFD_CLOEXEC);
    snprintf(live.path, sizeof live.path, "/proc/self/fd/%d", descriptor);
    if (descriptor >= 0 && allocate(descriptor, pl_slot_offset(2)))
        return descriptor;
    pl_raw_close(descriptor);
    return -1;
}

/* A process may be over before its keeper has written a byte. Without a live file in the run, only
 * this tells `parlens run` to wait for it. */
static void reserve_log(void)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s" PL_LOG_ENDING, live.stem);
    pl_raw_close(pl_raw_open(path, O_WRONLY | O_CREAT | O_EXCL));
}

static bool start_keeper(void)
{
    if (live.in_memory)
        reserve_log();
    int descriptor = pl_raw_open(live.path, O_RDWR);
    pid_t keeper = descriptor >= 0 && pl_claim_owner(descriptor, PL_OWNER_KEEPER)
                       ? pl_spawn_keeper(live.stem, descriptor)
                       : -1;
    pl_raw_close(descriptor);
    if (live.in_memory)
        snprintf(live.path, sizeof live.path, "/proc/%d/fd/%d", (int)keeper, PL_KEEPER_DESCRIPTOR);
    return keeper > 0;
}

struct pl_live_header *pl_live_create(const char *run, const struct pl_identity *identity)
{
    live.in_memory = false;
    live.slot_count = 0;
    pl_unlock(&live.lock);
    int length = snprintf(live.stem, sizeof live.stem, "%s/" PL_PROCESS_DIRECTORY "/%s-%d-%llx",
                          run, identity->host, (int)identity->pid,
                          (unsigned long long)identity->start.realtime_ns / 1000);
    if (length < 0 || (size_t)length >= sizeof live.stem)
        return NULL;
    int descriptor = create_file(run);
    struct pl_live_header *header = descriptor >= 0 && pl_claim_owner(descriptor, PL_OWNER_PROGRAM)
                                        ? map(descriptor, NULL, PL_PAGE, 0)
                                        : NULL;
    if (header) {
        header->identity = *identity;
        header->trace_limit = pl_setting_value(PL_SETTING_TRACE_LIMIT);
        header->pulse.clock = pl_read_clocks(identity->tick_source);
        header->magic = PL_LIVE_MAGIC;
        if (!start_keeper()) {
            header->pulse.stop_errno = (uint32_t)errno;
            header = NULL;
        }
    }
    if (!header)
        pl_live_leave_marker(errno);
    pl_raw_close(descriptor);
    return header;
}

static struct pl_live_slot *add_slot(void)
{
    errno = ENOMEM;
    int descriptor = live.slot_count < MAX_SLOTS ? pl_raw_open(live.path, O_RDWR) : -1;
    off_t offset = pl_slot_offset(live.slot_count);
    char *memory = descriptor >= 0 && allocate(descriptor, offset + PL_SLOT_BYTES)
                       ? map(descriptor, NULL, PL_SLOT_BYTES + PL_RING_BYTES, offset)
                       : NULL;
    if (memory && !map(descriptor, memory + PL_SLOT_BYTES, PL_RING_BYTES, offset + PL_PAGE)) {
        pl_pages_put(memory, PL_SLOT_BYTES + PL_RING_BYTES);
        memory = NULL;
    }
    pl_raw_close(descriptor);
    if (memory) {
        live.slots[live.slot_count++] = (void *)memory;
        pl_recorder.live->slot_count = live.slot_count;
    }
    return (void *)memory;
}

static bool keeper_lives(void)
{
    int descriptor = pl_raw_open(live.path, O_RDWR);
    bool lives = descriptor >= 0 ? pl_owner_lives(descriptor, PL_OWNER_KEEPER)
                                 : errno == EMFILE || errno == ENFILE;
    pl_raw_close(descriptor);
    return lives;
}

static struct pl_live_slot *find_free_slot(void)
{
    struct pl_live_slot *undrained = NULL;
    unsigned undrained_count = 0;
    for (uint32_t i = 0; i < live.slot_count; i++) {
        uint32_t state = live.slots[i]->state;
        if (state == PL_SLOT_FREE)
            return live.slots[i];
        if (state == PL_SLOT_ENDED && ++undrained_count == MAX_UNDRAINED_SLOTS)
            undrained = live.slots[i];
    }
    if (!undrained)
        return NULL;
    uint32_t progress = undrained->progress;
    pl_raise_and_wake(&pl_recorder.live->doorbell);
    if (undrained->state != PL_SLOT_FREE)
        pl_await_change(&undrained->progress, progress, NAP_NS);
    return undrained->state == PL_SLOT_FREE ? undrained : NULL;
}

struct pl_live_slot *pl_live_claim_slot(uint32_t stream)
{
    pl_lock(&live.lock);
    struct pl_live_slot *slot = find_free_slot();
    if (slot || (slot = add_slot()))
        slot->state = PL_SLOT_CLAIMED;
    pl_unlock(&live.lock);
    if (!slot)
        return NULL;
    slot->written = 0;
    slot->drained = 0;
    memset(&slot->mark, 0, offsetof(struct pl_thread_mark, polls));
    slot->mark.stream = stream;
    slot->state = PL_SLOT_ACTIVE;
    return slot;
}

void pl_live_end_slot(struct pl_live_slot *slot)
{
    slot->state = PL_SLOT_ENDED;
}

bool pl_live_await_room(struct pl_live_slot *slot, uint64_t position)
{
    int64_t patience = pl_clock_ns(CLOCK_MONOTONIC) + (int64_t)NAPS_FOR_ROOM * NAP_NS;
    for (unsigned naps = 0;; naps++) {
        uint32_t progress = slot->progress;
        if (slot->drained >= position)
            return true;
        if (pl_recorder.live->pulse.stop_errno || (naps && !keeper_lives()))
            pl_process_stop(ESRCH);
        else if (naps >= NAPS_FOR_ROOM && pl_clock_ns(CLOCK_MONOTONIC) > patience)
            pl_process_stop(ETIMEDOUT);
        if (!pl_recorder.measuring)
            return false;
        pl_raise_and_wake(&pl_recorder.live->doorbell);
        pl_await_change(&slot->progress, progress, NAP_NS);
    }
}

void pl_live_flush(void)
{
    struct pl_live_header *header = pl_recorder.live;
    uint32_t asked = ++header->flushes_asked;
    pl_raise_and_wake(&header->doorbell);
    for (unsigned naps = 0; naps < NAPS_FOR_FLUSH; naps++) {
        uint32_t done = header->flushes_done;
        if (done >= asked || header->pulse.stop_errno)
            return;
        if (!keeper_lives()) {
            pl_process_stop(ESRCH);
            return;
        }
        pl_await_change(&header->flushes_done, done, NAP_NS);
    }
}
