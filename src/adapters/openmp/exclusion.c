/* Locks, and critical and ordered sections, on both runtimes. They are wrapped on libomp too, since
 * its tool interface tells of a release only once the next holder may have the lock. */
#include "adapters/openmp/runtime.h"
#include "adapters/openmp/teams.h"
#include "record/locks.h"

PL_HOT uintptr_t release(struct pl_lock_use use, bool is_wanted, pl_omp_real real, uintptr_t a,
                         uintptr_t b, uintptr_t c)
{
    struct pl_call call;
    if (!use.thread || !pl_begin_release(use, is_wanted, &call))
        return PL_OMP_INVOKE(real, a, b, c);
    uintptr_t result = PL_OMP_INVOKE(real, a, b, c);
    pl_call_stop(&call);
    pl_call_leave(&call, NULL, 0);
    return result;
}

/* Locks are tried first, which tells whether the thread must wait. */

PL_HOT uintptr_t set_lock(struct pl_lock_use use, pl_omp_real real, pl_omp_real attempt)
{
    if (!use.thread)
        return PL_OMP_INVOKE(real, use.lock);
    struct pl_call call;
    bool must_wait = !(int)PL_OMP_INVOKE(attempt, use.lock);
    if (must_wait)
        pl_watch_of(use.lock)->wanted++;
    bool is_entered = pl_begin_acquire(use, must_wait, &call);
    if (must_wait) {
        PL_OMP_INVOKE(real, use.lock);
        pl_watch_of(use.lock)->wanted--;
    }
    if (is_entered)
        pl_end_acquire(&call, use.lock, 0, true);
    return 0;
}

#define LOCK_USE(name, runtime_of)                                          \
    static const struct pl_call_type type = {name, PL_KIND_LOCK, PL_LOCAL}; \
    struct pl_omp_runtime *runtime = runtime_of(PL_OMP_CALLER);             \
    struct pl_lock_use use = {pl_one_of_threads(), &type, PL_FRAME, lock}

