#include "trace/whole_calls.h"

void pl_call_reader_init(struct pl_call_reader *reader, const struct pl_run *run,
                         const struct pl_paths *paths, const struct pl_run_thread *thread)
{
    *reader = (struct pl_call_reader){.paths = paths};
    pl_event_reader_init(&reader->events, run, thread);
}

void pl_call_reader_deinit(struct pl_call_reader *reader)
{
    pl_event_reader_deinit(&reader->events);
    PL_RELEASE(reader->open[0]);
    PL_RELEASE(reader->open[1]);
}

/* Takes the site, time and mishap from `end`. NULL for what is no call. */
static const struct pl_event *close_scope(struct pl_call_reader *reader, int sort,
                                          struct pl_event end)
{
    const struct pl_event *begin = &reader->open[sort].at[--reader->open[sort].count];
    reader->scope = (struct pl_event){
        begin->thread, end.site,           end.mishap,    begin->start,
        end.end,       begin->start_ticks, end.end_ticks, .inside = end.end - begin->start};
    return pl_site_counting(reader->paths, begin->thread, end.site) == PL_ONLY_MARKS
               ? NULL
               : &reader->scope;
}

static const struct pl_event *take_unfinished(struct pl_call_reader *reader)
{
    for (int sort = 0; sort < 2; sort++) {
        while (reader->open[sort].count) {
            struct pl_event end = PL_LAST(reader->open[sort]);
            end.mishap = PL_OP_UNFINISHED;
            end.end_ticks = end.thread->trace_is_whole ? end.thread->end
                                                       : reader->events.stream.decoder.at.time;
            end.end =
                PL_MAX(pl_thread_time(reader->events.clock, end.thread, end.end_ticks), end.start);
            if (close_scope(reader, sort, end))
                return &reader->scope;
        }
    }
    return NULL;
}

const struct pl_event *pl_next_whole_call(struct pl_call_reader *reader)
{
    for (const struct pl_event *event;
         !reader->is_at_end && (event = pl_next_event(&reader->events));) {
        const struct pl_site_facts *site = &event->thread->state->decoder.sites.at[event->site];
        int sort = site->kind != PL_KIND_FUNCTION;
        if (!pl_is_scope(site->kind))
            return event;
        if (!(site->traits & PL_ENDS_SCOPE))
            PL_PUSH(reader->open[sort], *event);
        else if (reader->open[sort].count && close_scope(reader, sort, *event))
            return &reader->scope;
    }
    reader->is_at_end = true;
    return take_unfinished(reader);
}
