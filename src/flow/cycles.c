#include "flow/cycles.h"

#include <stdio.h>

#include "flow/execution.h"
#include "flow/objects.h"
#include "flow/workers.h"

/* Of a long chain, the middle is left out. */
enum {
    SHOWN_AT_EACH_END = 10
};

struct wait {
    uint64_t name, awaited; /* the second is 0 for a guard */
    char *who;              /* empty for a result that is only forwarded */
    char *why;
    size_t step; /* from 1, once the report has passed it */
};

static PL_ARRAY(struct wait) waits;
static int missing_lists;

static void put_wait(pl_buffer *out, uint64_t name, uint64_t awaited, const char *who,
                     const char *why)
{
    pl_buffer_varint(out, name);
    pl_buffer_varint(out, awaited);
    pl_buffer_span(out, who, strlen(who));
    pl_buffer_span(out, why, strlen(why));
}

static void put_job(pl_buffer *out, const struct pl_job *job, uint64_t awaited, const char *why)
{
    PL_AUTO_BUFFER who = {0};
    pl_describe_place(&who, job->place);
    if (pl_flow.ranks > 1 && job->stage != PL_UNPLACED)
        pl_buffer_printf(&who, " on rank %d", pl_flow.rank);
    put_wait(out, job->result->name, awaited, pl_buffer_text(&who), why);
}

static void put_forward(uint64_t name, uint64_t future, void *out)
{
    put_wait(out, name, future, "", "");
}

static void put_waiting_job(pl_buffer *out, struct pl_job *job)
{
    PL_EACH_INPUT (input, job) {
        if (job->stage == PL_UNPLACED ? !input->value->is_done : !input->value->data) {
            put_job(out, job, input->value->name, "needs the result of");
            return;
        }
    }
    const struct pl_job *ahead = job->stage == PL_IN_LINE ? pl_job_ahead(job) : NULL;
    if (ahead)
        put_job(out, job, ahead->result->name, "comes after its caller's earlier");
    else if (job->home && job->home->current)
        put_job(out, job, job->home->current->result->name, "needs its object, which is busy with");
    else
        put_job(out, job, 0,
                "is set aside: its guard is false, and no call is left to change that");
}

/* A call that has forwarded its result and then waits has two entries. The later counts. */
static void put_waits(pl_buffer *out)
{
    pl_each_forward(put_forward, out);
    for (struct pl_item *item = pl_all_jobs()->first; item; item = item->next)
        if (PL_HOLDER(item, struct pl_job, alive)->stage != PL_RUNNING)
            put_waiting_job(out, PL_HOLDER(item, struct pl_job, alive));
    for (struct pl_item *item = pl_all_sleepers()->first; item; item = item->next) {
        const struct pl_sleeper *sleeper = PL_HOLDER(item, struct pl_sleeper, item);
        static const char why[] = "waits in parlens_get for";
        if (sleeper->awaited && sleeper->caller->job)
            put_job(out, sleeper->caller->job, sleeper->awaited->name, why);
        else if (sleeper->awaited)
            put_wait(out, PL_MAIN, sleeper->awaited->name, "main", why);
    }
}

void pl_read_list(int sender, struct pl_cursor *in)
{
    (void)in;
    put_waits(pl_write(sender, PL_WAITS));
}

static char *take_text(struct pl_cursor *in)
{
    struct pl_span span = pl_cursor_span(in);
    return pl_copy_span(span.bytes, span.length);
}

void pl_read_waits(int sender, struct pl_cursor *in)
{
    (void)sender;
    while (pl_cursor_left(in)) {
        struct wait wait = {pl_cursor_varint(in)};
        wait.awaited = pl_cursor_varint(in);
        wait.who = take_text(in);
        wait.why = take_text(in);
        PL_PUSH(waits, wait);
    }
    missing_lists--;
}

void pl_gather_waits(void)
{
    PL_AUTO_BUFFER own = {0};
    put_waits(&own);
    struct pl_cursor in = pl_cursor_over(own.at, own.count);
    missing_lists = pl_flow.ranks;
    pl_read_waits(0, &in);
    pl_write_to_all(PL_LIST, 0);
}

bool pl_has_all_waits(void)
{
    return !missing_lists;
}

void pl_report_deadlock(void)
{
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    pl_indices chain = {0};
    for (uint32_t i = 0; i < waits.count; i++)
        pl_map_set(&index, waits.at[i].name, 0, i);
    uint32_t next = pl_map_get(&index, PL_MAIN, 0);
    next = next == PL_NONE && waits.count ? 0 : next;
    for (; next != PL_NONE && !waits.at[next].step;
         next = pl_map_get(&index, waits.at[next].awaited, 0)) {
        waits.at[next].step = chain.count + 1;
        if (*waits.at[next].who)
            PL_PUSH(chain, next);
    }
    fflush(stdout);
    fprintf(stderr, "parlens-flow: deadlock: %s\n",
            next == PL_NONE ? "no call can run" : "calls wait for each other in a cycle");
    for (size_t i = 0; i < chain.count; i++) {
        const struct wait *wait = &waits.at[chain.at[i]];
        if (i < SHOWN_AT_EACH_END || i + SHOWN_AT_EACH_END >= chain.count)
            fprintf(stderr, "  %zu. %s %s", i + 1, wait->who, wait->why);
        else if (i == SHOWN_AT_EACH_END)
            fputs("  ...", stderr);
        else
            continue;
        if (i + 1 == chain.count && next != PL_NONE)
            fprintf(stderr, " call %zu", waits.at[next].step);
        fputc('\n', stderr);
    }
    PL_RELEASE(chain);
}
