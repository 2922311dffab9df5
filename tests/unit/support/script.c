#include "support/script.h"

#include <signal.h>

#include "base/hash.h"
#include "base/ranges.h"
#include "support/script_line.h"

enum {
    BOOT_NS = 1000000000,
    MOST_WORDS = 256,
    MOST_FRAMES = 16,
    SAMPLE_WEIGHT = 1000,
};

static uint64_t duration(struct words words, const char *key)
{
    return (uint64_t)number(words, key, 0) * 1000;
}

uint64_t script_ticks(const struct script *script, uint32_t process, int64_t time)
{
    return (uint64_t)(BOOT_NS + (script->clock ? script->clock(process, time) : time));
}

static struct script_process *process_of(const struct line *line)
{
    return &line->script->processes.at[line->process];
}

static uint32_t find_module(const struct line *line, const char *path, const char *sort)
{
    struct script_process *process = process_of(line);
    uint64_t key = pl_hash_text(0, path);
    for (uint32_t i = 0; i < process->modules.count; i++)
        if (process->modules.at[i] == key)
            return i + 2;
    PL_PUSH(process->modules, key);
    uint32_t number = (uint32_t)process->modules.count + 1;
    ADD_RECORD(&process->definitions, pl_put_module(out, number, path, sort));
    return number;
}

/* Cuts up the text. */
static uint64_t read_frame(const struct line *line, char *text)
{
    if (*text == '[')
        return pl_frame(find_module(line, strsep(&text, "]") + 1, PL_REGION_MODULE), 0);
    uint64_t frame = pl_frame(1, pl_hash_text(0, text));
    const char *function = strsep(&text, ":");
    if (!text)
        reject(function);
    struct pl_location location = {function, "app.c", "app.c", (uint32_t)strtoul(text, &text, 10),
                                   1};
    if (pl_equal(text, "py")) {
        PL_AUTO_FREE char *path = pl_format("1:%s:app.py", function);
        return pl_frame(find_module(line, path, PL_SCRIPT_MODULE), location.line);
    }
    struct pl_symbol_store *symbols = line->script->symbols;
    if (symbols)
        pl_symbol_define(symbols, pl_symbol_file(symbols, SCRIPT_MODULE, ""),
                         pl_frame_address(frame), (struct pl_location_span){&location, 1});
    return frame;
}

/* Fills the end of `frames`, innermost first, and returns where they start. */
static size_t read_stack(const struct line *line, const char *text, uint64_t frames[MOST_FRAMES])
{
    PL_AUTO_FREE char *copy = pl_copy_text(text);
    size_t first = MOST_FRAMES;
    for (char *rest = copy, *frame; (frame = strsep(&rest, ">"));) {
        if (!first)
            reject(text);
        frames[--first] = read_frame(line, frame);
    }
    return first;
}

static void add_stack(struct line *line, const char *text)
{
    uint64_t frames[MOST_FRAMES];
    size_t first = read_stack(line, text, frames);
    ADD_RECORD(&line->thread->bytes,
               pl_put_stack(out, frames + first, MOST_FRAMES - first, line->thread->stack));
}

static const char *stack_of(const struct line *line)
{
    const char *stack = find(line->words, "@");
    return stack ? stack : "main:1";
}

static uint32_t find_site(struct line *line)
{
    struct script_thread *thread = line->thread;
    const char *verb = line->words.at[0];
    const char *name = find(line->words, "name=") ? find(line->words, "name=") : verb;
    unsigned kind = script_kind_of(verb) | (find(line->words, "phase") ? PL_PHASE : 0);
    uint64_t key = pl_hash_text(pl_hash_text(pl_hash_text(0, verb), name), stack_of(line));
    for (uint32_t i = 0; i < thread->sites.count; i++)
        if (thread->sites.at[i].key == key)
            return i;
    ADD_RECORD(&thread->bytes, pl_put_site(out, kind, name));
    add_stack(line, stack_of(line));
    PL_PUSH(thread->sites, (struct script_site){.key = key});
    return (uint32_t)thread->sites.count - 1;
}

