/* Matches collectives: the n-th that each member of a group enters is the same one. */
#include "graph/matcher.h"

static void settle(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *member = pl_pending_at(matcher, index);
    pl_set_edge(matcher, &member->completion, 0, &member->results[0]);
    pl_set_edge(matcher, &member->completion, 1, &member->results[1]);
    PL_POOL_GIVE(matcher->pending, index);
}

void pl_end_member(struct pl_matcher *matcher, uint32_t index)
{
    if (pl_pending_at(matcher, index)->matched)
        settle(matcher, index);
}

void pl_take_results(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *member = pl_pending_at(matcher, index);
    /* It may have ended, in a call that never returned, since its stand-in was sent. */
    if (!(member->flags & PL_SYNCHRONOUS))
        member->results[0].flags &= (uint8_t)~PL_EDGE_FIRM;
    member->matched = true;
    if (member->ended)
        settle(matcher, index);
}

struct arrivals {
    const struct pl_pending *latest[2], *root; /* on each side of the group */
    struct pl_source sides[2];                 /* their junctions, once they are needed */
    bool is_joined[2];
    struct pl_source before; /* of all members before the present one */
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

static struct pl_source join_side(struct pl_matcher *matcher, const struct pl_meeting *meeting,
                                  struct arrivals *arrivals, unsigned side)
{
    if (!arrivals->is_joined[side]) {
        arrivals->is_joined[side] = true;
        arrivals->sides[side] = pl_open_junction(matcher);
        PL_EACH (index, meeting->members)
            if (pl_pending_at(matcher, *index)->side == side)
                pl_add_input(matcher, &arrivals->sides[side],
                             &pl_pending_at(matcher, *index)->post);
    }
    return arrivals->sides[side];
}

static struct pl_edge edge_from(struct pl_source source, enum pl_pattern pattern, unsigned flags)
{
    return (struct pl_edge){source, .pattern = (uint8_t)pattern, .flags = (uint8_t)flags};
}

static void find_prefix_edges(struct pl_matcher *matcher, struct arrivals *arrivals,
                              struct pl_pending *member, size_t place, size_t count)
{
    if (place)
        member->results[0] = edge_from(arrivals->before, PL_PATTERN_ALL_TO_ALL, PL_EDGE_FIRM);
    if (!place) {
        arrivals->before = member->post;
    } else if (place + 1 < count) {
        struct pl_source junction = pl_open_junction(matcher);
        pl_add_input(matcher, &junction, &arrivals->before);
        pl_add_input(matcher, &junction, &member->post);
        arrivals->before = junction;
    }
}

/* The first edge is what the operation's meaning demands. The second is what an algorithm may add:
 * data passes through other members, and large data is not buffered. */
static void find_edges(struct pl_matcher *matcher, const struct pl_meeting *meeting,
                       struct arrivals *arrivals, size_t place)
{
    struct pl_pending *member = pl_pending_at(matcher, meeting->members.at[place]);
    struct pl_edge *out = member->results;
    unsigned side = arrivals->latest[!member->side] ? !member->side : member->side;
    const struct pl_pending *latest = arrivals->latest[side] ? arrivals->latest[side] : member;
    const struct pl_pending *root = arrivals->root;
    bool gathers = member->shape == PL_SHAPE_TO_ROOT;
    bool rooted = gathers || member->shape == PL_SHAPE_FROM_ROOT;
    out[0] = out[1] = (struct pl_edge){0};
    if (rooted && member->peer == PL_NO_PEER)
        return;
    if (rooted && member == root) {
        out[0] = edge_from(join_side(matcher, meeting, arrivals, side),
                           gathers ? PL_PATTERN_EARLY_ROOT : PL_PATTERN_LATE_RECEIVER,
                           gathers ? PL_EDGE_FIRM : PL_EDGE_OPTIONAL);
    } else if (rooted) {
        if (root)
            out[0] = edge_from(root->post, PL_PATTERN_LATE_ROOT,
                               gathers ? PL_EDGE_OPTIONAL : PL_EDGE_FIRM);
        if (latest != root && latest != member)
            out[1] = edge_from(latest->post, PL_PATTERN_LATE_SENDER, PL_EDGE_OPTIONAL);
    } else if (member->shape == PL_SHAPE_PREFIX) {
        find_prefix_edges(matcher, arrivals, member, place, meeting->members.count);
        if (latest != member)
            out[1] = edge_from(latest->post, PL_PATTERN_LATE_RECEIVER, PL_EDGE_OPTIONAL);
    } else {
        bool barrier = member->shape == PL_SHAPE_BARRIER;
        out[0] = edge_from(join_side(matcher, meeting, arrivals, side),
                           member->flags & PL_EPOCH ? PL_PATTERN_EPOCH
                           : barrier                ? PL_PATTERN_BARRIER
                                                    : PL_PATTERN_ALL_TO_ALL,
                           PL_EDGE_FIRM);
    }
}

/* The latest member alone would tie two clocks in one direction only. Every member is tied both
 * ways to one of them, which keeps the pairs linear in number. */
static void report_order(struct pl_matcher *matcher, const struct pl_meeting *meeting,
                         const struct arrivals *arrivals)
{
    const struct pl_pending *anchor = pl_pending_at(matcher, meeting->members.at[0]);
    if (arrivals->latest[1] || anchor->shape > PL_SHAPE_ALL_TO_ALL)
        return;
    PL_EACH (index, meeting->members) {
        const struct pl_pending *pair[] = {anchor, pl_pending_at(matcher, *index)};
        for (int late = 0; late < 2; late++) {
            const struct pl_source *post = &pair[!late]->post;
            const struct pl_completion *done = &pair[late]->completion;
            if ((pair[late]->flags & (PL_SYNCHRONOUS | PL_NONBLOCKING)) == PL_SYNCHRONOUS)
                pl_orders_note(&matcher->orders, matcher->run,
                               (struct pl_ordered_pair){{post->thread, done->call.thread},
                                                        {post->start, done->end}});
        }
    }
}

static int by_own_index(const void *left, const void *right, void *matcher)
{
    const struct pl_pending *a = pl_pending_at(matcher, *(const uint32_t *)left);
    const struct pl_pending *b = pl_pending_at(matcher, *(const uint32_t *)right);
    return PL_COMPARE(pl_pair(a->own_index, a->rank), pl_pair(b->own_index, b->rank));
}

static void hold(struct pl_matcher *matcher, struct pl_meeting *meeting)
{
    qsort_r(meeting->members.at, meeting->members.count, sizeof(uint32_t), by_own_index, matcher);
    struct arrivals arrivals = survey(matcher, meeting);
    if (matcher->orders.watch)
        report_order(matcher, meeting, &arrivals);
    for (size_t place = 0; place < meeting->members.count; place++)
        find_edges(matcher, meeting, &arrivals, place);
    PL_EACH (index, meeting->members) {
        const struct pl_pending *member = pl_pending_at(matcher, *index);
        if (member->home == matcher->team->own) {
            pl_take_results(matcher, *index);
        } else {
            pl_write_letter(matcher, member->home, PL_LETTER_RESULTS, member->home_index,
                            member->results, sizeof member->results);
            PL_POOL_GIVE(matcher->pending, *index);
        }
    }
    meeting->members.count = 0;
}

void pl_seat_member(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *member = pl_pending_at(matcher, index);
    uint32_t found = pl_map_get(&matcher->meeting_index, member->group, member->turn);
    if (found == PL_NONE) {
        found = PL_POOL_TAKE(matcher->meetings);
        pl_map_set(&matcher->meeting_index, member->group, member->turn, found);
    }
    struct pl_meeting *meeting = &matcher->meetings.items.at[found];
    PL_PUSH(meeting->members, index);
    if (meeting->members.count >= member->expected) {
        pl_map_take(&matcher->meeting_index, member->group, member->turn);
        hold(matcher, meeting);
        PL_POOL_GIVE(matcher->meetings, found);
    }
}

void pl_post_member(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *member = pl_pending_at(matcher, index);
    uint32_t host = (uint32_t)(pl_hash(member->group, member->turn) >> 32) % matcher->team->size;
    if (host == matcher->team->own)
        pl_seat_member(matcher, index);
    else
        pl_write_letter(matcher, host, PL_LETTER_MEMBER, 0, member,
                        offsetof(struct pl_pending, order));
}

uint64_t pl_count_unmatched_meetings(const struct pl_matcher *matcher)
{
    for (uint32_t rank = 0; rank < matcher->run->size; rank++)
        if (matcher->rank_is_cut[rank])
            return 0;
    return matcher->meeting_index.count;
}
