#include "results/advice.h"

#include "base/text.h"

static const char *advice_on_partner(const struct pl_path *waiter)
{
    if (pl_matches(waiter->name, "MPI_Win_start MPI_Win_complete"))
        return "Post the window before this work, so that others can reach it meanwhile.";
    if (pl_matches(waiter->name, "MPI_Win_wait MPI_Win_test"))
        return "Complete the access before this work, or do other work before waiting for it.";
    if (waiter->kind == PL_KIND_WAIT)
        return "Give the signal before this work, or in steps during it. Or let the waiter do "
               "other work first.";
    if (waiter->kind >= PL_KIND_PUT || !pl_starts_with(waiter->name, "MPI_") ||
        pl_starts_with(waiter->name, "MPI_Win_"))
        return "The library serves these transfers only while their target is inside it. Turn on "
               "its progress thread, call it during this work, or transfer at another time.";
    if (pl_matches(waiter->name, "MPI_Test* MPI_Iprobe MPI_Improbe"))
        return "Send before this work, or in pieces during it. If the partners already work "
               "between "
               "their polls, let them poll less often.";
    return waiter->kind == PL_KIND_SEND
               ? "Receive before this work, or send with MPI_Isend and wait for it later."
               : "Send before this work, or in pieces during it. Or post an MPI_Irecv, and do "
                 "other work before waiting for it.";
}

void pl_advise_on_partner(pl_buffer *out, const struct pl_path *waiter)
{
    pl_buffer_printf(out, "%s", advice_on_partner(waiter));
}

void pl_advise_on_gets(pl_buffer *out, const char *call)
{
    pl_buffer_printf(out, "If they do not depend on each other, ");
    if (pl_ends_with(call, "_nbi")) {
        pl_buffer_printf(out, "call shmem_quiet once after all of them, and not after each.");
    } else if (pl_starts_with(call, "shmem")) {
        bool has_twin = !strstr(call, "iget") && !pl_ends_with(call, "_g");
        pl_buffer_printf(out,
                         "start all with the non-blocking %s_nbi, and then call shmem_quiet once.",
                         has_twin ? call : "shmem_getmem");
    } else if (pl_starts_with(call, "upc")) {
        pl_buffer_printf(out,
                         "start all with the non-blocking upc_memget_nb, and then call upc_sync.");
    } else {
        pl_buffer_printf(out, "start all without blocking, in one epoch, and then flush once; with "
                              "coarrays, fetch one larger section.");
    }
    pl_buffer_printf(out, " Through shared memory a get is a copy, and this gains little.");
}

void pl_advise_on_grain(pl_buffer *out, const char *call, enum pl_kind kind)
{
    const char *advice = "Do more work between these calls.";
    if (pl_starts_with(call, "pthread") && (kind == PL_KIND_FORK || kind == PL_KIND_JOIN))
        advice = "Keep the threads, and give each more work at a time.";
    else if (kind == PL_KIND_FORK)
        advice = "Make an outer loop the parallel one, or merge neighbouring regions.";
    else if (kind == PL_KIND_TASK)
        advice = "Make fewer and larger tasks, with a cut-off below which the code is serial.";
    else if (kind == PL_KIND_WORK_SHARING)
        advice = "Use larger chunks or a static schedule, and nowait where no barrier is needed.";
    pl_buffer_printf(out, "%s", advice);
}
