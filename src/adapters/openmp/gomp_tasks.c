/* Tasks on libgomp. The runtime copies a task's data, so a header before that data carries the
 * ticket to whichever thread runs it, and needs no memory of ours. */
#include <alloca.h>
#include <string.h>

#include "adapters/openmp/runtime.h"
#include "adapters/openmp/tasks.h"

/* The runtime's flags. */
enum {
    HAS_DEPENDENCES = 1 << 3,
    HAS_NO_GROUP = 1 << 11,
    HAS_REDUCTION = 1 << 12,
    IS_DETACHED = 1 << 13,
};

struct header {
    /* The runtime writes a loop's bounds or an event to the first two words of the data, and reads
     * a loop's reductions from the third. */
    uintptr_t words[3];
    size_t written; /* how many of them */
    size_t offset;  /* of the program's data */
    void (*body)(void *);
    void (*copy)(void *, void *);
    void *source;
    struct pl_omp_runtime *runtime;
    struct pl_omp_ticket ticket;
};

static size_t used_size(const struct header *header)
{
    return offsetof(struct header, ticket.dependences) +
           header->ticket.dependence_count * sizeof(uintptr_t);
}

static void run_task(void *argument)
{
    const struct header *header = argument;
    uintptr_t *data = (uintptr_t *)((char *)argument + header->offset);
    for (size_t i = 0; i < header->written; i++)
        data[i] = header->words[i];
    const uintptr_t limit = (uintptr_t)PL_FRAME;
    struct pl_omp_task task = {0};
    bool is_recorded = pl_omp_begin_task(&task, &header->ticket, &limit);
    pl_omp_latest_runtime = header->runtime;
    header->body(data);
    if (is_recorded)
        pl_omp_end_task(&task, true);
}

static void copy_task(void *to, void *from)
{
    const struct header *header = from;
    memcpy(to, header, used_size(header));
    header->copy((char *)to + header->offset, header->source);
}

/* The list is a count, the number that write, and addresses with those first. Since OpenMP 5 it may
 * be 0, a count, the numbers that write, exclude and read, addresses, and pairs of address and
 * sort.
 */
static void add_dependences(struct pl_omp_ticket *ticket, const uintptr_t *list)
{
    enum {
        READS = 1
    };
    bool is_new = !list[0];
    size_t count = list[is_new];
    if (!count)
        return;
    size_t writers = is_new ? list[2] + list[3] : list[1];
    size_t direct = is_new ? writers + list[4] : count;
    const uintptr_t *addresses = list + (is_new ? 5 : 2);
    for (size_t i = 0; i < count; i++) {
        const uintptr_t *pair = (const uintptr_t *)addresses[i];
        pl_omp_add_dependence(ticket, i < direct ? addresses[i] : pair[0],
                              i < direct ? i >= writers : pair[1] == READS);
    }
}

