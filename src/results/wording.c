#include "results/wording.h"

#include "base/text.h"
#include "base/units.h"
#include "results/advice.h"

struct writer {
    const struct pl_paths *paths;
    const struct pl_finding *finding;
    double seats;
    const char *one; /* what a worker is called: a rank or a thread */
    pl_buffer title, evidence, advice;
};

#define SECONDS(nanoseconds) pl_show_seconds((nanoseconds) / 1e9).text
#define COUNT(number) pl_show_count((uint64_t)pl_bounded_time(number)).text

static void put_place(pl_buffer *out, const char *name, const char *file, uint32_t line)
{
    pl_buffer_printf(out, "%s", name);
    if (file && line)
        pl_buffer_printf(out, " (%s:%u)", pl_base_name(file), line);
}

static void put_call(struct writer *writer, uint32_t id)
{
    const struct pl_path *call = &writer->paths->nodes.at[id];
    put_place(&writer->evidence, call->name, call->file, call->line);
}

static const char *call_name(const struct writer *writer)
{
    return writer->paths->nodes.at[writer->finding->call].name;
}

static enum pl_kind call_kind(const struct writer *writer)
{
    return writer->paths->nodes.at[writer->finding->call].kind;
}

static void say_hottest(struct writer *writer)
{
    const struct pl_spot *hottest = &writer->finding->hottest;
    if (hottest->path == PL_NONE)
        return;
    pl_buffer_printf(&writer->evidence, " Its largest part is ");
    put_place(&writer->evidence, writer->paths->nodes.at[hottest->path].name, hottest->file,
              hottest->line);
    pl_buffer_printf(&writer->evidence, ".");
}

static void say_subject(struct writer *writer)
{
    uint32_t companion = writer->finding->companion;
    if (companion == PL_NONE)
        pl_buffer_printf(&writer->evidence, "It");
    else
        pl_buffer_printf(&writer->evidence, "Together with other work, chiefly %s, it",
                         writer->paths->nodes.at[companion].name);
}

static void say_who_waits(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    if (finding->waiter == PL_NONE) {
        pl_buffer_printf(&writer->evidence, " The other %ss finish early.", writer->one);
        return;
    }
    pl_buffer_printf(&writer->evidence, " Other %ss wait for it, most in ", writer->one);
    put_call(writer, finding->waiter);
    pl_buffer_printf(&writer->evidence, ", and lose %s in all.", SECONDS(finding->lost));
}

static const char *word_imbalance(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "Load imbalance in");
    if (finding->is_moving) {
        pl_buffer_printf(&writer->evidence, "The slowest %s changes from step to step.",
                         writer->one);
        pl_buffer_printf(
            &writer->advice,
            "Balance each step, or synchronise less often. If the steps are equal, the "
            "machine is noisy: bind the %ss to cores.",
            writer->one);
    } else {
        say_subject(writer);
        pl_buffer_printf(&writer->evidence, " takes up to %s on a %s, against a mean of %s.",
                         SECONDS(finding->most), writer->one, SECONDS(finding->mean));
        if (finding->fix == PL_FIX_LEVEL)
            pl_buffer_printf(&writer->advice,
                             "Move some of this work to the %ss that have less in all.",
                             writer->one);
        else
            pl_buffer_printf(
                &writer->advice,
                "Give the %ss equal shares of this work, by changing the decomposition or %s.",
                writer->one,
                writer->one[0] == 'r' ? "rebalancing it as the run goes"
                                      : "handing it out in small parts, as schedule(dynamic) does");
    }
    say_who_waits(writer);
    say_hottest(writer);
    return "Balanced";
}

static const char *word_serial_section(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "Serial section in");
    say_subject(writer);
    pl_buffer_printf(&writer->evidence, " takes %s on one %s alone.",
                     SECONDS(writer->finding->most), writer->one);
    say_who_waits(writer);
    say_hottest(writer);
    pl_buffer_printf(&writer->advice,
                     "Share this work among the %ss, or let the others go on meanwhile.",
                     writer->one);
    return writer->one[0] == 'r' ? "Shared by all ranks" : "Shared by all threads";
}