/* Code that was linked with libomp asks for its version of a name, and so passes libgomp by. */
#define LLVM_WRAPPER(name, ...)                                   \
    __asm__(".symver llvm_" #name ", " #name "@VERSION, remove"); \
    PL_EXPORT uintptr_t llvm_##name(__VA_ARGS__);                 \
    PL_EXPORT uintptr_t llvm_##name(__VA_ARGS__)

/* Fortran's names end in an underscore. */
#define LOCK_WRAPPERS(wrapper, runtime_of, sort, ending)                                       \
    wrapper(omp_test_##sort##ending, uintptr_t lock)                                           \
    {                                                                                          \
        LOCK_USE("omp_test_" #sort, runtime_of);                                               \
        uintptr_t result = PL_OMP_INVOKE(PL_OMP_REAL(runtime, omp_test_##sort##ending), lock); \
        if (use.thread)                                                                        \
            pl_note_attempt(use, (int)result != 0);                                            \
        return result;                                                                         \
    }                                                                                          \
    wrapper(omp_set_##sort##ending, uintptr_t lock)                                            \
    {                                                                                          \
        LOCK_USE("omp_set_" #sort, runtime_of);                                                \
        return set_lock(use, PL_OMP_REAL(runtime, omp_set_##sort##ending),                     \
                        PL_OMP_REAL(runtime, omp_test_##sort##ending));                        \
    }                                                                                          \
    wrapper(omp_unset_##sort##ending, uintptr_t lock)                                          \
    {                                                                                          \
        LOCK_USE("omp_unset_" #sort, runtime_of);                                              \
        return release(use, pl_peek(&pl_watch_of(lock)->wanted),                               \
                       PL_OMP_REAL(runtime, omp_unset_##sort##ending), lock, 0, 0);            \
    }

#define LOCK(sort, ending)                                         \
    LOCK_WRAPPERS(PL_OMP_WRAPPER, pl_omp_runtime_of, sort, ending) \
    LOCK_WRAPPERS(LLVM_WRAPPER, pl_omp_llvm_runtime_of, sort, ending)

LOCK(lock, )
LOCK(lock, _)
LOCK(nest_lock, )
LOCK(nest_lock, _)

/* A section cannot be tried, so its holder counts among those who want it. */

static const struct pl_call_type CRITICAL = {"omp critical", PL_KIND_LOCK, PL_LOCAL};
static const struct pl_call_type END_CRITICAL = {"omp end critical", PL_KIND_LOCK, PL_LOCAL};
static const struct pl_call_type ATOMIC = {"omp atomic", PL_KIND_LOCK, PL_LOCAL};
static const struct pl_call_type END_ATOMIC = {"omp end atomic", PL_KIND_LOCK, PL_LOCAL};
static const struct pl_call_type ORDERED = {"omp ordered", PL_KIND_LOCK, PL_LOCAL};
static const struct pl_call_type END_ORDERED = {"omp end ordered", PL_KIND_LOCK, PL_LOCAL};

/* Set while a section's function runs, which libomp makes of another's. */
static PL_TLS bool is_inside;

PL_HOT uintptr_t enter_section(const struct pl_call_type *type, const void *frame, uintptr_t lock,
                               pl_omp_real real, const uintptr_t *words)
{
    if (is_inside)
        return PL_OMP_INVOKE(real, words[0], words[1], words[2], words[3]);
    bool must_wait = pl_watch_of(lock)->wanted++ || type == &ORDERED;
    struct pl_lock_use use = {pl_one_of_threads(), type, frame, lock};
    struct pl_call call;
    bool is_entered = use.thread && pl_begin_acquire(use, must_wait, &call);
    is_inside = true;
    uintptr_t result = PL_OMP_INVOKE(real, words[0], words[1], words[2], words[3]);
    is_inside = false;
    if (is_entered)
        pl_end_acquire(&call, lock, 0, true);
    return result;
}

PL_HOT uintptr_t leave_section(const struct pl_call_type *type, const void *frame, uintptr_t lock,
                               pl_omp_real real, const uintptr_t *words)
{
    if (is_inside)
        return PL_OMP_INVOKE(real, words[0], words[1], words[2]);
    struct pl_lock_use use = {pl_one_of_threads(), type, frame, lock};
    is_inside = true;
    uintptr_t result =
        release(use, pl_watch_of(lock)->wanted-- > 1, real, words[0], words[1], words[2]);
    is_inside = false;
    return result;
}

static uintptr_t own_team(void)
{
    const struct pl_omp_task *task = pl_omp_current_task();
    return task && task->team ? (uintptr_t)task->team : (uintptr_t)&ORDERED;
}

#define SECTION(name, action, type, lock)                                            \
    PL_OMP_WRAPPER(name, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)         \
    {                                                                                \
        return action##_section(&(type), PL_FRAME, lock,                             \
                                PL_OMP_REAL(pl_omp_runtime_of(PL_OMP_CALLER), name), \
                                (const uintptr_t[]){a, b, c, d});                    \
    }

SECTION(GOMP_critical_start, enter, CRITICAL, (uintptr_t)&CRITICAL)
SECTION(GOMP_critical_end, leave, END_CRITICAL, (uintptr_t)&CRITICAL)
SECTION(GOMP_critical_name_start, enter, CRITICAL, a)
SECTION(GOMP_critical_name_end, leave, END_CRITICAL, a)
SECTION(GOMP_atomic_start, enter, ATOMIC, (uintptr_t)&ATOMIC)
SECTION(GOMP_atomic_end, leave, END_ATOMIC, (uintptr_t)&ATOMIC)
SECTION(GOMP_ordered_start, enter, ORDERED, own_team())
SECTION(GOMP_ordered_end, leave, END_ORDERED, own_team())

/* NOLINTBEGIN(*-reserved-identifier): libomp's names */
SECTION(__kmpc_critical, enter, CRITICAL, c)
SECTION(__kmpc_critical_with_hint, enter, CRITICAL, c)
SECTION(__kmpc_end_critical, leave, END_CRITICAL, c)
SECTION(__kmpc_ordered, enter, ORDERED, own_team())
SECTION(__kmpc_end_ordered, leave, END_ORDERED, own_team())
/* NOLINTEND(*-reserved-identifier) */
