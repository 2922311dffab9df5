#include "cli/steering_watch.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parse.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "control/notes.h"
#include "format/settings.h"
#include "steer/agreement.h"
#include "steer/session.h"

enum {
    NAP_NS = 50000000,
    LOOKS_AFTER_BELL = 20, /* a rank's status follows its bell */
    MOST_POINTS = 64
};

static struct pl_error *check_point(const char *point)
{
    const char *colon = strrchr(point, ':');
    uint64_t line = 0;
    bool names_file = colon && memchr(point, '.', (size_t)(colon - point));
    bool has_line = colon && pl_parse_count(colon + 1, &line);
    if (!*point || strpbrk(point, PL_PATTERN_SEPARATOR "\n") ||
        ((names_file || has_line) && (!line || colon == point)))
        return pl_errorf("--point must be a name or FILE:LINE, such as solver.c:120, not '%s'",
                         point);
    return NULL;
}

struct pl_error *pl_apply_steering_options(const struct pl_arguments *arguments)
{
    const char *const *given = arguments->options;
    unsetenv(pl_settings[PL_SETTING_STEER].name);
    unsetenv(pl_settings[PL_SETTING_POINTS].name);
    if (!given[OPTION_STEER] && !given[OPTION_POINT] && !given[OPTION_PAUSE])
        return NULL;
    if (pl_steering_lack())
        return pl_errorf("steering was %s", pl_steering_lack());
    PL_AUTO_BUFFER points = {0};
    unsigned count = 0;
    PL_EACH (option, arguments->given) {
        if (option->index != OPTION_POINT)
            continue;
        struct pl_error *error = check_point(option->value);
        if (error)
            return error;
        pl_buffer_printf(&points, "%s%s", count++ ? PL_PATTERN_SEPARATOR : "", option->value);
    }
    if (count > MOST_POINTS)
        return pl_errorf("--point may be given %d times at most", MOST_POINTS);
    if (count)
        setenv(pl_settings[PL_SETTING_POINTS].name, pl_buffer_text(&points), 1);
    setenv(pl_settings[PL_SETTING_STEER].name, "yes", 1);
    return NULL;
}

struct pl_error *pl_open_to_steering(const char *run, const struct pl_arguments *arguments)
{
    return pl_setting_value(PL_SETTING_STEER)
               ? pl_prepare_steering(run, arguments->options[OPTION_PAUSE],
                                     (int64_t)pl_setting_value(PL_SETTING_PATIENCE) * 1000000000)
               : NULL;
}

static bool must_end(void *context)
{
    return ((struct pl_steering_watch *)context)->must_end;
}

static off_t length_of_bell(const struct pl_steered_job *job)
{
    PL_AUTO_FREE char *path = pl_job_file(job, PL_BELL_FILE);
    PL_AUTO_CLOSE int bell = pl_open_own_file(path, O_RDONLY);
    return bell < 0 ? 0 : lseek(bell, 0, SEEK_END);
}

/* This reads one file, where pl_job_tend reads one for each rank. */
static bool is_stopping(const struct pl_steered_job *job, struct pl_order *order)
{
    PL_AUTO_FREE char *path = pl_job_file(job, PL_ORDER_FILE);
    return pl_note_read(path, order, sizeof *order) && order->stage != PL_STAGE_FREE &&
           order->stage < PL_STAGE_STOPPED;
}

static void *tend(void *context)
{
    struct pl_steering_watch *watch = context;
    struct pl_steered_job job PL_CLEANUP(pl_job_deinit);
    if (pl_failed(pl_job_init(&job, watch->run)))
        return NULL;
    job.is_interrupted = must_end;
    job.context = watch;
    bool is_unasked = job.order.round == 1 && job.order.stage == PL_STAGE_AIM;
    off_t rung = 0;
    for (int looks = 0; !watch->must_end; looks -= looks > 0) {
        off_t length = length_of_bell(&job);
        struct pl_order order = {0};
        looks = length > rung ? LOOKS_AFTER_BELL : looks;
        rung = length;
        if (is_stopping(&job, &order) || looks) {
            job.patience_ns = order.serial ? order.patience_ns : job.patience_ns;
            struct pl_error *error = pl_job_tend(&job);
            if (error && !watch->must_end)
                pl_say("%s", error->message);
            if (!pl_failed(error) && (is_unasked || (looks && job.order.purpose == PL_FOR_PAUSE)) &&
                job.order.stage == PL_STAGE_STOPPED) {
                pl_say("stopped at visit %" PRIu64 "; go on with parlens steer %s",
                       job.order.target, watch->run);
                looks = 0;
            }
        }
        is_unasked = false;
        nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
    return NULL;
}

void pl_steering_watch_start(struct pl_steering_watch *watch)
{
    if (!watch->has_thread && pl_setting_value(PL_SETTING_STEER))
        watch->has_thread = pthread_create(&watch->thread, NULL, tend, watch) == 0;
}

void pl_steering_watch_stop(struct pl_steering_watch *watch)
{
    watch->must_end = true;
    if (watch->has_thread)
        pthread_join(watch->thread, NULL);
    if (!pl_setting_value(PL_SETTING_STEER))
        return;
    pl_end_steering(watch->run);
    struct pl_steered_job job PL_CLEANUP(pl_job_deinit);
    if (!pl_failed(pl_job_init(&job, watch->run)) && !pl_failed(pl_job_look(&job)) &&
        !pl_job_visits(&job) && !*pl_setting_text(PL_SETTING_POINTS))
        pl_say("note: the program called no parlens_point; name a line to steer it at with --point "
               "FILE:LINE");
}
