/* The calls of libparlens-flow, as tasks.
 *
 * Whenever a thread is in that runtime it holds a call, which hides the runtime's own use of MPI. A
 * body's start and end are calls in the context of its function, so the gap between them is that
 * function's even if no sample falls in it. Time with nothing to run goes to the latest call of the
 * program that is waiting on the thread, if there is one. */
#include "flow/tool.h"
#include "record/calibrate.h"
#include "record/context.h"
#include "record/define.h"
#include "record/held.h"
#include "record/modules.h"

static const struct pl_call_type ENTRIES[] = {
    [PL_FLOW_CALL] = {"parlens_call", PL_KIND_TASK, PL_LOCAL},
    [PL_FLOW_GET] = {"parlens_get", PL_KIND_JOIN, PL_LOCAL},
    [PL_FLOW_REPLY] = {"parlens_reply", PL_KIND_SIGNAL, PL_LOCAL},
    [PL_FLOW_EXIT] = {"flow exit", PL_KIND_JOIN, PL_LOCAL}};
static const struct pl_call_type TASK = {"flow task", PL_KIND_TASK, PL_LOCAL};
static const struct pl_call_type ARRIVAL = {"flow transfer", PL_KIND_GET, PL_LOCAL};
static const struct pl_call_type IDLE = {"flow idle", PL_KIND_WAIT, PL_LOCAL};
static const struct pl_call_type START = {"(flow start)", PL_KIND_FORK, PL_LOCAL};
static const struct pl_call_type STOP = {"(flow stop)", PL_KIND_FORK, PL_LOCAL};

/* Names that the runtime never makes. */
enum {
    ALL_CALLS = -1,
    STOPPING = -2,
    TEAM = -3
};

struct visit {
    struct pl_site *site; /* NULL if it is not recorded */
    struct visit *earlier, *later;
};
_Static_assert(sizeof(struct visit) <= sizeof(struct pl_flow_visit), "it lies in the runtime's");

static uint32_t group; /* 0 if there is one rank */
static PL_TLS struct visit *latest;
static PL_TLS bool is_after_task;

static struct pl_thread *own_thread(void)
{
    struct pl_thread *thread = pl_this_thread;
    return thread && pl_holds_call(thread) ? thread : pl_thread_at_work();
}

/* The count alone goes into `extra`, which keeps the records short. */
static struct pl_op named(enum pl_op_code code, unsigned detail, uint64_t name)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .detail = (uint16_t)detail,
                          .group = group,
                          .peer = PL_NO_PEER,
                          .tag = (int32_t)((int64_t)name >> PL_FLOW_RANK_SHIFT),
                          .extra = name & ((1ULL << PL_FLOW_RANK_SHIFT) - 1)};
}

static struct pl_op result_op(enum pl_op_code code, uint64_t name)
{
    return named(code, PL_DEPENDENCE | PL_RESULT, name);
}

static struct pl_op team_op(enum pl_op_code code)
{
    return (struct pl_op){.code = (uint8_t)code, .detail = PL_SPAWNED_TEAM, .peer = TEAM};
}

static size_t add_need(const struct pl_flow_need *need, struct pl_op *ops)
{
    ops[0] = result_op(PL_OP_ACQUIRE, need->name);
    ops[1] = result_op(PL_OP_ACQUIRE, need->maker);
    return need->maker ? 2 : 1;
}

/* From the end of the call before, so that no gap lies between the two. */
static void mark_at_once(struct pl_thread *thread, struct pl_site *site, const struct pl_op *ops,
                         size_t count)
{
    pl_hold_since(thread, 0, site, ops, count);
    pl_let_go(thread, NULL, 0);
}

static void note_arrival(struct pl_thread *thread, const struct pl_context *context,
                         const struct pl_flow_need *need)
{
    struct pl_op get = {
        .code = PL_OP_GET, .group = group, .peer = need->from, .bytes = need->bytes};
    if (need->from >= 0 && group)
        mark_at_once(thread, pl_site_in_context(thread, &ARRIVAL, context), &get, 1);
}

static void hold_waiting(struct pl_thread *thread)
{
    if (latest)
        pl_hold_since(thread, 0, latest->site, &(struct pl_op){.code = PL_OP_RESUME}, 1);
    else
        pl_hold_since(thread, 0, pl_site_in_context(thread, &IDLE, NULL), NULL, 0);
    is_after_task = false;
}

static void start(uint32_t rank, uint32_t ranks, const void *code)
{
    PL_KEEP_ERRNO;
    struct pl_thread *thread = pl_thread_at_work();
    if (!thread)
        return;
    pl_adopt_module_at((uintptr_t)code);
    pl_calibrate();
    if (ranks > 1) {
        group = pl_new_group_number();
        pl_define_even_group(&(struct pl_group_facts){pl_hash_text(0, "flow"), group, rank, ranks},
                             (struct pl_member_run){0, 1, ranks});
    }
    struct pl_op spawn = team_op(PL_OP_SPAWN);
    pl_hold(thread, pl_site_in_context(thread, &START, NULL), &spawn, 1);
}

