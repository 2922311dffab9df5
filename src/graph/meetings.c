/* Matches collectives: the n-th that each member of a group enters is the same one. */
#include "graph/matcher.h"

static void settle(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *member = pl_pending_at(matcher, index);
    pl_set_edge(matcher, &member->completion, 0, member->results[0]);
    pl_set_edge(matcher, &member->completion, 1, member->results[1]);
    PL_POOL_GIVE(matcher->pending, index);
}

void pl_end_member(struct pl_matcher *matcher, uint32_t index)
{
    if (pl_pending_at(matcher, index)->matched)
        settle(matcher, index);
}

/* Who entered last, on each side of the group, and the root. */
struct arrivals {
    const struct pl_pending *latest[2], *root;
};

static struct arrivals survey(const struct pl_matcher *matcher, const struct pl_meeting *meeting)
{
    struct arrivals arrivals = {0};
    PL_EACH (index, meeting->members) {
        const struct pl_pending *member = pl_pending_at(matcher, *index);
        const struct pl_pending **latest = &arrivals.latest[member->side];
        if (!*latest || member->post.start > (*latest)->post.start)
            *latest = member;
        if (member->peer == (int32_t)member->rank)
            arrivals.root = member;
    }
    return arrivals;
}

static struct pl_edge edge_from(const struct pl_pending *source, const struct pl_pending *member,
                                enum pl_pattern pattern, bool firm)
{
    if (!source || source == member)
        return (struct pl_edge){0};
    return (struct pl_edge){source->post, (uint8_t)pattern, firm};
}

/* The first edge is what the operation's meaning demands. The second is what an algorithm may add:
 * data passes through other members, and large data is not buffered. */
static void find_edges(const struct pl_pending *member, const struct arrivals *arrivals,
                       const struct pl_pending *latest_before, struct pl_edge *out)
{
    const struct pl_pending *across = arrivals->latest[!member->side];
    const struct pl_pending *latest = across ? across : arrivals->latest[member->side];
    const struct pl_pending *root = arrivals->root;
    bool firm = member->flags & PL_SYNCHRONOUS;
    bool rooted = member->shape == PL_SHAPE_FROM_ROOT || member->shape == PL_SHAPE_TO_ROOT;
    if (rooted && member->peer == PL_NO_PEER)
        return;
    if (rooted && member == root) {
        out[0] = member->shape == PL_SHAPE_TO_ROOT
                     ? edge_from(latest, member, PL_PATTERN_EARLY_ROOT, firm)
                     : edge_from(latest, member, PL_PATTERN_LATE_RECEIVER, false);
    } else if (rooted) {
        out[0] = edge_from(root, member, PL_PATTERN_LATE_ROOT, firm);
        if (latest != root)
            out[1] = edge_from(latest, member, PL_PATTERN_LATE_SENDER, false);
    } else if (member->shape == PL_SHAPE_PREFIX) {
        out[0] = edge_from(latest_before, member, PL_PATTERN_ALL_TO_ALL, firm);
        out[1] = edge_from(latest, member, PL_PATTERN_LATE_RECEIVER, false);
    } else {
        bool barrier = member->shape == PL_SHAPE_BARRIER;
        out[0] =
            edge_from(latest, member, barrier ? PL_PATTERN_BARRIER : PL_PATTERN_ALL_TO_ALL, firm);
    }
}

/* The latest member alone would tie two clocks in one direction only. Every member is tied both
 * ways to one of them, which keeps the pairs linear in number. */
static void report_order(const struct pl_matcher *matcher, const struct pl_meeting *meeting,
                         const struct arrivals *arrivals)
{
    const struct pl_pending *anchor = pl_pending_at(matcher, meeting->members.at[0]);
    if (arrivals->latest[1] || anchor->shape > PL_SHAPE_ALL_TO_ALL)
        return;
    PL_EACH (index, meeting->members) {
        const struct pl_pending *pair[] = {anchor, pl_pending_at(matcher, *index)};
        for (int late = 0; late < 2; late++)
            if (pair[late]->completion.edges[0] && pair[late]->flags & PL_SYNCHRONOUS)
                matcher->observer->precedes(
                    matcher->observer->context, pair[!late]->post.thread, pair[!late]->post.start,
                    pair[late]->completion.call.thread, pair[late]->completion.end);
    }
}

static int by_own_index(const void *a, const void *b, void *matcher)
{
    return PL_COMPARE(pl_pending_at(matcher, *(const uint32_t *)a)->own_index,
                      pl_pending_at(matcher, *(const uint32_t *)b)->own_index);
}

static void hold(struct pl_matcher *matcher, struct pl_meeting *meeting)
{
    if (matcher->observer ||
        pl_pending_at(matcher, meeting->members.at[0])->shape == PL_SHAPE_PREFIX)
        qsort_r(meeting->members.at, meeting->members.count, sizeof(uint32_t), by_own_index,
                matcher);
    struct arrivals arrivals = survey(matcher, meeting);
    if (matcher->observer)
        report_order(matcher, meeting, &arrivals);
    const struct pl_pending *latest_before = NULL;
    PL_EACH (index, meeting->members) {
        struct pl_pending *member = pl_pending_at(matcher, *index);
        member->results[0] = member->results[1] = (struct pl_edge){0};
        member->matched = true;
        find_edges(member, &arrivals, latest_before, member->results);
        if (!latest_before || member->post.start > latest_before->post.start)
            latest_before = member;
    }
    PL_EACH (index, meeting->members)
        if (pl_pending_at(matcher, *index)->ended)
            settle(matcher, *index);
    meeting->members.count = 0;
}

void pl_post_member(struct pl_matcher *matcher, uint32_t index, uint64_t turn, uint32_t expected)
{
    uint64_t group = pl_pending_at(matcher, index)->group;
    uint32_t found = pl_map_get(&matcher->meeting_index, group, turn);
    if (found == PL_NONE) {
        found = PL_POOL_TAKE(matcher->meetings);
        pl_map_set(&matcher->meeting_index, group, turn, found);
    }
    struct pl_meeting *meeting = &matcher->meetings.items.at[found];
    PL_PUSH(meeting->members, index);
    if (meeting->members.count >= expected) {
        hold(matcher, meeting);
        pl_map_take(&matcher->meeting_index, group, turn);
        PL_POOL_GIVE(matcher->meetings, found);
    }
}

void pl_finish_meetings(struct pl_matcher *matcher)
{
    bool any_cut = false;
    for (uint32_t rank = 0; rank < matcher->run->size; rank++)
        any_cut |= matcher->rank_is_cut[rank];
    PL_EACH (meeting, matcher->meetings.items) {
        matcher->unmatched_collectives += meeting->members.count && !any_cut;
        PL_RELEASE(meeting->members);
    }
}
