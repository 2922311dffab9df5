#include "record/faults.h"

#include <sys/mman.h>

#include "record/define.h"
#include "record/thread.h"

enum {
    /* The program's own handler runs on it too. Pages that are not touched cost nothing. */
    STACK_BYTES = 256 << 10,
    /* Some runtimes use faults for their daily work. */
    MOST_MENDED_FAULTS = 100,
};

static const int WATCHED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static atomic_bool installed;
static struct sigaction program_actions[SIGSYS + 1];
static _Atomic uint32_t mended_faults;
static atomic_bool is_dying;

static PL_TLS char *own_stack; /* its guard page */
static PL_TLS struct {
    greg_t instruction, stack;
    bool is_open; /* the program's handler has not returned */
} latest;

PL_NEXT_FUNCTION(sigaction)
PL_NEXT_FUNCTION(sigaltstack)

static void record(int number, const siginfo_t *info, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    struct pl_crash crash = {.ticks = pl_now(),
                             .signal = (uint64_t)number,
                             .code = (uint32_t)info->si_code,
                             .address = info->si_code > 0 ? (uintptr_t)info->si_addr
                                                          : (uintptr_t)info->si_pid};
    memcpy(crash.registers, registers, sizeof crash.registers);
    struct pl_thread *thread = pl_this_thread;
    bool may_unwind = thread && !pl_thread_is_busy;
    PL_BUSY;
    crash.stream = thread ? thread->stream : 0;
    if (may_unwind) {
        pl_unwind_context(&thread->unwinder, context, NULL);
        crash.depth = thread->unwinder.depth;
        crash.frames = thread->unwinder.frames;
    }
    pl_define_crash(&crash);
    latest.instruction = registers[REG_RIP];
    latest.stack = registers[REG_RSP];
}

/* A handler tends to end by raising the signal again, which says nothing new. */
static bool is_echo(const siginfo_t *info, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    bool is_in_handler =
        latest.is_open && (uintptr_t)registers[REG_RSP] - (uintptr_t)context->uc_stack.ss_sp <
                              context->uc_stack.ss_size;
    return is_in_handler || (info->si_code <= 0 && registers[REG_RIP] == latest.instruction &&
                             registers[REG_RSP] == latest.stack);
}

/* Returns whether the state was recorded. */
static bool note(enum pl_crash_state state, int number, const siginfo_t *info,
                 const ucontext_t *context)
{
    PL_KEEP_ERRNO;
    if (!pl_recorder.measuring || pl_is_unmeasured_child() ||
        (pl_thread_is_busy && pl_is_defining()) ||
        (state == PL_CRASH_FATAL ? atomic_exchange(&is_dying, true)
                                 : is_dying || mended_faults >= MOST_MENDED_FAULTS))
        return false;
    if (context && !is_echo(info, context))
        record(number, info, context);
    pl_define_figure(PL_FIGURE_CRASH, state);
    return true;
}

static void handle(int number, siginfo_t *info, void *context);

static void set_own_action(int number)
{
    const struct sigaction *wanted = &program_actions[number];
    struct sigaction action = *wanted;
    if (wanted->sa_handler != SIG_IGN) {
        action.sa_sigaction = handle;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | (wanted->sa_flags & (SA_RESTART | SA_NODEFER));
    }
    next_sigaction()(number, &action, NULL);
}

/* The signal comes again when the handler returns, so that a core dump shows the fault itself. */
static void die(int number, siginfo_t *info)
{
    PL_KEEP_ERRNO;
    next_sigaction()(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        raise(number);
}

static bool is_still_ours(int number)
{
    PL_KEEP_ERRNO;
    struct sigaction action;
    return next_sigaction()(number, NULL, &action) == 0 && action.sa_sigaction == handle;
}

static void handle(int number, siginfo_t *info, void *context)
{
    struct sigaction action = program_actions[number];
    if (action.sa_handler == SIG_IGN)
        return;
    if (action.sa_handler == SIG_DFL) {
        note(PL_CRASH_FATAL, number, info, context);
        die(number, info);
        return;
    }
    bool is_noted = note(PL_CRASH_HANDLED, number, info, context);
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        program_actions[number].sa_handler = SIG_DFL;
    latest.is_open = is_noted;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
    latest.is_open = false;
    /* abort ends the process after its handler, and without coming here again. */
    if (is_noted && number != SIGABRT && is_still_ours(number) &&
        note(PL_CRASH_NONE, 0, NULL, NULL))
        mended_faults++;
}

void pl_faults_install(void)
{
    is_dying = false;
    if (atomic_exchange(&installed, true))
        return;
    for (size_t i = 0; i < PL_COUNT(WATCHED); i++) {
        next_sigaction()(WATCHED[i], NULL, &program_actions[WATCHED[i]]);
        set_own_action(WATCHED[i]);
    }
}

bool pl_watches_fault(int number)
{
    for (size_t i = 0; i < PL_COUNT(WATCHED); i++)
        if (WATCHED[i] == number)
            return installed;
    return false;
}

void pl_exchange_fault_action(int number, const struct sigaction *action, struct sigaction *before)
{
    struct sigaction old = program_actions[number];
    if (action && pl_is_unmeasured_child()) {
        next_sigaction()(number, action, NULL);
    } else if (action && action->sa_sigaction != handle) {
        program_actions[number] = *action;
        set_own_action(number);
    }
    if (before)
        *before = old;
}

static bool is_own_stack(const stack_t *stack)
{
    return own_stack && stack->ss_sp == own_stack + PL_PAGE;
}

static void use_own_stack(void)
{
    next_sigaltstack()(&(stack_t){.ss_sp = own_stack + PL_PAGE, .ss_size = STACK_BYTES}, NULL);
}

void pl_fault_stack_start(void)
{
    stack_t stack;
    if (own_stack || next_sigaltstack()(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE) ||
        !(own_stack = pl_pages_get(PL_PAGE + STACK_BYTES)))
        return;
    mprotect(own_stack, PL_PAGE, PROT_NONE);
    use_own_stack();
}

void pl_fault_stack_stop(void)
{
    stack_t stack;
    if (!own_stack || next_sigaltstack()(NULL, &stack) != 0 ||
        (is_own_stack(&stack) && next_sigaltstack()(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    pl_pages_put(own_stack, PL_PAGE + STACK_BYTES);
    own_stack = NULL;
}

/* The program sees no stack but its own. */
PL_EXPORT int sigaltstack(const stack_t *restrict stack, stack_t *restrict before)
{
    int result = next_sigaltstack()(stack, before);
    if (result != 0)
        return result;
    if (before && is_own_stack(before))
        *before = (stack_t){.ss_flags = SS_DISABLE};
    if (stack && stack->ss_flags & SS_DISABLE && own_stack)
        use_own_stack();
    return 0;
}

void pl_forget_mended_fault(void)
{
    stack_t stack;
    if (latest.is_open && next_sigaltstack()(NULL, &stack) == 0 && !stack.ss_flags)
        note(PL_CRASH_NONE, 0, NULL, NULL);
}
