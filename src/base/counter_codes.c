#include "base/counter_codes.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int pl_open_counter(struct pl_counter_code code)
{
    struct perf_event_attr event = {.type = (uint32_t)code.type,
                                    .size = sizeof event,
                                    .config = code.config[0],
                                    .config1 = code.config[1],
                                    .config2 = code.config[2],
                                    .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                   PERF_FORMAT_TOTAL_TIME_RUNNING};
    int descriptor = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    /* These happen only in the kernel, and would stay at 0. */
    if (descriptor >= 0 ||
        (code.type == PERF_TYPE_SOFTWARE && (code.config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                             code.config[0] == PERF_COUNT_SW_CPU_MIGRATIONS)))
        return descriptor;
    event.exclude_kernel = event.exclude_hv = 1;
    return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

bool pl_read_counter_without_perf(struct pl_counter_code code, uint64_t *out)
{
    struct rusage usage;
    struct timespec time;
    if (code.type != PERF_TYPE_SOFTWARE || getrusage(RUSAGE_THREAD, &usage) != 0)
        return false;
    switch (code.config[0]) {
    case PERF_COUNT_SW_CPU_CLOCK:
    case PERF_COUNT_SW_TASK_CLOCK:
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        *out = (uint64_t)(time.tv_sec * 1000000000 + time.tv_nsec);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS:
        *out = (uint64_t)(usage.ru_minflt + usage.ru_majflt);
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        *out = (uint64_t)usage.ru_minflt;
        return true;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        *out = (uint64_t)usage.ru_majflt;
        return true;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        *out = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
        return true;
    default:
        return false;
    }
}
