#include "live/breakpoints.h"

#include <dirent.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/files.h"
#include "control/section.h"
#include "format/live.h"
#include "live/memory.h"
#include "live/modules.h"

enum {
    SLOTS = 4, /* the processor's */
    MOST_HITS = 16,
    MAPPED_BYTES = 2 * PL_PAGE
};

/* The mapping keeps the event alive without a descriptor, and gets the address of each write. */
struct event {
    pid_t thread;
    struct perf_event_mmap_page *page;
    uint64_t seen;
};

struct breakpoint {
    uintptr_t address; /* 0 for a free slot */
    struct pl_number_type type;
    double least, most;           /* a value outside is bad */
    bool takes_any, takes_repeat; /* of writes: all; or the first that leaves a bad value bad */
    bool was_bad;
    PL_ARRAY(struct event) events;
};

struct hit {
    size_t slot;
    double value;
    bool is_repeat;
    uint64_t visit; /* the one before */
    uintptr_t callers[PL_MOST_CALLERS];
    size_t count;
};

/* Signals are held back within pl_live_enter, so a handler may take the lock. */
static struct {
    struct pl_lock lock;
    _Atomic unsigned armed;
    uint32_t threads_made;
    struct breakpoint at[SLOTS];
    struct hit hits[MOST_HITS];
    size_t hit_count;
} all;

static bool is_bad(const struct breakpoint *breakpoint, double value)
{
    return !(value >= breakpoint->least && value <= breakpoint->most);
}

static void note_write(size_t slot, uintptr_t after, const ucontext_t *context, bool is_own)
{
    struct breakpoint *breakpoint = &all.at[slot];
    if (!pl_is_readable(breakpoint->address))
        return;
    double value = pl_load_number(breakpoint->type, breakpoint->address);
    bool was_bad = breakpoint->was_bad;
    breakpoint->was_bad = is_bad(breakpoint, value);
    if (is_own || all.hit_count == MOST_HITS ||
        !(breakpoint->takes_any || (breakpoint->was_bad && (!was_bad || breakpoint->takes_repeat))))
        return;
    breakpoint->takes_repeat = false;
    struct hit *hit = &all.hits[all.hit_count++];
    *hit = (struct hit){slot, value, was_bad && !breakpoint->takes_any, pl_live_host->visits};
    /* The signal may have been held back, and the thread have moved on. */
    if ((uintptr_t)context->uc_mcontext.gregs[REG_RIP] == after)
        hit->count = pl_live_host->find_callers(context, hit->callers);
    /* The trap comes after the instruction, but in the middle of a `rep movsb`. */
    hit->callers[0] = after - 1;
    hit->count = PL_MAX(hit->count, 1);
}

bool pl_take_breakpoint_signal(const ucontext_t *context, bool is_own)
{
    if (!all.armed)
        return false;
    pid_t thread = (pid_t)syscall(SYS_gettid);
    bool is_ours = false;
    pl_lock(&all.lock);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        PL_EACH (event, all.at[slot].events) {
            uint64_t head = __atomic_load_n(&event->page->data_head, __ATOMIC_ACQUIRE);
            if (event->thread != thread || head == event->seen)
                continue;
            const char *records = (const char *)event->page + PL_PAGE;
            event->seen = head;
            note_write(slot, *(const uint64_t *)(records + (head - sizeof head) % PL_PAGE), context,
                       is_own);
            is_ours = true;
        }
    }
    pl_unlock(&all.lock);
    return is_ours;
}

/* 0, or an errno. */
static int add_event(struct breakpoint *breakpoint, pid_t thread)
{
    PL_EACH (event, breakpoint->events)
        if (event->thread == thread)
            return 0;
    /* The length must divide the address. */
    size_t length =
        PL_MIN(pl_packed_size(breakpoint->type), breakpoint->address & -breakpoint->address);
    struct perf_event_attr wanted = {.type = PERF_TYPE_BREAKPOINT,
                                     .size = sizeof wanted,
                                     .bp_type = HW_BREAKPOINT_W,
                                     .bp_addr = breakpoint->address,
                                     .bp_len = length,
                                     .sample_period = 1,
                                     .sample_type = PERF_SAMPLE_IP,
                                     .wakeup_events = 1,
                                     .exclude_kernel = 1,
                                     .exclude_hv = 1};
    PL_AUTO_CLOSE int descriptor =
        (int)syscall(SYS_perf_event_open, &wanted, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *page = descriptor < 0
                     ? NULL
                     : pl_raw_map(NULL, MAPPED_BYTES, PROT_READ, MAP_SHARED, descriptor, 0);
    if (!page)
        return errno == ESRCH ? 0 : errno;
    PL_RESERVE(breakpoint->events, breakpoint->events.count + 1);
    *PL_APPEND(breakpoint->events) = (struct event){thread, page};
    return fcntl(descriptor, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, thread}) == 0 &&
                   fcntl(descriptor, F_SETSIG, SIGURG) == 0 &&
                   fcntl(descriptor, F_SETFL, O_ASYNC) == 0
               ? 0
               : errno;
}

