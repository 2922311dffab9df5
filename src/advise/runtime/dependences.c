#include "advise/runtime/dependences.h"

#include "advise/runtime/descriptor.h"

enum {
    TICK = 1 << PL_SITE_BITS,
    PAGE = 1 << PL_PAGE_BITS,
    MOST_MARKS = 1 << 15,
    FREE_SCAN_BYTES = 65536,
    SCAN_BYTES_A_TICK = 4096,
};

struct pl_loop_nest pl_nest = {TICK};

static uint64_t starts[PL_MOST_LEVELS][PL_KEPT_ITERATIONS];

/* A cell's mark is twice an index into these, and 1 if the last iteration wrote it. */
static struct mark {
    uint32_t member;
    uint16_t inner; /* the mark that it has replaced, of a loop inside */
} marks[MOST_MARKS];
static uint16_t mark_count = 1;

static uint32_t site_of(uint64_t stamp)
{
    return (uint32_t)(stamp % TICK);
}

bool pl_level_begin(uint32_t loop, const struct pl_slot *slots, uintptr_t stack)
{
    if (pl_nest.depth >= PL_MASKED_LEVELS)
        pl_advisor.findings[loop].flags |= PL_WAS_TOO_DEEP;
    if (pl_nest.depth == PL_MOST_LEVELS)
        return false;
    starts[pl_nest.depth][0] = pl_nest.now += TICK;
    pl_nest.levels[pl_nest.depth++] =
        (struct pl_level){pl_nest.now, pl_nest.now, 0, loop, stack, slots};
    return true;
}

void pl_level_iterate(void)
{
    struct pl_level *level = &pl_nest.levels[pl_nest.depth - 1];
    starts[pl_nest.depth - 1][++level->count % PL_KEPT_ITERATIONS] = level->iteration =
        pl_nest.now += TICK;
}

static uint32_t distance_to(unsigned number, uint64_t stamp)
{
    uint64_t count = pl_nest.levels[number].count;
    uint64_t near = 0;
    uint64_t far = PL_MIN(count, PL_KEPT_ITERATIONS - 1);
    if (stamp < starts[number][(count - far) % PL_KEPT_ITERATIONS])
        return 0;
    while (far - near > 1) {
        uint64_t middle = (near + far) / 2;
        *(stamp < starts[number][(count - middle) % PL_KEPT_ITERATIONS] ? &near : &far) = middle;
    }
    return (uint32_t)far;
}

/* Of an allocatable array, its data. */
static struct pl_slot range_of(const struct pl_level *level, const struct pl_entity *member)
{
    struct pl_slot slot = level->slots[member->other];
    return member->flags & PL_IS_ALLOCATABLE ? pl_allocation_of(slot.address) : slot;
}

/* The member that has the address; 0 for none, and PL_NONE if each iteration has its own there. */
static uint32_t member_at(const struct pl_level *level, uintptr_t address)
{
    if (address < level->stack && address >= (uintptr_t)__builtin_frame_address(0))
        return PL_NONE;
    const struct pl_entity *loop = &pl_advisor.entities[level->loop];
    for (const struct pl_entity *member = loop + 1; member <= loop + loop->size; member++) {
        struct pl_slot range =
            member->flags & PL_IS_TRACKED ? range_of(level, member) : (struct pl_slot){0};
        bool is_descriptor = member->flags & PL_IS_TRACKED && member->flags & PL_IS_ALLOCATABLE &&
                             address - level->slots[member->other].address < sizeof(void *);
        if (is_descriptor || address - range.address < range.size)
            return member->flags & PL_IS_INNER ? PL_NONE : (uint32_t)(member - pl_advisor.entities);
    }
    return 0;
}

