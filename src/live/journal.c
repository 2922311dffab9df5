#include "live/journal.h"

#include <fcntl.h>

#include "base/files.h"
#include "control/notes.h"

enum {
    LONGEST_JOURNAL = 64 << 20
};

static struct {
    struct pl_lock lock;
    uint64_t total;
    size_t used;
    uint8_t pending[128 << 10];
} journal;

static void write_pending(void)
{
    PL_AUTO_CLOSE int descriptor =
        journal.used
            ? pl_open_own_file(pl_own_path(PL_JOURNAL_ENDING).text, O_WRONLY | O_CREAT | O_APPEND)
            : -1;
    /* After a torn entry, no other could be found. */
    if (descriptor >= 0 && !pl_write_all(descriptor, journal.pending, journal.used))
        journal.total = LONGEST_JOURNAL;
    journal.used = 0;
}

bool pl_journal_add(const void *entry, uint32_t size)
{
    size_t needed = sizeof size + size;
    pl_lock(&journal.lock);
    if (journal.used + needed > sizeof journal.pending)
        write_pending();
    bool has_room = needed <= sizeof journal.pending && journal.total + needed < LONGEST_JOURNAL &&
                    pl_may_write(journal.total + needed);
    if (has_room) {
        memcpy(mempcpy(journal.pending + journal.used, &size, sizeof size), entry, size);
        journal.used += needed;
        journal.total += needed;
    }
    pl_unlock(&journal.lock);
    return has_room;
}

void pl_journal_flush(void)
{
    pl_lock(&journal.lock);
    write_pending();
    pl_unlock(&journal.lock);
}
