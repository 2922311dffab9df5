#include "trace/share.h"

#include "format/checkpoint.h"

void pl_give_order(struct pl_team *team, enum pl_order order, const void *arguments, size_t size)
{
    if (!team || team->own)
        return;
    PL_AUTO_BUFFER letter = {0};
    pl_buffer_varint(&letter, order);
    pl_buffer_add(&letter, arguments, size);
    pl_team_broadcast(team, letter.at, letter.count);
}

enum pl_order pl_take_order(struct pl_team *team, struct pl_cursor *arguments)
{
    *arguments = pl_team_broadcast(team, NULL, 0);
    return (enum pl_order)pl_cursor_varint(arguments);
}

/* Files are named by host and process id, so a slice of them is mostly a range of ranks. */
static uint32_t reader_of(const struct pl_team *team, size_t index, size_t count)
{
    return (uint32_t)(index * team->size / count);
}

/* All members run the same program, so structures travel as they lie in memory. */
static void write_process(const struct pl_process *process, pl_buffer *out)
{
    pl_buffer_add(out, process, sizeof *process);
    pl_checkpoint_write(&process->state, out);
    PL_EACH (thread, process->threads) {
        pl_buffer_add(out, thread, sizeof *thread);
        pl_buffer_varint(out, thread->state->stream);
    }
}

static struct pl_process *read_process(struct pl_cursor *letter, const char *stem)
{
    struct pl_process *process = pl_alloc(1, sizeof *process);
    pl_cursor_copy(letter, process, sizeof *process);
    size_t threads = process->threads.count;
    process->stem = pl_copy_text(stem);
    process->state = (struct pl_state){0};
    process->traced = (struct pl_definitions){0};
    memset(&process->threads, 0, sizeof process->threads);
    bool sound = pl_checkpoint_read(letter, &process->state);
    for (size_t i = 0; i < threads && sound; i++) {
        struct pl_run_thread sent;
        pl_cursor_copy(letter, &sent, sizeof sent);
        PL_PUSH(process->threads,
                (struct pl_run_thread){
                    process, pl_state_thread(&process->state, (uint32_t)pl_cursor_varint(letter)),
                    sent.number, .begin = sent.begin, .end = sent.end, .ending = sent.ending,
                    .trace_is_whole = sent.trace_is_whole});
    }
    if (sound)
        return process;
    pl_process_destroy(process);
    return NULL;
}

void pl_share_reading(struct pl_team *team, const struct pl_listing *listing,
                      struct pl_process **out)
{
    size_t count = listing->stems.count;
    PL_AUTO_BUFFER stems = {0};
    pl_buffer_varint(&stems, count);
    for (size_t i = 0; i < count; i++) {
        pl_buffer_span(&stems, listing->stems.at[i], strlen(listing->stems.at[i]));
        pl_buffer_varint(&stems, listing->stop_reasons.at[i]);
    }
    pl_give_order(team, PL_ORDER_READ, stems.at, stems.count);
    size_t next = 0;
    for (; next < count && !reader_of(team, next, count); next++)
        out[next] =
            pl_process_read(listing->stems.at[next], listing->stop_reasons.at[next], PL_READ_ALL);
    pl_team_exchange(team);
    for (uint32_t member = 1; member < team->size; member++) {
        struct pl_cursor letter = pl_team_letter(team, member);
        for (; next < count && reader_of(team, next, count) == member; next++) {
            struct pl_span span = pl_cursor_span(&letter);
            struct pl_cursor bytes = pl_cursor_over(span.bytes, span.length);
            const char *stem = listing->stems.at[next];
            /* What a member cannot read, as on a host that does not see the run, the leader tries.
             */
            if (span.length && (out[next] = read_process(&bytes, stem)))
                out[next]->reader = member;
            else
                out[next] = pl_process_read(stem, listing->stop_reasons.at[next], PL_READ_ALL);
        }
    }
}

struct place {
    uint64_t stem; /* its hash */
    uint32_t reader, rank, number, clock;
    size_t threads;
};

void pl_share_roster(struct pl_team *team, const struct pl_run *run)
{
    PL_AUTO_BUFFER roster = {0};
    if (run) {
        pl_buffer_varint(&roster, run->size);
        pl_buffer_span(&roster, run->clocks.at, run->clocks.count * sizeof *run->clocks.at);
        PL_EACH (each, run->processes) {
            const struct pl_process *process = *each;
            struct place place = {pl_hash_text(0, process->stem),
                                  process->reader,
                                  process->rank,
                                  process->number,
                                  process->clock,
                                  process->threads.count};
            pl_buffer_add(&roster, &place, sizeof place);
        }
    }
    pl_team_broadcast(team, roster.at, roster.count);
}

static void read_own_files(struct pl_team *team, struct pl_cursor stems, pl_processes *own,
                           struct pl_map *by_stem)
{
    PL_AUTO_BUFFER bytes = {0};
    for (size_t i = 0, count = pl_cursor_count(&stems); i < count; i++) {
        struct pl_span span = pl_cursor_span(&stems);
        uint32_t stop_reason = (uint32_t)pl_cursor_varint(&stems);
        if (reader_of(team, i, count) != team->own)
            continue;
        PL_AUTO_FREE char *stem = pl_copy_span(span.bytes, span.length);
        struct pl_process *process = pl_process_read(stem, stop_reason, PL_READ_ALL);
        bytes.count = 0;
        if (process) {
            write_process(process, &bytes);
            pl_map_set(by_stem, pl_hash_text(0, stem), 0, (uint32_t)own->count);
            PL_PUSH(*own, process);
        }
        pl_buffer_span(&team->out[0], bytes.at, bytes.count);
    }
    pl_team_exchange(team);
}

struct pl_run *pl_read_share(struct pl_team *team, struct pl_cursor arguments)
{
    pl_processes own = {0};
    struct pl_map by_stem PL_CLEANUP(pl_map_deinit) = {0};
    read_own_files(team, arguments, &own, &by_stem);

    struct pl_cursor roster = pl_team_broadcast(team, NULL, 0);
    struct pl_run *run = pl_alloc(1, sizeof *run);
    run->team = team;
    run->size = (uint32_t)pl_cursor_varint(&roster);
    struct pl_span span = pl_cursor_span(&roster);
    struct pl_cursor clocks = pl_cursor_over(span.bytes, span.length);
    for (struct pl_clock clock; pl_cursor_copy(&clocks, &clock, sizeof clock);)
        PL_PUSH(run->clocks, clock);
    for (struct place place; pl_cursor_copy(&roster, &place, sizeof place);) {
        uint32_t index = place.reader == team->own ? pl_map_get(&by_stem, place.stem, 0) : PL_NONE;
        struct pl_process *process =
            index < own.count ? own.at[index] : pl_alloc(1, sizeof *process);
        if (index < own.count)
            own.at[index] = NULL;
        process->reader = place.reader;
        process->rank = place.rank;
        process->number = place.number;
        process->clock = place.clock;
        while (process->threads.count < place.threads)
            PL_PUSH(process->threads,
                    (struct pl_run_thread){.process = process,
                                           .number = (uint32_t)process->threads.count});
        PL_PUSH(run->processes, process);
    }
    PL_EACH (process, own)
        pl_process_destroy(*process);
    PL_RELEASE(own);
    pl_run_number_threads(run);
    return run;
}
