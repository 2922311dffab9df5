#include "keeper/memory_watch.h"

#include <fcntl.h>

#include "base/files.h"

enum {
    /* Looks thin out as the process ages, so that a day gives some ten thousand. */
    SHORTEST_INTERVAL_NS = 20000000,
    LOOKS_IN_A_LIFE = 50,
    LONGEST_INTERVAL_S = 10,
};

void pl_memory_watch_init(struct pl_memory_watch *watch, const struct pl_identity *identity)
{
    PL_AUTO_FREE char *path = pl_format("/proc/%d/status", identity->pid);
    *watch = (struct pl_memory_watch){identity, open(path, O_RDONLY | O_CLOEXEC)};
}

static uint64_t bytes_after(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 10) << 10 : 0;
}

void pl_look_at_memory(struct pl_memory_watch *watch, int64_t now_ns, bool wanted)
{
    if (!wanted && now_ns < watch->due_ns)
        return;
    int64_t interval = (now_ns - watch->identity->start.monotonic_ns) / LOOKS_IN_A_LIFE;
    watch->due_ns =
        now_ns + PL_MIN(PL_MAX(interval, SHORTEST_INTERVAL_NS), LONGEST_INTERVAL_S * 1000000000LL);
    char status[8192];
    status[pl_read_at(watch->status, status, sizeof status - 1, 0)] = '\0';
    struct pl_residence seen = {pl_ticks(watch->identity->tick_source),
                                bytes_after(status, "\nVmRSS:"), bytes_after(status, "\nVmHWM:")};
    uint8_t record[64];
    if (seen.bytes)
        pl_buffer_add(&watch->records, record, (size_t)(pl_put_residence(record, &seen) - record));
}