static int cover_threads(struct breakpoint *breakpoint)
{
    int problem = add_event(breakpoint, (pid_t)syscall(SYS_gettid));
    DIR *threads = problem ? NULL : opendir("/proc/self/task");
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            add_event(breakpoint, (pid_t)strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
    return problem;
}

static void free_slot(size_t slot)
{
    struct breakpoint *breakpoint = &all.at[slot];
    PL_EACH (event, breakpoint->events)
        pl_pages_put(event->page, MAPPED_BYTES);
    PL_RELEASE(breakpoint->events);
    all.armed -= breakpoint->address != 0;
    breakpoint->address = 0;
}

/* ({address, sort, size, least, most, takes_any, takes_repeat}) -> slot, or nil and why not */
static int arm(lua_State *lua)
{
    static const char *const sorts[] = {"integer", "unsigned", "real", "quad", "boolean", NULL};
    static const char *const keys[] = {"sort", "least", "most", "takes_any", "takes_repeat"};
    for (size_t i = 0; i < PL_COUNT(keys); i++)
        lua_getfield(lua, 1, keys[i]);
    struct breakpoint wanted = {(uintptr_t)pl_lua_integer_field(lua, 1, "address"),
                                {(enum pl_number_sort)(luaL_checkoption(lua, 2, NULL, sorts) % 4),
                                 (size_t)pl_lua_integer_field(lua, 1, "size")},
                                lua_tonumber(lua, 3),
                                lua_tonumber(lua, 4),
                                lua_toboolean(lua, 5),
                                lua_toboolean(lua, 6)};
    size_t slot = 0;
    while (slot < SLOTS && all.at[slot].address)
        slot++;
    lua_pushnil(lua);
    if (pl_is_copy(wanted.address) || pl_check_memory(wanted.address, wanted.type.size, false)) {
        lua_pushliteral(lua, "it is not kept in memory");
        return 2;
    }
    wanted.was_bad = is_bad(&wanted, pl_load_number(wanted.type, wanted.address));
    pl_lock(&all.lock);
    int problem = ENOSPC;
    if (slot < SLOTS) {
        all.at[slot] = wanted;
        all.armed++;
        if ((problem = cover_threads(&all.at[slot])))
            free_slot(slot);
    }
    pl_unlock(&all.lock);
    if (!problem)
        lua_pushinteger(lua, (lua_Integer)slot);
    else if (problem == ENOSPC)
        lua_pushliteral(lua, "all four hardware breakpoints are in use");
    else
        lua_pushfstring(lua, "this system forbids hardware breakpoints (%s)", strerror(problem));
    return problem ? 2 : 1;
}

static int disarm(lua_State *lua)
{
    size_t slot = (size_t)luaL_checkinteger(lua, 1) % SLOTS;
    pl_lock(&all.lock);
    free_slot(slot);
    pl_unlock(&all.lock);
    return 0;
}

/* () -> {{slot, value, visit, is_repeat, file, line, function}, ...} since the last call */
static int take_hits(lua_State *lua)
{
    static struct hit hits[MOST_HITS];
    uint32_t threads_made = pl_live_host->count_threads_made();
    pl_lock(&all.lock);
    size_t count = all.hit_count;
    memcpy(hits, all.hits, count * sizeof *hits);
    all.hit_count = 0;
    for (size_t slot = 0; slot < SLOTS && threads_made != all.threads_made; slot++)
        if (all.at[slot].address)
            cover_threads(&all.at[slot]);
    all.threads_made = threads_made;
    pl_unlock(&all.lock);
    lua_newtable(lua);
    for (const struct hit *hit = hits; hit < hits + count; hit++) {
        size_t depth;
        struct pl_location place = pl_locate_callers(hit->callers, hit->count, NULL, &depth);
        lua_newtable(lua);
        pl_lua_set_integer(lua, "slot", (lua_Integer)hit->slot);
        pl_lua_set_number(lua, "value", hit->value);
        pl_lua_set_integer(lua, "visit", (lua_Integer)hit->visit);
        pl_lua_set_flag(lua, "is_repeat", hit->is_repeat);
        pl_lua_set_text(lua, "file", place.file);
        pl_lua_set_text(lua, "function", place.function);
        if (place.file)
            pl_lua_set_integer(lua, "line", place.line);
        lua_seti(lua, -2, hit - hits + 1);
    }
    return 1;
}

void pl_lua_offer_breakpoints(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"arm", arm}, {"disarm", disarm}, {"take_hits", take_hits}, {0}};
    pl_lua_offer_functions(lua, "breakpoints", functions, NULL);
}
