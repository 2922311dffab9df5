#include "format/fold.h"

#include "format/fold_operations.h"

void pl_fold_deinit(struct pl_fold *fold)
{
    PL_RELEASE(fold->sites);
    PL_RELEASE(fold->gaps);
    PL_RELEASE(fold->samples);
    PL_RELEASE(fold->interval_samples);
    PL_RELEASE(fold->traffic);
    PL_RELEASE(fold->interval_ops);
    PL_RELEASE(fold->recent_requests);
    PL_RELEASE(fold->old_requests);
    PL_RELEASE(fold->foreign_ends);
    PL_RELEASE(fold->files);
    PL_RELEASE(fold->counts);
    PL_RELEASE(fold->open_scopes[0]);
    PL_RELEASE(fold->open_scopes[1]);
    pl_ledger_deinit(&fold->ledger);
    pl_map_deinit(&fold->file_index);
    pl_map_deinit(&fold->count_index);
    pl_map_deinit(&fold->gap_index);
    pl_map_deinit(&fold->sample_index);
    pl_map_deinit(&fold->traffic_index);
    pl_map_deinit(&fold->old_request_index);
    *fold = (struct pl_fold){0};
}

void pl_fold_index(struct pl_fold *fold)
{
    for (uint32_t i = 0; i < fold->gaps.count; i++)
        pl_map_set(&fold->gap_index, fold->gaps.at[i].before, fold->gaps.at[i].after, i);
    for (uint32_t i = 0; i < fold->samples.count; i++)
        pl_map_set(&fold->sample_index, fold->samples.at[i].gap, fold->samples.at[i].stack, i);
    for (uint32_t i = 0; i < fold->interval_samples.count; i++)
        pl_map_set(&fold->sample_index, PL_NONE, fold->interval_samples.at[i].stack, i);
    for (uint32_t i = 0; i < fold->counts.count; i++)
        pl_map_set(&fold->count_index, fold->counts.at[i].sort, fold->counts.at[i].holder, i);
    pl_fold_index_operations(fold);
    pl_ledger_index(&fold->ledger);
}

static void add_counts(struct pl_fold *fold, enum pl_count_holder sort, uint32_t holder,
                       const uint64_t *values, size_t count)
{
    struct pl_count_totals *totals = PL_FIND_OR_ADD(fold->counts, fold->count_index, sort, holder);
    totals->sort = sort;
    totals->holder = holder;
    for (size_t i = 0; i < count; i++)
        totals->values[i] += values[i];
}

/* Calls */

/* The requests of a failed call keep their numbers. */
static void skip_ops(struct pl_fold *fold, const struct pl_op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fold->now.requests += (ops[i].flags & PL_NONBLOCKING) != 0;
}

/* Adds the interval's pauses to `totals`. Together they cannot exceed its length. */
static void take_pauses(struct pl_fold *fold, uint64_t length, uint64_t *totals)
{
    for (int cause = PL_PAUSE_COUNT - 1; cause >= 0; cause--) {
        uint64_t ticks = PL_MIN(fold->now.pauses[cause], length);
        totals[cause] += ticks;
        length -= ticks;
        fold->now.pauses[cause] = 0;
    }
    fold->now.annotated = 0;
}

PL_HOT void add_length(struct pl_site_totals *totals, bool is_first, struct pl_extreme call)
{
    if (PL_UNLIKELY(is_first || call.ticks < totals->shortest.ticks))
        totals->shortest = call;
    if (PL_UNLIKELY(is_first || call.ticks > totals->longest.ticks))
        totals->longest = call;
    totals->squares += (double)(int64_t)call.ticks * (double)(int64_t)call.ticks;
}

