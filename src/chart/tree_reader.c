#include <stdatomic.h>

#include "chart/tree.h"

/* The page that a level is in. Reading only moves forwards. */
struct place {
    pl_buffer room;
    struct pl_cursor cells;
    struct pl_page children[PL_FAN_OUT];
    uint64_t offset;
    uint32_t next; /* the index of the cell at the cursor */
    bool is_loaded;
};

struct reader {
    int descriptor;
    struct pl_picture picture;
    int64_t width; /* what is shorter is merged */
    struct pl_strip *strip;
    struct place places[PL_MOST_LEVELS];
    struct pl_blend blend;
    pl_buffer lone; /* the blend's first cell, which stays as it is if no other comes */
    uint64_t spans; /* about how many the cells stand for */
    bool has_merged, is_damaged;
};

static void load(struct reader *reader, struct place *place, struct pl_page page)
{
    place->cells = pl_read_page(reader->descriptor, page, &place->room);
    struct pl_span span = pl_cursor_span(&place->cells);
    struct pl_cursor children = pl_cursor_over(span.bytes, span.length);
    for (size_t i = 0; i < PL_FAN_OUT; i++)
        place->children[i] =
            pl_cursor_left(&children) ? pl_read_reference(&children) : (struct pl_page){0};
    place->offset = page.offset;
    place->next = 0;
    place->is_loaded = true;
}

PL_HOT void mark_used(const struct pl_strip *strip, uint32_t path)
{
    if (path < strip->path_count && !atomic_load_explicit(&strip->used[path], memory_order_relaxed))
        atomic_store_explicit(&strip->used[path], true, memory_order_relaxed);
}

static void flush(struct reader *reader)
{
    if (!reader->blend.count)
        return;
    struct pl_cell summary = pl_summarise_blend(&reader->blend);
    if (reader->blend.count == 1)
        pl_buffer_add(&reader->strip->cells, reader->lone.at, reader->lone.count);
    else
        pl_put_cell(&reader->strip->cells, &summary);
    mark_used(reader->strip, summary.path);
    reader->has_merged |= reader->blend.count > 1;
    pl_empty_blend(&reader->blend);
}

PL_HOT void emit(struct reader *reader, const struct pl_cell *cell, int64_t start, uint32_t level)
{
    if (!reader->spans)
        reader->strip->start = start;
    reader->spans += UINT64_C(1) << 3 * level;
    reader->has_merged |= level;
    if (cell->length >= reader->width) {
        flush(reader);
        pl_put_cell(&reader->strip->cells, cell);
        mark_used(reader->strip, cell->path);
        return;
    }
    if (!reader->blend.count) {
        reader->lone.count = 0;
        pl_put_cell(&reader->lone, cell);
    }
    pl_blend_cell(&reader->blend, cell);
    if (reader->blend.length >= reader->width)
        flush(reader);
}

/* Visits the page's cells from `first` to before `end`, of which the first starts at `time`. */
static void visit(struct reader *reader, uint32_t level, struct pl_page page, uint32_t first,
                  uint32_t end, int64_t time)
{
    struct place *place = &reader->places[level];
    if (!place->is_loaded || place->offset != page.offset)
        load(reader, place, page);
    struct pl_cell cell;
    while (place->next < end && time < reader->picture.to && pl_read_cell(&place->cells, &cell)) {
        uint32_t index = place->next++;
        if (index < first)
            continue;
        int64_t start = time;
        time += cell.length;
        if (time <= reader->picture.from)
            continue;
        uint32_t child = index * PL_FAN_OUT;
        if (!level || cell.length <= reader->width)
            emit(reader, &cell, start, level);
        else
            visit(reader, level - 1, place->children[child / PL_CELLS_IN_PAGE],
                  child % PL_CELLS_IN_PAGE, child % PL_CELLS_IN_PAGE + PL_FAN_OUT, start);
    }
    reader->is_damaged |= place->cells.failed;
}

static void read_at_width(struct reader *reader, const struct pl_tree *tree, int64_t width)
{
    reader->width = width;
    reader->spans = reader->strip->cells.count = 0;
    reader->strip->start = tree->start;
    for (size_t i = 0; i < PL_MOST_LEVELS; i++)
        reader->places[i].is_loaded = false;
    visit(reader, tree->top_level, tree->root, 0, PL_CELLS_IN_PAGE, tree->start);
    flush(reader);
}

bool pl_read_strip(int descriptor, const struct pl_tree *tree, struct pl_picture picture,
                   struct pl_strip *strip)
{
    struct reader reader = {descriptor, picture, .strip = strip};
    read_at_width(&reader, tree, (picture.to - picture.from) / picture.columns);
    if (reader.has_merged && reader.spans <= picture.columns)
        read_at_width(&reader, tree, -1);
    for (size_t i = 0; i < PL_MOST_LEVELS; i++)
        pl_buffer_deinit(&reader.places[i].room);
    pl_buffer_deinit(&reader.lone);
    return !reader.is_damaged;
}
