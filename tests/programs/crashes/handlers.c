/* Programs with handlers of their own. They check what they see, with and without Parlens. */
#include <errno.h>
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "../faults/common.h"

/* NOLINTBEGIN(bugprone-signal-handler): the faults are synchronous */

static volatile char *page;
static char alternate[1 << 16];
static volatile int faults, wanted_flags;
static sigjmp_buf resumption;

NAMED static void touch(void)
{
    CHECK(mprotect((void *)page, 4096, PROT_NONE) == 0);
    errno = EDOM;
    page[8] = 1; /* @touch */
}

static void mend(void)
{
    faults++;
    CHECK(mprotect((void *)page, 4096, PROT_READ | PROT_WRITE) == 0);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGUSR1);
    wanted_flags = flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static void inspect(int number, siginfo_t *info, void *context)
{
    sigset_t mask;
    stack_t stack;
    CHECK(errno == EDOM && number == SIGSEGV && info->si_signo == SIGSEGV);
    CHECK(info->si_code == SEGV_ACCERR && info->si_addr == page + 8);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && sigaltstack(NULL, &stack) == 0);
    CHECK(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
    CHECK(sigismember(&mask, SIGSEGV) == !(wanted_flags & SA_NODEFER));
    uintptr_t interrupted = (uintptr_t)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP];
    if (wanted_flags & SA_ONSTACK && stack.ss_size)
        CHECK((uintptr_t)&mask - (uintptr_t)alternate < sizeof alternate);
    else
        CHECK(interrupted - (uintptr_t)&mask < 1 << 16 && !(stack.ss_flags & SS_ONSTACK));
    mend();
}

static void returns(void)
{
    static const int flags[] = {0, SA_NODEFER, SA_ONSTACK, (int)SA_RESETHAND};
    CHECK(fesetround(FE_UPWARD) == 0);
    for (int i = 0; i < 400; i++) {
        struct sigaction after;
        if (i == 8)
            CHECK(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
        handle(SIGSEGV, inspect, flags[i % 4]);
        touch();
        CHECK(faults == i + 1 && page[8] == 1 && fegetround() == FE_UPWARD);
        CHECK(sigaction(SIGSEGV, NULL, &after) == 0);
        CHECK((after.sa_handler == SIG_DFL) == (i % 4 == 3));
    }
}

static void use_much_stack(int number)
{
    volatile char room[600000];
    for (size_t i = sizeof room; i--;)
        room[i] = (char)number;
    mend();
}

static void large_handler(void)
{
    signal(SIGSEGV, use_much_stack);
    touch();
}

static void jump(int number)
{
    siglongjmp(resumption, number);
}

static void jumps(void)
{
    signal(SIGSEGV, jump);
    if (!sigsetjmp(resumption, 1))
        touch();
}

static void jumps_and_fails(void)
{
    jumps();
    exit(3);
}

static void jumps_and_is_killed(void)
{
    jumps();
    WORK(0.1);
    raise(SIGKILL);
}

static void jumps_and_crashes(void)
{
    jumps();
    abort(); /* @after_jump */
}

static void count(int number)
{
    faults += number == SIGABRT;
}

static void survives_sigabrt(void)
{
    signal(SIGABRT, count);
    raise(SIGABRT);
    exit(2 + faults);
}

static void leave(int number)
{
    exit(number);
}

static void raise_again(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void give_up(int number)
{
    (void)number;
    abort();
}

static void exits(void)
{
    signal(SIGSEGV, leave);
    touch();
}

static void raises(void)
{
    signal(SIGSEGV, raise_again);
    touch();
}

static void aborts(void)
{
    signal(SIGSEGV, give_up);
    touch();
}

/* NOLINTEND(bugprone-signal-handler) */

static void settings(void)
{
    struct sigaction action;
    stack_t stack;
    CHECK(sigaction(SIGBUS, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK(!action.sa_flags && signal(SIGBUS, jump) == SIG_DFL);
    CHECK(sigaction(SIGBUS, NULL, &action) == 0 && action.sa_handler == jump);
    CHECK(sigismember(&action.sa_mask, SIGBUS) && action.sa_flags & SA_RESTART);
    CHECK(!(action.sa_flags & (SA_ONSTACK | SA_SIGINFO)));
    CHECK(signal(SIGBUS, SIG_IGN) == jump && raise(SIGBUS) == 0);
    ssignal(SIGFPE, jump);
    CHECK(signal(SIGFPE, SIG_DFL) == jump);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE && !stack.ss_sp);
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 1}, NULL) && errno == ENOMEM);
    CHECK(!sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL));
    CHECK(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &stack) && stack.ss_sp == alternate);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"returns", returns},
                                                {"large_handler", large_handler},
                                                {"jumps", jumps},
                                                {"jumps_and_fails", jumps_and_fails},
                                                {"jumps_and_is_killed", jumps_and_is_killed},
                                                {"jumps_and_crashes", jumps_and_crashes},
                                                {"survives_sigabrt", survives_sigabrt},
                                                {"exits", exits},
                                                {"raises", raises},
                                                {"aborts", aborts},
                                                {"settings", settings},
                                                {NULL, NULL}};
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return play(scenarios, argc, argv);
}