/* A clause gives the loop's own code a new variable, but not a routine that names the old. */
static bool follows_clause(uint32_t member, uint32_t site, uint64_t other)
{
    const struct pl_entity *entities = pl_advisor.entities;
    bool follows = member && !(entities[member].flags & PL_IS_ALIASED);
    for (const struct pl_entity *each = &entities[site]; follows && each;
         each = each == &entities[site] && site != site_of(other) ? &entities[site_of(other)]
                                                                  : NULL)
        follows = !(each->flags & PL_NAMES_GLOBAL) || each->routine == entities[member].routine;
    return follows;
}

static void record(struct pl_dependence *into, unsigned number, struct pl_dependence found,
                   uint64_t earlier)
{
    bool is_same = into->sort == found.sort && into->sink == found.sink;
    /* A value that flows says more than one that is only overwritten. */
    if (into->sort && !(is_same && into->distance != 1) &&
        (into->sort == PL_FLOW || found.sort != PL_FLOW))
        return;
    found.source = site_of(earlier);
    found.distance = earlier < pl_nest.levels[number].iteration ? distance_to(number, earlier) : 1;
    if (!is_same || (found.distance && (!into->distance || found.distance < into->distance)))
        *into = found;
}

static void conflict(unsigned number, enum pl_dependence_sort sort, uintptr_t address,
                     uint32_t site, uint64_t earlier)
{
    struct pl_level *level = &pl_nest.levels[number];
    struct pl_dependence *binding = &pl_advisor.findings[level->loop].dependence;
    level->is_settled = binding->sort == PL_FLOW && binding->distance == 1;
    if (level->is_settled || (binding->sort == PL_FLOW && binding->sink != site))
        return;
    uint32_t member = member_at(level, address);
    if (member == PL_NONE)
        return;
    struct pl_dependence found = {sort, 0, site, member};
    bool is_private = sort == PL_OUTPUT && follows_clause(member, site, earlier);
    record(is_private ? &pl_advisor.findings[member].dependence : binding, number, found, earlier);
}

static void conflicts(unsigned levels, enum pl_dependence_sort sort, uintptr_t address,
                      uint32_t site, uint64_t earlier)
{
    for (; levels; levels &= levels - 1)
        conflict((unsigned)__builtin_ctz(levels), sort, address, site, earlier);
}

static void note_kept(struct pl_cell *cell)
{
    unsigned mark = cell->mark;
    for (int depth = 0; mark && depth < PL_MASKED_LEVELS; depth++, mark = marks[mark / 2].inner)
        pl_advisor.findings[marks[mark / 2].member].flags |=
            mark % 2 ? PL_WAS_KEPT : PL_WAS_KEPT | PL_WAS_KEPT_EARLY;
    cell->mark = 0;
}

void pl_note_unusual_read(struct pl_cell *cell, uintptr_t address, uint32_t site)
{
    struct pl_place written = pl_place_of(cell->written);
    if (written.is_carried)
        conflict(written.within - 1, PL_FLOW, address, site, cell->written);
    if (cell->update) {
        conflicts(cell->earlier & pl_outer_levels(written.within), PL_FLOW, address, site,
                  cell->written);
        cell->earlier = cell->update = 0;
    }
    note_kept(cell);
}

/* Those reads of a value from before a loop that an earlier iteration made. Where the loop itself
 * wrote the value, they show as another dependence. */
static void check_reads(const struct pl_cell *cell, struct pl_place written, struct pl_place read,
                        uintptr_t address, uint32_t site)
{
    if (read.within <= written.within)
        return;
    conflicts(pl_earlier_levels(cell, read) & ~pl_outer_levels(written.within), PL_ANTI, address,
              site, cell->read);
    if (read.is_carried && read.within > PL_MASKED_LEVELS)
        conflict(read.within - 1, PL_ANTI, address, site, cell->read);
}

