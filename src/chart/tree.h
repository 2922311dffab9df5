/* A thread's cells at every level of detail.
 *
 * Level 0 has the spans, and each cell above sums up eight of the level below. Levels follow the
 * number of spans and not time, so a burst takes no more room than its spans, and a picture reads
 * about eight cells for each of its columns wherever it looks.
 *
 * A page has the references of up to eight pages of the level below, and then their summaries. */
#pragma once

#include "chart/cell.h"
#include "chart/pages.h"

enum {
    PL_FAN_OUT = 8,
    PL_CELLS_IN_PAGE = 128,
    PL_MOST_LEVELS = 14
};

struct pl_tree {
    int64_t start;
    uint32_t top_level;
    struct pl_page root;
};

/* Zeroed but for `pages`, it is empty. */
struct pl_tree_writer {
    struct pl_page_writer *pages;
    struct pl_level {
        pl_buffer children, cells;
        uint32_t count;
        bool has_written;
        struct pl_blend blend;
    } levels[PL_MOST_LEVELS];
    pl_buffer page;
};

void pl_add_span(struct pl_tree_writer *writer, const struct pl_cell *span);

/* Releases the writer. `start` is that of the first span. */
struct pl_tree pl_finish_tree(struct pl_tree_writer *writer, int64_t start);

struct pl_picture {
    int64_t from, to;
    uint32_t columns;
};

struct pl_strip {
    int64_t start;
    pl_buffer cells;
    _Atomic bool *used; /* by path: set for that of each cell */
    uint32_t path_count;
};

/* Gives the cells that cover the picture. They are its spans if those are no more than its columns;
 * else what is shorter than a column is merged. False if the file is damaged. */
bool pl_read_strip(int descriptor, const struct pl_tree *tree, struct pl_picture picture,
                   struct pl_strip *strip);
