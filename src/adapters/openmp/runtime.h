/* Finds the OpenMP runtime that a call was meant for.
 *
 * A process may hold several: Python packages bring private copies of libgomp. Sending one's calls
 * to another would change the program's results, so the caller's module decides.
 *
 * A library's constructor may open a region, while its thread holds the loader's lock. So whatever
 * the workers will need is looked up by the opener, beforehand. */
#pragma once

#include <stdint.h>

#include "record/guest.h"

enum {
    PL_OMP_MOST_RUNTIMES = 16
};

/* Every function that is wrapped takes only integers and pointers, and at most ten. */
typedef uintptr_t (*pl_omp_real)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                 uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct pl_omp_function {
    const char *name;
    struct pl_omp_function *next;
    _Atomic(pl_omp_real) in_runtime[1 + PL_OMP_MOST_RUNTIMES];
};

/* Adds it to those that are looked up as soon as a runtime is found. */
void pl_omp_list_function(struct pl_omp_function *function);

struct pl_omp_runtime {
    void *handle;
    size_t number;           /* from 1; 0 stands for none */
    bool has_tool_interface; /* and so reports its regions, barriers and tasks by itself */
};

/* The one that all code binds to, if there was one at the start. */
extern __attribute__((visibility("hidden"))) struct pl_omp_runtime *pl_omp_global_runtime;

/* The slow paths of the functions below. */
struct pl_omp_runtime *pl_omp_search_runtime(uintptr_t code);
struct pl_omp_runtime *pl_omp_search_llvm_runtime(struct pl_omp_runtime *otherwise);
pl_omp_real pl_omp_look_up(struct pl_omp_runtime *runtime, struct pl_omp_function *function);

/* `code` is an address in the calling module. Never NULL. */
PL_HOT struct pl_omp_runtime *pl_omp_runtime_of(uintptr_t code)
{
    return PL_LIKELY(pl_omp_global_runtime) ? pl_omp_global_runtime : pl_omp_search_runtime(code);
}

/* The same for a call that libgomp cannot serve. */
PL_HOT struct pl_omp_runtime *pl_omp_llvm_runtime_of(uintptr_t code)
{
    struct pl_omp_runtime *runtime = pl_omp_runtime_of(code);
    return PL_LIKELY(runtime->has_tool_interface) ? runtime : pl_omp_search_llvm_runtime(runtime);
}

PL_HOT pl_omp_real pl_omp_real_of(struct pl_omp_runtime *runtime, struct pl_omp_function *function)
{
    pl_omp_real real =
        atomic_load_explicit(&function->in_runtime[runtime->number], memory_order_relaxed);
    return PL_LIKELY(real) ? real : pl_omp_look_up(runtime, function);
}

/* A body that ends in a jump to the runtime leaves no return address of its own. Whoever calls a
 * body says here which runtime that is for. */
extern PL_TLS __attribute__((visibility("hidden"))) struct pl_omp_runtime *pl_omp_latest_runtime;

#define PL_OMP_CALLER ((uintptr_t)__builtin_return_address(0))

/* The function of that name in `runtime`. Its wrapper must have been declared. */
#define PL_OMP_REAL(runtime, name) pl_omp_real_of(runtime, &wrapped_##name)

/* Calls it with the first words; the rest are 0. */
#define PL_OMP_INVOKE(real, ...) PL_OMP_INVOKE_TEN(real, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define PL_OMP_INVOKE_TEN(real, a, b, c, d, e, f, g, h, i, j, ...) \
    (real)(a, b, c, d, e, f, g, h, i, j)

/* Declares and begins an exported wrapper. */
#define PL_OMP_WRAPPER(name, ...)                                   \
    static struct pl_omp_function wrapped_##name = {#name};         \
    __attribute__((constructor(101))) static void list_##name(void) \
    {                                                               \
        pl_omp_list_function(&wrapped_##name);                      \
    }                                                               \
    PL_EXPORT uintptr_t name(__VA_ARGS__);                          \
    PL_EXPORT uintptr_t name(__VA_ARGS__)