/* As in the recorder, operations are left out if they are those of the site's last call. */
static void add_event(struct line *line, uint32_t id, bool leaving)
{
    struct script_thread *thread = line->thread;
    struct script_site *site = &thread->sites.at[id];
    uint64_t ticks = leaving ? line->end : line->start;
    size_t count = line->counts[leaving];
    bool new_ops = count != site->last_count[leaving];
    for (size_t i = 0; i < count; i++)
        new_ops |= !pl_same_op(&line->ops[leaving][i], &site->last[leaving][i]);
    if (ticks < thread->ticks)
        reject("a time that goes back");
    ADD_RECORD(&thread->bytes, leaving ? pl_put_leave(out, new_ops, ticks - thread->ticks)
                                       : pl_put_enter(out, id, new_ops, ticks - thread->ticks));
    if (new_ops)
        ADD_RECORD(&thread->bytes, pl_put_ops(out, line->ops[leaving], count, site->last[leaving],
                                              site->last_count[leaving]));
    memcpy(site->last[leaving], line->ops[leaving], count * sizeof(struct pl_op));
    site->last_count[leaving] = count;
    thread->ticks = ticks;
    thread->in_call = !leaving;
}

/* Reads numbers between commas, and returns how many there were. */
static size_t read_list(const char *text, uint64_t *out, size_t room)
{
    size_t count = 0;
    for (char *end; text && count < room; text = *end == ',' ? end + 1 : NULL)
        out[count++] = strtoull(text, &end, 10);
    return count;
}

static void add_counts(struct line *line, bool at_stack)
{
    uint64_t values[PL_MAX_COUNTERS];
    size_t count = read_list(find(line->words, "counts="), values, PL_COUNT(values));
    if (count)
        ADD_RECORD(&line->thread->bytes, pl_put_counts(out, at_stack, values, count));
}

static void add_pauses(struct line *line)
{
    static const char *const keys[PL_PAUSE_COUNT] = {"asleep=", "switched_out=", "measuring="};
    for (unsigned cause = 0; cause < PL_PAUSE_COUNT; cause++)
        if (find(line->words, keys[cause]))
            ADD_RECORD(&line->thread->bytes,
                       pl_put_pause(out, cause, duration(line->words, keys[cause])));
    add_counts(line, false);
}

/* A call that never returns awaits the requests that it would have ended. */
static void mark_awaited(struct line *line)
{
    struct script_thread *thread = line->thread;
    struct pl_thread_mark *mark = thread->mark = pl_alloc(1, sizeof *mark);
    mark->stream = (uint32_t)(thread - process_of(line)->threads.at) + 1;
    mark->awaited_since = line->start;
    for (const struct pl_op *op = line->ops[1]; op < line->ops[1] + line->counts[1]; op++) {
        bool is_own = !(op->flags & PL_OTHER_THREAD);
        if (op->code == PL_OP_RECEIVED || op->code == PL_OP_COMPLETED)
            mark->awaited[mark->awaited_count++] =
                (uint64_t)(is_own ? mark->stream : op->group) << PL_AWAITED_STREAM_SHIFT |
                (is_own ? thread->requests.count + 1 - op->extra : op->extra);
    }
}

static void add_call(struct line *line)
{
    uint32_t site = find_site(line);
    script_add_ops(line);
    if (pl_is_moment(script_kind_of(line->words.at[0]) & ~(unsigned)PL_TRAITS))
        line->end = line->start;
    add_event(line, site, false);
    add_pauses(line);
    if (line->end)
        add_event(line, site, true);
    else if (pl_starts_with(line->words.at[0], "Wait"))
        mark_awaited(line);
}

static void add_polls(struct line *line)
{
    uint64_t count = (uint64_t)number(line->words, "polls=", 0);
    uint64_t each = duration(line->words, "each=");
    struct pl_polls polls = {find_site(line), count, line->start, line->end - each, line->end,
                             /* One poll was timed, and stands for the rest. */
                             1, each, 1, each, each, each};
    ADD_RECORD(&line->thread->bytes, pl_put_polls(out, &polls, 1, line->thread->ticks));
}

static void add_tally(struct line *line)
{
    uint32_t site = find_site(line);
    uint64_t count = (uint64_t)number(line->words, "tally=", 0);
    script_add_ops(line);
    const struct pl_op *op = line->ops[1];
    ADD_RECORD(&line->thread->bytes, op->code == PL_OP_FILE ? pl_put_buffered(out, site, count, op)
                                                            : pl_put_tally(out, site, count));
}

static void add_allocations(struct line *line)
{
    struct script_process *process = process_of(line);
    uint64_t values[4] = {0};
    read_list(find(line->words, "allocated="), values, PL_COUNT(values));
    uint32_t stream = (uint32_t)(line->thread - process->threads.at) + 1;
    struct pl_allocations totals = {(uint32_t)number(line->words, "stream=", stream),
                                    (uint32_t)number(line->words, "site=", find_site(line)),
                                    .calls = values[0],
                                    .bytes = values[1],
                                    .blocks_at_peak = values[2],
                                    .bytes_at_peak = values[3]};
    ADD_RECORD(&process->definitions, pl_put_allocations(out, &totals));
}

