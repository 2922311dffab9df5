#include "results/problem_wording.h"

#include "base/units.h"

const char *pl_problem_kind_name(enum pl_problem_kind kind)
{
#define KIND_NAME(id, name) name,
    static const char *const names[] = {PL_PROBLEM_KINDS(KIND_NAME)};
    return names[kind];
}

static bool is_shutdown(const struct pl_deed *deed)
{
    return pl_facts_of(deed)->kind == PL_KIND_SHUTDOWN;
}

const char *pl_problem_title(const struct pl_incident *incident)
{
    static const char *const discords[] = {
        [PL_AGREED] = "A collective that not all members call",
        [PL_OTHER_COLLECTIVE] = "Collectives that differ in kind or order",
        [PL_OTHER_ROOT] = "A collective whose roots differ",
        [PL_OTHER_REDUCTION] = "A reduction whose operations differ",
        [PL_OTHER_ELEMENT] = "A collective whose types differ",
        [PL_OTHER_SIZE] = "A collective whose sizes differ"};
    switch (incident->kind) {
    case PL_PROBLEM_COLLECTIVE_MISMATCH:
        PL_EACH (deed, incident->deeds)
            if (is_shutdown(deed))
                return discords[PL_AGREED];
        return discords[incident->discord];
    case PL_PROBLEM_TYPE_MISMATCH:
        return incident->elements[0] ? "A message that is received as another type"
                                     : "A message that is larger than its receive";
    case PL_PROBLEM_POSSIBLE_DEADLOCK:
        return "A possible deadlock, hidden by buffering";
    case PL_PROBLEM_UNRECEIVED_MESSAGE:
        return "A message that is never received";
    case PL_PROBLEM_MESSAGE_RACE:
        return "A message race";
    default:
        return "A request that is never completed";
    }
}

const char *pl_problem_advice(enum pl_problem_kind kind)
{
    static const char *const advice[PL_PROBLEM_KIND_COUNT] = {
        [PL_PROBLEM_COLLECTIVE_MISMATCH] =
            "All members must make the same collective calls, in the "
            "same order and with matching arguments.",
        [PL_PROBLEM_TYPE_MISMATCH] = "Give the send and the receive the same type, and the receive "
                                     "room for the whole message.",
        [PL_PROBLEM_POSSIBLE_DEADLOCK] =
            "A library may hold a send until its receive is posted, and a collective until all "
            "have entered it; this then hangs. Post the receives first, or use non-blocking calls.",
        [PL_PROBLEM_UNRECEIVED_MESSAGE] = "Add the receive, or mend the destination, tag or "
                                          "communicator.",
        [PL_PROBLEM_MESSAGE_RACE] = "The order of arrival may differ from run to run. If the "
                                    "results depend on it, name the "
                                    "source; parlens run --replay repeats this order.",
        [PL_PROBLEM_LEAKED_REQUEST] =
            "Wait for it, or cancel or free it; until then its buffer may "
            "be in use."};
    return advice[kind];
}

static void say_other(pl_buffer *out, const struct pl_paths *paths, const char *verb,
                      const struct pl_deed *other)
{
    pl_buffer_printf(out, "rank %d %s in ", pl_rank_of(other), verb);
    pl_say_call(out, paths, other);
}

static void say_mismatch(pl_buffer *out, const struct pl_paths *paths,
                         const struct pl_incident *incident, size_t index)
{
    const struct pl_deed *deeds = incident->deeds.at;
    if (incident->deeds.count == 1) {
        pl_buffer_printf(out, "other members of its group finish without this call");
        return;
    }
    if (incident->discord == PL_OTHER_COLLECTIVE) {
        pl_buffer_printf(out, "rank %d ", pl_rank_of(&deeds[!index]));
        pl_say_terms(out, paths, &deeds[!index], incident->discord);
        pl_buffer_printf(out, " in its place");
        return;
    }
    pl_say_terms(out, paths, &deeds[index], incident->discord);
    pl_buffer_printf(out, ", where rank %d ", pl_rank_of(&deeds[!index]));
    pl_say_terms(out, paths, &deeds[!index], incident->discord);
}

static void say_types(pl_buffer *out, const struct pl_paths *paths,
                      const struct pl_incident *incident, size_t index)
{
    const struct pl_deed *deeds = incident->deeds.at;
    char *parts[2];
    for (size_t i = 0; i < 2; i++)
        parts[i] = incident->elements[0] ? pl_format("%s %s", i ? "sends" : "expects",
                                                     pl_element_name(incident->elements[!i]))
                                         : pl_format("%s %s bytes", i ? "sends" : "has room for",
                                                     pl_show_count(deeds[i].op.bytes).text);
    pl_buffer_printf(out, "%s, and ", parts[index]);
    say_other(out, paths, parts[!index], &deeds[!index]);
    free(parts[0]);
    free(parts[1]);
}

static void say_cycle(pl_buffer *out, const struct pl_paths *paths,
                      const struct pl_incident *incident, size_t index)
{
    const struct pl_deed *deed = &incident->deeds.at[index];
    pl_buffer_printf(out, "may wait for ");
    pl_say_want(out, paths, &(struct pl_want){*deed}, NULL);
    const struct pl_deed *later = &incident->later;
    if (later->thread && deed->op.code == PL_OP_SEND && deed->op.peer == pl_rank_of(later) &&
        (later->op.peer == PL_ANY || later->op.peer == pl_rank_of(deed))) {
        pl_buffer_printf(out, "; that receive comes later, in ");
        pl_say_call(out, paths, later);
    }
}

static void say_request(pl_buffer *out, const struct pl_op *op)
{
    pl_buffer_printf(out, "its %s",
                     op->code == PL_OP_SEND      ? "send"
                     : op->code == PL_OP_RECEIVE ? "receive"
                                                 : "request");
    if (op->peer >= 0 && op->code != PL_OP_COLLECTIVE)
        pl_buffer_printf(out, " %s rank %d",
                         op->code == PL_OP_SEND || op->code == PL_OP_PUT ? "to" : "from", op->peer);
    pl_buffer_printf(out, " is still open at the end");
}

void pl_say_incident(pl_buffer *out, const struct pl_paths *paths,
                     const struct pl_incident *incident, size_t index, const pl_ranges *senders)
{
    const struct pl_op *op = &incident->deeds.at[index].op;
    switch (incident->kind) {
    case PL_PROBLEM_COLLECTIVE_MISMATCH:
        say_mismatch(out, paths, incident, index);
        break;
    case PL_PROBLEM_TYPE_MISMATCH:
        say_types(out, paths, incident, index);
        break;
    case PL_PROBLEM_POSSIBLE_DEADLOCK:
        say_cycle(out, paths, incident, index);
        return;
    case PL_PROBLEM_MESSAGE_RACE:
        if (index) {
            pl_buffer_printf(out, "sends to rank %d ", op->peer);
            pl_say_tag(out, op->tag);
            return;
        }
        pl_buffer_printf(out, "takes whichever message comes first, from ");
        pl_say_members(out, "rank", senders);
        pl_buffer_printf(out, "; it took rank %d's where rank %d's could have come", op->peer,
                         incident->branch.peer);
        return;
    case PL_PROBLEM_UNRECEIVED_MESSAGE:
        pl_buffer_printf(out, "rank %d never receives its message ", op->peer);
        pl_say_tag(out, op->tag);
        break;
    default:
        say_request(out, op);
    }
    if (incident->count > 1)
        pl_buffer_printf(out, " (%s times)", pl_show_count(incident->count).text);
}
