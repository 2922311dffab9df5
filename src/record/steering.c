#include "record/steering.h"

#include <dlfcn.h>
#include <pthread.h>

#include "format/settings.h"
#include "record/define.h"
#include "record/points.h"
#include "record/reconfigure.h"
#include "record/tally.h"

enum {
    STAYS_BETWEEN_FIGURES = 1024,
    LONG_STAY_TICKS = 1000000,
};

PL_NEXT_FUNCTION(pthread_create)
PL_NEXT_FUNCTION(pthread_join)
PL_NEXT_FUNCTION(pthread_sigmask)

struct pl_host pl_host;
struct pl_thread *_Atomic pl_steered_thread;

static struct {
    struct pl_lock lock; /* of loading, and of the listener's start and end */
    bool has_tried;
    const struct pl_live *_Atomic live;
    pthread_key_t end_key;
    pthread_t listener, starter;
    atomic_bool listens;
    uint64_t counted_until, stopped_ticks, stays;
    struct pl_program_frame *frames;
} steering;

static int each_module(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    return dl_iterate_phdr(visit, context);
}

static void *find_symbol(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    dlerror();
    return found;
}

static size_t find_callers(const ucontext_t *context, uintptr_t *out)
{
    return pl_this_thread ? pl_unwind_callers(&pl_this_thread->unwinder, context, out) : 0;
}

static void keep_messages_moving(void)
{
    void (*poll)(void) = pl_recorder.keep_messages_moving;
    if (poll)
        poll();
}

/* To the analysis, a stay is a cost of measuring. Its own figure tells the two apart. */
static void note_time_stopped(void)
{
    struct pl_thread *thread = pl_this_thread;
    if (!thread)
        return;
    uint64_t now = pl_cpu_watch_look(&thread->cpu, false).now;
    uint64_t ticks = pl_excess(now, steering.counted_until);
    pl_note_pause(thread, PL_PAUSE_MEASURING, ticks);
    steering.counted_until = now;
    steering.stopped_ticks += ticks;
    if (ticks >= LONG_STAY_TICKS || ++steering.stays % STAYS_BETWEEN_FIGURES == 0)
        pl_define_figure(PL_FIGURE_STOPPED_TICKS, steering.stopped_ticks);
}

/* A namespace of its own keeps Lua, libdw and their memory apart from the program's. */
static void *open_library(void)
{
    char path[PATH_MAX];
    if (!pl_beside_recorder(PL_LIVE_LIBRARY, path))
        return NULL;
    void *library = dlmopen(LM_ID_NEWLM, path, RTLD_NOW);
    return library ? library : dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const struct pl_live *pl_live_library(void)
{
    if (steering.live)
        return steering.live;
    pl_lock(&steering.lock);
    if (!steering.has_tried) {
        steering.has_tried = true;
        steering.frames = pl_pages_get(PL_MOST_STEERED_FRAMES * sizeof *steering.frames);
        void *library = steering.frames ? open_library() : NULL;
        pl_live_opener *open = library ? (pl_live_opener *)dlsym(library, PL_LIVE_OPENER) : NULL;
        dlerror();
        steering.live = open ? open(&pl_host) : NULL;
        if (!steering.live)
            pl_count_loss(PL_LOSS_STEERING);
    }
    pl_unlock(&steering.lock);
    return steering.live;
}

static void *listen_for_orders(void *unused)
{
    (void)unused;
    pl_thread_begin((struct pl_thread_plan){.is_for_program = false}, 0);
    steering.live->listen();
    return NULL;
}

/* The listener ends with the thread that started it, lest it keep the process alive. */
static bool start_listener(void)
{
    if (!pl_live_library())
        return false;
    pl_lock(&steering.lock);
    if (!steering.listens) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        next_pthread_sigmask()(SIG_SETMASK, &all, &before);
        steering.listens =
            next_pthread_create()(&steering.listener, NULL, listen_for_orders, NULL) == 0;
        next_pthread_sigmask()(SIG_SETMASK, &before, NULL);
        steering.starter = pthread_self();
        pthread_setspecific(steering.end_key, &steering);
    }
    pl_unlock(&steering.lock);
    return steering.listens;
}