static void add_sample(struct line *line, enum pl_record_type type, uint64_t at, uint64_t ticks)
{
    ADD_RECORD(&line->thread->bytes, pl_put_sample(out, type, at - line->thread->ticks, ticks));
    add_stack(line, stack_of(line));
    add_counts(line, true);
}

static void add_object(struct line *line)
{
    if (line->words.count != 3)
        reject("object");
    struct pl_object_facts facts = {(uint32_t)strtoul(line->words.at[1], NULL, 10)};
    ADD_RECORD(&process_of(line)->definitions, pl_put_object(out, &facts, line->words.at[2]));
}

static void add_crash(struct line *line)
{
    struct script_process *process = process_of(line);
    uint64_t frames[MOST_FRAMES];
    size_t first = read_stack(line, stack_of(line), frames);
    struct pl_crash crash = {
        .stream = (uint64_t)number(line->words, "stream=", line->thread - process->threads.at + 1),
        .ticks = line->start,
        .signal = (uint64_t)number(line->words, "signal=", SIGSEGV),
        .code = (uint64_t)number(line->words, "code=", SEGV_MAPERR),
        .address = (uint64_t)number(line->words, "at=", 0),
        .depth = MOST_FRAMES - first,
        .frames = frames + first};
    ADD_RECORD(&process->definitions, pl_put_crash(out, &crash));
    ADD_RECORD(&process->definitions,
               pl_put_figure(out, PL_FIGURE_CRASH,
                             (uint64_t)number(line->words, "state=", PL_CRASH_FATAL)));
}

/* False if the line is none. */
static bool add_definition(struct line *line)
{
    struct script_process *process = process_of(line);
    struct words words = line->words;
    if (pl_equal(words.at[0], "object")) {
        add_object(line);
    } else if (pl_equal(words.at[0], "crash")) {
        add_crash(line);
    } else if (pl_equal(words.at[0], "free")) {
        ADD_RECORD(&process->definitions,
                   pl_put_group_end(out, (uint32_t)number(words, "group=", 0)));
    } else if (find(words, "allocated=")) {
        add_allocations(line);
    } else if (pl_equal(words.at[0], "counters")) {
        ADD_RECORD(
            &process->definitions,
            pl_put_property(out, PL_COUNTER_NAMES, strlen(PL_COUNTER_NAMES), PL_LAST(words)));
    } else if (pl_equal(words.at[0], "heap_peak")) {
        ADD_RECORD(&process->definitions,
                   pl_put_figure(out, PL_FIGURE_HEAP_PEAK_TICKS, line->start));
    } else if (pl_equal(words.at[0], "resident")) {
        struct pl_residence seen = {line->start, (uint64_t)number(words, "bytes=", 0),
                                    (uint64_t)number(words, "peak=", 0)};
        ADD_RECORD(&process->observed, pl_put_residence(out, &seen));
    } else if (pl_equal(words.at[0], "switch_off")) {
        const char *innermost = strrchr(stack_of(line), '>');
        PL_AUTO_FREE char *text = pl_copy_text(innermost ? innermost + 1 : stack_of(line));
        uint64_t frame = read_frame(line, text);
        ADD_RECORD(&process->definitions, pl_put_switched_off(out, frame));
    } else {
        return false;
    }
    return true;
}

static void end_thread(struct script_thread *thread, uint64_t ticks)
{
    if (!thread->in_call && !thread->has_ended)
        ADD_RECORD(&thread->bytes, pl_put_mark(out, PL_RECORD_END, ticks - thread->ticks));
    thread->has_ended = true;
}

static struct script_thread *find_thread(struct script *script, uint32_t process, size_t thread)
{
    PL_EXTEND(script->processes, process + 1);
    PL_EXTEND(script->processes.at[process].threads, thread + 1);
    return &script->processes.at[process].threads.at[thread];
}

/* Does nothing if it has begun. */
static void begin_thread(struct script_thread *thread, uint64_t ticks)
{
    if (thread->stack)
        return;
    thread->stack = pl_alloc(1, sizeof *thread->stack);
    thread->ticks = ticks;
    ADD_RECORD(&thread->bytes, pl_put_mark(out, PL_RECORD_BEGIN, ticks));
}

static uint64_t read_time(struct line *line, const char *text, char **rest)
{
    int64_t time = strtoll(text, rest, 10) * 1000;
    line->script->end = PL_MAX(line->script->end, time);
    return script_ticks(line->script, line->process, time);
}

