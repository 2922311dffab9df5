#include "chart/tree.h"

static struct pl_page write_page(struct pl_tree_writer *writer, struct pl_level *level)
{
    writer->page.count = 0;
    pl_buffer_span(&writer->page, level->children.at, level->children.count);
    pl_buffer_add(&writer->page, level->cells.at, level->cells.count);
    level->children.count = level->cells.count = level->count = 0;
    level->has_written = true;
    return pl_write_page(writer->pages, &writer->page);
}

/* Hands up what the level has completed, or with `is_last` all that it has. */
static void hand_up(struct pl_tree_writer *writer, struct pl_level *level, bool is_last)
{
    struct pl_level *above = level + 1;
    if (level->count == PL_CELLS_IN_PAGE || (is_last && level->count))
        pl_put_reference(&above->children, write_page(writer, level));
    if (!level->blend.count)
        return;
    struct pl_cell summary = pl_summarise_blend(&level->blend);
    pl_put_cell(&above->cells, &summary);
    pl_blend_blend(&above->blend, &level->blend);
    pl_empty_blend(&level->blend);
    if (++above->count % PL_FAN_OUT == 0)
        hand_up(writer, above, false);
}

void pl_add_span(struct pl_tree_writer *writer, const struct pl_cell *span)
{
    struct pl_level *level = writer->levels;
    pl_put_cell(&level->cells, span);
    pl_blend_cell(&level->blend, span);
    if (++level->count % PL_FAN_OUT == 0)
        hand_up(writer, level, false);
}

struct pl_tree pl_finish_tree(struct pl_tree_writer *writer, int64_t start)
{
    struct pl_tree tree = {start};
    while (writer->levels[tree.top_level].has_written)
        hand_up(writer, &writer->levels[tree.top_level++], true);
    tree.root = write_page(writer, &writer->levels[tree.top_level]);
    for (size_t i = 0; i < PL_MOST_LEVELS; i++) {
        pl_buffer_deinit(&writer->levels[i].children);
        pl_buffer_deinit(&writer->levels[i].cells);
    }
    pl_buffer_deinit(&writer->page);
    return tree;
}
