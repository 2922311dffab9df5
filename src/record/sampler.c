#include "record/sampler.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "format/settings.h"
#include "record/define.h"
#include "record/signals.h"
#include "record/thread.h"

enum {
    SHORTEST_TIMER_NS = 4000000,
    SAMPLES_WATCHED = 16,
    MOST_SWITCHES_A_SAMPLE = 2,
    MOST_DEAR_SAMPLES = 256,
    STEPS_A_SWITCH = 2, /* of the switch counter */
};

/* Its address marks the signals of our timers. */
static char timer_cookie;

bool pl_is_sample_signal(const siginfo_t *info)
{
    /* The kernel's own SIGURG, for urgent data on a socket, has the code SI_KERNEL. */
    return info->si_code == POLL_IN ||
           (info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_cookie);
}

/* With a period of 0, it takes no samples. */
static int open_task_clock(uint64_t period_ns)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .wakeup_events = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool send_signals(int descriptor, pid_t thread)
{
    struct f_owner_ex owner = {F_OWNER_TID, thread};
    return fcntl(descriptor, F_SETOWN_EX, &owner) == 0 &&
           fcntl(descriptor, F_SETSIG, PL_SAMPLE_SIGNAL) == 0 &&
           fcntl(descriptor, F_SETFL, O_ASYNC) == 0;
}

static void start_perf(struct pl_sampler *sampler, pid_t thread, uint64_t period_ns)
{
    int descriptor = open_task_clock(period_ns);
    if (descriptor < 0)
        return;
    /* The mapping keeps the event and its signals alive without the descriptor. */
    struct perf_event_mmap_page *page =
        pl_raw_map(NULL, PL_PAGE, PROT_READ, MAP_SHARED, descriptor, 0);
    if (page && send_signals(descriptor, thread)) {
        sampler->perf_page = page;
        sampler->perf_samples = true;
        sampler->switch_counter = &page->lock;
    } else {
        pl_pages_put(page, PL_PAGE);
    }
    pl_raw_close(descriptor);
}

static int64_t timer_period(const struct pl_sampler *sampler)
{
    int64_t period = (int64_t)sampler->period_ns;
    return sampler->perf_samples ? PL_MAX(period, SHORTEST_TIMER_NS) : period;
}

static void set_timer(const struct pl_sampler *sampler)
{
    int64_t period = timer_period(sampler);
    struct timespec interval = {period / 1000000000, period % 1000000000};
    syscall(SYS_timer_settime, sampler->timer, 0, &(struct itimerspec){interval, interval}, NULL);
}

static void start_timer(struct pl_sampler *sampler, pid_t thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = PL_SAMPLE_SIGNAL,
                             .sigev_value.sival_ptr = &timer_cookie,
                             ._sigev_un._tid = thread};
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &sampler->timer) != 0)
        return;
    sampler->has_timer = true;
    set_timer(sampler);
}

void pl_sampler_start(struct pl_sampler *sampler)
{
    sampler->period_ns = pl_recorder.sample_period_ns;
    /* Breakpoints send the same signal. */
    if (sampler->period_ns || pl_recorder.is_steered)
        pl_signals_unblock();
    if (!sampler->period_ns)
        return;
    pid_t thread = (pid_t)syscall(SYS_gettid);
    sampler->cpu_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (pl_setting_value(PL_SETTING_SAMPLER) == PL_SAMPLER_AUTO)
        start_perf(sampler, thread, sampler->period_ns);
    start_timer(sampler, thread);
    if (!sampler->perf_page && !sampler->has_timer)
        pl_count_loss(PL_LOSS_NO_SAMPLER);
    else if (pl_this_thread->stream == 1)
        pl_define_property("sampler", sampler->perf_page ? "perf" : "timer");
}

void pl_sampler_stop(struct pl_sampler *sampler)
{
    pl_pages_put(sampler->perf_page, PL_PAGE);
    if (sampler->has_timer)
        syscall(SYS_timer_delete, sampler->timer);
    *sampler = (struct pl_sampler){0};
}

/* Spins under a fast sampler of its own, and takes the median of the holes that this makes. */
uint64_t pl_sampler_time_interrupt(void)
{
    enum {
        HOLES = 9,
        PERIOD_NS = 100000,
        SHORTEST_HOLE_TICKS = 1000,
        PATIENCE_TICKS = 10000000,
    };
    struct pl_sampler sampler = {0};
    start_perf(&sampler, (pid_t)syscall(SYS_gettid), PERIOD_NS);
    uint64_t holes[HOLES];
    size_t count = 0;
    for (uint64_t start = pl_now(), last = start;
         sampler.perf_page && count < HOLES && last - start < PATIENCE_TICKS;) {
        uint64_t now = pl_now();
        uint64_t hole = pl_excess(now, last);
        last = now;
        if (hole < SHORTEST_HOLE_TICKS)
            continue;
        size_t place = count++;
        for (; place && holes[place - 1] > hole; place--)
            holes[place] = holes[place - 1];
        holes[place] = hole;
    }
    pl_sampler_stop(&sampler);
    return count == HOLES ? holes[HOLES / 2] : 0;
}

/* The nanoseconds that a timer's signal stands for beside perf's, which cover user mode. The
 * registers show whether the thread is on its way back from the kernel. */
