#include "record/describe.h"

#include <sched.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/launcher.h"
#include "base/text.h"
#include "record/define.h"
#include "record/process.h"

/* People share runs, so only variables that bear on performance are kept. */
static const char RELEVANT[] =
    "OMP_* GOMP_* KMP_* MKL_* OPENBLAS_* BLIS_* OMPI_MCA_* MPICH_* MPIR_CVAR_* I_MPI_* MV2_* UCX_* "
    "FI_* PSM2_* SHMEM_* MALLOC_* GLIBC_TUNABLES CUDA_VISIBLE_DEVICES SLURM_JOB_ID "
    "SLURM_JOB_PARTITION SLURM_JOB_NUM_NODES SLURM_NTASKS SLURM_CPUS_PER_TASK SLURM_CPU_BIND "
    "PBS_JOBID LSB_JOBID";

/* What launchers put there for their own use: addresses, keys and temporary paths. */
static const char PLUMBING[] = "OMPI_MCA_orte_* OMPI_MCA_ess* OMPI_MCA_pmix* OMPI_MCA_plm* "
                               "OMPI_MCA_initial_wdir OMPI_MCA_mca_base_* OMPI_MCA_shmem_RUNTIME* "
                               "MPIR_CVAR_CH3_INTERFACE_HOSTNAME";

static bool may_be_secret(const char *name, size_t length)
{
    static const char *const words[] = {"KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CRED", "COOKIE"};
    for (size_t word = 0; word < PL_COUNT(words); word++)
        for (size_t at = 0; at + strlen(words[word]) <= length; at++)
            if (strncasecmp(name + at, words[word], strlen(words[word])) == 0)
                return true;
    return false;
}

static void describe_variables(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        if (pl_span_matches(*entry, length, RELEVANT) &&
            !pl_span_matches(*entry, length, PLUMBING) && !may_be_secret(*entry, length))
            pl_define_variable(*entry);
    }
}

static void describe_processor(void)
{
    char text[512];
    pl_read_small_file("/proc/cpuinfo", text, sizeof text);
    char *line = strstr(text, "model name");
    char *model = line ? strstr(line, ": ") : NULL;
    if (model) {
        model[strcspn(model, "\n")] = '\0';
        pl_define_property("cpu_model", model + 2);
    }
}

void pl_describe_binding(void)
{
    PL_KEEP_ERRNO;
    cpu_set_t allowed[8];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return;
    char list[PL_MAX_TEXT] = "";
    size_t length = 0;
    for (size_t cpu = 0; cpu < sizeof allowed * CHAR_BIT && length + 32 < sizeof list; cpu++) {
        if (!CPU_ISSET_S(cpu, sizeof allowed, allowed))
            continue;
        size_t first = cpu;
        while (CPU_ISSET_S(cpu + 1, sizeof allowed, allowed))
            cpu++;
        length += (size_t)snprintf(list + length, 16, "%s%zu", length ? "," : "", first);
        if (cpu > first)
            length += (size_t)snprintf(list + length, 16, "-%zu", cpu);
    }
    pl_define_property("cpus", list);
}

void pl_describe_process(void)
{
    char executable[PATH_MAX] = "";
    if (readlink("/proc/self/exe", executable, sizeof executable - 1) > 0)
        pl_define_property("executable", executable);
    struct utsname system;
    if (uname(&system) == 0)
        pl_define_property("kernel", system.release);
    pl_define_figure(PL_FIGURE_SAMPLE_PERIOD_NS, pl_recorder.sample_period_ns);
    pl_define_figure(PL_FIGURE_OWN_SAMPLES_ARE_WHOLE, 1);
    describe_processor();
    pl_describe_binding();
    describe_variables();
}
