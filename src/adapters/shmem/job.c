#include "adapters/shmem/job.h"

#include <dlfcn.h>

#include "record/define.h"
#include "record/describe.h"
#include "record/symbols.h"
#include "record/thread.h"

struct active_set {
    struct pl_member_run members;
    uint32_t group;
    struct active_set *next;
};

struct pl_shmem_job pl_shmem_job;

static struct {
    struct pl_lock lock;
    struct pl_arena memory;
    struct active_set *_Atomic first;
} sets;

void *pl_shmem_symbol(const char *name)
{
    PL_KEEP_ERRNO;
    PL_BUSY;
    void *provider = pl_find_provider(name);
    void *symbol = provider ? pl_foreign_symbol(provider, name) : NULL;
    dlerror();
    return symbol;
}

static uint32_t find_set(struct pl_member_run members)
{
    for (const struct active_set *set = sets.first; set; set = set->next)
        if (set->members.first == members.first && set->members.stride == members.stride &&
            set->members.count == members.count)
            return set->group;
    return 0;
}

uint32_t pl_shmem_active_set(int first, int log_stride, int members)
{
    int32_t distance = pl_shmem_job.own - first;
    if (first < 0 || log_stride < 0 || log_stride > 30 || distance < 0 ||
        distance % (1 << log_stride) || distance >> log_stride >= members)
        return 0;
    struct pl_member_run run = {first, 1 << log_stride, (uint32_t)members};
    uint32_t group = find_set(run);
    if (PL_LIKELY(group))
        return group;

    PL_KEEP_ERRNO;
    pl_lock(&sets.lock);
    struct active_set *set = find_set(run) ? NULL : pl_arena_get(&sets.memory, sizeof *set);
    if (set) {
        *set = (struct active_set){run, pl_new_group_number(), sets.first};
        uint64_t id = pl_hash(pl_hash_text((uint32_t)run.stride, "active set"),
                              pl_pair((uint32_t)first, run.count));
        pl_define_even_group(
            &(struct pl_group_facts){id, set->group, (uint32_t)(distance >> log_stride), run.count},
            run);
        sets.first = set;
    }
    pl_unlock(&sets.lock);
    return find_set(run);
}

void pl_shmem_join_job(void)
{
    int (*own)(void) = (int (*)(void))pl_shmem_symbol("shmem_my_pe");
    int (*size)(void) = (int (*)(void))pl_shmem_symbol("shmem_n_pes");
    if (!own || !size || pl_shmem_job.group)
        return;
    PL_KEEP_ERRNO;
    pl_shmem_job = (struct pl_shmem_job){own(), size()};
    pl_shmem_job.group = pl_shmem_active_set(0, 0, pl_shmem_job.size);
    if (pl_shmem_job.group)
        pl_define_rank((uint64_t)pl_shmem_job.own, (uint64_t)pl_shmem_job.size);
    pl_describe_binding();

    void (*get_name)(char *) = (void (*)(char *))pl_shmem_symbol("shmem_info_get_name");
    char name[PL_MAX_TEXT] = "";
    if (get_name) {
        get_name(name);
        pl_define_property("shmem", name);
    }
}