PL_HOT void pass_end_of_scope(struct pl_fold *fold, const struct pl_site_facts *facts,
                              struct pl_site_totals *totals, bool is_sound)
{
    __auto_type open = &fold->open_scopes[facts->kind != PL_KIND_FUNCTION];
    uint64_t now = fold->now.start;
    if (!(facts->traits & PL_ENDS_SCOPE)) {
        totals->moment = totals->calls == 1 ? now : totals->moment;
        *PL_APPEND(*open) = (struct pl_open_scope){now, totals->calls};
        return;
    }
    totals->moment = now;
    if (!open->count)
        return;
    struct pl_open_scope scope = open->at[--open->count];
    uint64_t ticks = pl_excess(now, scope.start);
    if (!is_sound)
        return;
    add_length(totals, !totals->scopes++, (struct pl_extreme){ticks, scope.instance, scope.start});
    totals->scope_ticks += ticks;
}

/* The call began at the interval's start. */
PL_HOT void count_call(struct pl_fold *fold, const struct pl_site_facts *facts, uint32_t site,
                       uint64_t ticks, bool is_sound)
{
    struct pl_site_totals *totals = &fold->sites.at[site];
    totals->calls++;
    totals->ticks += ticks;
    if (pl_is_scope(facts->kind))
        pass_end_of_scope(fold, facts, totals, is_sound);
    else if (PL_UNLIKELY(facts->kind == PL_KIND_COUNTER))
        totals->moment = fold->now.start;
    else
        add_length(totals, totals->calls == 1,
                   (struct pl_extreme){ticks, totals->calls, fold->now.start});
    fold->now.previous = site + 1;
}

PL_HOT void leave_call(struct pl_fold *fold, const struct pl_decoder *decoder,
                       const struct pl_record *record)
{
    uint32_t site = record->id;
    struct pl_op_memory entering = decoder->sites.at[site].entering;
    uint64_t ticks = pl_excess(record->time, fold->now.start);
    unsigned outcome = record->count ? record->ops[0].code : 0;
    if (PL_UNLIKELY(pl_is_mishap(outcome))) {
        fold->sites.at[site].errors += outcome == PL_OP_FAILED;
        fold->sites.at[site].abandoned += outcome == PL_OP_ABANDONED;
        skip_ops(fold, pl_remembered_ops(decoder, entering), entering.count);
        skip_ops(fold, fold->interval_ops.at, fold->interval_ops.count);
    } else {
        pl_apply_ops(fold, site, pl_remembered_ops(decoder, entering), entering.count, ticks);
        if (PL_UNLIKELY(fold->interval_ops.count))
            pl_apply_ops(fold, site, fold->interval_ops.at, fold->interval_ops.count, ticks);
        pl_apply_ops(fold, site, record->ops, record->count, ticks);
    }
    if (outcome != PL_OP_UNFINISHED)
        fold->interval_ops.count = 0;
    count_call(fold, &decoder->sites.at[site], site, ticks, !pl_is_mishap(outcome));
    if (PL_UNLIKELY(fold->now.annotated))
        take_pauses(fold, ticks, fold->sites.at[site].pauses);
    fold->now.start = record->time;
}

/* Gaps */

static struct pl_gap_totals *find_gap(struct pl_fold *fold, uint32_t before, uint32_t after)
{
    struct pl_gap_totals *gap = PL_FIND_OR_ADD(fold->gaps, fold->gap_index, before, after);
    gap->before = before;
    gap->after = after;
    if (before != PL_NONE)
        fold->sites.at[before].likely_gap = (uint32_t)(gap - fold->gaps.at) + 1;
    return gap;
}

/* Moves what fell into the interval to its gap, and returns the length that is left for work. */
static uint64_t take_annotations(struct pl_fold *fold, struct pl_gap_totals *gap, uint64_t length)
{
    uint32_t index = (uint32_t)(gap - fold->gaps.at);
    PL_EACH (sample, fold->interval_samples) {
        pl_map_take(&fold->sample_index, PL_NONE, sample->stack);
        struct pl_sample_totals *totals =
            PL_FIND_OR_ADD(fold->samples, fold->sample_index, index, sample->stack);
        *totals = (struct pl_sample_totals){index, sample->stack, totals->count + sample->count,
                                            totals->weight + sample->weight,
                                            totals->slept + sample->slept};
    }
    fold->interval_samples.count = 0;
    static const uint64_t no_counts[PL_MAX_COUNTERS];
    if (memcmp(fold->now.counts, no_counts, sizeof no_counts) != 0)
        add_counts(fold, PL_COUNTS_OF_GAP, index, fold->now.counts, PL_MAX_COUNTERS);
    memset(fold->now.counts, 0, sizeof no_counts);
    length = pl_excess(length, fold->now.explained);
    fold->now.explained = 0;
    take_pauses(fold, length, gap->pauses);
    return length;
}

