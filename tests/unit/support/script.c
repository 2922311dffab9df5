#include "support/script.h"

#include <stdio.h>

#include "base/hash.h"
#include "base/ranges.h"
#include "base/text.h"

enum {
    BOOT_NS = 1000000000,
    MOST_WORDS = 256,
    MOST_FRAMES = 16,
    SAMPLE_WEIGHT = 1000,
};

struct verb {
    const char *name;
    enum pl_kind kind;
    struct pl_op op;
};

#define COLLECTIVE(shape, strictness)                                              \
    {                                                                              \
        .code = PL_OP_COLLECTIVE, .flags = strictness, .detail = PL_SHAPE_##shape, \
        .peer = PL_NO_PEER                                                         \
    }

/* An "I" before a verb, as in ISend, makes it non-blocking. */
static const struct verb VERBS[] = {
    {"Send", PL_KIND_SEND, {.code = PL_OP_SEND}},
    {"Ssend", PL_KIND_SEND, {.code = PL_OP_SEND, .flags = PL_SYNCHRONOUS}},
    {"Bsend", PL_KIND_SEND, {.code = PL_OP_SEND, .flags = PL_BUFFERED}},
    {"Recv", PL_KIND_RECEIVE, {.code = PL_OP_RECEIVE}},
    {"Probe", PL_KIND_PROBE, {.code = PL_OP_PROBED}},
    {"Wait", PL_KIND_COMPLETION, {.code = PL_OP_COMPLETED}},
    {"Test", PL_KIND_COMPLETION, {.code = PL_OP_COMPLETED}},
    {"Barrier", PL_KIND_BARRIER, COLLECTIVE(BARRIER, PL_SYNCHRONOUS)},
    {"Allreduce", PL_KIND_COLLECTIVE, COLLECTIVE(ALL_TO_ALL, PL_SYNCHRONOUS)},
    {"Bcast", PL_KIND_COLLECTIVE, COLLECTIVE(FROM_ROOT, 0)},
    {"Reduce", PL_KIND_COLLECTIVE, COLLECTIVE(TO_ROOT, 0)},
    {"Scan", PL_KIND_COLLECTIVE, COLLECTIVE(PREFIX, 0)},
    {"Neighbours", PL_KIND_COLLECTIVE, COLLECTIVE(NEIGHBOURS, 0)},
    {"from", PL_KIND_COLLECTIVE, {.code = PL_OP_NEIGHBOUR, .flags = PL_INCOMING}},
    {"to", PL_KIND_COLLECTIVE, {.code = PL_OP_NEIGHBOUR}},
    {"Startup", PL_KIND_STARTUP},
    {"Finalize", PL_KIND_SHUTDOWN, COLLECTIVE(BARRIER, 0)},
    {"Write", PL_KIND_IO},
};

struct words {
    char **at;
    size_t count;
};

struct line {
    struct script *script;
    uint32_t process;
    struct script_thread *thread;
    uint64_t start, end; /* in ticks; an end of 0 is none */
    struct words words;
    struct pl_op ops[2][PL_MAX_OPS];
    size_t counts[2];
};

_Noreturn static void reject(const char *word)
{
    fprintf(stderr, "a script has a mistake at \"%s\"\n", word);
    abort();
}

/* The rest of the first word that starts with `prefix`, or NULL. */
static const char *find(struct words words, const char *prefix)
{
    for (size_t i = 0; i < words.count; i++)
        if (pl_starts_with(words.at[i], prefix))
            return words.at[i] + strlen(prefix);
    return NULL;
}

static int64_t number(struct words words, const char *key, int64_t fallback)
{
    const char *value = find(words, key);
    return value ? strtoll(value, NULL, 10) : fallback;
}

static uint64_t duration(struct words words, const char *key)
{
    return (uint64_t)number(words, key, 0) * 1000;
}

uint64_t script_ticks(const struct script *script, uint32_t process, int64_t time)
{
    return (uint64_t)(BOOT_NS + (script->clock ? script->clock(process, time) : time));
}

static void add_stack(struct line *line, const char *text)
{
    PL_AUTO_FREE char *copy = pl_copy_text(text);
    struct pl_symbol_store *symbols = line->script->symbols;
    uint64_t frames[MOST_FRAMES];
    size_t first = MOST_FRAMES;
    for (char *rest = copy, *frame; (frame = strsep(&rest, ">"));) {
        char *colon = strchr(frame, ':');
        if (!colon || !first)
            reject(text);
        frames[--first] = pl_frame(1, pl_hash_text(0, frame));
        *colon = '\0';
        struct pl_location location = {frame, "app.c", "app.c",
                                       (uint32_t)strtoul(colon + 1, NULL, 10), 1};
        if (symbols)
            pl_symbol_define(symbols, pl_symbol_file(symbols, SCRIPT_MODULE, ""),
                             pl_frame_address(frames[first]),
                             (struct pl_location_span){&location, 1});
    }
    ADD_RECORD(&line->thread->bytes,
               pl_put_stack(out, frames + first, MOST_FRAMES - first, line->thread->stack));
}

static const char *stack_of(const struct line *line)
{
    const char *stack = find(line->words, "@");
    return stack ? stack : "main:1";
}

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < PL_COUNT(VERBS); i++)
        if (pl_equal(VERBS[i].name, name + (name[0] == 'I')))
            return &VERBS[i];
    reject(name);
}