void pl_note_write(struct pl_cell *cell, uintptr_t address, uint32_t site)
{
    struct pl_place written = pl_place_of(cell->written);
    struct pl_place read = pl_place_of(cell->read);
    unsigned outer = pl_outer_levels(written.within);
    if (pl_may_bind(written))
        conflict(written.within - 1, PL_OUTPUT, address, site, cell->written);
    if (cell->update)
        conflicts(cell->earlier & outer, PL_OUTPUT, address, site, cell->written);
    check_reads(cell, written, read, address, site);
    *cell = (struct pl_cell){
        pl_nest.now | site,
        .exposed = (uint16_t)((cell->exposed & outer) | (pl_outer_levels(read.within) & ~outer))};
}

static bool note_shared(uint32_t site, uint32_t loop)
{
    uint32_t *loops = pl_advisor.findings[site].shared;
    for (size_t i = 0; i < PL_MOST_SHARED_UPDATES; i++)
        if (!loops[i] || loops[i] == loop)
            return (loops[i] = loop);
    return false;
}

static void note_reduction(unsigned number, uintptr_t address, uint32_t site, uint64_t earlier)
{
    const struct pl_level *level = &pl_nest.levels[number];
    struct pl_loop_finding *loop = &pl_advisor.findings[level->loop];
    uint32_t member = loop->dependence.sort == PL_FLOW ? PL_NONE : member_at(level, address);
    if (member == PL_NONE)
        return;
    const struct pl_entity *entities = pl_advisor.entities;
    unsigned flags = entities[member].flags;
    if (follows_clause(member, site, earlier) &&
        (!(flags & PL_IS_ARRAY) || flags & PL_IS_ONLY_UPDATED)) {
        uint32_t *known = &pl_advisor.findings[member].update;
        if (*known && entities[*known].action != entities[site].action)
            conflict(number, PL_FLOW, address, site, earlier);
        *known = site;
        return;
    }
    loop->flags |= PL_HAD_SHARED_UPDATES;
    if (!note_shared(site, level->loop) || !note_shared(site_of(earlier), level->loop))
        conflict(number, PL_FLOW, address, site, earlier);
}

/* Updates of one sort may come in any order, if they start from the value before the loop and
 * nothing else looks at it. */
bool pl_note_update(struct pl_cell *cell, uintptr_t address, uint32_t site, enum pl_update update)
{
    struct pl_place written = pl_place_of(cell->written);
    struct pl_place read = pl_place_of(cell->read);
    unsigned outer = pl_outer_levels(written.within);
    unsigned chain = 0;
    if (cell->update == update) {
        chain = pl_earlier_levels(cell, written);
        if (written.is_carried && written.within <= PL_MASKED_LEVELS &&
            !(cell->exposed >> (written.within - 1) & 1))
            conflict(written.within - 1, PL_FLOW, address, site, cell->written);
        else if (written.is_carried)
            note_reduction(written.within - 1, address, site, cell->written);
        if (cell->mark)
            note_kept(cell);
    } else {
        if (written.is_carried | cell->update | cell->mark)
            pl_note_unusual_read(cell, address, site);
        check_reads(cell, written, read, address, site);
    }
    unsigned fresh = pl_outer_levels(pl_nest.depth) & ~outer & ~pl_outer_levels(read.within);
    *cell = (struct pl_cell){
        pl_nest.now | site, 0, (uint16_t)chain, (uint16_t)((cell->exposed & outer) | fresh), 0,
        (uint16_t)update};
    return written.is_carried;
}

void pl_note_hidden_state(enum pl_dependence_sort sort, uint32_t site)
{
    static uint64_t used[2];
    uint64_t *last = &used[sort == PL_THROUGH_FILE];
    struct pl_place place = pl_place_of(*last);
    if (place.is_carried)
        record(&pl_advisor.findings[pl_nest.levels[place.within - 1].loop].dependence,
               place.within - 1, (struct pl_dependence){sort, 0, site}, *last);
    *last = pl_nest.now | site;
}

void pl_note_unseen(uint32_t site)
{
    for (unsigned i = 0; i < pl_nest.depth; i++) {
        uint32_t *unseen = &pl_advisor.findings[pl_nest.levels[i].loop].unseen;
        *unseen = *unseen ? *unseen : site;
    }
}

