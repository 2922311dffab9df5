#include "record/sites.h"

#include "record/context.h"
#include "record/points.h"
#include "record/scripts.h"

const uintptr_t pl_end_of_path = 0;

void pl_sites_deinit(struct pl_sites *sites)
{
    pl_arena_release(&sites->site_memory);
    pl_arena_release(&sites->path_memory);
}

/* Each bucket is a tree that branches by the further bits of the hash, so none needs to grow. */
static struct pl_site **place_of(struct pl_sites *sites, uint64_t hash)
{
    struct pl_site **place = &sites->by_hash[hash % PL_SITE_BUCKETS];
    for (uint64_t bits = hash; *place && (*place)->hash != hash; bits <<= 1)
        place = &(*place)->branches[bits >> 63];
    return place;
}

struct pl_site *pl_site_by_hash(struct pl_sites *sites, uint64_t hash)
{
    struct pl_site **recent = &sites->recent[hash % PL_RECENT_SITES];
    struct pl_site *site = *recent;
    if (PL_UNLIKELY(!site || site->hash != hash))
        *recent = site = *place_of(sites, hash);
    return site;
}

void pl_forget_paths(struct pl_sites *sites)
{
    memset(sites->trees, 0, sizeof sites->trees);
    sites->links = NULL;
    pl_arena_release(&sites->path_memory);
}

struct pl_site *pl_define_site(struct pl_thread *thread, const struct pl_call_type *type,
                               uint64_t hash)
{
    struct pl_site *site = pl_arena_get(&thread->sites.site_memory, sizeof *site);
    if (!site)
        return NULL;
    *site = (struct pl_site){.id = thread->sites.count++, .type = type, .hash = hash};
    *place_of(&thread->sites, hash) = site;
    pl_commit_with_stack(
        thread, pl_put_site(pl_ring_reserve(&thread->ring), type->kind | type->traits, type->name));
    return site;
}

/* The bucket's tree for this call, moved to its front; or NULL. Drops trees of unloaded code. */
static struct pl_path_tree *find_tree(struct pl_sites *sites, const struct pl_call_type *type,
                                      const void *frame)
{
    struct pl_path_tree **bucket = pl_path_bucket(sites, frame);
    for (struct pl_path_tree **link = bucket, *tree; (tree = *link);) {
        if (pl_tree_is_for(tree, type, frame)) {
            *link = tree->next;
            tree->next = *bucket;
            return *bucket = tree;
        }
        if (tree->epoch == pl_recorder.code_epoch)
            link = &tree->next;
        else
            *link = tree->next;
    }
    return NULL;
}

/* The walk's checks, after that of the wrapper's own return address. */
static struct pl_slot_check nth_check(const struct pl_unwinder *walk, const void *frame, size_t n)
{
    const uintptr_t *first = (const uintptr_t *)frame + 1;
    return n ? walk->checks[n - 1] : (struct pl_slot_check){first, *first};
}

static void remember_path(struct pl_thread *thread, const struct pl_path_tree *key,
                          struct pl_site *site)
{
    struct pl_sites *sites = &thread->sites;
    const struct pl_unwinder *walk = &thread->unwinder;
    if (sites->path_memory.total > PL_MAX_PATH_MEMORY)
        pl_forget_paths(sites);
    /* Follows the tree for as far as it has the path. */
    struct pl_path_tree *tree = find_tree(sites, key->type, key->frame);
    struct pl_check *fork = tree ? tree->checks : NULL;
    size_t shared = 0;
    while (fork && shared <= walk->check_count) {
        struct pl_slot_check wanted = nth_check(walk, key->frame, shared);
        if (fork->slot != wanted.slot)
            return; /* the tree's path was cut here, or passed through code that has changed */
        if (fork->value == wanted.value) {
            fork++;
            shared++;
        } else if (fork->otherwise) {
            fork = fork->otherwise;
        } else {
            break;
        }
    }
    if (shared > walk->check_count)
        return;
    size_t count = walk->check_count + 1 - shared;
    struct pl_path_tree *branch =
        pl_arena_get(&sites->path_memory, sizeof *key + (count + 1) * sizeof(struct pl_check));
    if (!branch)
        return;
    *branch = *key;
    for (size_t i = 0; i < count; i++) {
        struct pl_slot_check check = nth_check(walk, key->frame, shared + i);
        branch->checks[i] = (struct pl_check){check.slot, check.value, NULL};
    }
    branch->checks[count] = (struct pl_check){&pl_end_of_path, (uintptr_t)site, NULL};
    struct pl_path_tree **bucket = pl_path_bucket(sites, key->frame);
    branch->next = *bucket;
    if (fork)
        fork->otherwise = branch->checks;
    else
        *bucket = branch;
}

