#include "record/sites.h"

#include "record/thread.h"

enum {
    /* Recursion that branches can put thousands of paths on one key. Past this many, walking the
     * stack again is cheaper than searching. */
    MAX_PATHS_IN_BUCKET = 16,
    MAX_PATH_MEMORY = 4 << 20,
};

void pl_sites_deinit(struct pl_sites *sites)
{
    pl_arena_release(&sites->site_memory);
    pl_arena_release(&sites->path_memory);
}

static struct pl_site *define_site(struct pl_thread *thread, const struct pl_call_type *type)
{
    const struct pl_unwinder *stack = &thread->unwinder;
    uint64_t hash = (uintptr_t)type;
    for (size_t i = 0; i < stack->depth; i++)
        hash = pl_hash(hash, stack->frames[i]);
    struct pl_site **bucket = &thread->sites.by_hash[hash % PL_SITE_BUCKETS];
    for (struct pl_site *site = *bucket; site; site = site->next)
        if (site->hash == hash)
            return site;

    struct pl_site *site = pl_arena_get(&thread->sites.site_memory, sizeof *site);
    if (!site)
        return NULL;
    *site = (struct pl_site){.id = thread->sites.count++, .hash = hash, .next = *bucket};
    *bucket = site;
    pl_commit_with_stack(thread,
                         pl_put_site(pl_ring_reserve(&thread->ring), type->kind, type->name));
    return site;
}

static void remember_path(struct pl_thread *thread, struct pl_path path)
{
    struct pl_sites *sites = &thread->sites;
    if (sites->path_memory.total > MAX_PATH_MEMORY) {
        memset(sites->paths, 0, sizeof sites->paths);
        pl_arena_release(&sites->path_memory);
    }
    size_t check_bytes = thread->unwinder.check_count * sizeof(struct pl_slot_check);
    struct pl_path *kept = pl_arena_get(&sites->path_memory, sizeof path + check_bytes);
    if (!kept)
        return;
    struct pl_path **bucket = pl_path_bucket(sites, path.frame);
    *kept = path;
    kept->check_count = (uint32_t)thread->unwinder.check_count;
    kept->next = *bucket;
    memcpy(kept->checks, thread->unwinder.checks, check_bytes);
    *bucket = kept;
}

PL_COLD static struct pl_site *unwind_to_site(struct pl_thread *thread,
                                              const struct pl_call_type *type, const void *frame)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    uint64_t start = pl_now();
    struct pl_path path = {.return_address = pl_return_address(frame),
                           .frame = frame,
                           .type = type,
                           .epoch = pl_recorder.code_epoch};
    pl_unwind_here(&thread->unwinder, frame);
    path.site = define_site(thread, type);
    if (path.site)
        path.site->return_address = path.return_address;
    if (path.site && thread->unwinder.checkable && thread->unwinder.met_wrapper)
        remember_path(thread, path);
    pl_note_pause(thread, PL_PAUSE_MEASURING, pl_excess(pl_now(), start));
    return path.site;
}

struct pl_site *pl_find_site(struct pl_thread *thread, const struct pl_call_type *type,
                             const void *frame)
{
    struct pl_path **bucket = pl_path_bucket(&thread->sites, frame);
    size_t length = 1;
    for (struct pl_path *before = *bucket, *path; before && (path = before->next); before = path) {
        if (pl_path_holds(path, type, frame)) {
            before->next = path->next;
            path->next = *bucket;
            *bucket = path;
            return path->site;
        }
        if (++length == MAX_PATHS_IN_BUCKET) {
            before->next = NULL;
            break;
        }
    }
    return unwind_to_site(thread, type, frame);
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
