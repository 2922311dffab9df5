/* Pairs sends with receives.
 *
 * Messages do not overtake: in a channel (group, sender, receiver, tag), the n-th send goes to the
 * n-th receive that was posted and ended up there. Where a receive ends up is known only when it
 * ends, because of wildcards and cancels. So it takes its place in the channel once every earlier
 * receive that could have taken the same message has taken its own. Likewise a send takes its
 * place once it, and every send before it, can no longer be cancelled. */
#include "graph/matcher.h"

struct key {
    uint64_t first, second;
};

static struct key key_of(uint64_t group, int32_t tag, int32_t sender, int32_t receiver)
{
    return (struct key){group + (uint32_t)tag * PL_GOLDEN_RATIO,
                        pl_pair((uint32_t)sender, (uint32_t)receiver)};
}

static uint32_t first_in(const struct pl_matcher *matcher, const struct pl_map *map, struct key key)
{
    uint32_t queue = pl_map_get(map, key.first, key.second);
    return queue == PL_NONE ? PL_NONE : matcher->queues.items.at[queue].first;
}

static void enqueue(struct pl_matcher *matcher, struct pl_map *map, struct key key, uint32_t index)
{
    pl_pending_at(matcher, index)->next = PL_NONE;
    uint32_t queue = pl_map_get(map, key.first, key.second);
    if (queue == PL_NONE) {
        queue = PL_POOL_TAKE(matcher->queues);
        pl_map_set(map, key.first, key.second, queue);
        matcher->queues.items.at[queue].first = index;
    } else {
        pl_pending_at(matcher, matcher->queues.items.at[queue].last)->next = index;
    }
    matcher->queues.items.at[queue].last = index;
}

/* Removes the first of a queue, and returns the next. */
static uint32_t dequeue(struct pl_matcher *matcher, struct pl_map *map, struct key key,
                        uint32_t first)
{
    uint32_t next = pl_pending_at(matcher, first)->next;
    if (next == PL_NONE)
        PL_POOL_GIVE(matcher->queues, pl_map_take(map, key.first, key.second));
    else
        matcher->queues.items.at[pl_map_get(map, key.first, key.second)].first = next;
    return next;
}

static void release(struct pl_matcher *matcher, uint32_t index)
{
    pl_pending_at(matcher, index)->queued = false;
    PL_POOL_GIVE(matcher->pending, index);
}

/* The first of a queue of posted receives that was not cancelled, or PL_NONE. */
static uint32_t first_alive(struct pl_matcher *matcher, struct key key)
{
    uint32_t index = first_in(matcher, &matcher->posted, key);
    while (index != PL_NONE && pl_pending_at(matcher, index)->dead) {
        uint32_t dead = index;
        index = dequeue(matcher, &matcher->posted, key, dead);
        matcher->wildcards_posted -= pl_pending_at(matcher, dead)->posted_peer == PL_ANY ||
                                     pl_pending_at(matcher, dead)->posted_tag == PL_ANY;
        release(matcher, dead);
    }
    return index;
}

/* Channels */

/* A send that blocks waits for its receive to be posted. Without a progress thread it may then wait
 * on, until the receiver next enters the library: if it outlasted a stretch of the receiver's work,
 * and ended soon after, that was the case. */
static void settle_send(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *send = pl_pending_at(matcher, index);
    const struct pl_completion *done = &send->completion;
    const struct pl_receipt *receipt = &send->receipt;
    struct pl_edge edge = {receipt->post, .pattern = PL_PATTERN_LATE_RECEIVER,
                           .flags = send->flags & PL_SYNCHRONOUS ? PL_EDGE_FIRM : PL_EDGE_OPTIONAL};
    int64_t back = receipt->completion.start;
    int64_t away = PL_MAX(receipt->previous_end, done->call.start);
    if (back > edge.source.start && back < done->end && back - away > done->end - back) {
        edge.source = receipt->completion;
        edge.flags = PL_EDGE_OPTIONAL;
    }
    if (!(send->flags & PL_BUFFERED) && !send->stands_for) {
        pl_set_edge(matcher, done, 0, &edge);
        if (done->edges[0] && receipt->post.start > done->end && !send->has_no_end)
            matcher->largest_eager = PL_MAX(matcher->largest_eager, send->bytes);
    }
    release(matcher, index);
}

void pl_take_receipt(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *send = pl_pending_at(matcher, index);
    send->matched = true;
    if (send->ended)
        settle_send(matcher, index);
}

