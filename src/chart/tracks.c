#include "chart/tracks.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"
#include "trace/stream.h"

enum {
    MOST_TRACKS = 16
};

enum unit {
    UNIT_BYTES,
    UNIT_RATE,
    UNIT_VALUE
};

struct pl_track {
    char *name;
    enum unit unit;
    double latest;
    double values[PL_TRACK_BINS]; /* NAN where nothing was seen */
    double *counts, *most;        /* only in the sums */
};

struct tracker {
    const struct pl_run_thread *thread;
    const struct pl_clock *clock;
    int64_t bin_width;
    pl_tracks tracks;
    struct pl_track *of_counter[PL_MAX_COUNTERS];
    uint64_t since; /* when the counters were last read */
    double gains[PL_MAX_COUNTERS];
};

/* NULL if there are too many. */
static struct pl_track *find_track(pl_tracks *tracks, const char *name, enum unit unit)
{
    PL_EACH (track, *tracks)
        if ((*track)->unit == unit && pl_equal((*track)->name, name))
            return *track;
    if (tracks->count == MOST_TRACKS)
        return NULL;
    struct pl_track *track = pl_alloc(1, sizeof *track);
    track->name = pl_copy_text(name);
    track->unit = unit;
    for (size_t bin = 0; bin < PL_TRACK_BINS; bin++)
        track->values[bin] = NAN;
    PL_PUSH(*tracks, track);
    return track;
}

static void release_tracks(pl_tracks *tracks)
{
    PL_EACH (track, *tracks) {
        free((*track)->name);
        free((*track)->counts);
        free((*track)->most);
        free(*track);
    }
    PL_RELEASE(*tracks);
}

/* In bins, with a fraction. */
static double place_of(const struct tracker *tracker, uint64_t ticks)
{
    double time = (double)pl_thread_time(tracker->clock, tracker->thread, ticks);
    return fmin(fmax(time / (double)tracker->bin_width, 0), PL_TRACK_BINS - 1e-6);
}

static void add_memory(struct tracker *tracker)
{
    const struct pl_definitions *observed = &tracker->thread->process->state.observed;
    PL_EACH (seen, observed->residences) {
        struct pl_track *track = find_track(&tracker->tracks, "resident memory", UNIT_BYTES);
        double *value = &track->values[(size_t)place_of(tracker, seen->ticks)];
        *value = fmax(*value, (double)seen->bytes);
    }
}

/* Spreads what the counters have gained evenly since they were last read. */
static void spread_gains(struct tracker *tracker, uint64_t until)
{
    double from = place_of(tracker, tracker->since);
    double to = fmax(place_of(tracker, until), from + 1e-9);
    double per_second = 1e9 / (double)tracker->bin_width / (to - from);
    for (size_t i = 0; i < PL_MAX_COUNTERS && tracker->of_counter[i]; i++) {
        for (size_t bin = (size_t)from; (double)bin < to; bin++) {
            double *value = &tracker->of_counter[i]->values[bin];
            double part = fmin(to, (double)bin + 1) - fmax(from, (double)bin);
            *value = (isnan(*value) ? 0 : *value) + tracker->gains[i] * part * per_second;
        }
        tracker->gains[i] = 0;
    }
    tracker->since = PL_MAX(tracker->since, until);
}

static void add_own_value(struct tracker *tracker, const struct pl_record *record)
{
    const char *name = pl_site_name(&tracker->thread->state->decoder, record->id);
    struct pl_track *track = find_track(&tracker->tracks, name, UNIT_VALUE);
    if (!track)
        return;
    track->latest = (union pl_amount){.bits = record->ops->bytes}.value +
                    (record->ops->code == PL_OP_ADD ? track->latest : 0);
    track->values[(size_t)place_of(tracker, record->time)] = track->latest;
}

static bool has_counters(const struct pl_run_thread *thread)
{
    PL_EACH (site, thread->state->decoder.sites)
        if (site->kind == PL_KIND_COUNTER)
            return true;
    return thread->state->fold.counts.count;
}

/* Counts at a sample follow it. Others precede the start or end of the call at which they were
 * read. */
