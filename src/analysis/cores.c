#include "analysis/cores.h"

#include "base/ranges.h"
#include "base/units.h"

/* Less than this is the ordinary noise of a machine. */
static const double NOTICEABLE_SHARE = 0.10;

/* The ranks of one host, or those of them that have the same binding. */
struct crowd {
    const char *host;
    uint64_t ranks;
    pl_ranges cpus;
};

double pl_time_switched_out(const struct pl_run *run, const struct pl_run_thread *thread)
{
    const struct pl_thread_state *state = thread->state;
    double ticks = 0;
    PL_EACH (gap, state->fold.gaps)
        ticks += (double)gap->pauses[PL_PAUSE_SWITCHED_OUT];
    for (size_t site = 0; site < state->fold.sites.count; site++)
        if (!pl_starts_or_ends_runtime(state->decoder.sites.at[site].kind))
            ticks += (double)state->fold.sites.at[site].pauses[PL_PAUSE_SWITCHED_OUT];
    return ticks * pl_clock_of(run, thread)->ns_per_tick;
}

bool pl_check_cores(const struct pl_run *run, double switched_out, pl_notices *out)
{
    PL_ARRAY(struct crowd) crowds = {0};
    struct pl_map index PL_CLEANUP(pl_map_deinit) = {0};
    PL_EACH (each, run->processes) {
        const struct pl_process *process = *each;
        const char *cpus = pl_find_property(&process->state.definitions, "cpus");
        for (int alike = 0; alike < 2 && cpus && !process->number; alike++) {
            struct crowd *crowd =
                PL_FIND_OR_ADD(crowds, index, pl_hash_text(0, process->identity.host),
                               alike ? pl_hash_text(0, cpus) : 0);
            crowd->host = process->identity.host;
            crowd->ranks++;
            pl_ranges_parse(cpus, &crowd->cpus);
        }
    }
    const struct crowd *worst = NULL;
    uint64_t worst_cpus = 0;
    PL_EACH (crowd, crowds) {
        uint64_t cpus = pl_ranges_tidy(&crowd->cpus);
        if (cpus && crowd->ranks > cpus &&
            (!worst || crowd->ranks - cpus > worst->ranks - worst_cpus)) {
            worst = crowd;
            worst_cpus = cpus;
        }
        PL_RELEASE(crowd->cpus);
    }
    if (worst)
        pl_notice(out, "shared_cores", worst->ranks,
                  "# rank(s) shared %s core%s on %s, and threads were switched out for %s of their "
                  "time, so "
                  "some waits are the scheduler's; give each rank a core of its own",
                  pl_show_count(worst_cpus).text, pl_plural(worst_cpus), worst->host,
                  pl_show_share(switched_out).text);
    else if (switched_out >= NOTICEABLE_SHARE)
        pl_notice(
            out, "shared_cores", 1,
            "threads were switched out for %s of their time: they shared cores with each other or "
            "with other work, so some waits are the scheduler's",
            pl_show_share(switched_out).text);
    PL_RELEASE(crowds);
    return worst_cpus || switched_out >= NOTICEABLE_SHARE;
}
