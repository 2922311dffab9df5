/* The verbs of a script, and the operations that they stand for. */
#include "format/signature.h"
#include "support/script_line.h"

/* The operation is written when the call ends. */
enum {
    AT_EXIT = 1 << 15
};

struct verb {
    const char *name;
    unsigned kind; /* with traits, and perhaps AT_EXIT */
    struct pl_op op;
};

#define COLLECTIVE(shape, strictness)                                              \
    {                                                                              \
        .code = PL_OP_COLLECTIVE, .flags = strictness, .detail = PL_SHAPE_##shape, \
        .peer = PL_NO_PEER                                                         \
    }

#define LOCAL(kind) (PL_KIND_##kind | PL_LOCAL)
#define OP(name, ...)                     \
    {                                     \
        .code = PL_OP_##name, __VA_ARGS__ \
    }
#define EPOCH(name, ...) OP(name, .flags = PL_EPOCH, __VA_ARGS__)

/* Names that the verbs of teams, tasks and epochs keep apart by their tags. */
enum {
    TEAM = -1,
    TASK = 1,
    POSTED = 0,
    COMPLETED = 1
};

/* An "I" before a verb, as in ISend, makes it non-blocking. */
static const struct verb VERBS[] = {
    {"Send", PL_KIND_SEND | PL_STEP, {.code = PL_OP_SEND}},
    {"Ssend", PL_KIND_SEND | PL_STEP, {.code = PL_OP_SEND, .flags = PL_SYNCHRONOUS}},
    {"Bsend", PL_KIND_SEND | PL_STEP, {.code = PL_OP_SEND, .flags = PL_BUFFERED}},
    {"Recv", PL_KIND_RECEIVE | PL_STEP, {.code = PL_OP_RECEIVE}},
    {"Probe", PL_KIND_PROBE | PL_STEP, {.code = PL_OP_PROBE}},
    {"Wait", PL_KIND_COMPLETION | PL_STEP, {.code = PL_OP_COMPLETED}},
    {"Waitany", PL_KIND_COMPLETION | PL_STEP | PL_CHOOSES, {.code = PL_OP_COMPLETED}},
    {"Test", PL_KIND_COMPLETION | PL_STEP | PL_POLLS, {.code = PL_OP_COMPLETED}},
    {"Barrier", PL_KIND_BARRIER | PL_STEP, COLLECTIVE(BARRIER, PL_SYNCHRONOUS)},
    {"Allreduce", PL_KIND_COLLECTIVE | PL_STEP, COLLECTIVE(ALL_TO_ALL, PL_SYNCHRONOUS)},
    {"Bcast", PL_KIND_COLLECTIVE | PL_STEP, COLLECTIVE(FROM_ROOT, 0)},
    {"Reduce", PL_KIND_COLLECTIVE | PL_STEP, COLLECTIVE(TO_ROOT, 0)},
    {"Scan", PL_KIND_COLLECTIVE | PL_STEP, COLLECTIVE(PREFIX, 0)},
    {"Neighbours", PL_KIND_COLLECTIVE | PL_STEP, COLLECTIVE(NEIGHBOURS, 0)},
    {"from", PL_KIND_COLLECTIVE, {.code = PL_OP_NEIGHBOUR, .flags = PL_INCOMING}},
    {"to", PL_KIND_COLLECTIVE, {.code = PL_OP_NEIGHBOUR}},
    {"Startup", PL_KIND_STARTUP},
    {"Finalize", PL_KIND_SHUTDOWN | PL_STEP, COLLECTIVE(BARRIER, 0)},
    {"Write", PL_KIND_IO},
    {"File", LOCAL(IO) | AT_EXIT, OP(FILE)},
    {"Malloc", LOCAL(MEMORY)},
    /* These have no length. */
    {"Enter", LOCAL(FUNCTION)},
    {"Leave", LOCAL(FUNCTION) | PL_ENDS_SCOPE},
    {"Open", LOCAL(REGION)},
    {"Shut", LOCAL(REGION) | PL_ENDS_SCOPE},
    {"Add", LOCAL(COUNTER), OP(ADD)},
    {"Set", LOCAL(COUNTER), OP(SET)},
    /* One-sided. `at=` is a symmetric address, and `object=` a number. */
    {"Put", PL_KIND_PUT, OP(PUT)},
    {"Get", PL_KIND_GET, OP(GET)},
    {"FetchAdd", PL_KIND_ATOMIC, OP(ATOMIC, .detail = PL_FETCHES)},
    {"Fetch", PL_KIND_ATOMIC, OP(ATOMIC, .detail = PL_FETCHES | PL_READS_ONLY)},
    {"Flush", PL_KIND_COMPLETION, OP(FLUSH, .peer = PL_ANY)},
    {"Watch", PL_KIND_WAIT, OP(AWAIT, .peer = PL_NO_PEER)},
    {"RemoteLock", PL_KIND_LOCK, OP(ACQUIRE, .peer = PL_NO_PEER)},
    {"RemoteUnlock", PL_KIND_LOCK, OP(RELEASE, .peer = PL_NO_PEER)},
    {"Fence", PL_KIND_BARRIER, COLLECTIVE(BARRIER, PL_EPOCH)},
    {"Post", PL_KIND_SIGNAL, EPOCH(SIGNAL, .tag = POSTED)},
    {"Access", PL_KIND_WAIT, EPOCH(AWAIT, .detail = PL_PEEKS, .tag = POSTED)},
    {"Complete", PL_KIND_SIGNAL, EPOCH(AWAIT, .tag = POSTED)}, /* and the signal that it is done */
    {"Drain", PL_KIND_WAIT, EPOCH(AWAIT, .tag = COMPLETED)},
    /* Among threads. `id=` tells one lock, thread or task from another. */
    {"Lock", LOCAL(LOCK), OP(ACQUIRE)},
    {"Unlock", LOCAL(LOCK), OP(RELEASE)},
    {"Signal", LOCAL(SIGNAL), OP(SIGNAL)},
    {"Await", LOCAL(WAIT), OP(AWAIT)},
    {"Meet", LOCAL(BARRIER), OP(MEET)},
    {"Create", LOCAL(FORK), OP(SPAWN)},
    {"Start", LOCAL(FORK), OP(RUN)},   /* its thread begins here */
    {"Exit", LOCAL(JOIN), OP(FINISH)}, /* its thread ends here */
    {"Join", LOCAL(JOIN), OP(JOIN)},
    {"Fork", LOCAL(FORK), OP(SPAWN, .detail = PL_SPAWNED_TEAM, .tag = TEAM)},
    {"Rest", LOCAL(WAIT) | AT_EXIT, OP(RUN, .detail = PL_SPAWNED_TEAM, .tag = TEAM)},
    {"Close", LOCAL(JOIN), OP(MEET, .tag = TEAM)},
    {"Task", LOCAL(TASK), OP(SPAWN, .detail = PL_SPAWNED_TASK, .tag = TASK)},
    /* These follow a "+". A call is left for a task by "unmet + run", with what the task needs. */
    {"unmet", LOCAL(TASK) | AT_EXIT, OP(UNMET)},
    {"run", LOCAL(TASK) | AT_EXIT, OP(RUN, .detail = PL_SPAWNED_TASK, .tag = TASK)},
    {"needs", LOCAL(TASK) | AT_EXIT, OP(ACQUIRE, .detail = PL_DEPENDENCE, .tag = TASK)},
    {"resume", LOCAL(TASK), OP(RESUME)},
    {"finish", LOCAL(TASK), OP(FINISH)},
    {"frees", LOCAL(TASK), OP(RELEASE, .detail = PL_DEPENDENCE, .tag = TASK)},
    {"claim", LOCAL(TASK), OP(CLAIM)},
};

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < PL_COUNT(VERBS); i++)
        if (pl_equal(VERBS[i].name, name + (name[0] == 'I')))
            return &VERBS[i];
    reject(name);
}