static void add_counters(struct tracker *tracker)
{
    const struct pl_run_thread *thread = tracker->thread;
    const char *listed = pl_find_property(&thread->process->state.definitions, PL_COUNTER_NAMES);
    PL_AUTO_FREE char *names = pl_copy_text(listed ? listed : "");
    char *rest = names;
    for (size_t i = 0; i < PL_MAX_COUNTERS && strchr(rest, ';'); i++)
        tracker->of_counter[i] = find_track(&tracker->tracks, strsep(&rest, ";"), UNIT_RATE);
    struct pl_stream stream PL_CLEANUP(pl_stream_deinit);
    pl_stream_init(&stream, thread);
    uint64_t sampled_at = 0;
    bool is_pending = false;
    for (struct pl_record record; pl_stream_next(&stream, &record);) {
        if (record.type == PL_RECORD_SAMPLE || record.type == PL_RECORD_SLEEP) {
            sampled_at = record.time;
        } else if (record.type == PL_RECORD_COUNTS) {
            for (size_t i = 0; i < record.count; i++)
                tracker->gains[i] += (double)record.values[i];
            if (!(is_pending = record.id == PL_NONE))
                spread_gains(tracker, sampled_at);
        } else if (is_pending && (record.type >= PL_RECORD_ENTER || record.type == PL_RECORD_END)) {
            spread_gains(tracker, record.time);
            is_pending = false;
        }
        if (record.type == PL_RECORD_ENTER && record.count &&
            thread->state->decoder.sites.at[record.id].kind == PL_KIND_COUNTER)
            add_own_value(tracker, &record);
    }
}

static void write_values(pl_buffer *out, const char *key, const double *values)
{
    pl_json_key(out, key);
    PL_PUSH(*out, '[');
    double last = NAN;
    for (size_t bin = 0; bin < PL_TRACK_BINS; bin++) {
        double value = isfinite(values[bin]) ? values[bin] : NAN;
        if (isnan(value) ? isnan(last) : value == last)
            continue;
        pl_json_next(out);
        pl_buffer_printf(out, isnan(last = value) ? "%zu,null" : "%zu,%.6g", bin, value);
    }
    PL_PUSH(*out, ']');
}

static int by_unit_and_name(const void *left, const void *right)
{
    const struct pl_track *a = *(struct pl_track *const *)left;
    const struct pl_track *b = *(struct pl_track *const *)right;
    return a->unit != b->unit ? PL_COMPARE(a->unit, b->unit) : strcmp(a->name, b->name);
}

static void write_tracks(pl_tracks *tracks, pl_buffer *out)
{
    static const char *const units[] = {"bytes", "rate", "value"};
    PL_SORT(*tracks, by_unit_and_name);
    PL_PUSH(*out, '[');
    PL_EACH (track, *tracks) {
        pl_json_next(out);
        pl_buffer_printf(out, "{\"unit\":\"%s\"", units[(*track)->unit]);
        pl_json_key(out, "name");
        pl_json_text(out, (*track)->name);
        write_values(out, "values", (*track)->values);
        if ((*track)->most)
            write_values(out, "most", (*track)->most);
        PL_PUSH(*out, '}');
    }
    PL_PUSH(*out, ']');
}

static void add_to_sums(struct pl_track_sums *sums, const struct pl_track *track)
{
    struct pl_track *sum = find_track(&sums->tracks, track->name, track->unit);
    if (sum && !sum->counts) {
        sum->counts = pl_alloc(PL_TRACK_BINS, sizeof *sum->counts);
        sum->most = memcpy(pl_alloc(1, sizeof sum->values), sum->values, sizeof sum->values);
    }
    for (size_t bin = 0; sum && bin < PL_TRACK_BINS; bin++) {
        if (isnan(track->values[bin]))
            continue;
        sum->values[bin] = (sum->counts[bin]++ > 0 ? sum->values[bin] : 0) + track->values[bin];
        sum->most[bin] = fmax(sum->most[bin], track->values[bin]);
    }
}

void pl_write_tracks(struct pl_track_sums *sums, const struct pl_run_thread *thread, pl_buffer *out)
{
    struct tracker tracker = {thread, pl_clock_of(sums->run, thread), sums->bin_width,
                              .since = thread->begin};
    if (!thread->number)
        add_memory(&tracker);
    if (has_counters(thread))
        add_counters(&tracker);
    size_t last_bin = (size_t)place_of(&tracker, thread->end);
    PL_EACH (track, tracker.tracks)
        for (size_t bin = 1; bin <= last_bin && (*track)->unit != UNIT_RATE; bin++)
            if (isnan((*track)->values[bin]))
                (*track)->values[bin] = (*track)->values[bin - 1];
    write_tracks(&tracker.tracks, out);
    pthread_mutex_lock(&sums->lock);
    PL_EACH (track, tracker.tracks)
        add_to_sums(sums, *track);
    pthread_mutex_unlock(&sums->lock);
    release_tracks(&tracker.tracks);
}

void pl_write_mean_tracks(struct pl_track_sums *sums, pl_buffer *out)
{
    PL_EACH (track, sums->tracks)
        for (size_t bin = 0; bin < PL_TRACK_BINS; bin++)
            (*track)->values[bin] /= fmax((*track)->counts[bin], 1);
    write_tracks(&sums->tracks, out);
    release_tracks(&sums->tracks);
}