static void pair_up(struct pl_matcher *matcher, uint32_t send_index, uint32_t receive_index)
{
    struct pl_pending *send = pl_pending_at(matcher, send_index);
    const struct pl_pending *receive = pl_pending_at(matcher, receive_index);
    const struct pl_completion *done = &receive->completion;
    struct pl_edge edge = {send->post, .pattern = PL_PATTERN_LATE_SENDER, .flags = PL_EDGE_FIRM};
    if (receive->stands_for) {
        edge.pattern = receive->stands_for;
        edge.flags = receive->flags & PL_SYNCHRONOUS ? PL_EDGE_FIRM : 0;
    }
    pl_set_edge(matcher, done, 0, &edge);
    if (receive->role == PL_ROLE_RECEIVE && send->home == PL_NONE) {
        release(matcher, send_index);
    } else if (receive->role == PL_ROLE_RECEIVE) {
        send->receipt = (struct pl_receipt){
            receive->post, done->edges[0] ? done->call : receive->post, done->previous_end};
        if (send->home == matcher->team->own) {
            pl_take_receipt(matcher, send_index);
        } else {
            pl_write_letter(matcher, send->home, PL_LETTER_RECEIPT, send->home_index,
                            &send->receipt, sizeof send->receipt);
            release(matcher, send_index);
        }
    }
    release(matcher, receive_index);
}

static struct key channel_of(const struct pl_pending *send)
{
    return key_of(send->group, send->tag, (int32_t)send->rank, send->peer);
}

void pl_deliver_send(struct pl_matcher *matcher, uint32_t index)
{
    struct key key = channel_of(pl_pending_at(matcher, index));
    uint32_t waiting = first_in(matcher, &matcher->channels, key);
    while (waiting != PL_NONE && pl_pending_at(matcher, waiting)->role != PL_ROLE_SEND) {
        uint32_t receive = waiting;
        bool takes_it = pl_pending_at(matcher, receive)->role == PL_ROLE_RECEIVE;
        waiting = dequeue(matcher, &matcher->channels, key, receive);
        pair_up(matcher, index, receive);
        if (takes_it)
            return;
    }
    enqueue(matcher, &matcher->channels, key, index);
}

static void dispatch(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *send = pl_pending_at(matcher, index);
    uint32_t member = (uint32_t)send->peer < matcher->run->size
                          ? matcher->member_of_rank[send->peer] % matcher->team->size
                          : matcher->team->own;
    if (member == matcher->team->own) {
        pl_deliver_send(matcher, index);
        return;
    }
    pl_write_letter(matcher, member, PL_LETTER_SEND, 0, send, offsetof(struct pl_pending, shape));
    if (send->home == PL_NONE)
        release(matcher, index);
}

void pl_post_send(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *send = pl_pending_at(matcher, index);
    struct key key = channel_of(send);
    send->queued =
        send->flags & PL_NONBLOCKING || first_in(matcher, &matcher->held, key) != PL_NONE;
    if (send->queued)
        enqueue(matcher, &matcher->held, key, index);
    else
        dispatch(matcher, index);
}

static void deliver_ended(struct pl_matcher *matcher, struct key key)
{
    uint32_t next = first_in(matcher, &matcher->held, key);
    while (next != PL_NONE && pl_pending_at(matcher, next)->ended) {
        uint32_t index = next;
        next = dequeue(matcher, &matcher->held, key, index);
        pl_pending_at(matcher, index)->queued = false;
        if (pl_pending_at(matcher, index)->dead)
            release(matcher, index);
        else
            dispatch(matcher, index);
    }
}

void pl_end_send(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *send = pl_pending_at(matcher, index);
    if (send->queued)
        deliver_ended(matcher, channel_of(send));
    else if (send->matched)
        settle_send(matcher, index);
}

static void enter_channel(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *receive = pl_pending_at(matcher, index);
    struct key key = key_of(receive->group, receive->tag, receive->peer, (int32_t)receive->rank);
    uint32_t send = first_in(matcher, &matcher->channels, key);
    if (send == PL_NONE || pl_pending_at(matcher, send)->role != PL_ROLE_SEND) {
        enqueue(matcher, &matcher->channels, key, index);
        return;
    }
    if (receive->role == PL_ROLE_RECEIVE)
        dequeue(matcher, &matcher->channels, key, send);
    pair_up(matcher, send, index);
}

/* The order of receives */

static struct key posted_key(const struct pl_pending *receive, int32_t peer, int32_t tag)
{
    return key_of(receive->group, tag, peer, (int32_t)receive->rank);
}

static bool is_wildcard(const struct pl_pending *receive)
{
    return receive->posted_peer == PL_ANY || receive->posted_tag == PL_ANY;
}

void pl_post_receive(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *receive = pl_pending_at(matcher, index);
    receive->order = ++matcher->receives_posted;
    receive->posted_peer = receive->peer;
    receive->posted_tag = receive->tag;
    receive->blocked = PL_NONE;
    /* One that ends in the same call is queued then, and only if others are. */
    receive->queued = receive->flags & PL_NONBLOCKING;
    if (receive->queued) {
        matcher->wildcards_posted += is_wildcard(receive);
        enqueue(matcher, &matcher->posted, posted_key(receive, receive->peer, receive->tag), index);
    }
}

