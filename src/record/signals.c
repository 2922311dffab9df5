#include "record/signals.h"

#include <pthread.h>

#include "record/faults.h"
#include "record/process.h"
#include "record/samples.h"
#include "record/steering.h"

PL_TLS bool pl_program_blocks_signal;

static atomic_bool installed;
static struct sigaction program_action;

PL_NEXT_FUNCTION(sigaction)
PL_NEXT_FUNCTION(signal)
PL_NEXT_FUNCTION(__sysv_signal)
PL_NEXT_FUNCTION(sigprocmask)
PL_NEXT_FUNCTION(pthread_sigmask)

static void pass_to_program(int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = program_action;
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        program_action.sa_handler = SIG_DFL;
    sigset_t mask;
    sigorset(&mask, &context->uc_sigmask, &action.sa_mask);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&mask, number);
    next_pthread_sigmask()(SIG_SETMASK, &mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void handle(int number, siginfo_t *info, void *context)
{
    if (!pl_is_sample_signal(info)) {
        pass_to_program(number, info, context);
        return;
    }
    if (pl_steering_take_signal(context))
        return;
    if (!pl_thread_is_busy)
        pl_notice_long_jump(context);
    pl_take_sample(info, context);
}

static void set_own_action(struct sigaction *before)
{
    /* Samples interrupt no system call, so restarting can be as the program wants it. */
    bool handled = program_action.sa_handler != SIG_DFL && program_action.sa_handler != SIG_IGN;
    int restart = handled ? program_action.sa_flags & SA_RESTART : SA_RESTART;
    struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | restart};
    sigfillset(&action.sa_mask);
    next_sigaction()(PL_SAMPLE_SIGNAL, &action, before);
}

void pl_signals_install(void)
{
    if (!atomic_exchange(&installed, true))
        set_own_action(&program_action);
}

void pl_signals_unblock(void)
{
    sigset_t own;
    sigset_t before;
    sigemptyset(&own);
    sigaddset(&own, PL_SAMPLE_SIGNAL);
    next_pthread_sigmask()(SIG_UNBLOCK, &own, &before);
    pl_program_blocks_signal |= sigismember(&before, PL_SAMPLE_SIGNAL) == 1;
}

static bool is_kept_aside(int number)
{
    return number == PL_SAMPLE_SIGNAL ? installed : pl_watches_fault(number);
}

static void exchange_action(int number, const struct sigaction *action, struct sigaction *before)
{
    if (number != PL_SAMPLE_SIGNAL) {
        pl_exchange_fault_action(number, action, before);
        return;
    }
    struct sigaction old = program_action;
    if (action && pl_is_unmeasured_child()) {
        next_sigaction()(PL_SAMPLE_SIGNAL, action, NULL);
    } else if (action) {
        program_action = *action;
        set_own_action(NULL);
    }
    if (before)
        *before = old;
}

PL_EXPORT int sigaction(int number, const struct sigaction *restrict action,
                        struct sigaction *restrict before)
{
    if (!is_kept_aside(number))
        return next_sigaction()(number, action, before);
    exchange_action(number, action, before);
    return 0;
}

static sighandler_t exchange_handler(int number, sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    struct sigaction before;
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    exchange_action(number, &action, &before);
    return before.sa_handler;
}

PL_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return is_kept_aside(number) && handler != SIG_ERR
               ? exchange_handler(number, handler, SA_RESTART)
               : next_signal()(number, handler);
}

/* NOLINTNEXTLINE(*-reserved-identifier): what `signal` is in strict ISO C */
PL_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return is_kept_aside(number) && handler != SIG_ERR
               ? exchange_handler(number, handler, SA_RESETHAND | SA_NODEFER)
               : next___sysv_signal()(number, handler);
}

/* A thread that blocks this signal in particular may wait for it, and must not get samples. */
static void yield_signal(void)
{
    struct pl_thread *thread = pl_this_thread;
    if (!thread || !(thread->sampler.perf_page || thread->sampler.has_timer))
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    thread->cpu.switch_counter = NULL;
    pl_sampler_stop(&thread->sampler);
    thread->sampler.has_yielded = true;
    pl_count_loss(PL_LOSS_NO_SAMPLER);
}

static int change_mask(int (*change)(int, const sigset_t *, sigset_t *), int how,
                       const sigset_t *set, sigset_t *before)
{
    if (!installed)
        return change(how, set, before);
    bool hidden_before = pl_program_blocks_signal;
    bool hidden = hidden_before;
    sigset_t without;
    if (set) {
        bool named = sigismember(set, PL_SAMPLE_SIGNAL) == 1;
        /* Nothing sends SIGSTKFLT, so only a set that started out full has it. */
        bool wholesale = named && how != SIG_UNBLOCK && sigismember(set, SIGSTKFLT) == 1;
        if (named || how == SIG_SETMASK)
            hidden = wholesale;
        if (wholesale) {
            without = *set;
            sigdelset(&without, PL_SAMPLE_SIGNAL);
            set = &without;
        } else if (named && how != SIG_UNBLOCK) {
            yield_signal();
        }
    }
    int result = change(how, set, before);
    if (result == 0) {
        pl_program_blocks_signal = hidden;
        if (before && hidden_before)
            sigaddset(before, PL_SAMPLE_SIGNAL);
    }
    return result;
}

PL_EXPORT int sigprocmask(int how, const sigset_t *restrict set, sigset_t *restrict before)
{
    return change_mask(next_sigprocmask(), how, set, before);
}

PL_EXPORT int pthread_sigmask(int how, const sigset_t *restrict set, sigset_t *restrict before)
{
    return change_mask(next_pthread_sigmask(), how, set, before);
}