static void read_thread_line(struct script *script, struct words words)
{
    struct line line = {script, .words = {words.at + 2, words.count - 2}};
    char *rest;
    line.process = (uint32_t)strtoul(words.at[0] + 1, &rest, 10);
    line.thread = find_thread(script, line.process, *rest ? strtoul(rest + 1, NULL, 10) : 0);
    line.start = read_time(&line, words.at[1], &rest);
    if (strlen(rest) > 2)
        line.end = read_time(&line, rest + 2, &rest);
    begin_thread(line.thread, pl_matches(words.at[2], "begin Start")
                                  ? line.start
                                  : script_ticks(script, line.process, 0));
    if (pl_equal(words.at[2], "begin") || add_definition(&line))
        return;
    if (pl_equal(words.at[2], "sample"))
        add_sample(&line, PL_RECORD_SAMPLE, line.start, SAMPLE_WEIGHT);
    else if (pl_equal(words.at[2], "sleep"))
        add_sample(&line, PL_RECORD_SLEEP, line.end, line.end - line.start);
    else if (pl_equal(words.at[2], "work"))
        add_pauses(&line);
    else if (pl_equal(words.at[2], "end"))
        end_thread(line.thread, line.start);
    else if (find(line.words, "polls="))
        add_polls(&line);
    else if (find(line.words, "tally="))
        add_tally(&line);
    else
        add_call(&line);
    if (pl_equal(words.at[2], "Exit"))
        end_thread(line.thread, line.end);
}

static void add_members(pl_buffer *definitions, uint32_t group, const pl_indices *ranks)
{
    PL_EACH (rank, *ranks)
        ADD_RECORD(definitions,
                   pl_put_members(out, group, &(struct pl_member_run){(int32_t)*rank, 1, 1}, 1));
}

static void read_group(struct script *script, struct words words)
{
    pl_indices sides[2] = {0};
    for (size_t side = 0; side < 2 && side + 2 < words.count; side++) {
        PL_AUTO_RANGES members = {0};
        if (!pl_ranges_parse(words.at[side + 2], &members))
            reject(words.at[side + 2]);
        PL_EACH (range, members)
            for (uint32_t rank = range->first; rank <= range->last; rank++)
                PL_PUSH(sides[side], rank);
    }
    uint32_t group = (uint32_t)strtoul(words.at[1], NULL, 10);
    for (uint32_t side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < sides[side].count; i++) {
            struct pl_group_facts facts = {pl_hash(group, 0),
                                           group,
                                           i,
                                           (uint32_t)sides[side].count,
                                           (uint32_t)sides[!side].count,
                                           side};
            find_thread(script, sides[side].at[i], 0);
            pl_buffer *definitions = &script->processes.at[sides[side].at[i]].definitions;
            ADD_RECORD(definitions, pl_put_group(out, &facts));
            add_members(definitions, group, &sides[side]);
            add_members(definitions, group, &sides[!side]);
        }
    }
    PL_RELEASE(sides[0]);
    PL_RELEASE(sides[1]);
}

void script_read(struct script *script, const char *text)
{
    PL_AUTO_FREE char *copy = pl_copy_text(text);
    for (char *lines = copy, *line; (line = strsep(&lines, "\n"));) {
        char *all[MOST_WORDS];
        struct words words = {all, 0};
        for (char *word; words.count < MOST_WORDS && (word = strsep(&line, " "));)
            if (*word)
                all[words.count++] = word;
        if (words.count >= 3)
            (pl_equal(all[0], "group") ? read_group : read_thread_line)(script, words);
        else if (words.count)
            reject(all[0]);
    }
    for (uint32_t i = 0; i < script->processes.count; i++)
        PL_EACH (thread, script->processes.at[i].threads)
            begin_thread(thread, script_ticks(script, i, 0));
}

void script_end_threads(struct script *script)
{
    for (uint32_t i = 0; i < script->processes.count; i++) {
        uint64_t end = script_ticks(script, i, script->end);
        PL_EACH (thread, script->processes.at[i].threads)
            end_thread(thread, end);
    }
}

void script_deinit(struct script *script)
{
    PL_EACH (process, script->processes) {
        PL_EACH (thread, process->threads) {
            PL_RELEASE(thread->bytes);
            PL_RELEASE(thread->sites);
            PL_RELEASE(thread->requests);
            free(thread->stack);
            free(thread->mark);
        }
        PL_RELEASE(process->threads);
        PL_RELEASE(process->definitions);
        PL_RELEASE(process->observed);
        PL_RELEASE(process->modules);
    }
    PL_RELEASE(script->processes);
}