/* An earlier receive, not placed yet, that could have taken this one's message; or PL_NONE. */
static uint32_t find_blocker(struct pl_matcher *matcher, uint32_t index)
{
    const struct pl_pending *receive = pl_pending_at(matcher, index);
    int patterns = matcher->wildcards_posted && !receive->stands_for ? 4 : 1;
    for (int pattern = 0; pattern < patterns && matcher->posted.count; pattern++) {
        struct key key = posted_key(receive, pattern & 1 ? PL_ANY : receive->peer,
                                    pattern & 2 ? PL_ANY : receive->tag);
        uint32_t first = first_alive(matcher, key);
        if (first != PL_NONE && pl_pending_at(matcher, first)->order < receive->order)
            return first;
    }
    return PL_NONE;
}

static void unblock(struct pl_matcher *matcher, struct pl_pending *blocker)
{
    for (uint32_t next = blocker->blocked; next != PL_NONE;
         next = pl_pending_at(matcher, next)->next_blocked)
        PL_PUSH(matcher->to_retry, next);
    blocker->blocked = PL_NONE;
}

static void block(struct pl_matcher *matcher, uint32_t index, uint32_t blocker)
{
    struct pl_pending *receive = pl_pending_at(matcher, index);
    struct key own = posted_key(receive, receive->posted_peer, receive->posted_tag);
    if (!receive->queued) {
        receive->queued = true;
        matcher->wildcards_posted += is_wildcard(receive);
        enqueue(matcher, &matcher->posted, own, index);
    }
    if (first_in(matcher, &matcher->posted, own) != index)
        return; /* it is retried when it comes first there */
    receive->next_blocked = pl_pending_at(matcher, blocker)->blocked;
    pl_pending_at(matcher, blocker)->blocked = index;
}

/* Retries whichever receive is now the first of the queue. */
static void wake_first(struct pl_matcher *matcher, struct key key)
{
    uint32_t first = first_alive(matcher, key);
    if (first != PL_NONE && pl_pending_at(matcher, first)->ended)
        PL_PUSH(matcher->to_retry, first);
}

static void try_to_place(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *receive = pl_pending_at(matcher, index);
    struct key own = posted_key(receive, receive->posted_peer, receive->posted_tag);
    if (receive->queued && first_alive(matcher, own) != index)
        return; /* it is retried when it comes first there */
    uint32_t blocker = find_blocker(matcher, index);
    if (blocker != PL_NONE) {
        block(matcher, index, blocker);
        return;
    }
    if (receive->queued) {
        receive->queued = false;
        matcher->wildcards_posted -= is_wildcard(receive);
        if (dequeue(matcher, &matcher->posted, own, index) != PL_NONE)
            wake_first(matcher, own);
    }
    unblock(matcher, receive);
    enter_channel(matcher, index);
}

void pl_end_receive(struct pl_matcher *matcher, uint32_t index)
{
    struct pl_pending *receive = pl_pending_at(matcher, index);
    /* What a wildcard took is unknown if its end was not seen. */
    receive->dead |= receive->peer < 0 || receive->tag == PL_ANY;
    struct key own = posted_key(receive, receive->posted_peer, receive->posted_tag);
    if (!receive->dead) {
        try_to_place(matcher, index);
    } else if (!receive->queued) {
        release(matcher, index);
    } else if (first_in(matcher, &matcher->posted, own) == index) {
        unblock(matcher, receive);
        wake_first(matcher, own);
    }
    while (matcher->to_retry.count)
        try_to_place(matcher, matcher->to_retry.at[--matcher->to_retry.count]);
}

static uint64_t count_unmatched(const struct pl_matcher *matcher, uint32_t index)
{
    uint64_t count = 0;
    for (; index != PL_NONE; index = pl_pending_at(matcher, index)->next) {
        const struct pl_pending *left = pl_pending_at(matcher, index);
        bool happened =
            left->role == PL_ROLE_SEND || (left->role == PL_ROLE_RECEIVE && left->matched);
        bool partner_is_cut =
            (uint32_t)left->peer < matcher->run->size && matcher->rank_is_cut[left->peer];
        count += happened && !partner_is_cut && !left->stands_for;
    }
    return count;
}

void pl_end_open_messages(struct pl_matcher *matcher)
{
    for (uint32_t index = 0; index < matcher->pending.items.count; index++) {
        struct pl_pending *left = pl_pending_at(matcher, index);
        if (left->queued && !left->ended) {
            left->ended = true;
            (left->role == PL_ROLE_SEND ? pl_end_send : pl_end_receive)(matcher, index);
        }
    }
}

uint64_t pl_count_unmatched_messages(const struct pl_matcher *matcher)
{
    uint64_t count = 0;
    for (size_t i = 0; i < matcher->channels.capacity; i++)
        if (matcher->channels.entries[i].used)
            count += count_unmatched(
                matcher, matcher->queues.items.at[matcher->channels.entries[i].index].first);
    return count;
}