static const char *word_late_partner(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;

    pl_buffer_printf(&writer->title, "Partners are held up by");
    pl_buffer_printf(&writer->evidence, "Until this work is done, they wait in ");
    put_call(writer, finding->waiter);
    pl_buffer_printf(&writer->evidence, ", %s in all, with work of their own ahead.",
                     SECONDS(finding->lost));
    say_hottest(writer);
    pl_advise_on_partner(&writer->advice, &writer->paths->nodes.at[finding->waiter]);
    return "Without that wait";
}

static const char *word_small_messages(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    enum pl_kind kind = call_kind(writer);
    bool is_message = kind < PL_KIND_PUT;
    pl_buffer_printf(&writer->title, "%s %ss of %s from", COUNT(finding->calls),
                     is_message ? "message" : pl_kind_name(kind),
                     pl_show_bytes(finding->bytes / finding->calls).text);
    pl_buffer_printf(&writer->evidence, "%s %s a %s.",
                     is_message ? "Sending and receiving small messages takes"
                                : "These small transfers take",
                     SECONDS(finding->mean), writer->one);
    pl_buffer_printf(
        &writer->advice, "%s",
        is_message
            ? "Send what goes to one rank as one message, from a buffer or with a derived datatype."
        : kind == PL_KIND_ATOMIC ? "Add up locally, and update each remote value once."
                                 : "Move what belongs to one rank in one transfer: a whole array "
                                   "or section, or a packed buffer.");
    return is_message ? "With few messages" : "With few transfers";
}

static void say_calls(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->evidence, "%s is called %s time%s", call_name(writer),
                     COUNT(finding->calls), finding->calls == 1 ? "" : "s");
    if (finding->bytes >= finding->calls && finding->calls > 0)
        pl_buffer_printf(&writer->evidence, ", with %s each",
                         pl_show_bytes(finding->bytes / finding->calls).text);
    pl_buffer_printf(&writer->evidence, ", and takes %s a %s", SECONDS(finding->mean), writer->one);
}

static const char *word_serialised_gets(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->evidence, "; each get ends before the next begins.");
    if (finding->waiter != PL_NONE) {
        pl_buffer_printf(&writer->evidence, " Other ranks wait %s for them in ",
                         SECONDS(finding->held_up));
        put_call(writer, finding->waiter);
        pl_buffer_printf(&writer->evidence, ".");
    }
    pl_advise_on_gets(&writer->advice, call_name(writer));
    return "At best, with all under way at once";
}

static const char *word_serialised_transfers(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "Transfers run one after another in");
    say_calls(writer);
    if (call_kind(writer) == PL_KIND_GET)
        return word_serialised_gets(writer);
    pl_buffer_printf(&writer->evidence, ", blocked until its receiver has the data.");
    pl_buffer_printf(
        &writer->advice,
        "If they do not depend on each other, start all with MPI_Irecv and MPI_Isend before "
        "waiting for any, or use MPI_Sendrecv.");
    return "If all ran at once, at full speed";
}

static const char *word_collective(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    enum {
        LARGE = 1 << 14
    };
    pl_buffer_printf(&writer->title, "Costly %s in", call_name(writer));
    say_calls(writer);
    pl_buffer_printf(&writer->evidence, " after all have arrived.");
    pl_buffer_printf(&writer->advice, "%s",
                     writer->paths->nodes.at[finding->call].kind == PL_KIND_BARRIER
                         ? "Remove it if messages already order the ranks, or call it less often."
                     : finding->bytes > LARGE * finding->calls
                         ? "Exchange only what each rank needs, or use the non-blocking form and "
                           "compute meanwhile."
                         : "Combine several values in one call, or call it less often.");
    return "If it cost nothing";
}

static const char *word_lock(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    if (finding->waiter == PL_NONE) {
        pl_buffer_printf(&writer->title, "Contended lock in");
        say_calls(writer);
        pl_buffer_printf(&writer->evidence, ", mostly in passing the lock on.");
        pl_buffer_printf(&writer->advice, "Take it less often: work on private data and merge it "
                                          "once, or use a reduction or an atomic update.");
        return "Without the lock";
    }
    pl_buffer_printf(&writer->title, "A lock is held during");
    pl_buffer_printf(&writer->evidence, "Other %ss wait for it in ", writer->one);
    put_call(writer, finding->waiter);
    pl_buffer_printf(&writer->evidence, ", %s in all.", SECONDS(finding->lost));
    say_hottest(writer);
    pl_buffer_printf(&writer->advice,
                     "Do this work outside the lock, or give separate data separate locks.");
    return "With no wait for the lock";
}

