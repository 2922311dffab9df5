#include "support/senseless_run.h"

#include "support/random.h"

enum {
    RANKS = 3,
    THREADS = 3,
    CALLS = 12
};

/* Mostly small, so that operations meet. */
static uint64_t random_field(uint64_t *seed, uint32_t usual)
{
    uint32_t choice = random_below(seed, 16);
    if (choice > 1)
        return random_below(seed, usual);
    return choice ? random_magnitude(seed) : 0 - (uint64_t)random_below(seed, 4);
}

static void write_operation(uint64_t *seed, pl_buffer *script)
{
    uint32_t code = random_below(seed, 4)
                        ? PL_OP_PUT + random_below(seed, PL_OP_CLAIM + 2 - PL_OP_PUT)
                        : 1 + random_below(seed, PL_OP_CLAIM);
    pl_buffer_printf(script, " + raw %u %u", random_below(seed, 2), code);
    pl_buffer_printf(script, " %u", random_below(seed, 4) ? 0 : random_below(seed, 256));
    /* The detail, group, peer, tag, bytes and extra. */
    static const uint32_t usual[] = {4, 2, 2, 1, 20, 2};
    for (size_t i = 0; i < PL_COUNT(usual); i++)
        pl_buffer_printf(script, " %lu", random_field(seed, usual[i]));
}

static void write_thread(uint64_t *seed, uint32_t rank, uint32_t thread, pl_buffer *script)
{
    static const char *const verbs[] = {"Write",  "Startup", "Put",   "Get",     "Lock",
                                        "Unlock", "Join",    "Meet",  "Fork",    "Rest",
                                        "Task",   "Watch",   "Fence", "Finalize"};
    uint32_t now = random_below(seed, 3) * 20;
    pl_buffer_printf(script, "r%u.%u %u begin\n", rank, thread, now);
    for (int left = CALLS; left--;) {
        now += random_below(seed, 3) * 10;
        pl_buffer_printf(script, "r%u.%u %u..", rank, thread, now);
        now += random_below(seed, 3) * 20;
        if (left || random_below(seed, 4))
            pl_buffer_printf(script, "%u", now);
        pl_buffer_printf(script, " %s",
                         verbs[random_below(seed, 3) ? random_below(seed, PL_COUNT(verbs)) : 0]);
        for (uint32_t ops = random_below(seed, 4); ops; ops--)
            write_operation(seed, script);
        pl_buffer_printf(script, "\n");
    }
}

void given_senseless_run(uint64_t seed)
{
    struct run_plan plan = {seed % 4 ? RUN_FINISHED : RUN_KILLED};
    PL_AUTO_BUFFER script = {0};
    for (uint32_t i = 0; i < RANKS * THREADS; i++)
        write_thread(&seed, i / THREADS, i % THREADS, &script);
    given_plan(plan, pl_buffer_text(&script));
}
