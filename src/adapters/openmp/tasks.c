#include "adapters/openmp/tasks.h"

#include "record/tally.h"

static const struct pl_call_type TASK = {"omp task", PL_KIND_TASK, PL_LOCAL};
static const struct pl_call_type TASKLOOP = {"omp taskloop", PL_KIND_TASK, PL_LOCAL};
static const struct pl_call_type TASKWAIT = {"omp taskwait", PL_KIND_JOIN, PL_LOCAL};
static const struct pl_call_type TASKGROUP = {"omp taskgroup", PL_KIND_JOIN, PL_LOCAL};

/* Keeps the data of tasks apart from locks at the same address. */
enum {
    DEPENDENCE_TAG = 1
};

PL_TLS uintptr_t pl_omp_next_body;

static PL_TLS struct pl_omp_task *current;
static PL_TLS struct pl_op awaited_now;

struct pl_omp_task *pl_omp_current_task(void)
{
    /* A forked child has another record for the thread. */
    return current && current->thread == pl_this_thread ? current : NULL;
}

void pl_omp_push_task(struct pl_omp_task *task, struct pl_thread *thread, struct pl_origin origin)
{
    task->thread = thread;
    task->outer = current;
    task->outer_origin = origin.context ? pl_set_origin(thread, origin) : thread->unwinder.origin;
    current = task;
}

void pl_omp_pop_task(struct pl_omp_task *task)
{
    current = task->outer;
    if (task->thread == pl_this_thread)
        pl_set_origin(task->thread, task->outer_origin);
}

void pl_omp_hold(struct pl_thread *thread, struct pl_site *site, struct pl_op awaited)
{
    awaited_now = awaited;
    pl_hold(thread, site, &awaited, awaited.code != 0);
}

static struct pl_op ending_op(enum pl_op_code code, uintptr_t name)
{
    return (struct pl_op){.code = (uint8_t)code, .extra = name};
}

static struct pl_op task_op(enum pl_op_code code, const struct pl_omp_ticket *ticket)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .detail = ticket->sort,
                          .tag = (int32_t)ticket->stream,
                          .extra = ticket->number};
}

static uintptr_t group_of(const struct pl_omp_task *task)
{
    if (task && task->open_groups)
        return (uintptr_t)task + task->open_groups;
    return task && task->ticket ? task->ticket->group : 0;
}

void pl_omp_make_task(struct pl_thread *thread, const void *frame, uintptr_t body,
                      struct pl_omp_ticket *ticket, bool waits)
{
    static PL_TLS uint64_t made;
    struct pl_omp_task *maker = pl_omp_current_task();
    bool is_one = ticket->sort == PL_SPAWNED_TASK;
    struct pl_site *site =
        pl_omp_site_of_directive(thread, is_one ? &TASK : &TASKLOOP, frame, body);
    if (!site)
        return;
    /* Recursive tasks would otherwise have as many paths as there are tasks. */
    ticket->context =
        maker && maker->ticket ? maker->ticket->context : pl_context_of(thread, site, frame);
    ticket->stream = thread->stream;
    ticket->number = is_one ? ++made : UINT32_MAX * (uint64_t)(site->id + 1);
    ticket->siblings = (uintptr_t)maker;
    ticket->group = waits ? (uintptr_t)frame : group_of(maker);
    if (ticket->is_inline) {
        pl_set_wrapper(thread, PL_HELD);
        pl_tally(thread, site);
        return;
    }
    if (maker)
        maker->has_children = true;
    struct pl_op spawn = task_op(PL_OP_SPAWN, ticket);
    awaited_now = waits ? ending_op(PL_OP_JOIN, ticket->group) : (struct pl_op){0};
    pl_hold(thread, site, (struct pl_op[]){spawn, awaited_now}, 1 + (size_t)waits);
}

void pl_omp_count_taskloop(struct pl_thread *thread, const void *frame)
{
    pl_tally_call(thread, &TASKLOOP, frame);
}

void pl_omp_add_dependence(struct pl_omp_ticket *ticket, uintptr_t address, bool only_reads)
{
    if (ticket->dependence_count == PL_OMP_MOST_DEPENDENCES) {
        pl_count_loss(PL_LOSS_DEPENDENCES);
        return;
    }
    ticket->reads |= (uint16_t)(only_reads << ticket->dependence_count);
    ticket->dependences[ticket->dependence_count++] = address;
}

