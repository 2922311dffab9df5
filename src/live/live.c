#include "live/live.h"

#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "live/breakpoints.h"
#include "live/gate.h"
#include "live/interpreter.h"
#include "live/listener.h"
#include "live/memory.h"
#include "live/modules.h"

enum {
    STACK_BYTES = 4 << 20, /* libdw and Lua's parser need more than a worker thread may have left */
    GUARD_BYTES = 4096
};

struct pl_host *pl_live_host;
const struct pl_visit *pl_live_visit;

static struct {
    struct pl_lock lock;
    char *stack;
    ucontext_t outside, inside;
    locale_t locale;
    void (*work)(void *context);
    void *context;
    bool is_broken;
    char stem[PL_HOST_BYTES + 16];
} live;

/* What was under way is left as it is, and never touched again. */
void pl_out_of_memory(void)
{
    live.is_broken = true;
    setcontext(&live.outside);
    __builtin_unreachable();
}

static void work_inside(void)
{
    fesetenv(FE_DFL_ENV);
    live.work(live.context);
    pl_forget_copies();
}

bool pl_live_enter(void (*work)(void *context), void *context)
{
    pl_lock(&live.lock);
    if (!live.is_broken) {
        /* This also readies a thread that the library's own libc has not made. */
        locale_t programs = uselocale(live.locale);
        live.work = work;
        live.context = context;
        getcontext(&live.inside);
        sigfillset(&live.inside.uc_sigmask);
        sigdelset(&live.inside.uc_sigmask, SIGSEGV);
        sigdelset(&live.inside.uc_sigmask, SIGBUS);
        live.inside.uc_stack = (stack_t){.ss_sp = live.stack, .ss_size = STACK_BYTES};
        live.inside.uc_link = &live.outside;
        makecontext(&live.inside, work_inside, 0);
        swapcontext(&live.outside, &live.inside);
        uselocale(programs);
    }
    bool is_sound = !live.is_broken;
    pl_unlock(&live.lock);
    return is_sound;
}

struct pl_path pl_steering_path(const char *name)
{
    struct pl_path path;
    snprintf(path.text, sizeof path.text, "%s/" PL_STEERING_DIRECTORY "/%s", pl_live_host->run,
             name);
    return path;
}

struct pl_path pl_own_path(const char *ending)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s%s", live.stem, ending);
    return pl_steering_path(name);
}

bool pl_may_write(uint64_t size)
{
    struct rlimit limit;
    errno = EFBIG;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size + GUARD_BYTES < limit.rlim_cur;
}

static void leave(void)
{
    pl_interpreter_leave();
    pl_say_farewell();
}

PL_EXPORT pl_live_opener parlens_live_open;

const struct pl_live *parlens_live_open(struct pl_host *host)
{
    static const struct pl_live functions = {
        pl_listen,    pl_stop_listening,         pl_stay, pl_interpreter_declare,
        pl_find_line, pl_take_breakpoint_signal, leave};
    char name[PL_HOST_BYTES] = "";
    gethostname(name, sizeof name - 1);
    pl_live_host = host;
    snprintf(live.stem, sizeof live.stem, "%s-%d", name, (int)getpid());
    live.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    live.stack = pl_pages_get(STACK_BYTES);
    if (!live.locale || !live.stack || mprotect(live.stack, GUARD_BYTES, PROT_NONE) != 0)
        return NULL;
    pl_gate_init(name);
    return pl_read_order() ? &functions : NULL;
}
