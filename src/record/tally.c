#include "record/tally.h"

#include "record/context.h"

enum {
    FREE_WALKS = 256, /* each sample earns one more */
    SAMPLES_BETWEEN_RECORDS = 16,
};

struct pl_site *pl_find_tally_site(struct pl_thread *thread, const struct pl_call_type *type,
                                   const void *frame)
{
    static const union {
        struct pl_context context;
        uint64_t words[4];
    } unknown = {.words = {1, 0, 1, 1}};
    _Static_assert(offsetof(struct pl_context, frames) == 3 * sizeof(uint64_t), "one cut frame");

    struct pl_site *site = pl_find_known_site(thread, type, frame);
    if (site)
        return site;
    if (thread->tally.walks >= FREE_WALKS)
        return pl_site_in_context(thread, type, &unknown.context);
    thread->tally.walks++;
    return pl_find_site(thread, type, frame);
}

static void pay(struct pl_thread *thread)
{
    pl_note_pause(thread, PL_PAUSE_MEASURING, thread->tally.unpaid * pl_recorder.tally_cost / 1000);
    thread->tally.unpaid = 0;
}

void pl_flush_tallies(struct pl_thread *thread)
{
    if (!thread->tally.sites)
        return;
    PL_KEEP_ERRNO;
    PL_BUSY;
    for (struct pl_site *site = thread->tally.sites; site; site = site->next_tallied) {
        uint8_t *out = pl_ring_reserve(&thread->ring);
        pl_ring_commit(&thread->ring,
                       site->tallied_file.code
                           ? pl_put_buffered(out, site->id, site->tallied, &site->tallied_file)
                           : pl_put_tally(out, site->id, site->tallied));
        site->tallied = site->tallied_file.bytes = site->tallied_file.extra = 0;
    }
    thread->tally.sites = NULL;
    thread->tally.samples = 0;
    pay(thread);
}

void pl_tally_at_sample(struct pl_thread *thread)
{
    thread->tally.walks -= thread->tally.walks > 0;
    pay(thread);
    if (++thread->tally.samples >= SAMPLES_BETWEEN_RECORDS)
        pl_flush_tallies(thread);
}