static struct pl_op data_op(enum pl_op_code code, uintptr_t address, bool only_reads)
{
    return (struct pl_op){.code = (uint8_t)code,
                          .detail = PL_DEPENDENCE | (only_reads ? PL_SHARED : 0),
                          .tag = DEPENDENCE_TAG,
                          .extra = address};
}

static size_t add_data_ops(enum pl_op_code code, const struct pl_omp_ticket *ticket,
                           struct pl_op *ops)
{
    for (size_t i = 0; i < ticket->dependence_count; i++)
        ops[i] = data_op(code, ticket->dependences[i], ticket->reads >> i & 1);
    return ticket->dependence_count;
}

bool pl_omp_begin_task(struct pl_omp_task *task, const struct pl_omp_ticket *ticket,
                       const uintptr_t *limit)
{
    struct pl_thread *thread = ticket->context ? pl_omp_thread() : NULL;
    if (!thread)
        return false;
    task->ticket = ticket;
    task->interrupted = thread->open_site;
    task->awaited = awaited_now;
    pl_omp_push_task(task, thread, (struct pl_origin){limit ? ticket->context : NULL, limit});
    if (ticket->is_inline && !task->interrupted)
        return true;
    if (!task->interrupted)
        pl_hold(thread, pl_site_in_context(thread, &TASK, ticket->context),
                &(struct pl_op){.code = PL_OP_RESUME}, 1);
    struct pl_op ops[2 + PL_OMP_MOST_DEPENDENCES];
    ops[0] = (struct pl_op){.code = PL_OP_UNMET};
    ops[1] = task_op(PL_OP_RUN, ticket);
    pl_let_go(thread, ops, 2 + add_data_ops(PL_OP_ACQUIRE, ticket, ops + 2));
    return true;
}

void pl_omp_end_task(struct pl_omp_task *task, bool is_finished)
{
    const struct pl_omp_ticket *ticket = task->ticket;
    struct pl_thread *thread = task->thread == pl_this_thread ? pl_thread_at_work() : NULL;
    if (thread && (task->interrupted || !ticket->is_inline)) {
        struct pl_op ops[4 + PL_OMP_MOST_DEPENDENCES];
        size_t count = 0;
        ops[count++] = (struct pl_op){.code = PL_OP_RESUME};
        ops[count++] =
            is_finished ? ending_op(PL_OP_FINISH, ticket->siblings) : task_op(PL_OP_SPAWN, ticket);
        if (is_finished && ticket->group)
            ops[count++] = ending_op(PL_OP_FINISH, ticket->group);
        count += is_finished ? add_data_ops(PL_OP_RELEASE, ticket, ops + count) : 0;
        if (task->interrupted && task->awaited.code)
            ops[count++] = task->awaited;
        if (task->interrupted)
            pl_hold(thread, task->interrupted, ops, count);
        else
            pl_mark(thread, pl_site_in_context(thread, &TASK, ticket->context), ops, count);
    }
    awaited_now = task->awaited;
    pl_omp_pop_task(task);
}

void pl_omp_await_children(struct pl_thread *thread, const void *frame)
{
    struct pl_omp_task *task = pl_omp_current_task();
    if (!task || !task->has_children) {
        pl_tally_call(thread, &TASKWAIT, frame);
        return;
    }
    task->has_children = false;
    pl_omp_hold(thread, pl_site_here(thread, &TASKWAIT, frame),
                ending_op(PL_OP_JOIN, (uintptr_t)task));
}

void pl_omp_await_data(struct pl_thread *thread, const void *frame, uintptr_t address)
{
    pl_omp_hold(thread, pl_site_here(thread, &TASKWAIT, frame),
                data_op(PL_OP_ACQUIRE, address, false));
}

void pl_omp_open_group(void)
{
    struct pl_omp_task *task = pl_omp_current_task();
    if (task)
        task->open_groups++;
}

void pl_omp_await_group(struct pl_thread *thread, const void *frame)
{
    struct pl_omp_task *task = pl_omp_current_task();
    bool is_open = task && task->open_groups;
    pl_omp_hold(thread, pl_site_here(thread, &TASKGROUP, frame),
                is_open ? ending_op(PL_OP_JOIN, group_of(task)) : (struct pl_op){0});
    if (is_open)
        task->open_groups--;
}
