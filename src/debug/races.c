#include "debug/races.h"

enum {
    /* Each message costs this many steps, and each rank this many words. */
    WIDEST_CLOCK = 1024,
    /* A program that counts in its tags forgets choices after this many. */
    TAG_CLASSES = 1021
};

void pl_races_init(struct pl_races *races, const bool *is_watched, size_t ranks,
                   struct pl_incidents *incidents)
{
    *races = (struct pl_races){incidents, 0, pl_alloc(ranks, sizeof *races->places),
                               pl_alloc(ranks, sizeof(void *)), ranks};
    for (size_t rank = 0; rank < ranks; rank++) {
        bool has_room = races->width < WIDEST_CLOCK;
        races->places[rank] = is_watched[rank] && has_room ? races->width++ : PL_NONE;
        incidents->unwatched_ranks += is_watched[rank] && !has_room;
    }
}

void pl_races_deinit(struct pl_races *races)
{
    for (size_t rank = 0; rank < races->ranks; rank++)
        pl_clock_release(&races->clocks[rank]);
    PL_EACH (choice, races->choices.items) {
        pl_clock_release(&choice->clock);
        PL_RELEASE(choice->ahead);
        PL_RELEASE(choice->held);
    }
    PL_EACH (trails, races->trails)
        PL_RELEASE(trails->all);
    PL_RELEASE(races->trails);
    pl_map_deinit(&races->trail_index);
    PL_RELEASE(races->unsettled);
    free(races->places);
    free(races->clocks);
    PL_POOL_RELEASE(races->choices);
    PL_RELEASE(races->classes);
    pl_map_deinit(&races->class_index);
}

static uint64_t *make_own(const struct pl_races *races, struct pl_vector_clock **clock)
{
    if (*clock && (*clock)->users == 1)
        return (*clock)->at;
    struct pl_vector_clock *own = pl_alloc(1, sizeof *own + races->width * sizeof *own->at);
    if (*clock)
        memcpy(own->at, (*clock)->at, races->width * sizeof *own->at);
    own->users = 1;
    pl_clock_release(clock);
    *clock = own;
    return own->at;
}

void pl_clock_merge(const struct pl_races *races, struct pl_vector_clock **into,
                    struct pl_vector_clock *from)
{
    if (!from || from == *into)
        return;
    bool is_ahead = false;
    bool is_behind = false;
    for (uint32_t i = 0; *into && i < races->width; i++) {
        is_ahead |= (*into)->at[i] > from->at[i];
        is_behind |= (*into)->at[i] < from->at[i];
    }
    if (!is_ahead) {
        from->users++;
        pl_clock_release(into);
        *into = from;
    } else if (is_behind) {
        uint64_t *own = make_own(races, into);
        for (uint32_t i = 0; i < races->width; i++)
            own[i] = PL_MAX(own[i], from->at[i]);
    }
}

static struct pl_choice *choice_at(const struct pl_races *races, uint32_t index)
{
    return &races->choices.items.at[index];
}

static void release_choice(struct pl_races *races, uint32_t *index)
{
    if (*index != PL_NONE && !--choice_at(races, *index)->users) {
        pl_clock_release(&choice_at(races, *index)->clock);
        PL_POOL_GIVE(races->choices, *index);
    }
    *index = PL_NONE;
}

static uint64_t class_key(const struct pl_deed *receive, int32_t peer, int32_t tag)
{
    if (peer != PL_ANY)
        return pl_pair(receive->thread->index, TAG_CLASSES + 1 + (uint32_t)peer % INT32_MAX);
    return pl_pair(receive->thread->index,
                   tag == PL_ANY ? TAG_CLASSES : (uint32_t)tag % TAG_CLASSES);
}

static void add_earlier(struct pl_races *races, struct pl_stake *stake,
                        const struct pl_deed *posted, uint64_t group, int32_t peer, int32_t tag)
{
    for (uint32_t index = pl_map_get(&races->class_index, group, class_key(posted, peer, tag));
         index != PL_NONE; index = races->classes.at[index].next) {
        const struct pl_choice_class *class = &races->classes.at[index];
        for (int i = 0; i < 2 && class->tag == tag && class->latest[i] != PL_NONE; i++) {
            choice_at(races, class->latest[i])->users++;
            PL_PUSH(stake->earlier, class->latest[i]);
        }
    }
}

