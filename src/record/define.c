#include "record/define.h"

#include "record/live_file.h"
#include "record/steering.h"

static struct {
    struct pl_lock lock;
    struct pl_ring ring;
    struct pl_ring_spare spare;
} stream;

bool pl_definitions_start(void)
{
    pl_unlock(&stream.lock);
    struct pl_live_slot *slot = pl_live_claim_slot(PL_DEFINITION_STREAM);
    pl_ring_init(&stream.ring, slot, &stream.spare);
    return slot != NULL;
}

/* Appends what `put`, an expression in `out`, writes. A sample must not fall into it, since that
 * may need the lock too. */
#define DEFINE(put)                                   \
    do {                                              \
        if (!pl_recorder.measuring)                   \
            break;                                    \
        PL_KEEP_ERRNO;                                \
        PL_BUSY;                                      \
        pl_lock(&stream.lock);                        \
        uint8_t *out = pl_ring_reserve(&stream.ring); \
        pl_ring_commit(&stream.ring, put);            \
        pl_unlock(&stream.lock);                      \
    } while (0)

void pl_define_module(uint32_t number, const char *path, const char *build_id)
{
    DEFINE(pl_put_module(out, number, path, build_id));
}

void pl_define_figure(enum pl_figure figure, uint64_t value)
{
    DEFINE(pl_put_figure(out, figure, value));
}

void pl_define_property(const char *key, const char *value)
{
    DEFINE(pl_put_property(out, key, strlen(key), value));
}

void pl_define_variable(const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (equals)
        DEFINE(pl_put_property(out, assignment, (size_t)(equals - assignment), equals + 1));
}

static struct pl_member_run next_run(const int32_t *members, size_t count)
{
    struct pl_member_run run = {members[0], count > 1 ? members[1] - members[0] : 0, 1};
    while (run.count < count && members[run.count] - members[run.count - 1] == run.stride)
        run.count++;
    return run;
}

static void define_members(uint32_t group, const struct pl_member_run *runs, size_t count)
{
    DEFINE(pl_put_members(out, group, runs, count));
}

void pl_define_group(const struct pl_group_facts *facts, const int32_t *members)
{
    DEFINE(pl_put_group(out, facts));
    size_t total = (size_t)facts->size + facts->other_size;
    for (size_t done = 0; done < total;) {
        struct pl_member_run runs[64];
        size_t count = 0;
        for (; count < PL_COUNT(runs) && done < total; done += runs[count++].count)
            runs[count] = next_run(members + done, total - done);
        define_members(facts->number, runs, count);
    }
}

void pl_define_even_group(const struct pl_group_facts *facts, struct pl_member_run members)
{
    DEFINE(pl_put_group(out, facts));
    define_members(facts->number, &members, 1);
}

void pl_define_group_end(uint32_t number)
{
    DEFINE(pl_put_group_end(out, number));
}

uint32_t pl_new_group_number(void)
{
    static _Atomic uint32_t numbered;
    return ++numbered;
}

uint32_t pl_new_object_number(void)
{
    static _Atomic uint32_t numbered;
    return ++numbered;
}

void pl_define_object(const struct pl_object_facts *facts, const char *name)
{
    DEFINE(pl_put_object(out, facts, name));
}

bool pl_is_defining(void)
{
    return stream.lock.held;
}

void pl_define_crash(const struct pl_crash *crash)
{
    DEFINE(pl_put_crash(out, crash));
}

void pl_define_switched_off(uint64_t frame)
{
    DEFINE(pl_put_switched_off(out, frame));
}

void pl_define_allocations(const struct pl_allocations *allocations)
{
    DEFINE(pl_put_allocations(out, allocations));
}

void pl_define_rank(uint64_t rank, uint64_t size)
{
    pl_define_figure(PL_FIGURE_RANK, rank);
    pl_define_figure(PL_FIGURE_JOB_SIZE, size);
    pl_steering_note_rank(rank, size);
}

void pl_define_launched_rank(void)
{
    if (!pl_recorder.measuring)
        return;
    const struct pl_identity *identity = &pl_recorder.live->identity;
    uint64_t rank = (uint64_t)PL_MAX(identity->launcher_rank, 0);
    pl_define_rank(rank, PL_MAX((uint64_t)PL_MAX(identity->launcher_size, 0), rank + 1));
}
