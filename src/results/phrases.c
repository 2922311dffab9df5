#include "results/phrases.h"

#include "base/text.h"
#include "base/units.h"

void pl_say_call(pl_buffer *out, const struct pl_paths *paths, const struct pl_deed *deed)
{
    const struct pl_path *path = pl_path_of_deed(paths, deed);
    if (path->file && path->line)
        pl_buffer_printf(out, "%s (%s:%u)", path->name, pl_base_name(path->file), path->line);
    else if (path->user != PL_NONE)
        pl_buffer_printf(out, "%s in %s", path->name, paths->nodes.at[path->user].name);
    else
        pl_buffer_printf(out, "%s", path->name);
}

void pl_say_members(pl_buffer *out, const char *noun, const pl_ranges *members)
{
    enum {
        MOST_RANGES = 8
    };
    PL_AUTO_RANGES tidy = {0};
    PL_EACH (range, *members)
        PL_PUSH(tidy, *range);
    uint64_t count = pl_ranges_tidy(&tidy);
    bool is_long = tidy.count > MOST_RANGES;
    tidy.count = PL_MIN(tidy.count, MOST_RANGES);
    PL_AUTO_FREE char *list = pl_ranges_text(&tidy);
    pl_buffer_printf(out, "%s%s %s", noun, pl_plural(count), list);
    if (is_long)
        pl_buffer_printf(out, " and %s more", pl_show_count(count - pl_ranges_tidy(&tidy)).text);
}

void pl_say_tag(pl_buffer *out, int32_t tag)
{
    if (tag == PL_ANY)
        pl_buffer_printf(out, "with any tag");
    else
        pl_buffer_printf(out, "with tag %d", tag);
}

static void say_shares(pl_buffer *out, const struct pl_op *op, enum pl_balance balance)
{
    bool only_sends = balance == PL_BALANCE_GATHERS && !op->extra;
    bool only_expects = balance == PL_BALANCE_SCATTERS && !op->bytes;
    if (!only_expects)
        pl_buffer_printf(out, "sends %s bytes%s%s", pl_show_count(op->bytes).text,
                         balance == PL_BALANCE_GATHERS ? "" : " in all", only_sends ? "" : " and ");
    if (!only_sends)
        pl_buffer_printf(out, "expects %s bytes%s", pl_show_count(op->extra).text,
                         balance == PL_BALANCE_SCATTERS ? "" : " in all");
}

void pl_say_terms(pl_buffer *out, const struct pl_paths *paths, const struct pl_deed *member,
                  enum pl_discord discord)
{
    const struct pl_op *op = &member->op;
    union pl_terms terms = {.tag = op->tag};
    if (discord == PL_OTHER_ROOT) {
        pl_buffer_printf(out, "has root %d", op->peer);
    } else if (discord == PL_OTHER_REDUCTION) {
        pl_buffer_printf(out, "reduces with %s", pl_reduction_name(terms.reduction));
    } else if (discord == PL_OTHER_ELEMENT) {
        pl_buffer_printf(out, "has %s", pl_element_name(terms.element));
    } else if (discord == PL_OTHER_SIZE && terms.balance == PL_BALANCE_SAME) {
        pl_buffer_printf(out, "has %s bytes", pl_show_count(PL_MAX(op->bytes, op->extra)).text);
    } else if (discord == PL_OTHER_SIZE) {
        say_shares(out, op, terms.balance);
    } else {
        pl_buffer_printf(out, "calls ");
        pl_say_call(out, paths, member);
    }
}

static void say_holder(pl_buffer *out, const struct pl_paths *paths, const struct pl_want *want)
{
    const struct pl_run_thread *holder = want->other.thread;
    if (!holder) {
        pl_buffer_printf(out, "a lock whose holder is not known");
        return;
    }
    if (holder == want->deed.thread)
        pl_buffer_printf(out, "a lock that it took itself in ");
    else
        pl_buffer_printf(out, "a lock that %s %u took in ", want->deed.op.group ? "rank" : "thread",
                         want->deed.op.group ? holder->process->rank : holder->number);
    pl_say_call(out, paths, &want->other);
}

static void say_absent(pl_buffer *out, const struct pl_circle *circle)
{
    if (circle)
        pl_say_members(out, "rank", &circle->members);
    pl_buffer_printf(out, "%s to enter the same collective", circle ? "" : "the other ranks");
}

/* A worker in a region's last barrier. Its stream shows the region's end only once it wakes. */
static bool has_done_its_part(const struct pl_deed *deed)
{
    const struct pl_op *op;
    for (size_t i = 0; (op = pl_open_op(deed->thread, i)); i++)
        if (op->code == PL_OP_MEET)
            return pl_facts_of(deed)->kind == PL_KIND_JOIN &&
                   op->tag != -(int32_t)deed->thread->state->stream;
    return false;
}

void pl_say_want(pl_buffer *out, const struct pl_paths *paths, const struct pl_want *want,
                 const struct pl_circle *circle)
{
    const struct pl_op *op = &want->deed.op;
    bool is_implied = op->tag < PL_ANY && op->code != PL_OP_COLLECTIVE && !circle;
    if (is_implied) {
        pl_buffer_printf(out, "rank %d", op->peer);
    } else if (op->code == PL_OP_RECEIVE || op->code == PL_OP_PROBE) {
        if (op->peer == PL_ANY)
            pl_buffer_printf(out, "a message from any rank ");
        else
            pl_buffer_printf(out, "a message from rank %d ", op->peer);
        pl_say_tag(out, op->tag);
    } else if (op->code == PL_OP_SEND) {
        pl_buffer_printf(out, "rank %d to receive %s ", op->peer,
                         pl_show_bytes((double)op->bytes).text);
        pl_say_tag(out, op->tag);
    } else if (op->code == PL_OP_COLLECTIVE) {
        say_absent(out, circle);
    } else if (op->code == PL_OP_ACQUIRE) {
        say_holder(out, paths, want);
    } else if (op->code == PL_OP_AWAIT && op->flags & PL_EPOCH) {
        pl_buffer_printf(out, "rank %d to %s", op->peer,
                         op->tag ? "complete its access" : "expose its window");
    } else if (op->code == PL_OP_AWAIT) {
        pl_buffer_printf(out, op->group ? "a write from another rank" : "another thread's signal");
    } else if (op->code == PL_OP_JOIN && circle) {
        pl_say_members(out, "thread", &circle->members);
        pl_buffer_printf(out, " to end");
    } else if (has_done_its_part(&want->deed)) {
        pl_buffer_printf(out, "the rest of its team, or for the next parallel region");
    } else {
        pl_buffer_printf(out, op->code == PL_OP_MEET ? "more threads to reach the barrier"
                                                     : "other threads or tasks");
    }
}
