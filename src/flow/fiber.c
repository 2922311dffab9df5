#include "flow/fiber.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    GUARD_BYTES = 64 << 10,
    KEPT_REGISTERS = 6
};

/* Weak, so that the program may have sanitizers while this library has none. */
/* NOLINTBEGIN(*-reserved-identifier) */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake, const void *, size_t);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake, const void **, size_t *);
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *, size_t);
__attribute__((weak)) void *__tsan_get_current_fiber(void);
__attribute__((weak)) void *__tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void *fiber);
__attribute__((weak)) void __tsan_switch_to_fiber(void *fiber, unsigned flags);
/* NOLINTEND(*-reserved-identifier) */

/* In switch.S. swapcontext would make a system call each time, and AddressSanitizer warn of it. */
void pl_switch_stacks(void **from, void *to);
void pl_fiber_base(void);
void pl_fiber_begin(void);

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    struct pl_fiber *current, *previous;
} thread;

void pl_fiber_adopt(struct pl_fiber *fiber)
{
    *fiber = (struct pl_fiber){.sanitizer =
                                   __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL};
    thread.current = fiber;
}

/* That of main's stack, within reason. */
static size_t stack_size(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    return PL_MIN(PL_MAX(limit.rlim_cur, 1 << 20), 256 << 20) & ~(size_t)(GUARD_BYTES - 1);
}

static void arrive(void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &thread.previous->stack,
                                        &thread.previous->size);
}

void pl_fiber_begin(void)
{
    arrive(NULL);
    thread.current->function();
}

struct pl_fiber *pl_fiber_create(void (*function)(void))
{
    size_t size = stack_size();
    char *memory = mmap(NULL, GUARD_BYTES + size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, GUARD_BYTES + size, MADV_NOHUGEPAGE);
    if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
        munmap(memory, GUARD_BYTES + size);
        return NULL;
    }
    /* As pl_switch_stacks leaves it: the control words, the registers, and where to go on. */
    uintptr_t *end = (uintptr_t *)(memory + GUARD_BYTES + size) - 2;
    uintptr_t *top = end - 2 - KEPT_REGISTERS;
    end[-1] = (uintptr_t)pl_fiber_base;
    __asm__("stmxcsr (%0)\n\tfnstcw 4(%0)" : : "r"(top) : "memory");
    struct pl_fiber *fiber = pl_alloc(1, sizeof *fiber);
    *fiber = (struct pl_fiber){.top = top,
                               .stack = memory + GUARD_BYTES,
                               .size = size,
                               .function = function,
                               .sanitizer = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL};
    return fiber;
}

void pl_fiber_destroy(struct pl_fiber *fiber)
{
    if (__tsan_destroy_fiber)
        __tsan_destroy_fiber(fiber->sanitizer);
    const char *end = (const char *)fiber->stack + fiber->size;
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(fiber->top, (size_t)(end - (char *)fiber->top));
    munmap((char *)fiber->stack - GUARD_BYTES, GUARD_BYTES + fiber->size);
    free(fiber);
}

struct pl_fiber *pl_fiber_current(void)
{
    return thread.current;
}

void pl_fiber_switch(struct pl_fiber *to)
{
    struct pl_fiber *from = thread.previous = thread.current;
    void **from_top = &from->top;
    void *to_top = to->top;
    void *fake_stack = NULL;
    thread.current = to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->size);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->sanitizer, 0);
    pl_switch_stacks(from_top, to_top);
    arrive(fake_stack);
}
