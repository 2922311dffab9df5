#include "results/wording.h"

#include "base/text.h"
#include "base/units.h"

struct writer {
    const struct pl_paths *paths;
    const struct pl_finding *finding;
    double ranks;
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
        pl_buffer_printf(&writer->evidence, " The other ranks finish early.");
        return;
    }
    pl_buffer_printf(&writer->evidence, " Other ranks wait for it, most in ");
    put_call(writer, finding->waiter);
    pl_buffer_printf(&writer->evidence, ", and lose %s in all.", SECONDS(finding->lost));
}

static const char *word_imbalance(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "Load imbalance in");
    if (finding->is_moving) {
        pl_buffer_printf(&writer->evidence, "The slowest rank changes from step to step.");
        pl_buffer_printf(
            &writer->advice,
            "Balance each step, or synchronise less often. If the steps are equal, the "
            "machine is noisy: bind the ranks to cores.");
    } else {
        say_subject(writer);
        pl_buffer_printf(&writer->evidence, " takes up to %s on a rank, against a mean of %s.",
                         SECONDS(finding->most), SECONDS(finding->mean));
        pl_buffer_printf(&writer->advice, "%s",
                         finding->fix == PL_FIX_LEVEL
                             ? "Move some of this work to the ranks that have less in all."
                             : "Give the ranks equal shares of this work, by changing the "
                               "decomposition or rebalancing it as the run goes.");
    }
    say_who_waits(writer);
    say_hottest(writer);
    return "Balanced";
}

static const char *word_serial_section(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "Serial section in");
    say_subject(writer);
    pl_buffer_printf(&writer->evidence, " takes %s on one rank alone.",
                     SECONDS(writer->finding->most));
    say_who_waits(writer);
    say_hottest(writer);
    pl_buffer_printf(&writer->advice,
                     "Share this work among the ranks, or let the others go on meanwhile.");
    return "Shared by all ranks";
}

static const char *word_late_partner(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    bool sends = writer->paths->nodes.at[finding->waiter].kind == PL_KIND_SEND;
    pl_buffer_printf(&writer->title, "Partners are held up by");
    pl_buffer_printf(&writer->evidence, "Until this work is done, they wait in ");
    put_call(writer, finding->waiter);
    pl_buffer_printf(&writer->evidence, ", %s in all, with work of their own ahead.",
                     SECONDS(finding->lost));
    say_hottest(writer);
    pl_buffer_printf(&writer->advice, "%s",
                     sends
                         ? "Receive before this work, or send with MPI_Isend and wait for it later."
                         : "Send before this work, or in pieces during it. Or post an MPI_Irecv, "
                           "and do other work before waiting for it.");
    return "Without that wait";
}

static const char *word_small_messages(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "%s messages of %s from", COUNT(finding->calls),
                     pl_show_bytes(finding->bytes / finding->calls).text);
    pl_buffer_printf(&writer->evidence, "Sending and receiving small messages takes %s a rank.",
                     SECONDS(finding->mean));
    pl_buffer_printf(
        &writer->advice,
        "Send what goes to one rank as one message, from a buffer or with a derived datatype.");
    return "With few messages";
}

static void say_calls(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->evidence, "%s is called %s time%s", call_name(writer),
                     COUNT(finding->calls), finding->calls == 1 ? "" : "s");
    if (finding->bytes >= finding->calls && finding->calls > 0)
        pl_buffer_printf(&writer->evidence, ", with %s each",
                         pl_show_bytes(finding->bytes / finding->calls).text);
    pl_buffer_printf(&writer->evidence, ", and takes %s a rank", SECONDS(finding->mean));
}

static const char *word_serialised_transfers(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "Transfers run one after another in");
    say_calls(writer);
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

static const char *word_io(struct writer *writer)
{
    const struct pl_finding *finding = writer->finding;
    pl_buffer_printf(&writer->title, "File I/O in");
    if (finding->call == PL_NONE)
        pl_buffer_printf(&writer->evidence, "Reading and writing take up to %s on a rank",
                         SECONDS(finding->most));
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
    pl_buffer_printf(&writer->title, "Ranks share cores");
    pl_buffer_printf(&writer->evidence,
                     "A rank was ready to run but had no core for %s on average.",
                     SECONDS(writer->finding->mean));
    pl_buffer_printf(&writer->advice,
                     "Start no more ranks and threads than there are free cores, and bind them "
                     "(mpirun --bind-to core).");
    return "With a core each";
}

static const char *word_hot_code(struct writer *writer)
{
    pl_buffer_printf(&writer->title, "The hottest code is");
    pl_buffer_printf(&writer->evidence, "It takes %s%s.", SECONDS(writer->finding->mean),
                     writer->ranks > 1 ? " a rank" : "");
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
        [PL_WHY_IO] = word_io,
        [PL_WHY_SHARED_CORES] = word_shared_cores,
        [PL_WHY_HOT_CODE] = word_hot_code};
    struct writer writer = {makeup->paths, finding, makeup->graph->run->size};
    const char *fix = writers[finding->why](&writer);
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