static void serve(void)
{
    struct pl_thread *thread = pl_this_thread ? pl_thread_at_work() : pl_thread_adopt(0);
    struct pl_op run = team_op(PL_OP_RUN);
    if (!thread)
        return;
    pl_mark(thread, pl_site_in_context(thread, &START, NULL), &run, 1);
    hold_waiting(thread);
}

static void enter(struct pl_flow_visit *room, enum pl_flow_entry entry, const void *frame,
                  uint64_t name)
{
    struct visit *visit = (struct visit *)room;
    struct pl_thread *thread = pl_thread_at_work();
    *visit = (struct visit){thread ? pl_site_here(thread, &ENTRIES[entry], frame) : NULL, latest};
    if (!visit->site)
        return;
    if (entry == PL_FLOW_GET && group)
        pl_context_of(thread, visit->site, frame);
    if (latest)
        latest->later = visit;
    latest = visit;
    struct pl_op op = entry == PL_FLOW_CALL ? named(PL_OP_SPAWN, PL_SPAWNED_TASK, name)
                                            : result_op(PL_OP_RELEASE, name);
    pl_hold(thread, visit->site, &op, name != 0);
}

static void go_idle(void)
{
    struct pl_thread *thread = own_thread();
    if (thread && is_after_task) {
        pl_let_go(thread, NULL, 0);
        hold_waiting(thread);
    }
}

static void leave(struct pl_flow_visit *room, const struct pl_flow_need *need)
{
    struct visit *visit = (struct visit *)room;
    struct pl_thread *thread = own_thread();
    if (!visit->site)
        return;
    if (visit->earlier)
        visit->earlier->later = visit->later;
    *(visit->later ? &visit->later->earlier : &latest) = visit->earlier;
    if (!thread)
        return;
    struct pl_op ops[2] = {named(PL_OP_JOIN, 0, (uint64_t)ALL_CALLS)};
    size_t count = need ? add_need(need, ops) : visit->site->type == &ENTRIES[PL_FLOW_EXIT];
    pl_let_go(thread, ops, count);
    is_after_task = false;
    if (need)
        note_arrival(thread, visit->site->context, need);
}

/* NULL for the runtime's own methods. */
static const struct pl_context *context_of(void (*body)(void))
{
    static PL_TLS struct {
        void (*body)(void);
        const struct pl_context *context;
    } known[64];
    __auto_type entry = &known[pl_hash(0, (uintptr_t)body) % PL_COUNT(known)];
    if (entry->body != body)
        *entry = (__typeof__(*entry)){body, pl_context_of_function((uintptr_t)body)};
    return entry->context;
}

static void begin_call(void (*body)(void), uint64_t name, bool is_dealt,
                       const struct pl_flow_need *needs, size_t count)
{
    struct pl_thread *thread = own_thread();
    if (!thread)
        return;
    struct pl_op ops[PL_MAX_OPS] = {named(PL_OP_RUN, PL_SPAWNED_TASK, name)};
    size_t used = 1;
    for (size_t i = 0; i < count && used + 2 <= PL_MAX_OPS; i++)
        used += add_need(&needs[i], ops + used);
    pl_let_go(thread, ops, used);
    for (size_t i = 0; i < count; i++)
        note_arrival(thread, context_of(body), &needs[i]);
    mark_at_once(thread, pl_site_in_context(thread, &TASK, context_of(body)),
                 &(struct pl_op){.code = PL_OP_CLAIM, .group = group}, is_dealt && group);
    is_after_task = false;
}

static void end_call(void (*body)(void), uint64_t result, uint64_t object)
{
    struct pl_thread *thread = pl_thread_at_work();
    struct pl_op ops[4] = {{.code = PL_OP_RESUME}, named(PL_OP_FINISH, 0, (uint64_t)ALL_CALLS)};
    size_t count = 2;
    if (!thread)
        return;
    if (result)
        ops[count++] = result_op(PL_OP_RELEASE, result);
    if (object)
        ops[count++] = result_op(PL_OP_RELEASE, object);
    pl_hold(thread, pl_site_in_context(thread, &TASK, context_of(body)), ops, count);
    is_after_task = true;
}

static void stop(bool is_main)
{
    struct pl_thread *thread = own_thread();
    struct pl_op op =
        named(is_main ? PL_OP_RELEASE : PL_OP_ACQUIRE, PL_DEPENDENCE, (uint64_t)STOPPING);
    latest = NULL;
    if (!thread)
        return;
    pl_let_go(thread, &op, 1);
    pl_hold(thread, pl_site_in_context(thread, &STOP, NULL), &op, is_main);
}

static void finish(void)
{
    struct pl_thread *thread = own_thread();
    if (thread)
        pl_let_go(thread, NULL, 0);
}

PL_EXPORT const struct pl_flow_tool *parlens_tool_flow(int version)
{
    static const struct pl_flow_tool tool = {start,    serve,   enter, leave, begin_call,
                                             end_call, go_idle, stop,  finish};
    return version == PL_FLOW_TOOL_VERSION && pl_process_ready() ? &tool : NULL;
}