/* `words` are the body, the data, its copying function, size and alignment, and then the rest. */
static uintptr_t submit(struct pl_thread *thread, pl_omp_real real, struct header *header,
                        const uintptr_t *words, uintptr_t last)
{
    typedef uintptr_t eleven(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                             uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
    eleven *call = (eleven *)(void (*)(void))real;
    if (!header->ticket.context) {
        uintptr_t result = call(words[0], words[1], words[2], words[3], words[4], words[5],
                                words[6], words[7], words[8], words[9], last);
        if (thread)
            pl_let_go(thread, NULL, 0);
        return result;
    }
    size_t alignment = PL_MAX(words[4], _Alignof(struct header));
    header->body = (void (*)(void *))words[0];
    header->source = (void *)words[1];
    header->copy = (void (*)(void *, void *))words[2];
    header->offset = (used_size(header) + alignment - 1) & -alignment;

    char *whole = (char *)header;
    if (!header->copy) {
        whole = alloca(header->offset + words[3] + alignment);
        whole += -(uintptr_t)whole & (alignment - 1);
        memcpy(whole, header, used_size(header));
        if (words[3])
            memcpy(whole + header->offset, header->source, words[3]);
    }
    uintptr_t result = call((uintptr_t)run_task, (uintptr_t)whole,
                            header->copy ? (uintptr_t)copy_task : 0, header->offset + words[3],
                            alignment, words[5], words[6], words[7], words[8], words[9], last);
    if (thread == pl_this_thread)
        pl_let_go(thread, NULL, 0);
    return result;
}

/* Data that is larger stays where it is, and its task is only sampled. */
static struct pl_thread *thread_for_task(const struct pl_omp_runtime *runtime,
                                         const uintptr_t *words)
{
    enum {
        MOST_ON_STACK = 1 << 16
    };
    bool fits = words[2] || words[3] <= MOST_ON_STACK;
    return runtime->has_tool_interface || !fits ? NULL : pl_thread_at_work();
}

#define TEN_WORDS                                                                              \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g, \
        uintptr_t h, uintptr_t i, uintptr_t j

PL_OMP_WRAPPER(GOMP_task, TEN_WORDS)
{
    const uintptr_t words[] = {a, b, c, d, e, f, g, h, i, j};
    bool may_defer = (uint8_t)f;
    uintptr_t flags = g;
    struct header header = {.written = flags & IS_DETACHED && b, .runtime = pl_omp_runtime_of(a)};
    pl_omp_real real = PL_OMP_REAL(header.runtime, GOMP_task);
    struct pl_thread *thread = thread_for_task(header.runtime, words);
    if (thread) {
        header.ticket.sort = PL_SPAWNED_TASK;
        header.ticket.is_inline = !may_defer && !(flags & HAS_DEPENDENCES);
        if (flags & HAS_DEPENDENCES)
            add_dependences(&header.ticket, (const uintptr_t *)h);
        pl_omp_make_task(thread, PL_FRAME, a, &header.ticket, false);
    }
    pl_omp_next_body = header.runtime->has_tool_interface ? a : 0;
    return submit(thread, real, &header, words, 0);
}

static uintptr_t submit_loop(struct pl_omp_runtime *runtime, pl_omp_real real, const void *frame,
                             const uintptr_t *words, uintptr_t step)
{
    uintptr_t flags = words[5];
    struct header header = {.written = 2, .runtime = runtime, .ticket.sort = PL_SPAWNED_TASKS};
    if (flags & HAS_REDUCTION)
        header.words[2] = ((const uintptr_t *)words[1])[2];
    struct pl_thread *thread = thread_for_task(runtime, words);
    if (thread)
        pl_omp_make_task(thread, frame, words[0], &header.ticket, !(flags & HAS_NO_GROUP));
    return submit(thread, real, &header, words, step);
}

#define TASKLOOP(name)                                                               \
    PL_OMP_WRAPPER(name, TEN_WORDS, uintptr_t step)                                  \
    {                                                                                \
        struct pl_omp_runtime *runtime = pl_omp_runtime_of(a);                       \
        return submit_loop(runtime, PL_OMP_REAL(runtime, name), PL_FRAME,            \
                           (const uintptr_t[]){a, b, c, d, e, f, g, h, i, j}, step); \
    }

TASKLOOP(GOMP_taskloop)
TASKLOOP(GOMP_taskloop_ull)

#define AROUND(name, before)                                                                 \
    PL_OMP_WRAPPER(name, uintptr_t argument)                                                 \
    {                                                                                        \
        struct pl_omp_runtime *runtime = pl_omp_runtime_of(PL_OMP_CALLER);                   \
        struct pl_thread *thread = runtime->has_tool_interface ? NULL : pl_thread_at_work(); \
        if (thread)                                                                          \
            (before);                                                                        \
        uintptr_t result = PL_OMP_INVOKE(PL_OMP_REAL(runtime, name), argument);              \
        if (thread && thread == pl_this_thread && pl_holds_call(thread))                     \
            pl_let_go(thread, NULL, 0);                                                      \
        return result;                                                                       \
    }

static uintptr_t first_dependence(uintptr_t list)
{
    struct pl_omp_ticket ticket = {0};
    add_dependences(&ticket, (const uintptr_t *)list);
    return ticket.dependences[0];
}

AROUND(GOMP_taskwait, pl_omp_await_children(thread, PL_FRAME))
AROUND(GOMP_taskwait_depend, pl_omp_await_data(thread, PL_FRAME, first_dependence(argument)))
AROUND(GOMP_taskgroup_start, pl_omp_open_group())
AROUND(GOMP_taskgroup_end, pl_omp_await_group(thread, PL_FRAME))
