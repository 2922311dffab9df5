#include "record/replay_script.h"

#include <stdio.h>

#include "format/settings.h"
#include "record/define.h"
#include "record/thread.h"

enum {
    WINDOW_BYTES = 1 << 20,
    LOOK_INTERVAL_NS = 20000000
};

static struct {
    char path[PATH_MAX], diverged_path[PATH_MAX];
    uint8_t *window;
    size_t window_size;
    uint64_t window_end; /* in the file */
    struct pl_cursor cursor;
    struct pl_step step;
    atomic_bool has_step, is_given_up;
    uint64_t steps;
    int64_t next_look_ns;
} script;

bool pl_replay_is_wanted(void)
{
    return *pl_setting_text(PL_SETTING_REPLAY);
}

/* Moves the window to the cursor's place. The file is not mapped, as it may be on a network. */
static bool refill(struct pl_cursor from, size_t size)
{
    uint64_t offset = script.window_end - pl_cursor_left(&from);
    if (size != script.window_size) {
        pl_pages_put(script.window, script.window_size);
        script.window = pl_pages_get(script.window_size = size);
    }
    int descriptor = script.window ? pl_raw_open(script.path, O_RDONLY) : -1;
    if (descriptor < 0)
        return false;
    long got = syscall(SYS_pread64, descriptor, script.window, size, offset);
    pl_raw_close(descriptor);
    script.window_end = offset + (uint64_t)PL_MAX(got, 0);
    script.cursor = pl_cursor_over(script.window, (size_t)PL_MAX(got, 0));
    return true;
}

static bool parse_step(struct pl_cursor *cursor, struct pl_step *step)
{
    uint64_t head = pl_cursor_varint(cursor);
    *step =
        (struct pl_step){(uint32_t)(head >> 1), head & 1 ? (unsigned)pl_cursor_varint(cursor) : 0};
    if (step->parts & PL_STEP_POLLS)
        step->polls = pl_cursor_varint(cursor);
    if (step->parts & PL_STEP_MESSAGE) {
        step->peer = (int32_t)pl_cursor_varint(cursor);
        step->tag = (int32_t)pl_cursor_varint(cursor);
    }
    if (step->parts & PL_STEP_CHOSEN) {
        step->chosen_count = pl_cursor_count(cursor);
        step->chosen = *cursor;
        for (size_t i = 0; i < step->chosen_count; i++)
            pl_cursor_varint(cursor);
    }
    return !cursor->failed;
}

static bool read_step(void)
{
    for (;;) {
        struct pl_cursor start = script.cursor;
        if (parse_step(&script.cursor, &script.step))
            return true;
        size_t had = pl_cursor_left(&start);
        if (!refill(start, PL_MAX(script.window_size, 2 * had)) ||
            pl_cursor_left(&script.cursor) <= had)
            return false;
    }
}

static void note_state(enum pl_replay_state state)
{
    pl_define_figure(PL_FIGURE_REPLAY_STEPS, script.steps);
    pl_define_figure(PL_FIGURE_REPLAY_TICKS, pl_now());
    pl_define_figure(PL_FIGURE_REPLAY, state);
}

static void give_up(enum pl_replay_state state)
{
    if (atomic_exchange(&script.is_given_up, true))
        return;
    note_state(state);
    if (state != PL_REPLAY_RELEASED)
        pl_raw_close((int)syscall(SYS_openat, AT_FDCWD, script.diverged_path,
                                  O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
}

void pl_replay_start(uint32_t rank, uint32_t size)
{
    if (!pl_replay_is_wanted() || script.window)
        return;
    PL_KEEP_ERRNO;
    const char *directory = pl_setting_text(PL_SETTING_REPLAY);
    snprintf(script.path, sizeof script.path, "%s/%u", directory, rank);
    snprintf(script.diverged_path, sizeof script.diverged_path, "%s/" PL_DIVERGED_FILE, directory);
    if (!refill(pl_cursor_over(NULL, 0), WINDOW_BYTES) ||
        pl_cursor_varint(&script.cursor) != size) {
        give_up(PL_REPLAY_OTHER_JOB);
        return;
    }
    note_state(PL_REPLAY_FOLLOWS);
    script.has_step = read_step();
}

struct pl_step *pl_replay_step(void)
{
    return script.has_step && !script.is_given_up ? &script.step : NULL;
}

void pl_replay_advance(void)
{
    PL_KEEP_ERRNO;
    script.steps++;
    script.has_step = pl_replay_step() && read_step();
}

void pl_replay_diverge(uint32_t site)
{
    PL_KEEP_ERRNO;
    pl_define_figure(PL_FIGURE_REPLAY_SITE,
                     pl_pair(pl_this_thread ? pl_this_thread->stream : 0, site));
    give_up(PL_REPLAY_DIVERGED);
}

bool pl_replay_has_diverged(void)
{
    return script.is_given_up;
}

bool pl_replay_holds(void)
{
    int64_t now = pl_clock_ns(CLOCK_MONOTONIC);
    if (script.is_given_up || now < script.next_look_ns)
        return !script.is_given_up;
    PL_KEEP_ERRNO;
    script.next_look_ns = now + LOOK_INTERVAL_NS;
    int descriptor = pl_raw_open(script.diverged_path, O_RDONLY);
    if (descriptor < 0)
        return true;
    pl_raw_close(descriptor);
    give_up(PL_REPLAY_RELEASED);
    return false;
}