PL_HOT void close_gap(struct pl_fold *fold, uint32_t after, uint64_t end)
{
    uint32_t before = fold->now.previous - 1;
    uint32_t guess = before == PL_NONE ? PL_NONE : fold->sites.at[before].likely_gap - 1;
    struct pl_gap_totals *gap = guess < fold->gaps.count ? &fold->gaps.at[guess] : NULL;
    if (PL_UNLIKELY(!gap || gap->after != after))
        gap = find_gap(fold, before, after);
    uint64_t length = pl_excess(end, fold->now.start);
    if (PL_UNLIKELY(fold->now.annotated))
        length = take_annotations(fold, gap, length);
    gap->count++;
    gap->ticks += length;
    fold->now.start = end;
}

static void count_polls(struct pl_fold *fold, const struct pl_polls *polls, bool spinning)
{
    struct pl_site_totals *totals = &fold->sites.at[polls->site];
    if (!polls->count)
        return;
    uint64_t inside = pl_polls_inside(polls);
    if (!totals->calls || polls->min_ticks < totals->shortest.ticks)
        totals->shortest = (struct pl_extreme){polls->min_ticks, 0, polls->first_start};
    if (!totals->calls || polls->max_ticks > totals->longest.ticks)
        totals->longest = (struct pl_extreme){polls->max_ticks, 0, polls->first_start};
    totals->calls += polls->count;
    totals->failed_polls += polls->count;
    totals->spinning_polls += spinning ? polls->count : 0;
    totals->ticks += inside;
    totals->poll_ticks += inside;
    totals->squares += (double)inside * (double)inside / (double)polls->count;
    totals->pauses[PL_PAUSE_SWITCHED_OUT] += PL_MIN(polls->off_cpu_ticks, inside);
    fold->now.explained += inside;
    fold->now.latest_sign = PL_MAX(fold->now.latest_sign, polls->last_start);
}

static void count_sample(struct pl_fold *fold, const struct pl_record *record)
{
    struct pl_sample_totals *totals =
        PL_FIND_OR_ADD(fold->interval_samples, fold->sample_index, PL_NONE, record->id);
    totals->stack = record->id;
    if (record->type == PL_RECORD_SAMPLE) {
        totals->count++;
        totals->weight += record->ticks;
    } else {
        totals->slept += record->ticks;
        fold->now.explained += record->ticks;
    }
    fold->now.latest_sign = PL_MAX(fold->now.latest_sign, record->time);
    fold->now.sampled_at = record->time;
    fold->now.sampled_stack = record->id + 1;
}

static void count_counts(struct pl_fold *fold, const struct pl_decoder *decoder,
                         const struct pl_record *record)
{
    if (decoder->at.open_site)
        add_counts(fold, PL_COUNTS_OF_SITE, decoder->at.open_site - 1, record->values,
                   record->count);
    else if (record->id != PL_NONE)
        add_counts(fold, PL_COUNTS_OF_STACK, record->id, record->values, record->count);
    else
        for (size_t i = 0; i < record->count; i++)
            fold->now.counts[i] += record->values[i];
}