static void end_thread(void *visitor)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    if (!pl_recorder.is_steered)
        return;
    struct pl_thread *own = visitor;
    atomic_compare_exchange_strong(&pl_steered_thread, &own, NULL);
    pl_lock(&steering.lock);
    if (steering.listens && pthread_equal(steering.starter, pthread_self())) {
        steering.live->stop_listening();
        next_pthread_join()(steering.listener, NULL);
        steering.listens = false;
        pl_host.stays_from = 0;
    }
    pl_unlock(&steering.lock);
}

bool pl_claim_points(struct pl_thread *thread)
{
    struct pl_thread *none = NULL;
    bool is_in_team = thread->stream != 1 && thread->unwinder.origin.context;
    if (is_in_team || pl_steered_thread ||
        !atomic_compare_exchange_strong(&pl_steered_thread, &none, thread))
        return false;
    PL_KEEP_ERRNO;
    PL_BUSY;
    start_listener();
    pthread_setspecific(steering.end_key, thread);
    return true;
}

PL_COLD void pl_stay_at_point(struct pl_thread *thread, const char *point, uint64_t visit)
{
    /* Every register of the program then has a slot, through which it can be changed. */
    __builtin_unwind_init();
    PL_KEEP_ERRNO;
    PL_BUSY;
    if (!steering.listens && start_listener())
        pthread_setspecific(steering.end_key, thread);
    if (!steering.listens) {
        pl_host.stays_from = UINT64_MAX;
        return;
    }
    int cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    steering.counted_until = pl_note_time_off(thread, false);
    size_t count = pl_unwind_registers(&thread->unwinder, steering.frames);
    steering.live->stay(&(struct pl_visit){point, visit, steering.frames, count});
    if (pl_this_thread)
        pl_sampler_follow_rate(&thread->sampler);
    note_time_stopped();
    pthread_setcancelstate(cancelling, NULL);
}

void pl_steering_configure(const char *run)
{
    if (!pl_setting_value(PL_SETTING_STEER) || pthread_key_create(&steering.end_key, end_thread))
        return;
    const struct pl_identity *identity = &pl_recorder.live->identity;
    pl_host = (struct pl_host){
        .run = run,
        .patience_ns = (int64_t)pl_setting_value(PL_SETTING_PATIENCE) * 1000000000,
        .rank = PL_MAX(identity->launcher_rank, 0),
        .size = PL_MAX(identity->launcher_size, PL_MAX(identity->launcher_rank, 0) + 1),
        .each_module = each_module,
        .find_symbol = find_symbol,
        .count_threads_made = pl_count_threads_made,
        .find_callers = find_callers,
        .keep_messages_moving = keep_messages_moving,
        .note_time_stopped = note_time_stopped,
        .set_sample_rate = pl_set_sample_rate,
        .set_filters = pl_set_filters,
        .set_tracing = pl_set_tracing};
    pl_recorder.is_steered = true;
    pl_points_configure();
}

void pl_steering_note_rank(uint64_t rank, uint64_t size)
{
    if (!pl_recorder.is_steered)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_host.rank = (int32_t)rank;
    pl_host.size = (int32_t)size;
    pl_host.is_rank = true;
    uint64_t start = pl_now();
    start_listener();
    if (pl_this_thread && pl_this_thread->ring.slot)
        pl_note_pause(pl_this_thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
}

bool pl_steering_take_signal(const ucontext_t *context)
{
    if (!pl_recorder.is_steered || !steering.live)
        return false;
    PL_KEEP_ERRNO;
    PL_BUSY;
    return steering.live->take_signal(context, was_busy);
}

void pl_steering_end(void)
{
    if (!pl_recorder.is_steered || !steering.live)
        return;
    PL_BUSY;
    if (!was_busy)
        steering.live->leave();
    pl_define_figure(PL_FIGURE_STOPPED_TICKS, steering.stopped_ticks);
    pl_note_mean_sample_period();
}

void pl_steering_forget(void)
{
    pl_recorder.is_steered = pl_recorder.has_line_points = false;
}