unsigned script_kind_of(const char *name)
{
    return find_verb(name)->kind % AT_EXIT;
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

static struct pl_op op_of(const struct verb *verb, struct words words)
{
    struct pl_op op = verb->op;
    op.flags |= words.at[0][0] == 'I' ? PL_NONBLOCKING : 0;
    op.detail |= find(words, "shared") ? PL_SHARED : 0;
    op.detail |= find(words, "deferred") ? PL_DEFERRED : 0;
    op.group = (uint32_t)number(words, "group=", !(verb->kind & PL_LOCAL));
    op.peer = (int32_t)number(words, "peer=", number(words, "root=", op.peer));
    op.tag = (int32_t)number(words, "tag=", number(words, "object=", op.tag));
    op.bytes = (uint64_t)number(words, "bytes=", number(words, "read=", 0));
    op.extra = (uint64_t)number(words, "id=", number(words, "at=", number(words, "written=", 0)));
    op.flags |= find(words, "needy") ? PL_SYNCHRONOUS : 0;
    if (op.code == PL_OP_COLLECTIVE && !op.tag)
        op.tag = (union pl_terms){.reduction = (uint8_t)number(words, "reduction=", 0),
                                  .element = (uint8_t)number(words, "element=", 0),
                                  .balance = (uint8_t)number(words, "balance=", 0) & 7U}
                     .tag;
    else if (find(words, "element="))
        op.extra = pl_signature_run((unsigned)number(words, "element=", 0), 1);
    if (find(words, "value="))
        op.bytes = (union pl_amount){strtod(find(words, "value="), NULL)}.bits;
    return op;
}

/* "raw AT_EXIT CODE FLAGS DETAIL GROUP PEER TAG BYTES EXTRA" need make no sense. */
static void add_raw(struct line *line, struct words words)
{
    uint64_t fields[9];
    if (words.count <= PL_COUNT(fields))
        reject("raw");
    for (size_t i = 0; i < PL_COUNT(fields); i++)
        fields[i] = strtoull(words.at[i + 1], NULL, 10);
    add_op(line, fields[0],
           (struct pl_op){.code = (uint8_t)fields[1],
                          .flags = (uint8_t)fields[2],
                          .detail = (uint16_t)fields[3],
                          .group = (uint32_t)fields[4],
                          .peer = (int32_t)fields[5],
                          .tag = (int32_t)fields[6],
                          .bytes = fields[7],
                          .extra = fields[8]});
}

static void add_verb(struct line *line, struct words words)
{
    if (pl_equal(words.at[0], "raw")) {
        add_raw(line, words);
        return;
    }
    const struct verb *verb = find_verb(words.at[0]);
    struct pl_op op = op_of(verb, words);
    struct pl_op end = {.code = PL_OP_COMPLETED};
    bool seeks = op.code == PL_OP_RECEIVE || op.code == PL_OP_PROBE;
    if (seeks) {
        end = op.code == PL_OP_PROBE ? (struct pl_op)OP(PROBED, .group = op.group)
                                     : (struct pl_op)OP(RECEIVED);
        end.peer = op.peer;
        end.tag = op.tag;
        end.bytes = op.bytes;
        op.peer = find(words, "any_peer") ? PL_ANY : op.peer;
        op.tag = find(words, "any_tag") ? PL_ANY : op.tag;
    }
    if (op.code == PL_OP_COMPLETED)
        add_op(line, true, end_of_request(line, words));
    else if (op.code)
        add_op(line, verb->kind & AT_EXIT, op);
    if (verb->kind & PL_CHOOSES)
        add_op(line, true, (struct pl_op)OP(CHOSEN, .tag = (int32_t)number(words, "index=", 0)));
    if (pl_equal(verb->name, "Complete"))
        add_op(line, false,
               (struct pl_op)EPOCH(SIGNAL, .group = op.group, .peer = op.peer, .tag = COMPLETED));
    if (op.flags & PL_NONBLOCKING)
        PL_PUSH(line->thread->requests, end);
    else if (seeks)
        add_op(line, true, end);
}

void script_add_ops(struct line *line)
{
    for (size_t first = 0, i = 1; i <= line->words.count; i++) {
        if (i == line->words.count || pl_equal(line->words.at[i], "+")) {
            add_verb(line, (struct words){line->words.at + first, i - first});
            first = i + 1;
        }
    }
    if (find(line->words, "failed") || find(line->words, "abandoned")) {
        line->ops[1][0] =
            (struct pl_op){.code = find(line->words, "failed") ? PL_OP_FAILED : PL_OP_ABANDONED};
        line->counts[1] = 1;
    }
}
