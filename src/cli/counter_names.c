#include "cli/counter_names.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#ifdef PL_HAVE_LIBPFM
#include <perfmon/pfmlib_perf_event.h>
#else
#include <linux/perf_event.h>
#endif

#include "base/counter_codes.h"
#include "base/text.h"
#include "cli/command.h"
#include "format/records.h"

#define SOFTWARE(what)           \
    {                            \
        PERF_TYPE_SOFTWARE,      \
        {                        \
            PERF_COUNT_SW_##what \
        }                        \
    }
#define HARDWARE(what)           \
    {                            \
        PERF_TYPE_HARDWARE,      \
        {                        \
            PERF_COUNT_HW_##what \
        }                        \
    }
#define LOADS(cache, result)                                                        \
    {                                                                               \
        PERF_TYPE_HW_CACHE,                                                         \
        {                                                                           \
            PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16 \
        }                                                                           \
    }

/* As perf names them. Where a name repeats, the first that the machine has is meant. */
static const struct named_counter {
    const char *name, *alias;
    struct pl_counter_code code;
    const char *event; /* libpfm's name, in place of the code */
} COUNTERS[] = {
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS)},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
    {"stalled-cycles-frontend", NULL, HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", NULL, HARDWARE(STALLED_CYCLES_BACKEND)},
    {"L1-dcache-loads", NULL, LOADS(L1D, ACCESS)},
    {"L1-dcache-load-misses", NULL, LOADS(L1D, MISS)},
    {"LLC-loads", NULL, LOADS(LL, ACCESS)},
    {"LLC-load-misses", NULL, LOADS(LL, MISS)},
    {"dTLB-loads", NULL, LOADS(DTLB, ACCESS)},
    {"dTLB-load-misses", NULL, LOADS(DTLB, MISS)},
    {"memory-stalls", .event = "CYCLE_ACTIVITY:STALLS_MEM_ANY"},
    {"memory-stalls", .event = "EXE_ACTIVITY:BOUND_ON_LOADS"},
    {"memory-stalls", .event = "CYCLE_ACTIVITY:STALLS_LDM_PENDING"},
    {"memory-stalls", NULL, HARDWARE(STALLED_CYCLES_BACKEND)},
};

static bool ask_libpfm(const char *event, struct pl_counter_code *out)
{
#ifdef PL_HAVE_LIBPFM
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof request};
    if (pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding(event, PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
        return false;
    *out = (struct pl_counter_code){attributes.type,
                                    {attributes.config, attributes.config1, attributes.config2}};
    return true;
#else
    (void)event, (void)out;
    return false;
#endif
}

static bool can_read(struct pl_counter_code code)
{
    uint64_t value;
    int descriptor = pl_open_counter(code);
    return descriptor >= 0 ? close(descriptor) == 0 : pl_read_counter_without_perf(code, &value);
}

static bool is_perf_forbidden(void)
{
    int descriptor =
        pl_open_counter((struct pl_counter_code){PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_TASK_CLOCK}});
    return descriptor < 0 || close(descriptor) != 0;
}

static bool find_code(const struct named_counter *counter, struct pl_counter_code *out)
{
    *out = counter->code;
    return (!counter->event || ask_libpfm(counter->event, out)) && can_read(*out);
}

char *pl_list_counters(bool *has_hardware)
{
    pl_buffer list = {0};
    const struct named_counter *last = NULL;
    *has_hardware = false;
    for (const struct named_counter *each = COUNTERS; each < COUNTERS + PL_COUNT(COUNTERS);
         each++) {
        struct pl_counter_code code;
        if ((last && pl_equal(each->name, last->name)) || !find_code(each, &code))
            continue;
        pl_buffer_printf(&list, "%s%s", list.count ? ", " : "", each->name);
        last = each;
        *has_hardware |= code.type != PERF_TYPE_SOFTWARE;
    }
    struct pl_counter_code unused;
    pl_buffer_printf(&list, "%s",
                     is_perf_forbidden() ? "; perf events, which the others need, are forbidden"
                     : !*has_hardware    ? "; no hardware counters"
                     : ask_libpfm("perf::cycles", &unused)
                         ? "; raw events such as r01c2, and those that libpfm4 names"
                         : "; raw events such as r01c2");
    return pl_buffer_finish(&list);
}

/* Returns the name that tables have for it, or NULL if it cannot be read. */
static const char *look_up(const char *name, struct pl_suggestion *suggestion,
                           struct pl_counter_code *out)
{
    for (const struct named_counter *each = COUNTERS; each < COUNTERS + PL_COUNT(COUNTERS);
         each++) {
        pl_suggest(suggestion, each->name);
        if ((!strcasecmp(name, each->name) || (each->alias && !strcasecmp(name, each->alias))) &&
            find_code(each, out))
            return each->name;
    }
    bool is_raw =
        name[0] == 'r' && name[1] && !name[1 + strspn(name + 1, "0123456789abcdefABCDEF")];
    if (is_raw)
        *out = (struct pl_counter_code){PERF_TYPE_RAW, {strtoull(name + 1, NULL, 16)}};
    return (is_raw || (!strchr(name, ';') && ask_libpfm(name, out))) && can_read(*out) ? name
                                                                                       : NULL;
}

static struct pl_error *reject(const char *name, const char *nearest)
{
    bool has_hardware;
    PL_AUTO_FREE char *list = pl_list_counters(&has_hardware);
    PL_AUTO_FREE char *hint = nearest && strcasecmp(nearest, name) != 0
                                  ? pl_format(" (did you mean '%s'?)", nearest)
                                  : NULL;
    return pl_errorf("this machine has no counter '%s'%s; it has %s", name, hint ? hint : "", list);
}

struct pl_error *pl_encode_counters(const char *names, pl_buffer *out)
{
    PL_AUTO_FREE char *copy = pl_copy_text(names);
    const char *chosen[PL_MAX_COUNTERS];
    size_t count = 0;
    char *rest = NULL;
    for (const char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        struct pl_suggestion suggestion = {.typed = name};
        struct pl_counter_code code;
        const char *known = look_up(name, &suggestion, &code);
        if (!known)
            return reject(name, suggestion.best);
        bool repeats = false;
        for (size_t i = 0; i < count; i++)
            repeats |= pl_equal(chosen[i], known);
        if (repeats)
            continue;
        if (count == PL_MAX_COUNTERS)
            return pl_errorf("--counters takes at most %d; measure the others in a second run",
                             PL_MAX_COUNTERS);
        chosen[count++] = known;
        pl_buffer_printf(out, "%s %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 ";", known,
                         code.type, code.config[0], code.config[1], code.config[2]);
    }
    return count ? NULL : reject("", NULL);
}
