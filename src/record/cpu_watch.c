#include "record/cpu_watch.h"

#include <sys/resource.h>

#include "record/thread.h"

enum {
    /* About 20 and 400 microseconds: either kind of look then costs 0.2% at most. */
    TICKS_BETWEEN_CHEAP_LOOKS = 50000,
    TICKS_BETWEEN_COSTLY_LOOKS = 1000000,
    LONGEST_LOOK_TICKS = 20000, /* any more, and the thread was switched out during it */
    NOISE_NS = 2000,
    LONG_SLEEP_NS = 1000000,
};

/* The total time that the thread has waited for a core, or -1. */
static int64_t read_queued_ns(void)
{
    char text[80] = "";
    int descriptor = pl_raw_open("/proc/thread-self/schedstat", O_RDONLY);
    long length = descriptor < 0 ? 0 : pl_raw_read(descriptor, text, sizeof text - 1);
    pl_raw_close(descriptor);
    const char *digit = length > 0 ? strchr(text, ' ') : NULL;
    if (!digit)
        return -1;
    int64_t value = 0;
    for (digit++; *digit >= '0' && *digit <= '9'; digit++)
        value = value * 10 + (*digit - '0');
    return value;
}

/* The part of `off_ns` in which the thread could have run. */
static int64_t switched_out_ns(struct pl_cpu_watch *watch, int64_t off_ns)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    bool slept = usage.ru_nvcsw != watch->voluntary;
    bool preempted = usage.ru_nivcsw != watch->involuntary;
    watch->voluntary = usage.ru_nvcsw;
    watch->involuntary = usage.ru_nivcsw;
    if (!slept) {
        watch->queued_ns += preempted ? off_ns : 0;
        return off_ns;
    }
    int64_t queued = preempted || off_ns >= LONG_SLEEP_NS ? read_queued_ns() : -1;
    if (queued < 0)
        return 0;
    int64_t added = PL_MAX(queued - watch->queued_ns, 0);
    watch->queued_ns = queued;
    return PL_MIN(added, off_ns);
}

/* A thread that was switched out while the keeper worked has most likely made way for it. */
static int64_t keeper_time_since(struct pl_cpu_watch *watch)
{
    uint64_t before = watch->keeper_ns;
    if (pl_recorder.measuring)
        watch->keeper_ns =
            __atomic_load_n(&pl_recorder.live->pulse.keeper_cpu_ns, __ATOMIC_RELAXED);
    return (int64_t)pl_excess(watch->keeper_ns, before);
}

void pl_cpu_watch_start(struct pl_cpu_watch *watch, const volatile uint32_t *switch_counter)
{
    *watch = (struct pl_cpu_watch){.switch_counter = switch_counter};
    switched_out_ns(watch, 0);
    /* A new thread has waited for a core before it first ran. */
    int64_t queued = read_queued_ns();
    watch->queued_ns = PL_MAX(queued, 0);
    keeper_time_since(watch);
    watch->cpu_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    watch->wall_ns = pl_clock_ns(CLOCK_MONOTONIC);
}

struct pl_time_off pl_cpu_watch_look(struct pl_cpu_watch *watch, bool thorough)
{
    struct pl_time_off off = {.now = pl_now()};
    uint64_t start = off.now;
    long preemptions = watch->involuntary;
    uint32_t switches = watch->switch_counter ? *watch->switch_counter : watch->switches_seen + 1;
    if (thorough || switches != watch->switches_seen) {
        /* The kernel may switch on the way back from this call, so the wall clock comes second. */
        int64_t cpu = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        int64_t wall = pl_clock_ns(CLOCK_MONOTONIC);
        uint64_t ticks = pl_now();
        int64_t off_ns = (wall - watch->wall_ns) - PL_MAX(cpu - watch->cpu_ns, 0);
        watch->switches_seen = switches;
        watch->wall_ns = wall;
        watch->cpu_ns = cpu;
        int64_t keeper = keeper_time_since(watch);
        if (off_ns >= NOISE_NS) {
            int64_t switched = switched_out_ns(watch, off_ns);
            keeper = PL_MIN(keeper, switched);
            off.cost = pl_ticks_in(keeper, wall, ticks);
            off.switched_out = pl_ticks_in(switched - keeper, wall, ticks);
            off.asleep = pl_ticks_in(off_ns - switched, wall, ticks);
        }
        off.now = pl_now();
        off.cost += PL_MIN(pl_excess(off.now, start), LONGEST_LOOK_TICKS);
    }
    /* A thread that shares its core has most likely been switched again by the next look. */
    bool is_cheap = watch->switch_counter && watch->involuntary == preemptions;
    watch->next_look =
        off.now + (is_cheap ? TICKS_BETWEEN_CHEAP_LOOKS : TICKS_BETWEEN_COSTLY_LOOKS);
    return off;
}

void pl_write_time_off(struct pl_thread *thread, const struct pl_time_off *off)
{
    pl_note_pause(thread, PL_PAUSE_ASLEEP, off->asleep);
    pl_note_pause(thread, PL_PAUSE_SWITCHED_OUT, off->switched_out);
    pl_note_pause(thread, PL_PAUSE_MEASURING, off->cost);
}

uint64_t pl_note_time_off(struct pl_thread *thread, bool thorough)
{
    struct pl_time_off off = pl_cpu_watch_look(&thread->cpu, thorough);
    pl_write_time_off(thread, &off);
    return off.now;
}
