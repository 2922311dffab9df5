#include "record/counters.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/counter_codes.h"
#include "format/settings.h"
#include "record/define.h"
#include "record/thread.h"

static struct {
    size_t count;
    struct pl_counter_code codes[PL_MAX_COUNTERS];
    char names[PL_MAX_TEXT]; /* each ends in a semicolon */
} wanted;

static PL_TLS struct pl_counters at_fork;

void pl_counters_configure(void)
{
    char *names = wanted.names;
    const char *text = pl_setting_text(PL_SETTING_COUNTERS);
    if (strlen(text) >= sizeof wanted.names)
        return;
    for (char *next; wanted.count < PL_MAX_COUNTERS && (next = strchr(text, ' '));
         text = next + 1) {
        struct pl_counter_code *code = &wanted.codes[wanted.count];
        size_t length = (size_t)(next - text);
        code->type = strtoull(next, &next, 16);
        for (size_t i = 0; i < PL_COUNT(code->config); i++)
            code->config[i] = strtoull(next, &next, 16);
        if (*next != ';')
            return;
        names = mempcpy(names, text, length);
        *names++ = ';';
        wanted.count++;
    }
}

void pl_counters_describe(void)
{
    if (wanted.count)
        pl_define_property(PL_COUNTER_NAMES, wanted.names);
}

/* A counter can only be read through a descriptor. That is kept far above the program's own. */
static int move_out_of_the_way(int descriptor)
{
    enum {
        USUAL_LIMIT = 1024
    };
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int moved =
        (int)syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC,
                     limit.rlim_cur > 2 * (rlim_t)USUAL_LIMIT ? USUAL_LIMIT : limit.rlim_cur / 2);
    pl_raw_close(descriptor);
    return moved;
}

/* The program may have closed it, and the number may now be that of its own file. */
static bool is_still_ours(const struct pl_counter *counter)
{
    uint64_t id = 0;
    return counter->descriptor >= 0 &&
           syscall(SYS_ioctl, counter->descriptor, PERF_EVENT_IOC_ID, &id) == 0 &&
           id == counter->id;
}

/* One that shares the hardware with others is scaled up to the whole time. */
static bool read_counter(const struct pl_counter *counter, struct pl_counter_code code,
                         uint64_t *out)
{
    if (!is_still_ours(counter))
        return counter->descriptor < 0 && pl_read_counter_without_perf(code, out);
    struct {
        uint64_t value, enabled, running;
    } reading;
    if (pl_raw_read(counter->descriptor, &reading, sizeof reading) != sizeof reading)
        return false;
    *out = reading.running && reading.running < reading.enabled
               ? pl_scale(reading.value, reading.enabled, reading.running)
               : reading.value;
    return true;
}

static uint64_t take_gain(struct pl_counter *counter, struct pl_counter_code code)
{
    uint64_t value;
    if (counter->is_lost)
        return 0;
    if (!read_counter(counter, code, &value)) {
        counter->descriptor = -1;
        counter->is_lost = !pl_read_counter_without_perf(code, &counter->value);
        if (counter->is_lost)
            pl_count_loss(PL_LOSS_COUNTERS);
        return 0;
    }
    uint64_t gain = pl_excess(value, counter->value);
    counter->value += gain;
    return gain;
}

void pl_counters_start(struct pl_counters *counters)
{
    counters->count = wanted.count;
    bool may_use_perf = pl_setting_value(PL_SETTING_SAMPLER) == PL_SAMPLER_AUTO;
    for (size_t i = 0; i < counters->count; i++) {
        struct pl_counter *counter = &counters->at[i];
        uint64_t unused;
        int descriptor = may_use_perf || !pl_read_counter_without_perf(wanted.codes[i], &unused)
                             ? pl_open_counter(wanted.codes[i])
                             : -1;
        *counter = (struct pl_counter){descriptor < 0 ? -1 : move_out_of_the_way(descriptor)};
        syscall(SYS_ioctl, counter->descriptor, PERF_EVENT_IOC_ID, &counter->id);
        take_gain(counter, wanted.codes[i]);
    }
}

void pl_counters_stop(struct pl_counters *counters)
{
    for (size_t i = 0; i < counters->count; i++)
        if (is_still_ours(&counters->at[i]))
            pl_raw_close(counters->at[i].descriptor);
    counters->count = 0;
}

void pl_counters_note_fork(const struct pl_counters *counters)
{
    at_fork = counters ? *counters : (struct pl_counters){0};
}

void pl_counters_forget_parent(void)
{
    pl_counters_stop(&at_fork);
}

void pl_note_counts(struct pl_thread *thread, bool at_stack)
{
    struct pl_counters *counters = &thread->counters;
    if (!counters->count)
        return;
    uint64_t start = pl_now();
    uint64_t gains[PL_MAX_COUNTERS];
    bool any = false;
    for (size_t i = 0; i < counters->count; i++)
        any |= (gains[i] = take_gain(&counters->at[i], wanted.codes[i])) != 0;
    if (any)
        pl_ring_commit(&thread->ring, pl_put_counts(pl_ring_reserve(&thread->ring), at_stack, gains,
                                                    counters->count));
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}