/* The paths of steering points are kept under this type, so that the hot path never finds them. */
static const struct pl_call_type *as_point(const struct pl_call_type *type)
{
    return (const struct pl_call_type *)&type->kind;
}

PL_COLD static struct pl_site *unwind_to_site(struct pl_thread *thread,
                                              const struct pl_call_type *type, const void *frame)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    uint64_t start = pl_now();
    struct pl_path_tree key = {.frame = frame, .type = type, .epoch = pl_recorder.code_epoch};
    pl_unwind_here(&thread->unwinder, frame);
    uint64_t hash = pl_hash((uintptr_t)type, pl_hash_of_walk(&thread->unwinder));
    struct pl_site *site = pl_site_by_hash(&thread->sites, hash);
    if (!site && (site = pl_define_site(thread, type, hash)) && pl_recorder.has_line_points)
        site->point = pl_point_of_call(thread, type);
    if (site && site->point)
        key.type = as_point(type);
    if (site)
        site->return_address = pl_return_address(frame);
    if (site && thread->unwinder.checkable && thread->unwinder.met_wrapper)
        remember_path(thread, &key, site);
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
    return site;
}

static struct pl_site *search_paths(struct pl_thread *thread, const struct pl_call_type *type,
                                    const void *frame)
{
    const struct pl_path_tree *tree = find_tree(&thread->sites, type, frame);
    if (!tree || !pl_runs_scripts)
        return tree ? pl_site_in_tree(tree) : NULL;
    /* Only here is the key worked out. The hot path finds 0, and so no path through a script. */
    thread->unwinder.script_key = pl_script_key();
    struct pl_site *site = pl_site_in_tree(tree);
    thread->unwinder.script_key = 0;
    return site;
}

static struct pl_site *visit(struct pl_thread *thread, struct pl_site *site)
{
    if (site && site->point && pl_recorder.has_line_points)
        pl_visit_point(thread, site->point);
    return site;
}

struct pl_site *pl_find_known_site(struct pl_thread *thread, const struct pl_call_type *type,
                                   const void *frame)
{
    struct pl_site *site = search_paths(thread, type, frame);
    return site || !pl_recorder.has_line_points
               ? site
               : visit(thread, search_paths(thread, as_point(type), frame));
}

struct pl_site *pl_find_site(struct pl_thread *thread, const struct pl_call_type *type,
                             const void *frame)
{
    struct pl_site *site = pl_find_known_site(thread, type, frame);
    return site ? site : visit(thread, unwind_to_site(thread, type, frame));
}

PL_COLD static bool widen(struct pl_sites *sites, struct pl_last_ops *last, size_t needed)
{
    PL_KEEP_ERRNO;
    size_t capacity = PL_MAX(needed, 2 * (size_t)last->capacity);
    struct pl_op *ops = pl_arena_get(&sites->site_memory, capacity * sizeof *ops);
    if (!ops) {
        pl_process_stop(ENOMEM);
        return false;
    }
    last->ops = ops;
    last->capacity = (uint32_t)capacity;
    return true;
}

uint8_t *pl_put_new_ops(struct pl_sites *sites, uint8_t *out, struct pl_last_ops *last,
                        const struct pl_op *ops, size_t count)
{
    uint8_t *end = pl_put_ops(out, ops, count, last->ops, last->count);
    if (PL_UNLIKELY(count > last->capacity) && !widen(sites, last, count)) {
        last->count = 0;
        return pl_put_varint(out, 0);
    }
    for (size_t i = 0; i < count; i++)
        last->ops[i] = ops[i];
    last->count = (uint32_t)count;
    return end;
}