static int64_t time_in_kernel(const struct pl_sampler *sampler, const siginfo_t *info,
                              const ucontext_t *context, int64_t since_timer)
{
    enum {
        RESUME_FLAG = 1 << 16
    };
    const greg_t *registers = context->uc_mcontext.gregs;
    int64_t periods = timer_period(sampler) * (1 + (int64_t)info->si_overrun);
    if (registers[REG_RCX] == registers[REG_RIP])
        return periods;
    /* A page fault sets this flag, but so does an interrupt in a long string instruction. */
    int64_t unexplained = since_timer - sampler->perf_signals * (int64_t)sampler->period_ns;
    return registers[REG_EFL] & RESUME_FLAG ? PL_MIN(periods, unexplained) : 0;
}

int64_t pl_sampler_weigh(struct pl_sampler *sampler, const siginfo_t *info,
                         const ucontext_t *context)
{
    if (info->si_code == POLL_IN) {
        sampler->perf_signals++;
        if (pl_recorder.measuring)
            __atomic_fetch_add(&pl_recorder.live->pulse.perf_sampled_ns, sampler->period_ns,
                               __ATOMIC_RELAXED);
        return (int64_t)sampler->period_ns;
    }
    int64_t since_timer = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - sampler->cpu_ns;
    int64_t weight =
        sampler->perf_samples ? time_in_kernel(sampler, info, context, since_timer) : since_timer;
    if (!sampler->perf_samples && pl_recorder.measuring)
        __atomic_fetch_add(&pl_recorder.live->pulse.timer_sampled_ns, (uint64_t)since_timer,
                           __ATOMIC_RELAXED);
    sampler->cpu_ns += since_timer;
    sampler->perf_signals = 0;
    return weight;
}

/* In a virtual machine, a perf sample may take tens of microseconds, and so may each switch of a
 * thread that perf samples. The first samples are worth that, since a short run has no others. */
static bool costs_too_much(struct pl_sampler *sampler)
{
    if (!sampler->perf_samples || !sampler->has_timer || ++sampler->samples % SAMPLES_WATCHED)
        return false;
    uint32_t switches = (*sampler->switch_counter - sampler->switches_then) / STEPS_A_SWITCH;
    sampler->switches_then = *sampler->switch_counter;
    return switches > MOST_SWITCHES_A_SAMPLE * SAMPLES_WATCHED ||
           (pl_recorder.are_samples_dear && sampler->samples >= MOST_DEAR_SAMPLES);
}

static struct pl_turns count_turns(const struct pl_sampler *sampler)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (struct pl_turns){*sampler->switch_counter, usage.ru_nivcsw,
                             pl_clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

/* Whether the thread takes turns with others on its core, as ranks do that yield while they wait.
 * Even an event that only counts switches then costs up to a tenth of the time. */
static bool shares_its_core(struct pl_sampler *sampler)
{
    enum {
        SWITCHES_WATCHED = 256,
        SHORTEST_TURN_NS = 250000
    };
    struct pl_turns *then = &sampler->turns;
    if (!sampler->perf_page || !sampler->has_timer ||
        *sampler->switch_counter - then->switches < SWITCHES_WATCHED * STEPS_A_SWITCH)
        return false;
    struct pl_turns now = count_turns(sampler);
    long lost = now.lost - then->lost;
    /* A high rate of samples was asked for, and costs more than a few switches. */
    int64_t turn = PL_MIN((int64_t)sampler->period_ns / MOST_SWITCHES_A_SAMPLE, SHORTEST_TURN_NS);
    bool shares = lost >= SWITCHES_WATCHED / 4 && now.cpu_ns - then->cpu_ns < lost * turn;
    *then = now;
    return shares;
}

static void after_change_of_event(struct pl_sampler *sampler)
{
    sampler->cpu_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    sampler->switches_then = *sampler->switch_counter;
    sampler->turns = count_turns(sampler);
    sampler->perf_signals = 0;
    if (sampler->has_timer)
        set_timer(sampler);
}

/* The page stays: the code that a signal interrupted may hold its address. */
static void drop_event(struct pl_sampler *sampler)
{
    if (!pl_raw_map(sampler->perf_page, PL_PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                    -1, 0))
        return;
    sampler->has_dropped_event = true;
    pl_this_thread->cpu.switch_counter = NULL;
    sampler->perf_samples = false;
    after_change_of_event(sampler);
}

/* A new event takes the old one's page. With a period of 0 it only counts switches, and leaves the
 * samples to the timer. */
static void replace_event(struct pl_sampler *sampler, uint64_t period_ns)
{
    int descriptor = open_task_clock(period_ns);
    if (descriptor < 0)
        return;
    void *page = sampler->perf_page;
    if (pl_raw_map(page, PL_PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, descriptor, 0)) {
        sampler->perf_samples = period_ns && send_signals(descriptor, (pid_t)syscall(SYS_gettid));
        after_change_of_event(sampler);
    } else {
        drop_event(sampler);
    }
    pl_raw_close(descriptor);
}

void pl_sampler_follow_rate(struct pl_sampler *sampler)
{
    if (sampler->period_ns == pl_recorder.sample_period_ns || sampler->has_yielded)
        return;
    sampler->period_ns = pl_recorder.sample_period_ns;
    if (sampler->perf_page && !sampler->has_dropped_event)
        replace_event(sampler, sampler->period_ns);
    else if (sampler->has_timer)
        set_timer(sampler);
    else
        pl_sampler_start(sampler);
    sampler->cpu_ns = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

void pl_sampler_adapt(struct pl_sampler *sampler, const siginfo_t *info)
{
    if (shares_its_core(sampler))
        drop_event(sampler);
    else if (info->si_code == POLL_IN && costs_too_much(sampler))
        replace_event(sampler, 0);
    pl_sampler_follow_rate(sampler);
}
