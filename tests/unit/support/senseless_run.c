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
                        ? PL_OP_PUT + random_below(seed, PL_OP_CHOSEN + 2 - PL_OP_PUT)
                        : 1 + random_below(seed, PL_OP_CHOSEN);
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

/* Most fields make sense, so that a rehearsal gets somewhere. */
static void write_exchange(uint64_t *seed, uint32_t *requests, pl_buffer *script)
{
    static const char *const verbs[] = {"ISend", "IRecv",   "IRecv",      "IBarrier",  "IBcast",
                                        "Send",  "Bsend",   "Bsend",      "Ssend",     "Recv",
                                        "Recv",  "Probe",   "Bcast",      "Reduce",    "Finalize",
                                        "Scan",  "Barrier", "Neighbours", "Access",    "Complete",
                                        "Post",  "Drain",   "Watch",      "RemoteLock"};
    static const char *const waits[] = {"Wait", "Waitany", "Test", "Wait cancelled",
                                        "Wait detached"};
    static const char *const words[] = {"any_peer", "any_peer", "any_tag", "any_peer any_tag",
                                        "needy",    "group=2",  "group=9", "failed"};
    if (*requests && !random_below(seed, 4)) {
        pl_buffer_printf(script, "%s", waits[random_below(seed, PL_COUNT(waits))]);
        pl_buffer_printf(script, " request=%u", 1 + random_below(seed, *requests));
        return;
    }
    const char *verb = verbs[random_below(seed, random_below(seed, 3) ? 12 : PL_COUNT(verbs))];
    *requests += *verb == 'I';
    pl_buffer_printf(script, "%s", verb);
    if (random_below(seed, 2))
        pl_buffer_printf(script, " %s", words[random_below(seed, PL_COUNT(words))]);
    pl_buffer_printf(script, " peer=%ld", (int64_t)random_field(seed, RANKS));
    pl_buffer_printf(script, " tag=%ld", (int64_t)random_field(seed, 1));
    pl_buffer_printf(script, " bytes=%ld", (int64_t)random_field(seed, 9));
    pl_buffer_printf(script, " element=%u", random_below(seed, 16));
    pl_buffer_printf(script, " balance=%u", random_below(seed, 8));
    pl_buffer_printf(script, " reduction=%u", random_below(seed, 20));
}

static void write_crash(uint64_t *seed, uint32_t rank, pl_buffer *script)
{
    pl_buffer_printf(script, "r%u %u crash @main:2>f:1", rank, random_below(seed, 2000000));
    static const char *const keys[] = {"stream", "signal", "code", "at", "state"};
    static const uint32_t usual[] = {4, 16, 9, 5000, 4};
    for (size_t i = 0; i < PL_COUNT(keys); i++)
        pl_buffer_printf(script, " %s=%ld", keys[i], (int64_t)random_field(seed, usual[i]));
    pl_buffer_printf(script, "\n");
}

void given_senseless_exchange(uint64_t seed)
{
    struct run_plan plan = {(enum run_fate)(seed % 4), .trace_limit = seed % 7 ? 0 : 600};
    PL_AUTO_BUFFER script = {0};
    pl_buffer_printf(&script, "group 2 0 1,2\n r0 2000000 work\n");
    for (uint32_t i = 0, threads = RANKS + !random_below(&seed, 4); i < threads; i++) {
        uint32_t requests = 0;
        for (uint32_t now = 1; now <= CALLS; now++) {
            pl_buffer_printf(&script, "r%u.%u %u..", i % RANKS, i / RANKS, now);
            if (now < CALLS || !random_below(&seed, 4))
                pl_buffer_printf(&script, "%u", now + 1);
            pl_buffer_printf(&script, " ");
            write_exchange(&seed, &requests, &script);
            if (!random_below(&seed, 8))
                write_operation(&seed, &script);
            pl_buffer_printf(&script, "\n");
        }
        if (!random_below(&seed, 6))
            write_crash(&seed, i % RANKS, &script);
    }
    given_plan(plan, pl_buffer_text(&script));
}