static void mark_cell(struct pl_cell *cell, struct pl_loop_finding *finding, uint16_t mark,
                      uint64_t last_start)
{
    unsigned number = pl_nest.depth - 1;
    uint64_t entry = pl_nest.levels[number].entry;
    if (cell->written < entry) {
        finding->flags |=
            cell->read >= entry ? PL_WAS_UNWRITTEN | PL_WAS_EXPOSED : PL_WAS_UNWRITTEN;
        return;
    }
    if (number >= PL_MASKED_LEVELS || cell->exposed >> number & 1)
        finding->flags |= PL_WAS_EXPOSED;
    uint16_t *inner = &marks[mark].inner;
    if (cell->mark && cell->mark / 2 != mark)
        *inner = (uint16_t)(*inner / 2 == cell->mark / 2 ? *inner & cell->mark : cell->mark);
    cell->mark = (uint16_t)(2 * mark + (cell->written >= last_start));
}

static void mark_range(struct pl_slot range, struct pl_loop_finding *finding, uint64_t last_start)
{
    for (uintptr_t at = range.address;
         at - range.address < range.size && !(finding->flags & PL_WAS_KEPT_EARLY);) {
        const struct pl_shadow_page *page = pl_known_page(at);
        if (page)
            mark_cell(&page->cells[at % PAGE >> page->shift], finding,
                      (uint16_t)finding->most_iterations, last_start);
        else
            finding->flags |= PL_WAS_UNWRITTEN;
        at = (at | ((page ? 1U << page->shift : PAGE) - 1)) + 1;
    }
}

/* A variable can be private only if nothing reads what the loop has left in it, or only what the
 * last iteration has. So those cells get a mark, which a later read finds. */
static void leave_marks(const struct pl_level *level, uint32_t member, uint64_t last_start)
{
    struct pl_loop_finding *finding = &pl_advisor.findings[member];
    struct pl_slot range = range_of(level, &pl_advisor.entities[member]);
    uint32_t *mark = &finding->most_iterations; /* a member has no other use for it */
    if (!*mark && mark_count < MOST_MARKS)
        marks[ *mark = mark_count++].member = member;
    if (!*mark ||
        range.size > FREE_SCAN_BYTES + (pl_nest.now - level->entry) / TICK * SCAN_BYTES_A_TICK)
        finding->flags |= PL_WAS_KEPT | PL_WAS_KEPT_EARLY;
    mark_range(range, finding, last_start);
    /* What a pointer points to is part of its value. */
    uintptr_t own = level->slots[pl_advisor.entities[member].other].address;
    const struct pl_shadow_page *page = pl_known_page(own);
    if (own != range.address && page && *(const uintptr_t *)own &&
        page->cells[own % PAGE >> page->shift].written >= level->entry)
        mark_range((struct pl_slot){own, sizeof(void *)}, finding, last_start);
}

void pl_level_end(void)
{
    const struct pl_level *level = &pl_nest.levels[pl_nest.depth - 1];
    struct pl_loop_finding *loop = &pl_advisor.findings[level->loop];
    uint64_t last_start =
        starts[pl_nest.depth - 1][pl_excess(level->count, 1) % PL_KEPT_ITERATIONS];
    loop->most_iterations =
        (uint32_t)PL_MAX(loop->most_iterations, PL_MIN(level->count, UINT32_MAX));
    /* The slots of a frame that an exception has left are gone. */
    bool has_frame = level->stack >= (uintptr_t)__builtin_frame_address(0) &&
                     (uintptr_t)level->slots > level->stack;
    for (uint32_t i = 1;
         i <= pl_advisor.entities[level->loop].size && !loop->dependence.sort && has_frame; i++)
        if (loop[i].dependence.sort &&
            !(pl_advisor.entities[level->loop + i].flags & PL_IS_COUNTER))
            leave_marks(level, level->loop + i, last_start);
    pl_nest.depth--;
}
