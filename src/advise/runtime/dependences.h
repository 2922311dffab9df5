/* Finds the dependences between iterations. The serial clock ticks whenever an iteration begins, so
 * a stamp tells in which iteration of each loop under way an access was made. */
#pragma once

#include "advise/runtime/shadow.h"

#pragma GCC visibility push(hidden)

enum {
    PL_MASKED_LEVELS = 16,
    PL_MOST_LEVELS = 256
};

struct pl_level {
    uint64_t entry, iteration; /* the stamps with which they began */
    uint64_t count;            /* of iterations that have ended */
    uint32_t loop;
    uintptr_t stack; /* below this lie only frames of its callees */
    const struct pl_slot *slots;
    bool is_settled; /* no further dependence could change its verdict */
};

struct pl_loop_nest {
    uint64_t now; /* as a stamp of no site */
    unsigned depth;
    struct pl_level levels[PL_MOST_LEVELS];
};

extern struct pl_loop_nest pl_nest;

/* False if the nest is too deep. */
bool pl_level_begin(uint32_t loop, const struct pl_slot *slots, uintptr_t stack);
void pl_level_iterate(void);
void pl_level_end(void);

/* How many loops under way have the stamp, and the bit of the one that has it in an earlier
 * iteration.
 */
struct pl_place {
    unsigned within;
    bool is_carried;
};

PL_HOT struct pl_place pl_place_of(uint64_t stamp)
{
    unsigned within = pl_nest.depth;
    while (within && stamp < pl_nest.levels[within - 1].entry)
        within--;
    return (struct pl_place){within, within && stamp < pl_nest.levels[within - 1].iteration};
}

PL_HOT bool pl_may_bind(struct pl_place place)
{
    return place.is_carried && !pl_nest.levels[place.within - 1].is_settled;
}

PL_HOT unsigned pl_outer_levels(unsigned count)
{
    return (1U << PL_MIN(count, PL_MASKED_LEVELS)) - 1;
}

/* The loops in which the cell's `earlier` still holds, and the one that the place adds. */
PL_HOT unsigned pl_earlier_levels(const struct pl_cell *cell, struct pl_place place)
{
    unsigned outer = pl_outer_levels(place.within);
    return (cell->earlier & outer) |
           (place.is_carried ? outer & ~pl_outer_levels(place.within - 1) : 0);
}

/* Parts of the function below. */
void pl_note_unusual_read(struct pl_cell *cell, uintptr_t address, uint32_t site);

/* Returns whether another iteration wrote the value. */
PL_HOT bool pl_note_read(struct pl_cell *cell, uintptr_t address, uint32_t site)
{
    struct pl_place written = pl_place_of(cell->written);
    if (PL_UNLIKELY(pl_may_bind(written) | cell->update | cell->mark))
        pl_note_unusual_read(cell, address, site);
    cell->earlier = (uint16_t)pl_earlier_levels(cell, pl_place_of(cell->read));
    cell->read = pl_nest.now | site;
    return written.is_carried;
}

void pl_note_write(struct pl_cell *cell, uintptr_t address, uint32_t site);
bool pl_note_update(struct pl_cell *cell, uintptr_t address, uint32_t site, enum pl_update update);

/* For a call that uses a file, or a library's own state. */
void pl_note_hidden_state(enum pl_dependence_sort sort, uint32_t site);
void pl_note_unseen(uint32_t site);

#pragma GCC visibility pop