static void remember(struct pl_races *races, uint32_t choice, uint64_t group)
{
    const struct pl_deed *posted = &choice_at(races, choice)->receive;
    uint64_t key = class_key(posted, posted->op.peer, posted->op.tag);
    uint32_t first = pl_map_get(&races->class_index, group, key);
    uint32_t index = first;
    while (index != PL_NONE && races->classes.at[index].site != posted->site)
        index = races->classes.at[index].next;
    if (index == PL_NONE) {
        index = (uint32_t)races->classes.count;
        PL_PUSH(races->classes,
                (struct pl_choice_class){posted->site, first, posted->op.tag, {PL_NONE, PL_NONE}});
        pl_map_set(&races->class_index, group, key, index);
    }
    struct pl_choice_class *class = &races->classes.at[index];
    if (class->tag != posted->op.tag) {
        release_choice(races, &class->latest[0]);
        release_choice(races, &class->latest[1]);
    } else if (class->latest[0] != PL_NONE &&
               choice_at(races, class->latest[0])->source != choice_at(races, choice)->source) {
        release_choice(races, &class->latest[1]);
        class->latest[1] = class->latest[0];
    } else {
        release_choice(races, &class->latest[0]);
    }
    class->tag = posted->op.tag;
    class->latest[0] = choice;
}

void pl_stake_post(struct pl_races *races, struct pl_stake *stake, const struct pl_deed *posted,
                   uint64_t group, const struct pl_op *message, uint64_t call)
{
    add_earlier(races, stake, posted, group, PL_ANY, message->tag);
    add_earlier(races, stake, posted, group, PL_ANY, PL_ANY);
    add_earlier(races, stake, posted, group, message->peer, PL_ANY);
    if (posted->op.peer != PL_ANY &&
        (posted->op.tag != PL_ANY || !(posted->op.flags & PL_NONBLOCKING)))
        return;
    stake->own = PL_POOL_TAKE(races->choices);
    struct pl_choice *choice = choice_at(races, stake->own);
    *choice = (struct pl_choice){*posted,    .call = call,           .source = message->peer,
                                 .users = 2, .ahead = choice->ahead, .held = choice->held};
    choice->ahead.count = choice->held.count = 0;
    PL_EACH (index, stake->earlier)
        if (!choice_at(races, *index)->epoch)
            PL_PUSH(choice->ahead, *index);
    remember(races, stake->own, group);
}

void pl_stake_hold(struct pl_races *races, struct pl_stake *stake, uint32_t number)
{
    PL_EACH (index, stake->earlier) {
        struct pl_choice *choice = choice_at(races, *index);
        if (choice->taken.thread)
            continue;
        PL_PUSH(choice->held, number);
        stake->obstacles++;
    }
}

static bool is_open(const struct pl_races *races, const struct pl_trail *trail,
                    const struct pl_run_thread *thread)
{
    const struct pl_choice *choice = choice_at(races, trail->choice);
    return choice->receive.thread == thread && choice->call == trail->call && choice->users &&
           !choice->epoch;
}

static void leave_trail(struct pl_races *races, uint32_t index, uint64_t group, int32_t source,
                        uint64_t sent_in)
{
    const struct pl_choice *choice = index == PL_NONE ? NULL : choice_at(races, index);
    if (!choice || choice->epoch || !(choice->receive.op.flags & PL_NONBLOCKING) ||
        choice->receive.op.tag == PL_ANY)
        return;
    struct pl_trails *trails =
        PL_FIND_OR_ADD(races->trails, races->trail_index, group,
                       pl_pair(choice->receive.thread->index, (uint32_t)source));
    if (trails->all.count >= trails->sweep_at) {
        size_t kept = 0;
        PL_EACH (trail, trails->all)
            if (is_open(races, trail, choice->receive.thread))
                trails->all.at[kept++] = *trail;
        trails->all.count = kept;
        trails->sweep_at = 2 * kept + 1;
    }
    PL_PUSH(trails->all, (struct pl_trail){index, choice->call, sent_in});
}

static void follow_trails(struct pl_races *races, struct pl_stake *stake,
                          const struct pl_run_thread *thread, struct pl_trails *trails,
                          uint64_t sent_in)
{
    size_t kept = 0;
    PL_EACH (trail, trails->all) {
        if (!is_open(races, trail, thread))
            continue;
        trails->all.at[kept++] = *trail;
        if (trail->sent_in > sent_in)
            continue;
        choice_at(races, trail->choice)->users++;
        PL_PUSH(stake->earlier, trail->choice);
        if (stake->own != PL_NONE) {
            /* Later receives come to it by way of this one. */
            PL_PUSH(choice_at(races, stake->own)->ahead, trail->choice);
            kept--;
        }
    }
    trails->all.count = kept;
}