static void fold_other(struct pl_fold *fold, const struct pl_decoder *decoder,
                       struct pl_record record)
{
    switch (record.type) {
    case PL_RECORD_BEGIN:
        fold->now.start = record.time;
        return;
    case PL_RECORD_END:
        close_gap(fold, PL_NONE, record.time);
        return;
    case PL_RECORD_SITE:
        PL_EXTEND(fold->sites, decoder->sites.count);
        return;
    case PL_RECORD_TALLY:
    case PL_RECORD_BUFFERED:
        fold->sites.at[record.id].tallied += record.ticks;
        if (record.count)
            pl_count_file(fold, record.id, record.ops, record.ticks, 0);
        return;
    case PL_RECORD_COUNTS:
        count_counts(fold, decoder, &record);
        break;
    case PL_RECORD_OPS:
        for (size_t i = 0; i < record.count; i++)
            PL_PUSH(fold->interval_ops, record.ops[i]);
        return;
    case PL_RECORD_POLLS:
        for (size_t i = 0; i < record.count; i++)
            count_polls(fold, &record.polls[i], pl_polls_spin(record.polls, record.count));
        break;
    case PL_RECORD_PAUSE:
        fold->now.pauses[record.id] += record.ticks;
        break;
    default:
        count_sample(fold, &record);
        break;
    }
    fold->now.annotated = 1;
}

PL_HOT void fold_record(struct pl_fold *fold, const struct pl_decoder *decoder,
                        const struct pl_record *record)
{
    if (record->type == PL_RECORD_ENTER)
        close_gap(fold, record->id, record->time);
    else if (PL_LIKELY(record->type == PL_RECORD_LEAVE))
        leave_call(fold, decoder, record);
    else
        fold_other(fold, decoder, *record);
}

void pl_fold_record(struct pl_fold *fold, const struct pl_decoder *decoder,
                    const struct pl_record *record)
{
    fold_record(fold, decoder, record);
}

/* The same as fold_record, for as long as calls repeat and nothing else happens. Returns where that
 * ended. It is most of what measuring costs outside the program. */
static const uint8_t *fold_repeated_calls(struct pl_fold *restrict fold,
                                          struct pl_decoder *restrict decoder,
                                          struct pl_cursor cursor, const uint8_t *stop)
{
    uint64_t time = decoder->at.time;
    struct pl_repeated_call call;
    for (struct pl_cursor ahead = cursor;
         cursor.next < stop && pl_decode_repeated_call(decoder, &ahead, &call); cursor = ahead) {
        const struct pl_site_facts *facts = &decoder->sites.at[call.site];
        uint32_t guess = fold->sites.at[fold->now.previous - 1].likely_gap - 1;
        const struct pl_op *leaving = pl_remembered_ops(decoder, facts->leaving);
        if (leaving && pl_is_mishap(leaving->code))
            break;
        struct pl_gap_totals *gap =
            guess < fold->gaps.count && fold->gaps.at[guess].after == call.site
                ? &fold->gaps.at[guess]
                : find_gap(fold, fold->now.previous - 1, call.site);
        gap->count++;
        gap->ticks += call.gap;
        fold->now.start = time + call.gap;
        pl_apply_ops(fold, call.site, pl_remembered_ops(decoder, facts->entering),
                     facts->entering.count, call.duration);
        pl_apply_ops(fold, call.site, leaving, facts->leaving.count, call.duration);
        count_call(fold, facts, call.site, call.duration, true);
        time += call.gap + call.duration;
    }
    fold->now.start = decoder->at.time = time;
    return cursor.next;
}

void pl_fold_bytes(struct pl_fold *fold, struct pl_decoder *decoder, struct pl_cursor *cursor,
                   size_t goal)
{
    struct pl_cursor local = *cursor;
    const uint8_t *stop = local.next + PL_MIN(goal, pl_cursor_left(&local));
    struct pl_record record;
    while (local.next < stop && pl_decode(decoder, &local, &record)) {
        fold_record(fold, decoder, &record);
        if (record.type == PL_RECORD_LEAVE)
            local.next = fold_repeated_calls(fold, decoder, local, stop);
    }
    decoder->at.offset += (uint64_t)(local.next - cursor->next);
    *cursor = local;
}
