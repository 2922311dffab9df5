#include "record/poll.h"

enum {
    BRIEF_POLLS_FOR_ESTIMATE = 4,
    LONG_POLL_TICKS = 25000, /* such a poll moved data or lost the core, and stands for itself */
};

/* A loop that only polls ends in a success. One that is often given up has work in it. */
static void note_ending(struct pl_site *site, bool is_given_up)
{
    site->giving_up = (uint16_t)(is_given_up ? PL_MIN(site->giving_up + 2, 2 * PL_GIVES_UP_OFTEN)
                                             : PL_MAX(site->giving_up - 1, 0));
}

static void end_runs(struct pl_thread *thread, bool are_given_up)
{
    struct pl_thread_mark *mark = &thread->ring.slot->mark;
    if (mark->poll_sites) {
        uint8_t *out = pl_ring_reserve(&thread->ring);
        pl_ring_commit(&thread->ring,
                       pl_put_polls(out, mark->polls, mark->poll_sites, thread->time));
        /* The new record has already voided the mark. It is emptied before it counts again. */
        mark->poll_sites = 0;
        atomic_thread_fence(memory_order_release);
        mark->poll_records++;
    }
    for (size_t i = 0; i < PL_MAX_POLL_SITES && thread->polling.sites[i]; i++) {
        note_ending(thread->polling.sites[i], are_given_up);
        thread->polling.sites[i]->polls = NULL;
        thread->polling.sites[i]->untimed_polls_left = 0;
        thread->polling.sites[i] = NULL;
    }
    thread->polling.previous_untimed = NULL;
    thread->attention = thread->cpu.next_look;
}

void pl_flush_polls(struct pl_thread *thread)
{
    end_runs(thread, true);
}

void pl_make_way_for_poll(struct pl_thread *thread, const struct pl_site *site)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    end_runs(thread, !site->polls);
    pl_ring_reserve(&thread->ring);
}

uint64_t pl_look_before_poll(struct pl_thread *thread, uint64_t start)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_thread_goes_on(thread);
    struct pl_time_off off = pl_cpu_watch_look(&thread->cpu, false);
    /* If the core was lost somewhere in a dense round of poll and work, each gets its share. */
    const struct pl_poll_state *polling = &thread->polling;
    struct pl_polls *polls = polling->previous_untimed;
    if (polls && off.switched_out &&
        start - polling->previous_start < off.switched_out + 4 * (uint64_t)LONG_POLL_TICKS) {
        uint64_t each = pl_scale(polls->brief_ticks, 1, polls->brief);
        uint64_t inside = pl_scale(off.switched_out, PL_MIN(each, polling->previous_period),
                                   polling->previous_period);
        polls->timed_ticks += inside;
        polls->off_cpu_ticks += inside;
        off.switched_out -= inside;
    }
    pl_write_time_off(thread, &off);
    return off.now;
}

static void open_run(struct pl_thread *thread, struct pl_site *site, uint64_t start)
{
    if (thread->polling.sites[PL_MAX_POLL_SITES - 1])
        pl_make_way_for_poll(thread, site);
    struct pl_thread_mark *mark = &thread->ring.slot->mark;
    size_t place = 0;
    while (thread->polling.sites[place])
        place++;
    thread->polling.sites[place] = site;
    site->polls = &mark->polls[place];
    *site->polls =
        (struct pl_polls){.site = site->id, .first_start = start, .min_ticks = UINT64_MAX};
    atomic_thread_fence(memory_order_release);
    mark->poll_sites = place + 1;
    thread->attention = 0;
}

PL_COLD static uint64_t look_after_poll(struct pl_thread *thread, struct pl_polls *polls)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_time_off off = pl_cpu_watch_look(&thread->cpu, false);
    polls->off_cpu_ticks += off.asleep + off.switched_out;
    return off.now;
}

void pl_count_timed_poll(struct pl_thread *thread, struct pl_site *site, uint64_t start,
                         uint64_t end)
{
    if (!site->polls)
        open_run(thread, site, start);
    struct pl_polls *polls = site->polls;
    bool dense = start - thread->polling.previous_start <= PL_DENSE_POLL_TICKS;
    if (end >= thread->cpu.next_look)
        end = look_after_poll(thread, polls);
    uint64_t ticks = pl_excess(end, start) + pl_recorder.poll_margin;
    polls->count++;
    polls->last_start = start;
    polls->last_end = end;
    polls->timed++;
    polls->timed_ticks += ticks;
    polls->min_ticks = PL_MIN(polls->min_ticks, ticks);
    polls->max_ticks = PL_MAX(polls->max_ticks, ticks);
    if (dense && !site->untimed_polls_left && !thread->sampled_in_call && ticks < LONG_POLL_TICKS) {
        polls->brief++;
        polls->brief_ticks += ticks;
        if (polls->brief >= BRIEF_POLLS_FOR_ESTIMATE)
            site->untimed_polls_left = PL_POLL_STRIDE - 1;
    }
    thread->sampled_in_call = false;
    thread->polling.previous_untimed = NULL;
}
