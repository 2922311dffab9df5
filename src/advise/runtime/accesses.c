#include "advise/runtime/accesses.h"

#include <malloc.h>
#include <string.h>

#include "advise/runtime/dependences.h"
#include "advise/runtime/descriptor.h"
#include "advise/runtime/regions.h"

enum {
    PAGE = 1 << PL_PAGE_BITS,
    WORD = 8
};

enum access {
    READ,
    WRITE,
    UPDATE
};

#define CALLERS_STACK ((uintptr_t)__builtin_frame_address(0))

static PL_TLS bool is_followed;
static struct pl_advice_context *const context = &pl_advisor.context;

PL_HOT uint32_t as_users(uint32_t site)
{
    return PL_UNLIKELY(pl_advisor.entities[site].flags & PL_IS_IN_HEADER) && context->call
               ? context->call
               : site;
}

static void await_reuse(const struct pl_shadow_page *page, uintptr_t address, size_t number,
                        struct pl_times *times)
{
    if (pl_is_stale_stack(address, page->cells[address % PAGE >> page->shift].written))
        return;
    pl_raise(times, &page->ready[number]);
    pl_raise(times, &page->last_read[number]);
}

PL_HOT bool touch_cell(enum access access, struct pl_cell *cell, uintptr_t address, uint32_t site,
                       enum pl_update update)
{
    if (access == WRITE)
        pl_note_write(cell, address, site);
    return access == READ ? pl_note_read(cell, address, site)
                          : access == UPDATE && pl_note_update(cell, address, site, update);
}

/* A read raises `times`; the others are ready then, and may raise it. */
PL_HOT void touch_times(enum access access, struct pl_times *ready, size_t count, bool is_carried,
                        struct pl_times *times)
{
    if (access != WRITE) {
        struct pl_times value = context->floor;
        for (size_t i = 0; i < count; i++)
            pl_raise(&value, &ready[i]);
        if (is_carried)
            pl_delay(&value, &context->costs[PL_COST_SYNC]);
        pl_delay(&value, &context->costs[PL_COST_MEMORY]);
        if (access == UPDATE)
            pl_delay(&value, &context->costs[PL_COST_ARITHMETIC]);
        pl_raise(times, &value);
    }
    if (access == READ)
        return;
    struct pl_times stored = *times;
    pl_delay(&stored, &context->costs[PL_COST_MEMORY]);
    if (PL_LIKELY(pl_advisor.is_on))
        pl_place_work(&stored);
    for (size_t i = 0; i < count; i++)
        ready[i] = stored;
}

/* Any bytes within one page. */
static void touch_page(enum access access, const struct pl_shadow_page *page, uintptr_t address,
                       size_t size, uint32_t site, enum pl_update update, struct pl_times *times)
{
    size_t offset = address % PAGE;
    size_t first = offset >> page->time_shift;
    size_t end = ((offset + size - 1) >> page->time_shift) + 1;
    bool is_carried = false;
    for (size_t i = first; access == WRITE && page->last_read && i < end; i++)
        await_reuse(page, address, i, times);
    for (size_t i = offset >> page->shift; i <= (offset + size - 1) >> page->shift; i++)
        is_carried |= touch_cell(access, &page->cells[i], address - offset + (i << page->shift),
                                 site, update);
    struct pl_times neighbours = page->ready[first];
    touch_times(access, &page->ready[first], end - first, is_carried, times);
    /* Small ones share a time. */
    if (size < 1U << page->time_shift)
        pl_raise(&page->ready[first], &neighbours);
    for (size_t i = first; access == READ && page->last_read && i < end; i++)
        pl_raise(&page->last_read[i], times);
}

static void touch_range(enum access access, uintptr_t address, uint64_t size, uint32_t site,
                        enum pl_update update, struct pl_times *times)
{
    for (uint64_t part; size; address += part, size -= part) {
        part = PL_MIN(size, PAGE - address % PAGE);
        const struct pl_shadow_page *page =
            pl_shadow_page(address, (unsigned)__builtin_ctzll(address | part | WORD));
        if (page)
            touch_page(access, page, address, part, site, update, times);
    }
}

