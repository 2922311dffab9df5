#include "trace/jobs.h"

/* No machine has more; a larger number comes from a damaged file. */
enum {
    MAX_RANKS = 1 << 24
};

struct sorting {
    pl_processes *all;
    pl_jobs jobs;
    uint32_t *job_of;          /* for each process, or PL_NONE */
    struct pl_map job_index;   /* by the launcher's id and the turn within it */
    struct pl_map ranks_taken; /* by job and rank: the process that is that rank */
    struct pl_map by_pid;      /* by host and pid: the latest such process so far */
};

void pl_jobs_deinit(pl_jobs *jobs)
{
    PL_EACH (job, *jobs) {
        PL_EACH (process, job->processes)
            pl_process_destroy(*process);
        PL_RELEASE(job->processes);
    }
    PL_RELEASE(*jobs);
}

static int by_start(const void *left, const void *right)
{
    const struct pl_process *a = *(struct pl_process *const *)left;
    const struct pl_process *b = *(struct pl_process *const *)right;
    int order = PL_COMPARE(a->identity.start.realtime_ns, b->identity.start.realtime_ns);
    return order ? order : strcmp(a->stem, b->stem);
}

static int by_rank(const void *left, const void *right)
{
    const struct pl_process *a = *(struct pl_process *const *)left;
    const struct pl_process *b = *(struct pl_process *const *)right;
    int order = PL_COMPARE(a->rank, b->rank);
    order = order ? order : PL_COMPARE(a->number, b->number);
    return order ? order : by_start(left, right);
}

static void add_to_job(struct sorting *sorting, uint32_t index, uint32_t job, uint32_t rank,
                       bool is_rank)
{
    struct pl_process *process = sorting->all->at[index];
    process->rank = rank;
    process->number = !is_rank;
    sorting->job_of[index] = job;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an ancestor's job has been added */
    sorting->jobs.at[job].size = PL_MAX(sorting->jobs.at[job].size, rank + 1);
    if (is_rank)
        pl_map_set(&sorting->ranks_taken, job, rank, index);
}

static uint32_t find_job(struct sorting *sorting, uint64_t id, uint64_t turn, uint64_t size)
{
    struct pl_job *job = PL_FIND_OR_ADD(sorting->jobs, sorting->job_index, id, turn);
    job->size = (uint32_t)PL_MAX(job->size, PL_MIN(size, MAX_RANKS));
    return (uint32_t)(job - sorting->jobs.at);
}

/* Where the launcher gives no id, the second rank 0 belongs to the second job, and so on. */
static void add_runtime_rank(struct sorting *sorting, uint32_t index)
{
    const struct pl_process *process = sorting->all->at[index];
    uint64_t size = pl_process_figure(process, PL_FIGURE_JOB_SIZE);
    uint32_t rank = (uint32_t)PL_MIN(pl_process_figure(process, PL_FIGURE_RANK), MAX_RANKS);
    uint64_t id = process->identity.job ? process->identity.job : size;
    for (uint64_t turn = 0;; turn++) {
        uint32_t job = find_job(sorting, id, turn, size);
        if (pl_map_get(&sorting->ranks_taken, job, rank) == PL_NONE) {
            add_to_job(sorting, index, job, rank, true);
            return;
        }
    }
}

static uint64_t host_key(const struct pl_process *process)
{
    return pl_hash_text(0, process->identity.host);
}

/* The nearest earlier process that this one descends from, or that it replaced by exec. */
static uint32_t find_ancestor(const struct sorting *sorting, const struct pl_process *process,
                              bool in_job)
{
    for (int i = in_job ? -1 : 0; i < PL_MAX_ANCESTORS; i++) {
        int32_t pid = i < 0 ? process->identity.pid : process->identity.ancestors[i];
        uint32_t found = pl_map_get(&sorting->by_pid, host_key(process), (uint32_t)pid);
        if (found != PL_NONE && (!in_job || sorting->job_of[found] != PL_NONE))
            return found;
    }
    return PL_NONE;
}

