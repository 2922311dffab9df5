/* For whom a thread waits in a call among the threads of its process. Where that is not known, it
 * is for any of the others, which is stuck only if all of them are. */
#include "debug/standing.h"

enum circle_sort {
    ANY_THREAD = 1,
    ANY_AT_WORK,
    HOLDERS,
    JOINED
};

/* The thread whose end has this name, or NULL. Names are used again, so it is the latest. */
static const struct pl_run_thread *find_named(const struct pl_process *process, uint64_t name)
{
    const struct pl_run_thread *found = NULL;
    PL_EACH (thread, process->threads) {
        const struct pl_decoder *decoder = &thread->state->decoder;
        const struct pl_op *start =
            decoder->sites.count ? pl_remembered_ops(decoder, decoder->sites.at[0].entering) : NULL;
        if (start && start->code == PL_OP_RUN && name && start->bytes == name)
            found = thread;
    }
    return found;
}

/* The operation that blocks the thread, if it is the program's own and not a team's; or NULL. */
static const struct pl_op *find_own_wait(const struct pl_run_thread *thread)
{
    const struct pl_op *op = pl_open_op(thread, 0);
    if (op && op->code == PL_OP_RELEASE)
        op = pl_open_op(thread, 1);
    if (!op)
        return NULL;
    return op->code == PL_OP_ACQUIRE || op->code == PL_OP_AWAIT ||
                   (op->code == PL_OP_MEET && !op->tag) ||
                   (op->code == PL_OP_JOIN && find_named(thread->process, op->extra))
               ? op
               : NULL;
}

bool pl_waits_for_team(const struct pl_stand *stand)
{
    if (stand->posture != PL_IN_CALL)
        return stand->posture == PL_IDLE;
    const struct pl_site_facts *site = &stand->thread->state->decoder.sites.at[stand->site];
    const struct pl_op *first = pl_open_op(stand->thread, 0);
    return site->traits & PL_LOCAL &&
           (site->kind == PL_KIND_BARRIER || site->kind == PL_KIND_JOIN) &&
           !find_own_wait(stand->thread) && !(first && first->detail & PL_MAY_PASS);
}

/* With no thread at work, the team's wait is about to end, or its work is not seen. */
static uint32_t circle_of_others(struct pl_standing *standing, const struct pl_process *process,
                                 enum circle_sort sort)
{
    bool is_new;
    uint32_t circle = pl_find_circle(standing, sort, (uintptr_t)process, PL_NEEDS_ANY, &is_new);
    if (!is_new)
        return circle;
    PL_EACH (thread, process->threads) {
        const struct pl_stand *other = &standing->stands[thread->index];
        if (other->posture != PL_ENDED && !(sort == ANY_AT_WORK && pl_waits_for_team(other)))
            pl_add_thread(standing, circle, thread);
    }
    if (pl_has_unseen_threads(process) || !standing->circles.at[circle].members.count)
        pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
    return circle;
}

/* A thread that waits for a condition has given its mutex up. */
static const struct pl_marked_lock *find_hold(const struct pl_run_thread *thread,
                                              const struct pl_op *wanted)
{
    const struct pl_op *first = pl_open_op(thread, 0);
    const struct pl_thread_mark *mark = &thread->ending.mark;
    if (first && first->code == PL_OP_RELEASE && first->extra == wanted->extra)
        return NULL;
    for (const struct pl_marked_lock *lock = mark->locks; lock < mark->locks + mark->lock_count;
         lock++)
        if (lock->name == wanted->extra && !(lock->manner & wanted->detail & PL_SHARED))
            return lock;
    return NULL;
}

/* PL_NONE if no holder is known. */
static uint32_t circle_of_holders(struct pl_standing *standing, struct pl_want *want)
{
    const struct pl_run_thread *waiter = want->deed.thread;
    bool is_new;
    uint32_t circle = pl_find_circle(
        standing, pl_hash(pl_pair(HOLDERS, want->deed.op.detail & PL_SHARED), want->deed.op.extra),
        (uintptr_t)waiter->process, PL_NEEDS_ANY, &is_new);
    for (size_t i = 0; is_new && i < waiter->process->threads.count; i++) {
        const struct pl_run_thread *thread = &waiter->process->threads.at[i];
        const struct pl_marked_lock *lock = find_hold(thread, &want->deed.op);
        if (!lock || standing->stands[thread->index].posture == PL_ENDED)
            continue;
        standing->circles.at[circle].odd = (struct pl_deed){thread, lock->site};
        pl_add_thread(standing, circle, thread);
    }
    want->other = standing->circles.at[circle].odd;
    if (is_new && !want->other.thread)
        pl_add_wait(&standing->graph, standing->circles.at[circle].node, standing->free_node);
    return want->other.thread ? circle : PL_NONE;
}

uint32_t pl_find_thread_waits(struct pl_standing *standing, struct pl_stand *stand)
{
    const struct pl_run_thread *thread = stand->thread;
    const struct pl_op *op = find_own_wait(thread);
    if (!op && !pl_waits_for_team(stand))
        return PL_NONE;
    struct pl_want want = {.deed = {thread, stand->site}, .circle = PL_NONE};
    if (op)
        want.deed.op = *op;
    if (op && op->code == PL_OP_ACQUIRE)
        want.circle = circle_of_holders(standing, &want);
    if (op && op->code == PL_OP_JOIN) {
        const struct pl_run_thread *joined = find_named(thread->process, op->extra);
        bool is_new;
        want.circle = pl_find_circle(standing, JOINED, joined->index, PL_NEEDS_ANY, &is_new);
        if (is_new)
            pl_add_thread(standing, want.circle, joined);
    }
    if (want.circle == PL_NONE)
        want.circle = circle_of_others(standing, thread->process, op ? ANY_THREAD : ANY_AT_WORK);
    PL_PUSH(stand->wants, want);
    return op && op->detail & PL_MAY_PASS ? PL_NONE : standing->circles.at[want.circle].node;
}