__attribute__((noinline)) static void touch_slowly(enum access access, uintptr_t address,
                                                   uint32_t site)
{
    const struct pl_entity *entity = &pl_advisor.entities[site];
    if (access == READ)
        context->operand = context->floor;
    touch_range(access, address, entity->size, as_users(site), entity->action, &context->operand);
}

PL_HOT bool touch_word(enum access access, const struct pl_recent_page *page, unsigned shift,
                       bool is_pair, uintptr_t address, uint32_t site)
{
    struct pl_cell *cell = &page->cells[address % PAGE >> shift];
    if (is_pair && memcmp(cell, cell + 1, sizeof *cell) != 0)
        return false;
    bool is_carried =
        touch_cell(access, cell, address, as_users(site), pl_advisor.entities[site].action);
    struct pl_times times = access == READ ? context->floor : context->operand;
    if (is_pair)
        cell[1] = cell[0];
    touch_times(access, &page->ready[address % PAGE >> shift], 1 + is_pair, is_carried, &times);
    if (access == READ)
        context->operand = times;
    return true;
}

/* Uses `operand`, as touch_times does. It is quick for a word that has one cell, or two alike. */
PL_HOT void touch(enum access access, uintptr_t address, uint32_t site)
{
    const struct pl_recent_page *page = pl_recent_page(address);
    uint32_t size = pl_advisor.entities[site].size;
    uintptr_t start = address & ~(uintptr_t)(PAGE - size);
    bool is_done = size == 8 && page->key == (start | 3 << PL_KEY_SHIFT)
                       ? touch_word(access, page, 3, false, address, site)
                   : page->key != (start | 2 << PL_KEY_SHIFT) ? false
                   : size == 4 ? touch_word(access, page, 2, false, address, site)
                               : size == 8 && touch_word(access, page, 2, true, address, site);
    if (PL_UNLIKELY(!is_done))
        touch_slowly(access, address, site);
}

static const struct pl_times *load(uintptr_t address, uint32_t site)
{
    if (PL_LIKELY(is_followed))
        touch(READ, address, site);
    return &context->operand;
}

static void store(uintptr_t address, uint32_t site)
{
    pl_raise(&context->operand, &context->floor);
    if (PL_LIKELY(is_followed))
        touch(WRITE, address, site);
}

static void update(uintptr_t from, uintptr_t to, uint32_t site)
{
    if (PL_UNLIKELY(!is_followed))
        return;
    if (PL_LIKELY(from == to)) {
        touch(UPDATE, to, site);
        return;
    }
    size_t size = pl_advisor.entities[site].size;
    touch_range(READ, from, size, as_users(site), PL_UPDATE_NONE, &context->operand);
    touch_range(WRITE, to, size, as_users(site), PL_UPDATE_NONE, &context->operand);
}

/* As if each word took an operation, and all could be done at once. */
static void touch_block(enum access access, uintptr_t address, uint64_t size, uint32_t site,
                        struct pl_times *times)
{
    context->work += (size + WORD - 1) / WORD * context->weights[PL_COST_MEMORY];
    touch_range(access, address, size, site, PL_UPDATE_NONE, times);
}

static void touch_array(enum access access, const struct pl_descriptor *array, unsigned rank,
                        uintptr_t address, uint32_t site, struct pl_times *times)
{
    if (!rank) {
        touch_block(access, address, array->element_size, site, times);
        return;
    }
    int64_t extent = PL_MAX(array->dimensions[rank - 1].extent, 0);
    int64_t stride = array->dimensions[rank - 1].stride;
    if (rank == 1 && stride == (int64_t)array->element_size)
        touch_block(access, address, (uint64_t)(extent * stride), site, times);
    else
        for (int64_t i = 0; i < extent; i++)
            touch_array(access, array, rank - 1, address + (uintptr_t)(i * stride), site, times);
}