static const char *word_fine_grain(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "Work is split too finely in");
    pl_buffer_printf(&writer->evidence,
                     "%s runs %s time%s. Handing out the work and keeping in step takes %s a %s.",
                     call_name(writer), COUNT(finding->calls), finding->calls == 1 ? "" : "s",
                     SECONDS(finding->mean), writer->one);
    pl_advise_on_grain(&writer->advice, call_name(writer), call_kind(writer));
    return "Without that overhead";
}

static const char *word_io(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "File I/O in");
    if (finding->call == PL_NONE)
        pl_buffer_printf(&writer->evidence, "Reading and writing take up to %s on a %s",
                         SECONDS(finding->most), writer->one);
    else
        say_calls(writer);
    pl_buffer_printf(&writer->evidence, ".");
    say_hottest(writer);
    pl_buffer_printf(&writer->advice,
                     "Read and write less often and in large binary blocks, from all ranks at once "
                     "(MPI_File_write_all), and sync only when it matters.");
    return "If it cost nothing";
}

static const char *word_shared_cores(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "%s share cores", writer->one[0] == 'r' ? "Ranks" : "Threads");
    pl_buffer_printf(&writer->evidence, "A %s was ready to run but had no core for %s on average.",
                     writer->one, SECONDS(writer->finding->mean));
    pl_buffer_printf(&writer->advice,
                     "Start no more ranks and threads than there are free cores, and bind them "
                     "(%s).",
                     writer->one[0] == 'r'
                         ? "mpirun --bind-to core"
                         : "OMP_PROC_BIND=true, with a core for each thread of a rank");
    return "With a core each";
}

static const char *word_hot_code(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "The hottest code is");
    pl_buffer_printf(&writer->evidence, "It takes %s%s%s.", SECONDS(writer->finding->mean),
                     writer->seats > 1 ? " a " : "", writer->seats > 1 ? writer->one : "");
    say_hottest(writer);
    pl_buffer_printf(&writer->advice, "To gain more, make this code faster.");
    return "With it twice as fast";
}

struct pl_wording pl_word_finding(const struct pl_makeup *makeup, const struct pl_finding *finding)
{
    static const char *(*const writers[PL_WHY_COUNT])(struct writer *) = {
        [PL_WHY_IMBALANCE] = word_imbalance,
        [PL_WHY_SERIAL_SECTION] = word_serial_section,
        [PL_WHY_LATE_PARTNER] = word_late_partner,
        [PL_WHY_SMALL_MESSAGES] = word_small_messages,
        [PL_WHY_SERIALISED_TRANSFERS] = word_serialised_transfers,
        [PL_WHY_COLLECTIVE] = word_collective,
        [PL_WHY_LOCK] = word_lock,
        [PL_WHY_FINE_GRAIN] = word_fine_grain,
        [PL_WHY_IO] = word_io,
        [PL_WHY_SHARED_CORES] = word_shared_cores,
        [PL_WHY_HOT_CODE] = word_hot_code};
    struct writer writer = {makeup->paths, finding, makeup->workers.seats,
                            pl_has_teams(&makeup->workers) ? "thread" : "rank"};
    const char *fix = writers[finding->why](&writer);
    if (finding->loop)
        pl_buffer_printf(&writer.evidence, " The code is in the %s.", finding->loop);
    if (makeup->graph->balances_itself)
        pl_buffer_printf(
            &writer.advice,
            " Warning: the program balances itself dynamically, so the real gain may differ.");
    return (struct pl_wording){pl_buffer_finish(&writer.title), pl_buffer_finish(&writer.evidence),
                               pl_buffer_finish(&writer.advice), fix};
}

void pl_wording_deinit(struct pl_wording *wording)
{
    free(wording->title);
    free(wording->evidence);
    free(wording->advice);
}