static uint32_t find_site(struct line *line)
{
    struct script_thread *thread = line->thread;
    const char *name = line->words.at[0];
    uint64_t key = pl_hash_text(pl_hash_text(0, name), stack_of(line));
    for (uint32_t i = 0; i < thread->sites.count; i++)
        if (thread->sites.at[i].key == key)
            return i;
    ADD_RECORD(&thread->bytes, pl_put_site(out, find_verb(name)->kind, name));
    add_stack(line, stack_of(line));
    PL_PUSH(thread->sites, (struct script_site){.key = key});
    return (uint32_t)thread->sites.count - 1;
}

static struct pl_op end_of_request(const struct line *line, struct words words)
{
    const struct script_process *process = &line->script->processes.at[line->process];
    int64_t other = number(words, "of=", -1);
    const struct script_thread *owner = other < 0 ? line->thread : &process->threads.at[other];
    uint64_t request = (uint64_t)number(words, "request=", (int64_t)owner->requests.count);
    if (request - 1 >= owner->requests.count)
        reject("request=");
    struct pl_op op = owner->requests.at[request - 1];
    if (find(words, "cancelled"))
        op = (struct pl_op){.code = PL_OP_COMPLETED, .flags = PL_CANCELLED};
    if (find(words, "detached"))
        op = (struct pl_op){.code = PL_OP_COMPLETED, .flags = PL_DETACHED};
    op.flags |= other < 0 ? 0 : PL_OTHER_THREAD;
    op.group = (uint32_t)(other + 1);
    op.extra = other < 0 ? owner->requests.count + 1 - request : request;
    return op;
}

static void add_op(struct line *line, bool leaving, struct pl_op op)
{
    if (line->counts[leaving] == PL_MAX_OPS)
        reject("+");
    line->ops[leaving][line->counts[leaving]++] = op;
}

static void add_verb(struct line *line, struct words words)
{
    struct pl_op op = find_verb(words.at[0])->op;
    op.flags |= words.at[0][0] == 'I' ? PL_NONBLOCKING : 0;
    op.group = (uint32_t)number(words, "group=", 1);
    op.peer = (int32_t)number(words, "peer=", number(words, "root=", op.peer));
    op.tag = (int32_t)number(words, "tag=", 0);
    op.bytes = (uint64_t)number(words, "bytes=", 0);
    struct pl_op end = {.code = PL_OP_COMPLETED};
    if (op.code == PL_OP_RECEIVE) {
        end = (struct pl_op){
            .code = PL_OP_RECEIVED, .peer = op.peer, .tag = op.tag, .bytes = op.bytes};
        op.peer = find(words, "any_peer") ? PL_ANY : op.peer;
        op.tag = find(words, "any_tag") ? PL_ANY : op.tag;
    }
    if (op.code == PL_OP_COMPLETED)
        add_op(line, true, end_of_request(line, words));
    else if (op.code)
        add_op(line, op.code == PL_OP_PROBED, op);
    if (op.flags & PL_NONBLOCKING)
        PL_PUSH(line->thread->requests, end);
    else if (op.code == PL_OP_RECEIVE)
        add_op(line, true, end);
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

static void add_pauses(struct line *line)
{
    static const char *const keys[PL_PAUSE_COUNT] = {"asleep=", "switched_out=", "measuring="};
    for (unsigned cause = 0; cause < PL_PAUSE_COUNT; cause++)
        if (find(line->words, keys[cause]))
            ADD_RECORD(&line->thread->bytes,
                       pl_put_pause(out, cause, duration(line->words, keys[cause])));
}

static void add_call(struct line *line)
{
    uint32_t site = find_site(line);
    for (size_t first = 0, i = 1; i <= line->words.count; i++) {
        if (i == line->words.count || pl_equal(line->words.at[i], "+")) {
            add_verb(line, (struct words){line->words.at + first, i - first});
            first = i + 1;
        }
    }
    if (find(line->words, "failed")) {
        line->ops[1][0] = (struct pl_op){.code = PL_OP_FAILED};
        line->counts[1] = 1;
    }
    add_event(line, site, false);
    add_pauses(line);
    if (line->end)
        add_event(line, site, true);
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

static void add_sample(struct line *line, enum pl_record_type type, uint64_t at, uint64_t ticks)
{
    ADD_RECORD(&line->thread->bytes, pl_put_sample(out, type, at - line->thread->ticks, ticks));
    add_stack(line, stack_of(line));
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
    struct script_process *owner = &script->processes.at[process];
    while (owner->threads.count <= thread) {
        struct script_thread fresh = {.ticks = script_ticks(script, process, 0),
                                      .stack = pl_alloc(1, sizeof *fresh.stack)};
        ADD_RECORD(&fresh.bytes, pl_put_mark(out, PL_RECORD_BEGIN, fresh.ticks));
        PL_PUSH(owner->threads, fresh);
    }
    return &owner->threads.at[thread];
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
    else
        add_call(&line);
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
            ADD_RECORD(&script->processes.at[sides[side].at[i]].groups, pl_put_group(out, &facts));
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
        }
        PL_RELEASE(process->threads);
        PL_RELEASE(process->groups);
    }
    PL_RELEASE(script->processes);
}
