#include "record/faults.h"

#include <sys/mman.h>

#include "record/define.h"
#include "record/thread.h"

enum {
    /* Pages that are not touched cost nothing. */
    STACK_BYTES = 256 << 10,
    /* Some runtimes use faults for their daily work. */
    MOST_MENDED_FAULTS = 100,
    MOST_HANDLER_BYTES = 1 << 20,
    RED_ZONE_BYTES = 128,
    FRAME_ALIGNMENT = 64,
    MOST_NAPS = 2000, /* of a millisecond, while another thread records its crash */
};

static const int WATCHED[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

static atomic_bool installed;
static struct sigaction program_actions[SIGSYS + 1];
static _Atomic uint32_t mended_faults;
static atomic_bool is_dying, is_death_recorded;

static PL_TLS char *own_stack; /* its guard page */
static PL_TLS struct {
    greg_t instruction, stack;
    /* While the program's handler has not returned, a word above its frame that holds its own
     * address. A handler may also leave by a long jump. */
    const volatile uintptr_t *token;
    bool is_abort; /* its handler has returned, and abort may go on to end the process */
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

static bool is_in_handler(uintptr_t stack_pointer)
{
    uintptr_t token = (uintptr_t)latest.token;
    return token && token - stack_pointer < MOST_HANDLER_BYTES && *latest.token == token;
}

/* A handler tends to end by raising the signal again, which says nothing new. */
static bool is_echo(const siginfo_t *info, const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    return is_in_handler((uintptr_t)registers[REG_RSP]) ||
           (info->si_code <= 0 && registers[REG_RIP] == latest.instruction &&
            registers[REG_RSP] == latest.stack);
}

/* Returns whether the state was recorded. */
static bool note(enum pl_crash_state state, int number, const siginfo_t *info,
                 const ucontext_t *context)
{
    PL_KEEP_ERRNO;
    if (!pl_recorder.measuring || pl_is_unmeasured_child() ||
        (pl_thread_is_busy && pl_is_defining()))
        return false;
    if (state == PL_CRASH_FATAL ? atomic_exchange(&is_dying, true) : is_dying) {
        /* The threads of a team tend to fail together, and this one would end the process. */
        for (int naps = 0; !is_death_recorded && naps < MOST_NAPS; naps++)
            syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
        return false;
    }
    if (state == PL_CRASH_HANDLED && mended_faults >= MOST_MENDED_FAULTS)
        return false;
    if (context && !is_echo(info, context))
        record(number, info, context);
    pl_define_figure(PL_FIGURE_CRASH, state);
    if (state == PL_CRASH_FATAL)
        is_death_recorded = true;
    return true;
}

static void note_recovery(void)
{
    latest.token = NULL;
    latest.is_abort = false;
    if (note(PL_CRASH_NONE, 0, NULL, NULL))
        mended_faults++;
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
    uint64_t mask = UINT64_C(1) << (number - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &mask, NULL, sizeof mask);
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

static bool is_own_stack(const stack_t *stack)
{
    return own_stack && stack->ss_sp == own_stack + PL_PAGE;
}

static void run_program_handler(int number, siginfo_t *info, void *context, bool is_noted)
{
    struct sigaction action = program_actions[number];
    if (action.sa_handler == SIG_DFL) {
        note(PL_CRASH_FATAL, number, info, context);
        die(number, info);
    }
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return;
    if ((unsigned)action.sa_flags & SA_RESETHAND)
        program_actions[number].sa_handler = SIG_DFL;
    volatile uintptr_t token = (uintptr_t)&token;
    latest.token = is_noted ? &token : NULL;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
    latest.token = NULL;
    /* abort ends the process after its handler, and without coming here again. */
    latest.is_abort = is_noted && number == SIGABRT;
    if (is_noted && number != SIGABRT && is_still_ours(number))
        note_recovery();
}

/* Whether the kernel went to an alternate stack that the program's handler would not be on. */
static bool is_on_wrong_stack(int number, const ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    uintptr_t base = (uintptr_t)stack->ss_sp;
    return (uintptr_t)context - base < stack->ss_size &&
           (uintptr_t)context->uc_mcontext.gregs[REG_RSP] - base > stack->ss_size &&
           (is_own_stack(stack) || !(program_actions[number].sa_flags & SA_ONSTACK));
}

static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer;
}

/* Overwrites 8 bytes. The kernel makes the stack grow for this as it would for a signal. */
static bool is_writable(void *address)
{
    PL_KEEP_ERRNO;
    return syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, address, sizeof(uint64_t)) == 0;
}

/* Moves the kernel's signal frame, which begins with the return address, to the interrupted stack,
 * and runs the handler from there. Returns only if there is no room. */
static void run_on_interrupted_stack(int number, siginfo_t *info, ucontext_t *context,
                                     bool is_noted)
{
    char *frame = (char *)context - sizeof(void *);
    char *end = (char *)context->uc_stack.ss_sp + context->uc_stack.ss_size;
    ptrdiff_t shift =
        (context->uc_mcontext.gregs[REG_RSP] - RED_ZONE_BYTES - (intptr_t)end) & -FRAME_ALIGNMENT;
    if (!is_writable(end + shift - sizeof(uint64_t)) || !is_writable(frame + shift))
        return;
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (fpregset_t)((char *)context->uc_mcontext.fpregs + shift);
    memcpy(frame + shift, frame, (size_t)(end - frame));
    __asm__ volatile("mov %0, %%rsp\n\tjmp *%1"
                     :
                     : "r"(frame + shift), "a"(run_program_handler), "D"(number),
                       "S"((char *)info + shift), "d"((char *)context + shift), "c"((int)is_noted)
                     : "memory");
    __builtin_unreachable();
}

static void handle(int number, siginfo_t *info, void *context)
{
    sighandler_t handler = program_actions[number].sa_handler;
    bool is_handled = handler != SIG_DFL && handler != SIG_IGN;
    bool is_noted = is_handled && note(PL_CRASH_HANDLED, number, info, context);
    bool is_from_kernel = context == (void **)__builtin_frame_address(0) + 2;
    if (!is_handled || !is_from_kernel || !is_on_wrong_stack(number, context) ||
        has_shadow_stack()) {
        run_program_handler(number, info, context, is_noted);
        return;
    }
    run_on_interrupted_stack(number, info, context, is_noted);
    /* So ends a process whose handler finds no stack to run on. */
    note(PL_CRASH_FATAL, number, info, context);
    die(SIGSEGV,
        number == SIGSEGV ? info : &(siginfo_t){.si_signo = SIGSEGV, .si_code = SI_KERNEL});
}

void pl_faults_install(void)
{
    is_dying = is_death_recorded = false;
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
    /* sigset, or a library that is bound to libc directly, may have gone past the recorder. What it
     * got as the old handler, and may give back, stands for the one that is kept aside. */
    struct sigaction old = {0};
    if (next_sigaction()(number, NULL, &old) != 0 || old.sa_sigaction == handle)
        old = program_actions[number];
    if (action && pl_is_unmeasured_child()) {
        next_sigaction()(number, action, NULL);
    } else if (action) {
        if (action->sa_sigaction != handle)
            program_actions[number] = *action;
        set_own_action(number);
    }
    if (before)
        *before = old;
}

static void use_own_stack(void)
{
    next_sigaltstack()(&(stack_t){.ss_sp = own_stack + PL_PAGE, .ss_size = STACK_BYTES}, NULL);
}

static struct pl_spares spare_stacks;

void pl_fault_stack_start(void)
{
    stack_t stack;
    if (own_stack || next_sigaltstack()(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    if (!(own_stack = pl_spare_take(&spare_stacks)) &&
        (own_stack = pl_pages_get(PL_PAGE + STACK_BYTES)))
        mprotect(own_stack, PL_PAGE, PROT_NONE);
    if (own_stack)
        use_own_stack();
}

void pl_fault_stack_stop(void)
{
    stack_t stack;
    if (!own_stack || next_sigaltstack()(NULL, &stack) != 0 ||
        (is_own_stack(&stack) && next_sigaltstack()(&(stack_t){.ss_flags = SS_DISABLE}, NULL) != 0))
        return;
    pl_spare_give(&spare_stacks, own_stack, PL_PAGE + STACK_BYTES);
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

void pl_notice_long_jump(const ucontext_t *context)
{
    if (latest.token && !is_in_handler((uintptr_t)context->uc_mcontext.gregs[REG_RSP]))
        note_recovery();
}

void pl_forget_mended_fault(void)
{
    if (latest.is_abort || (latest.token && !is_in_handler((uintptr_t)__builtin_frame_address(0))))
        note_recovery();
}