static void use_array(enum pl_effect what, const struct pl_descriptor *array, uint32_t site,
                      struct pl_times *times)
{
    if (!array || !array->base || array->rank > PL_MOST_RANK)
        return;
    struct pl_slot range = pl_allocation_of((uintptr_t)array);
    if (what == PL_EFFECT_ALLOCATE_ARRAY)
        pl_forget_memory(range.address, range.size);
    else
        touch_array(what == PL_EFFECT_READ_ARRAY ? READ : WRITE, array, array->rank, array->base,
                    site, times);
}

static void use_state(enum pl_dependence_sort sort, uint32_t site, struct pl_times *times)
{
    static struct pl_times ready[2];
    pl_note_hidden_state(sort, site);
    pl_raise(times, &ready[sort == PL_THROUGH_FILE]);
    pl_delay(times, &context->costs[PL_COST_FUNCTION]);
    if (pl_advisor.is_on)
        pl_place_work(times);
    ready[sort == PL_THROUGH_FILE] = *times;
}

/* It leaves in `operand` when the call's result is ready. */
static void effect(uintptr_t a, uintptr_t b, uint64_t size, uint32_t site)
{
    enum pl_effect what = pl_advisor.entities[site].action;
    if (!is_followed || (what == PL_EFFECT_UNSEEN && a == context->returned))
        return;
    struct pl_times times = context->operand;
    pl_raise(&times, &context->floor);
    const struct pl_shadow_page *page;
    site = as_users(site);
    if (what == PL_EFFECT_READ_TEXT || what == PL_EFFECT_WRITE_TEXT)
        size = a ? strnlen((const char *)a, size) + (size == UINT64_MAX) : 0;
    switch (what) {
    case PL_EFFECT_READ:
    case PL_EFFECT_READ_TEXT:
        touch_block(READ, a, size, site, &times);
        break;
    case PL_EFFECT_COPY:
        touch_block(READ, b, size, site, &times);
        __attribute__((fallthrough));
    case PL_EFFECT_WRITE:
    case PL_EFFECT_WRITE_TEXT:
        touch_block(WRITE, a, size, site, &times);
        break;
    case PL_EFFECT_PEEK:
        if ((!b || b != context->returned) && (page = pl_known_page(a)))
            touch_page(READ, page, a, 1, site, PL_UPDATE_NONE, &times);
        break;
    case PL_EFFECT_ALLOCATE:
        pl_forget_memory(a, a ? size : 0);
        break;
    case PL_EFFECT_FREE:
        pl_forget_memory(a, a ? malloc_usable_size((void *)a) : 0);
        break;
    case PL_EFFECT_FILE:
        use_state(PL_THROUGH_FILE, site, &times);
        break;
    case PL_EFFECT_STATE:
        use_state(PL_THROUGH_STATE, site, &times);
        break;
    case PL_EFFECT_UNSEEN:
        pl_note_unseen(site);
        pl_delay(&times, &context->costs[PL_COST_FUNCTION]);
        context->result = times;
        break;
    default:
        use_array(what, (const struct pl_descriptor *)a, site, &times);
    }
    context->operand = times;
}

static uint32_t enter(uint32_t routine)
{
    if (PL_LIKELY(is_followed))
        return pl_enter_routine(routine, CALLERS_STACK);
    pl_advisor.header.stops |= PL_HAD_THREADS;
    return 0;
}

static void iterate(uint32_t loop, uint32_t depth, uint32_t is_first, const struct pl_slot *slots)
{
    if (PL_LIKELY(is_followed))
        pl_iterate_loop(loop, depth, is_first, slots, CALLERS_STACK);
}

static void unwind(uint32_t depth)
{
    if (PL_LIKELY(is_followed))
        pl_unwind_regions(depth);
}

static void leave(uint32_t depth)
{
    if (PL_UNLIKELY(!is_followed))
        return;
    pl_raise(&context->result, &context->floor);
    if (pl_advisor.is_on)
        pl_place_work(&context->result);
    pl_unwind_regions(depth);
}

struct pl_hooks pl_start_hooks(void)
{
    is_followed = true;
    return (struct pl_hooks){load, store, update, effect, enter, iterate, unwind, leave};
}
