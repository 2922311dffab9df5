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
    if (*index != PL_NONE && !--choice_at(races, *index)->users)
        PL_POOL_GIVE(races->choices, *index);
    *index = PL_NONE;
}

static uint64_t class_key(const struct pl_deed *receive, int32_t tag)
{
    return pl_pair(receive->thread->index,
                   tag == PL_ANY ? TAG_CLASSES : (uint32_t)tag % TAG_CLASSES);
}

static void add_earlier(struct pl_races *races, struct pl_stake *stake,
                        const struct pl_deed *posted, uint64_t group, int32_t tag)
{
    for (uint32_t index = pl_map_get(&races->class_index, group, class_key(posted, tag));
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
    uint64_t key = class_key(posted, posted->op.tag);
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
    if (posted->op.code == PL_OP_RECEIVE) {
        add_earlier(races, stake, posted, group, message->tag);
        add_earlier(races, stake, posted, group, PL_ANY);
    }
    if (posted->op.peer != PL_ANY)
        return;
    stake->own = PL_POOL_TAKE(races->choices);
    *choice_at(races, stake->own) =
        (struct pl_choice){*posted, .call = call, .source = message->peer, .users = 2};
    remember(races, stake->own, group);
}

void pl_stake_match(struct pl_races *races, const struct pl_stake *stake,
                    const struct pl_deed *send, const struct pl_vector_clock *clock)
{
    if (stake->own != PL_NONE)
        choice_at(races, stake->own)->taken = *send;
    PL_EACH (index, stake->earlier) {
        const struct pl_choice *choice = choice_at(races, *index);
        uint64_t known = clock ? clock->at[races->places[pl_rank_of(&choice->receive)]] : 0;
        if (choice->source == pl_rank_of(send) || (choice->epoch && choice->epoch <= known))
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

static void settle(struct pl_races *races, uint32_t index)
{
    struct pl_choice *choice = index == PL_NONE ? NULL : choice_at(races, index);
    if (!choice || choice->epoch)
        return;
    int32_t rank = pl_rank_of(&choice->receive);
    choice->epoch = ++make_own(races, &races->clocks[rank])[races->places[rank]];
}

/* An earlier receive that fits a message would have taken it, had it not had one already. */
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
