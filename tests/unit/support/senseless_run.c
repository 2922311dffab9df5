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
                        ? PL_OP_PUT + random_below(seed, PL_OP_SET + 2 - PL_OP_PUT)
                        : 1 + random_below(seed, PL_OP_SET);
    pl_buffer_printf(script, " + raw %u %u", random_below(seed, 2), code);
    pl_buffer_printf(script, " %u", random_below(seed, 4) ? 0 : random_below(seed, 256));
    /* The detail, group, peer, tag, bytes and extra. */
    static const uint32_t usual[] = {4, 2, 2, 1, 20, 2};
    for (size_t i = 0; i < PL_COUNT(usual); i++)
        pl_buffer_printf(script, " %lu", random_field(seed, usual[i]));
}

/* Scopes that do not nest, counts without names, and allocations of no site. */
static void write_annotation(uint64_t *seed, pl_buffer *script)
{
    static const char *const starts[] = {"Enter",
                                         "Leave",
                                         "Leave abandoned",
                                         "Open name=a",
                                         "Shut name=a",
                                         "Open name=b phase",
                                         "Shut name=b phase",
                                         "Add name=a",
                                         "Set name=a",
                                         "File tally=9 object=2",
                                         "sample",
                                         "work",
                                         "switch_off",
                                         "heap_peak",
                                         "resident bytes=-1"};
    static const char *const stacks[] = {"main:1", "main:1>f:1", "main:2>[a]", "[b]>[a]",
                                         "f:3py>[b]>f:1"};
    if (!random_below(seed, 8)) {
        pl_buffer_printf(script, "Malloc allocated=1,%lu,1,1", random_field(seed, 9));
        pl_buffer_printf(script, " stream=%lu", random_field(seed, THREADS + 2));
        pl_buffer_printf(script, " site=%lu\n", random_field(seed, CALLS));
        return;
    }
    const char *start = starts[random_below(seed, PL_COUNT(starts))];
    pl_buffer_printf(script, "%s @%s", start, stacks[random_below(seed, PL_COUNT(stacks))]);
    pl_buffer_printf(script, " counts=1,%lu,3", random_field(seed, 9));
    if (*start < 'a' && !random_below(seed, 3))
        write_operation(seed, script);
    pl_buffer_printf(script, "\n");
}

static void write_thread(uint64_t *seed, uint32_t rank, uint32_t thread, pl_buffer *script)
{
    static const char *const verbs[] = {"Write",  "Startup", "Put",   "Get",      "Lock",
                                        "Unlock", "Join",    "Meet",  "Fork",     "Rest",
                                        "Task",   "Watch",   "Fence", "Finalize", "File"};
    uint32_t now = random_below(seed, 3) * 20;
    pl_buffer_printf(script, "r%u.%u %u begin\n", rank, thread, now);
    if (!thread && rank)
        pl_buffer_printf(script, "r%u %u counters cycles;instructions;\n", rank, now);
    for (int left = CALLS; left--;) {
        for (uint32_t notes = random_below(seed, 3); notes; notes--) {
            pl_buffer_printf(script, "r%u.%u %u ", rank, thread, now);
            write_annotation(seed, script);
        }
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