static void note_pid(struct sorting *sorting, uint32_t index)
{
    const struct pl_process *process = sorting->all->at[index];
    pl_map_set(&sorting->by_pid, host_key(process), (uint32_t)process->identity.pid, index);
}

static void sort_with_runtime(struct sorting *sorting)
{
    for (uint32_t index = 0; index < sorting->all->count; index++) {
        const struct pl_process *process = sorting->all->at[index];
        uint32_t ancestor = find_ancestor(sorting, process, true);
        if (pl_process_figure(process, PL_FIGURE_JOB_SIZE))
            add_runtime_rank(sorting, index);
        else if (ancestor != PL_NONE)
            add_to_job(sorting, index, sorting->job_of[ancestor], sorting->all->at[ancestor]->rank,
                       false);
        note_pid(sorting, index);
    }
}

static uint64_t lifetime(const struct pl_process *process)
{
    return pl_excess(process->end, process->identity.start.ticks);
}

static void sort_without_runtime(struct sorting *sorting)
{
    bool launched = false;
    PL_EACH (process, *sorting->all)
        launched |= (*process)->identity.launcher_rank >= 0;
    for (uint32_t index = 0; index < sorting->all->count; index++) {
        struct pl_process *process = sorting->all->at[index];
        const struct pl_identity *identity = &process->identity;
        if (launched && identity->launcher_rank < 0)
            continue;
        uint32_t job =
            find_job(sorting, identity->job, 0, (uint64_t)PL_MAX(identity->launcher_size, 1));
        uint32_t rank = launched ? (uint32_t)PL_MIN(identity->launcher_rank, MAX_RANKS) : 0;
        uint32_t holder = pl_map_get(&sorting->ranks_taken, job, rank);
        bool leads = holder == PL_NONE || (find_ancestor(sorting, process, false) == PL_NONE &&
                                           lifetime(process) > lifetime(sorting->all->at[holder]));
        if (leads && holder != PL_NONE)
            sorting->all->at[holder]->number = 1;
        add_to_job(sorting, index, job, rank, leads);
        note_pid(sorting, index);
    }
}

/* The instant between a fork and its exec is such a process. */
static bool did_nothing(const struct pl_process *process)
{
    PL_EACH (thread, process->threads)
        if (thread->state->fold.sites.count || thread->state->fold.samples.count)
            return false;
    return !process->state.definitions.crash.signal;
}

pl_jobs pl_find_jobs(pl_processes *all)
{
    PL_SORT(*all, by_start);
    PL_AUTO_FREE uint32_t *job_of = pl_alloc(all->count, sizeof *job_of);
    struct sorting sorting = {.all = all, .job_of = job_of};
    bool has_runtime = false;
    for (size_t i = 0; i < all->count; i++) {
        job_of[i] = PL_NONE;
        has_runtime |= pl_process_figure(all->at[i], PL_FIGURE_JOB_SIZE) != 0;
    }
    if (has_runtime)
        sort_with_runtime(&sorting);
    else
        sort_without_runtime(&sorting);

    for (size_t i = 0; i < all->count; i++) {
        if (job_of[i] == PL_NONE || (all->at[i]->number && did_nothing(all->at[i])))
            pl_process_destroy(all->at[i]);
        else
            PL_PUSH(sorting.jobs.at[job_of[i]].processes, all->at[i]);
    }
    PL_RELEASE(*all);
    PL_EACH (job, sorting.jobs) {
        PL_SORT(job->processes, by_rank);
        for (size_t i = 1; i < job->processes.count; i++)
            if (job->processes.at[i]->number)
                job->processes.at[i]->number = job->processes.at[i - 1]->number + 1;
    }
    pl_map_deinit(&sorting.job_index);
    pl_map_deinit(&sorting.ranks_taken);
    pl_map_deinit(&sorting.by_pid);
    return sorting.jobs;
}
