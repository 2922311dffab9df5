#include "results/status.h"

#include <inttypes.h>
#include <signal.h>

#include "results/slips.h"

struct pl_place pl_place_of_stand(const struct pl_paths *paths, const struct pl_stand *stand)
{
    struct pl_place sampled = pl_stack_place(paths, stand->thread, stand->stack);
    if (sampled.path != PL_NONE || stand->site == PL_NONE || stand->posture == PL_ENDED)
        return sampled;
    uint32_t path = pl_site_path(paths, stand->thread, stand->site);
    const struct pl_path *call = &paths->nodes.at[path];
    bool is_past = stand->posture == PL_COMPUTING || stand->posture == PL_NOT_RUNNING ||
                   stand->thread->ending.open_site == PL_NONE;
    bool is_inside = stand->posture == PL_POLLING || !is_past || pl_is_scope(call->kind);
    return (struct pl_place){is_inside ? path : call->parent, call->file, call->line};
}

static const char *state_of(const struct pl_stand *stand)
{
    static const char *const names[] = {"computing", "asleep",  "in_call", "polling",
                                        "idle",      "stopped", "ended",   "crashed"};
    if (stand->posture != PL_IN_CALL)
        return names[stand->posture];
    return stand->deadlock != PL_NONE ? "deadlocked"
           : stand->is_stuck          ? "blocked"
           : stand->wants.count       ? "waiting"
                                      : names[PL_IN_CALL];
}

/* NULL if there are none. The caller frees it. */
static char *list_awaited(const struct pl_standing *standing, const struct pl_stand *stand,
                          bool threads)
{
    enum {
        MOST_RANGES = 256
    };
    PL_AUTO_RANGES all = {0};
    PL_EACH (want, stand->wants) {
        const struct pl_circle *circle = &standing->circles.at[want->circle];
        for (size_t i = 0;
             circle->is_of_threads == threads && i < PL_MIN(circle->members.count, MOST_RANGES);
             i++)
            PL_PUSH(all, circle->members.at[i]);
    }
    return all.count ? pl_ranges_text(&all) : NULL;
}

static void write_stand(struct pl_writer *writer, const struct pl_paths *paths,
                        const struct pl_standing *standing, const struct pl_stand *stand)
{
    struct pl_place place = pl_place_of_stand(paths, stand);
    bool is_placed = place.path != PL_NONE;
    PL_AUTO_FREE char *path = is_placed ? pl_path_text(paths, place.path) : NULL;
    PL_AUTO_FREE char *ranks = list_awaited(standing, stand, false);
    PL_AUTO_FREE char *threads = list_awaited(standing, stand, true);
    PL_AUTO_BUFFER detail = {0};
    if (stand->posture != PL_IDLE)
        pl_say_wants(&detail, paths, standing, stand);
    bool is_between = stand->posture == PL_COMPUTING || stand->posture == PL_NOT_RUNNING;
    if (is_between && stand->site != PL_NONE && stand->stack == PL_NONE) {
        pl_buffer_printf(&detail, PL_LAST_SEEN);
        pl_say_call(&detail, paths, &(struct pl_deed){stand->thread, stand->site});
    }
    PL_INSERT(writer, "status", PL_THREAD_COLUMNS(stand->thread), pl_text(state_of(stand)),
              pl_only_if(is_placed, pl_integer(place.path)), pl_text(path),
              pl_text(is_placed ? paths->nodes.at[place.path].name : NULL),
              pl_text(place.user_file), pl_nonzero(place.user_line), pl_time(stand->since),
              pl_only_if(stand->posture < PL_ENDED, pl_real(stand->seconds)), pl_text(ranks),
              pl_text(threads), pl_text(detail.count ? pl_buffer_text(&detail) : NULL));
}

/* Crashes */

static bool was_sent(const struct pl_crash *crash)
{
    return (int32_t)crash->code <= 0;
}

static bool is_own_doing(const struct pl_wreck *wreck)
{
    return !was_sent(wreck->crash) ||
           wreck->crash->address == (uint64_t)wreck->process->identity.pid;
}

static int by_time(const void *left, const void *right)
{
    const struct pl_wreck *a = left;
    const struct pl_wreck *b = right;
    return is_own_doing(a) != is_own_doing(b) ? is_own_doing(b) - is_own_doing(a)
                                              : PL_COMPARE(a->time, b->time);
}

pl_wrecks pl_find_wrecks(const struct pl_standing *standing)
{
    const struct pl_run *run = standing->run;
    pl_wrecks wrecks = {0};
    PL_EACH (process, run->processes) {
        struct pl_wreck wreck = {*process, pl_crash_of(*process)};
        if (!wreck.crash)
            continue;
        wreck.time = pl_corrected_time(&run->clocks.at[(*process)->clock], wreck.crash->ticks);
        PL_EACH (thread, (*process)->threads)
            if (standing->stands[thread->index].posture == PL_CRASHED)
                wreck.stand = &standing->stands[thread->index];
        PL_PUSH(wrecks, wreck);
    }
    PL_SORT(wrecks, by_time);
    while (wrecks.count > 1 && !is_own_doing(&PL_LAST(wrecks)))
        wrecks.count--;
    return wrecks;
}

