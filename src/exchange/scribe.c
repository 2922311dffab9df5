#include "exchange/scribe.h"

enum {
    BYTES_IN_WRITE = 32 << 10,
    MOST_SITES = 2 * PL_MOST_DRAFT_PATHS /* of a process */
};

static uint64_t since(const struct pl_scribe *scribe, int64_t time)
{
    return (uint64_t)PL_MAX(time - scribe->time, 0);
}

static uint64_t advance(struct pl_scribe *scribe, int64_t time)
{
    uint64_t step = since(scribe, time);
    scribe->time += (int64_t)step;
    return step;
}

static void store_if_many(struct pl_scribe *scribe)
{
    if (scribe->records.count >= BYTES_IN_WRITE)
        pl_store_records(scribe->draft, scribe->stream, &scribe->records);
}

void pl_scribe_begin(struct pl_scribe *scribe, struct pl_draft *draft, uint32_t stream,
                     int64_t time)
{
    *scribe = (struct pl_scribe){draft, stream, PL_NONE, time,
                                 .stack = pl_alloc(1, sizeof *scribe->stack)};
    PL_SCRIBE(scribe, pl_put_mark(out, PL_RECORD_BEGIN, (uint64_t)time + PL_TICKS_AT_START));
}

void pl_scribe_end(struct pl_scribe *scribe, int64_t time)
{
    struct pl_draft *draft = scribe->draft;
    uint64_t last_gap = advance(scribe, time);
    if (scribe->open_site == PL_NONE)
        PL_SCRIBE(scribe, pl_put_mark(out, PL_RECORD_END, last_gap));
    else if (scribe->stream == 1) /* the others may be parked when their process exits */
        draft->was_cut_off = true;
    draft->end = PL_MAX(draft->end, scribe->time);
    pl_store_records(draft, scribe->stream, &scribe->records);
    PL_EACH (site, scribe->sites)
        free(site->ops);
    PL_RELEASE(scribe->sites);
    pl_map_deinit(&scribe->site_index);
    pl_buffer_deinit(&scribe->records);
    free(scribe->stack);
}

static void put_stack(struct pl_scribe *scribe, uint32_t path, struct pl_line at)
{
    uint64_t frames[PL_DEEPEST_DRAFT_PATH];
    size_t depth = pl_frames_of_path(scribe->draft, path, at, frames);
    PL_SCRIBE(scribe, pl_put_stack(out, frames, depth, scribe->stack));
}

uint32_t pl_scribe_site(struct pl_scribe *scribe, struct pl_site_key key, bool needed)
{
    uint64_t first = pl_pair(key.path, key.kind_and_traits);
    uint64_t second = pl_hash(pl_hash((uintptr_t)key.name, (uintptr_t)key.at.file),
                              pl_pair(key.at.number, key.twin));
    uint32_t site = pl_map_get(&scribe->site_index, first, second);
    if (site != PL_NONE)
        return site;
    if (scribe->draft->sites >= MOST_SITES && !needed) {
        scribe->draft->gaps[PL_GAP_CROWDING]++;
        return PL_NONE;
    }
    scribe->draft->sites++;
    pl_map_set(&scribe->site_index, first, second, site = (uint32_t)scribe->sites.count);
    PL_EXTEND(scribe->sites, site + 1);
    PL_SCRIBE(scribe, pl_put_site(out, key.kind_and_traits, key.name));
    put_stack(scribe, key.path, key.at);
    return site;
}

void pl_scribe_enter(struct pl_scribe *scribe, uint32_t site, int64_t time, const struct pl_op *ops,
                     size_t count)
{
    struct pl_scribed_site *last = &scribe->sites.at[scribe->open_site = site];
    size_t first = PL_MIN(count, PL_MAX_OPS);
    bool is_new =
        first != last->op_count || (first && memcmp(ops, last->ops, first * sizeof *ops) != 0);
    PL_SCRIBE(scribe, pl_put_enter(out, site, is_new, advance(scribe, time)));
    if (is_new) {
        PL_SCRIBE(scribe, pl_put_ops(out, ops, first, last->ops, last->op_count));
        if (first > last->op_count)
            last->ops = pl_resize(last->ops, first, sizeof *ops);
        for (last->op_count = 0; last->op_count < first; last->op_count++)
            last->ops[last->op_count] = ops[last->op_count];
    }
    for (; first < count; first += PL_MAX_OPS)
        PL_SCRIBE(scribe, pl_put_ops(pl_put_type(out, PL_RECORD_OPS), ops + first,
                                     PL_MIN(count - first, PL_MAX_OPS), NULL, 0));
}

void pl_scribe_leave(struct pl_scribe *scribe, int64_t time, unsigned mishap)
{
    struct pl_scribed_site *last = &scribe->sites.at[scribe->open_site];
    PL_SCRIBE(scribe, pl_put_leave(out, mishap != last->mishap, advance(scribe, time)));
    if (mishap != last->mishap)
        PL_SCRIBE(scribe, pl_put_ops(out, &(struct pl_op){.code = (uint8_t)mishap}, mishap != 0,
                                     &(struct pl_op){.code = last->mishap}, last->mishap != 0));
    last->mishap = (uint8_t)mishap;
    scribe->open_site = PL_NONE;
    store_if_many(scribe);
}

void pl_scribe_sighting(struct pl_scribe *scribe, enum pl_record_type type, uint32_t path,
                        struct pl_line at, int64_t time, uint64_t length)
{
    PL_SCRIBE(scribe, pl_put_sample(out, type, since(scribe, time), length));
    put_stack(scribe, path, at);
    store_if_many(scribe);
}
