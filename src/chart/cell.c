#include "chart/cell.h"

void pl_put_cell(pl_buffer *out, const struct pl_cell *cell)
{
    bool is_summary = cell->head & PL_CELL_SUMMARY;
    size_t details = !is_summary && cell->head & PL_CELL_DETAILED ? cell->details.length : 0;
    PL_RESERVE(*out, out->count + details + 4 * (size_t)PL_VARINT_MAX);
    uint8_t *next = out->at + out->count;
    *next++ = (uint8_t)cell->head;
    next = pl_put_varint(pl_put_varint(next, (uint64_t)cell->length), (uint32_t)(cell->path + 1));
    for (int i = 0; is_summary && i < PL_SHARE_COUNT; i++)
        if (cell->head >> i & 2)
            *next++ = cell->shares[i];
    if (!is_summary && cell->head & PL_CELL_DETAILED)
        next = pl_put_span(next, cell->details.bytes, details);
    out->count = (size_t)(next - out->at);
}

/* With no room left, the weakest gives way, as in Metwally's space-saving count. */
PL_HOT void add_rival(struct pl_blend *blend, struct pl_rival more)
{
    for (uint32_t i = 0; i < blend->rival_count; i++) {
        if (blend->rivals[i].path == more.path) {
            blend->rivals[i].time += more.time;
            return;
        }
    }
    if (blend->rival_count < PL_RIVAL_PATHS) {
        blend->rivals[blend->rival_count++] = more;
        return;
    }
    struct pl_rival *weakest = blend->rivals;
    for (uint32_t i = 1; i < PL_RIVAL_PATHS; i++)
        weakest = blend->rivals[i].time < weakest->time ? &blend->rivals[i] : weakest;
    *weakest = (struct pl_rival){more.path, weakest->time + more.time};
}

void pl_blend_cell(struct pl_blend *blend, const struct pl_cell *cell)
{
    double length = (double)cell->length;
    enum pl_doing doing = pl_doing_of(cell);
    if (cell->head & PL_CELL_SUMMARY) {
        for (int i = 0; i < PL_SHARE_COUNT; i++)
            blend->times[i] += length * (1.0 / PL_WHOLE_SHARE) * cell->shares[i];
    } else {
        if (doing != PL_DOES_UNKNOWN)
            blend->times[doing] += length;
        if (cell->head & PL_CELL_CRITICAL && doing != PL_DOES_WAIT)
            blend->times[PL_SHARE_CRITICAL] += length;
    }
    blend->length += cell->length;
    blend->count++;
    add_rival(blend, (struct pl_rival){cell->path, cell->length});
}

void pl_blend_blend(struct pl_blend *blend, const struct pl_blend *more)
{
    for (int i = 0; i < PL_SHARE_COUNT; i++)
        blend->times[i] += more->times[i];
    blend->length += more->length;
    blend->count++;
    for (uint32_t i = 0; i < more->rival_count; i++)
        add_rival(blend, more->rivals[i]);
}

struct pl_cell pl_summarise_blend(const struct pl_blend *blend)
{
    struct pl_cell summary = {blend->length, PL_CELL_SUMMARY, PL_NONE};
    double scale = PL_WHOLE_SHARE / (double)PL_MAX(blend->length, 1);
    for (int i = 0; i < PL_SHARE_COUNT; i++) {
        summary.shares[i] = (uint8_t)PL_MIN(blend->times[i] * scale + 0.5, PL_WHOLE_SHARE);
        summary.head |= (summary.shares[i] ? 2U : 0) << i;
    }
    int64_t most = -1;
    for (uint32_t i = 0; i < blend->rival_count; i++) {
        if (blend->rivals[i].time > most) {
            most = blend->rivals[i].time;
            summary.path = blend->rivals[i].path;
        }
    }
    return summary;
}