const char *pl_signal_name(const struct pl_crash *crash)
{
    static const char *const names[] = {
        [SIGSEGV] = "SIGSEGV", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE", [SIGILL] = "SIGILL",
        [SIGABRT] = "SIGABRT", [SIGTRAP] = "SIGTRAP", [SIGSYS] = "SIGSYS"};
    return crash->signal < PL_COUNT(names) && names[crash->signal] ? names[crash->signal]
                                                                   : "a signal";
}

/* A large frame's first store may lie far above the stack pointer. */
static bool is_overflow(const struct pl_crash *crash)
{
    const uint64_t red_zone = 4096;
    uint64_t top = crash->registers[PL_STACK_POINTER];
    uint64_t base = crash->registers[PL_BASE_POINTER];
    uint64_t frame = base > top && base - top < UINT64_C(1) << 36 ? base - top : 0;
    return crash->address - (top - red_zone) < PL_MAX(frame, 1 << 16) + red_zone;
}

char *pl_explain_crash(const struct pl_wreck *wreck)
{
    static const char *const arithmetic[] = {[FPE_INTDIV] = "integer division by zero",
                                             [FPE_INTOVF] = "integer overflow",
                                             [FPE_FLTDIV] = "floating-point division by zero",
                                             [FPE_FLTOVF] = "floating-point overflow",
                                             [FPE_FLTUND] = "floating-point underflow",
                                             [FPE_FLTRES] = "inexact floating-point result",
                                             [FPE_FLTINV] = "invalid floating-point operation"};
    const struct pl_crash *crash = wreck->crash;
    if (!is_own_doing(wreck))
        return pl_format("sent by process %" PRIu64, crash->address);
    if (was_sent(crash))
        return pl_copy_text(crash->signal == SIGABRT
                                ? "aborted, as by a failed assertion or an uncaught exception"
                                : "raised by the program");
    if (crash->signal == SIGFPE && crash->code < PL_COUNT(arithmetic) && arithmetic[crash->code])
        return pl_copy_text(arithmetic[crash->code]);
    if (crash->signal == SIGBUS)
        return pl_format("no memory behind address 0x%" PRIx64 ", as in a file cut short",
                         crash->address);
    if (crash->signal != SIGSEGV)
        return pl_copy_text(crash->signal == SIGILL ? "illegal instruction" : "trap");
    if (crash->code == SI_KERNEL)
        return pl_copy_text("invalid memory access, to a wild or misaligned address");
    return pl_format("%s at address 0x%" PRIx64,
                     is_overflow(crash)           ? "stack overflow"
                     : crash->address < 4096      ? "null pointer access"
                     : crash->code == SEGV_ACCERR ? "forbidden memory access"
                                                  : "invalid memory access",
                     crash->address);
}

static void write_wreck(struct pl_writer *writer, const struct pl_paths *paths,
                        const struct pl_wreck *wreck)
{
    const struct pl_crash *crash = wreck->crash;
    struct pl_place place =
        wreck->stand ? pl_place_of_stand(paths, wreck->stand) : (struct pl_place){PL_NONE};
    PL_AUTO_FREE char *path = place.path == PL_NONE ? NULL : pl_path_text(paths, place.path);
    PL_AUTO_FREE char *reason = pl_explain_crash(wreck);
    PL_AUTO_FREE char *address = was_sent(crash) ? NULL : pl_format("0x%" PRIx64, crash->address);
    PL_AUTO_BUFFER registers = {0};
    const char *name = PL_REGISTER_NAMES;
    for (size_t i = 0; i < PL_REGISTERS; i++) {
        int length = (int)strcspn(name, " ");
        pl_buffer_printf(&registers, "%s%.*s=0x%" PRIx64, i ? " " : "", length, name,
                         crash->registers[i]);
        name += length + (name[length] == ' ');
    }
    PL_INSERT(
        writer, "crashes", pl_integer(wreck->process->rank), pl_integer(wreck->process->number),
        wreck->stand ? pl_integer(wreck->stand->thread->number) : pl_null(), pl_time(wreck->time),
        pl_text(pl_signal_name(crash)), pl_text(reason), pl_text(address),
        pl_only_if(path, pl_integer(place.path)), pl_text(path), pl_text(place.user_file),
        pl_nonzero(place.user_line), pl_text(pl_buffer_text(&registers)));
}

void pl_write_status(struct pl_writer *writer, const struct pl_paths *paths,
                     const struct pl_standing *standing)
{
    for (size_t i = 0; i < standing->run->threads.count; i++)
        write_stand(writer, paths, standing, &standing->stands[i]);
    pl_wrecks wrecks = pl_find_wrecks(standing);
    PL_EACH (wreck, wrecks)
        write_wreck(writer, paths, wreck);
    PL_RELEASE(wrecks);
}
