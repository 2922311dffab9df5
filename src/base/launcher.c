#include "base/launcher.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/parse.h"
#include "base/text.h"

bool pl_is_launcher(const char *program)
{
    return pl_matches(program,
                      "mpirun mpirun.* mpiexec mpiexec.* oshrun shmemrun cafrun orterun orted "
                      "prterun prte prted prun hydra_* srun salloc sbatch slurmstepd aprun palsd "
                      "jsrun flux ssh rsh sh bash dash zsh ksh csh tcsh env time timeout nice "
                      "nohup setsid stdbuf taskset numactl chrt unshare nsenter sudo xargs "
                      "parlens parlens-keeper");
}

static int32_t first_number(const char *const *names)
{
    for (; *names; names++) {
        const char *text = getenv(*names);
        uint64_t value;
        if (text && pl_parse_count(text, &value) && value <= INT32_MAX)
            return (int32_t)value;
    }
    return -1;
}

/* A Slurm batch script has SLURM_PROCID too, but it is no task of a step. */
static bool in_slurm_step(void)
{
    int32_t step = first_number((const char *[]){"SLURM_STEP_ID", NULL});
    return step >= 0;
}

int32_t pl_launcher_rank(void)
{
    return first_number((const char *[]){"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PMI_ID",
                                         "MV2_COMM_WORLD_RANK", "MPIRUN_RANK", "PALS_RANKID",
                                         "FLUX_TASK_RANK", "ALPS_APP_PE",
                                         in_slurm_step() ? "SLURM_PROCID" : NULL, NULL});
}

int32_t pl_launcher_size(void)
{
    return first_number((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                                         "MPIRUN_NPROCS", "FLUX_JOB_SIZE",
                                         in_slurm_step() ? "SLURM_STEP_NUM_TASKS" : NULL, NULL});
}

size_t pl_read_small_file(const char *path, char *out, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, out, size - 1);
    if (descriptor >= 0)
        close(descriptor);
    out[PL_MAX(length, 0)] = '\0';
    return (size_t)PL_MAX(length, 0);
}

static size_t read_process_file(pid_t process, const char *name, char *out, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)process, name);
    return pl_read_small_file(path, out, size);
}

pid_t pl_parent_of(pid_t process)
{
    /* "pid (name) state parent ...", where the name may hold any character. */
    char status[256];
    read_process_file(process, "stat", status, sizeof status);
    const char *name_end = strrchr(status, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

bool pl_descends_from(pid_t process, pid_t ancestor)
{
    while (process > 1 && process != ancestor)
        process = pl_parent_of(process);
    return process == ancestor;
}

uint32_t pl_count_threads(pid_t process)
{
    char status[4096];
    read_process_file(process, "status", status, sizeof status);
    const char *line = strstr(status, "\nThreads:\t");
    return line ? (uint32_t)strtoul(strchr(line, '\t'), NULL, 10) : 0;
}

bool pl_is_stopped(pid_t process)
{
    char status[4096];
    read_process_file(process, "status", status, sizeof status);
    return strstr(status, "\nState:\tT") || strstr(status, "\nState:\tt");
}

bool pl_is_zombie(pid_t process)
{
    char status[4096];
    read_process_file(process, "status", status, sizeof status);
    /* A process whose first thread has ended is in that state too. */
    return strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t1\n");
}

/* MPICH's Hydra puts no job id in the environment. But all its proxies of one launch have the same
 * control address and group number on their command lines. */
static uint64_t hydra_job(void)
{
    for (pid_t process = getppid(); process > 1; process = pl_parent_of(process)) {
        char words[1024];
        size_t length = read_process_file(process, "cmdline", words, sizeof words);
        if (!pl_starts_with(pl_base_name(words), "hydra_"))
            continue;
        uint64_t job = 0;
        bool identifies = false;
        for (const char *word = words; word < words + length; word += strlen(word) + 1) {
            if (identifies)
                job = pl_hash_text(job, word);
            identifies = pl_matches(word, "--control-port --pgid --upstream-port");
        }
        return job;
    }
    return 0;
}

static uint64_t hash_variables(const char *first, const char *second)
{
    const char *value = getenv(first);
    const char *more = second ? getenv(second) : NULL;
    return value ? pl_hash_text(pl_hash_text(0, value), more ? more : "") : 0;
}

/* Launchers other than Open MPI's own offer it PMIx, and MPICH the older PMI. */
const char *pl_launcher_mpi(void)
{
    return getenv("OMPI_COMM_WORLD_RANK") ? "openmpi"
           : getenv("PMI_RANK")           ? "mpich"
           : getenv("PMIX_RANK")          ? "openmpi"
                                          : NULL;
}

uint64_t pl_launcher_job(void)
{
    /* Innermost launcher first: mpirun may itself run inside a step of a batch system. Open MPI 4's
     * namespace has only 16 bits of entropy, so its random key for the job is added. */
    uint64_t job = hash_variables("PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports");
    if (!job && getenv("PMI_RANK"))
        job = hydra_job();
    static const char *const others[] = {"PMI_JOBID", "PALS_APID", "FLUX_JOB_ID", "ALPS_APP_ID"};
    for (size_t i = 0; !job && i < PL_COUNT(others); i++)
        job = hash_variables(others[i], NULL);
    if (!job && in_slurm_step())
        job = hash_variables("SLURM_JOB_ID", "SLURM_STEP_ID");
    return job;
}
