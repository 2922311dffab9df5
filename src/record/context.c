#include "record/context.h"

#include <string.h>

#include "record/modules.h"

enum {
    BUCKETS = 1024
};

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct pl_context *buckets[BUCKETS];
} contexts;

void pl_contexts_forget(void)
{
    memset(contexts.buckets, 0, sizeof contexts.buckets);
    contexts.memory = (struct pl_arena){0};
    pl_unlock(&contexts.lock);
}

static uint64_t hash_frames(const uint64_t *frames, size_t depth)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < depth; i++)
        hash = pl_hash(hash, frames[i]);
    return hash;
}

uint64_t pl_hash_of_walk(const struct pl_unwinder *unwinder)
{
    return hash_frames(unwinder->frames, unwinder->depth);
}

static const struct pl_context *intern(const uint64_t *frames, size_t depth)
{
    uint64_t hash = hash_frames(frames, depth);
    pl_lock(&contexts.lock);
    struct pl_context **bucket = &contexts.buckets[hash % BUCKETS];
    struct pl_context *context = *bucket;
    while (context && context->hash != hash)
        context = context->next;
    size_t size = depth * sizeof *frames;
    if (!context && (context = pl_arena_get(&contexts.memory, sizeof *context + size))) {
        *context = (struct pl_context){hash, *bucket, depth};
        memcpy(context->frames, frames, size);
        *bucket = context;
    }
    pl_unlock(&contexts.lock);
    return context;
}

const struct pl_context *pl_context_of_walk(const struct pl_unwinder *unwinder)
{
    return intern(unwinder->frames, unwinder->depth);
}

const struct pl_context *pl_context_of(struct pl_thread *thread, struct pl_site *site,
                                       const void *frame)
{
    if (PL_LIKELY(site->context))
        return site->context;
    PL_KEEP_ERRNO;
    PL_BUSY;
    pl_unwind_here(&thread->unwinder, frame);
    return site->context = pl_context_of_walk(&thread->unwinder);
}

const struct pl_context *pl_context_of_function(uintptr_t function)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_module module;
    if (!pl_module_at(function, &module) || !module.number)
        return NULL;
    return intern(&(uint64_t){pl_frame(module.number, function - module.bias)}, 1);
}

PL_COLD static struct pl_site *define_in_context(struct pl_thread *thread,
                                                 const struct pl_call_type *type,
                                                 const struct pl_context *context, uint64_t hash)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_unwinder *walk = &thread->unwinder;
    walk->complete = true;
    walk->depth = context ? context->depth : 0;
    for (size_t i = 0; i < walk->depth; i++)
        walk->frames[i] = context->frames[i];
    struct pl_site *site = pl_define_site(thread, type, hash);
    if (site)
        site->context = context;
    return site;
}

struct pl_site *pl_site_in_context(struct pl_thread *thread, const struct pl_call_type *type,
                                   const struct pl_context *context)
{
    uint64_t hash = pl_hash((uintptr_t)type, context ? context->hash : 0);
    struct pl_site *site = pl_site_by_hash(&thread->sites, hash);
    return PL_LIKELY(site) ? site : define_in_context(thread, type, context, hash);
}

PL_COLD static struct pl_site *define_in_callback(struct pl_thread *thread, struct pl_site *site,
                                                  const void *frame, uintptr_t function,
                                                  uint64_t hash)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_unwinder *walk = &thread->unwinder;
    struct pl_module module;
    pl_unwind_here(walk, frame);
    if (!pl_module_at(function, &module) || !module.number || walk->depth + 2 > PL_MAX_FRAMES)
        return site;
    memmove(walk->frames + 2, walk->frames, walk->depth * sizeof *walk->frames);
    walk->depth += 2;
    walk->frames[0] = pl_frame(module.number, function - module.bias);
    walk->frames[1] = PL_FRAME_HANDOVER;
    struct pl_site *defined = pl_define_site(thread, site->type, hash);
    if (defined)
        defined->context = intern(walk->frames, walk->depth);
    return defined;
}

struct pl_site *pl_site_in_callback(struct pl_thread *thread, struct pl_site *site,
                                    const void *frame, uintptr_t function)
{
    uint64_t hash = pl_hash(site->hash, function);
    struct pl_site *known = pl_site_by_hash(&thread->sites, hash);
    return PL_LIKELY(known) ? known : define_in_callback(thread, site, frame, function, hash);
}

struct pl_site *pl_site_on_line(struct pl_thread *thread, const struct pl_call_type *type,
                                struct pl_site *site, const void *frame, const char *file,
                                uint32_t line)
{
    uint64_t hash = pl_hash(pl_hash(site->hash, (uintptr_t)file), line);
    struct pl_site *known = pl_site_by_hash(&thread->sites, hash);
    if (PL_LIKELY(known))
        return known;
    PL_KEEP_ERRNO;
    PL_BUSY;
    struct pl_unwinder *walk = &thread->unwinder;
    uint32_t module = pl_module_named(file, PL_SOURCE_MODULE);
    pl_unwind_here(walk, frame);
    if (!module || walk->depth == PL_MAX_FRAMES)
        return site;
    memmove(walk->frames + 1, walk->frames, walk->depth++ * sizeof *walk->frames);
    walk->frames[0] = pl_frame(module, line);
    known = pl_define_site(thread, type, hash);
    if (known)
        known->context = intern(walk->frames, walk->depth);
    return known;
}