void pl_stake_trail(struct pl_races *races, struct pl_stake *stake, const struct pl_deed *posted,
                    uint64_t group, int32_t source, uint64_t sent_in)
{
    if (posted->op.tag == PL_ANY) {
        uint32_t place = pl_map_get(&races->trail_index, group,
                                    pl_pair(posted->thread->index, (uint32_t)source));
        if (place != PL_NONE)
            follow_trails(races, stake, posted->thread, &races->trails.at[place], sent_in);
    } else if (posted->op.flags & PL_NONBLOCKING) {
        leave_trail(races, stake->own, group, source, sent_in);
        PL_EACH (index, stake->earlier)
            leave_trail(races, *index, group, source, sent_in);
    }
}

void pl_stake_match(struct pl_races *races, const struct pl_stake *stake,
                    const struct pl_deed *send, struct pl_vector_clock *sent,
                    struct pl_vector_clock **clock)
{
    pl_clock_merge(races, clock, sent);
    PL_EACH (index, stake->earlier)
        pl_clock_merge(races, clock, choice_at(races, *index)->clock);
    if (stake->own == PL_NONE)
        return;
    struct pl_choice *choice = choice_at(races, stake->own);
    choice->taken = *send;
    if (choice->receive.op.flags & PL_NONBLOCKING && !choice->epoch)
        pl_clock_merge(races, &choice->clock, *clock);
}

static bool follows(const struct pl_races *races, const struct pl_vector_clock *clock,
                    const struct pl_choice *choice)
{
    return clock && choice->epoch &&
           choice->epoch <= clock->at[races->places[pl_rank_of(&choice->receive)]];
}

/* Whether a still earlier request, which is open until after the choice, would take the message. */
static bool is_screened(const struct pl_races *races, const struct pl_stake *stake,
                        const struct pl_choice *choice)
{
    PL_EACH (index, stake->earlier) {
        const struct pl_choice *other = choice_at(races, *index);
        if (other->call < choice->call && follows(races, other->clock, choice))
            return true;
    }
    return false;
}

void pl_stake_contest(struct pl_races *races, const struct pl_stake *stake,
                      const struct pl_deed *send, const struct pl_vector_clock *sent)
{
    bool has_requests = false;
    PL_EACH (index, stake->earlier)
        has_requests |= choice_at(races, *index)->clock != NULL;
    PL_EACH (index, stake->earlier) {
        const struct pl_choice *choice = choice_at(races, *index);
        if (choice->source == pl_rank_of(send) || follows(races, sent, choice) ||
            (has_requests && is_screened(races, stake, choice)))
            continue;
        const struct pl_deed deeds[] = {choice->receive, choice->taken, *send};
        struct pl_incident *incident =
            pl_add_incident(races->incidents, PL_PROBLEM_MESSAGE_RACE, deeds, PL_COUNT(deeds));
        if (!incident)
            continue;
        incident->deeds.at[0].op.peer = choice->source;
        incident->branch =
            (struct pl_branch){choice->receive.thread, choice->call, pl_rank_of(send)};
    }
}

void pl_contest_leftover(struct pl_races *races, const struct pl_run_thread *receiver,
                         uint64_t group, const struct pl_deed *send,
                         const struct pl_vector_clock *sent)
{
    struct pl_stake stake = {PL_NONE};
    pl_stake_post(races, &stake, &(struct pl_deed){receiver}, group,
                  &(struct pl_op){.peer = pl_rank_of(send), .tag = send->op.tag}, 0);
    pl_stake_contest(races, &stake, send, sent);
    pl_stake_drop(races, &stake);
    PL_RELEASE(stake.earlier);
}

static void settle(struct pl_races *races, uint32_t first)
{
    if (first == PL_NONE || choice_at(races, first)->epoch)
        return;
    int32_t rank = pl_rank_of(&choice_at(races, first)->receive);
    uint64_t epoch = ++make_own(races, &races->clocks[rank])[races->places[rank]];
    choice_at(races, first)->epoch = epoch;
    PL_PUSH(races->unsettled, first);
    while (races->unsettled.count) {
        const struct pl_choice *choice =
            choice_at(races, races->unsettled.at[--races->unsettled.count]);
        PL_EACH (index, choice->ahead) {
            struct pl_choice *other = choice_at(races, *index);
            if (other->epoch || other->receive.thread != choice->receive.thread ||
                other->call > choice->call)
                continue;
            other->epoch = epoch;
            PL_PUSH(races->unsettled, *index);
        }
    }
}

void pl_stake_settle(struct pl_races *races, const struct pl_stake *stake)
{
    PL_EACH (index, stake->earlier)
        settle(races, *index);
    settle(races, stake->own);
}

void pl_stake_drop(struct pl_races *races, struct pl_stake *stake)
{
    PL_EACH (index, stake->earlier)
        release_choice(races, index);
    stake->earlier.count = 0;
    release_choice(races, &stake->own);
}
