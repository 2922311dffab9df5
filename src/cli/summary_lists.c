/* The first screen's lists of where the time went. */
#include "cli/summary.h"

#include "base/text.h"
#include "base/units.h"

enum {
    TOP_WAITS = 3,
    TOP_FUNCTIONS = 3,
    TOP_TRANSFERS = 3,
};

static void print_entry(const struct pl_summary *summary, enum pl_style style, double seconds,
                        const char *what)
{
    pl_print(summary->screen, style, "%6s", pl_show_share(seconds / summary->all_time).text);
    pl_print(summary->screen, PL_STYLE_PLAIN, " %8s  ",
             pl_show_seconds(seconds / summary->workers).text);
    pl_print_wrapped(summary->screen, PL_STYLE_PLAIN, 17, what);
}

static void print_title(const struct pl_summary *summary, const char *title)
{
    pl_print(summary->screen, PL_STYLE_STRONG, "\n%s", title);
    pl_print(summary->screen, PL_STYLE_FAINT, "%s\n",
             summary->has_teams   ? " (mean time a thread)"
             : summary->ranks > 1 ? " (mean time a rank)"
                                  : "");
}

static const char *explain_pattern(const char *pattern, bool is_local)
{
    static const char *const phrases[][2] = {{"late_sender", "for a late sender"},
                                             {"late_receiver", "for a late receiver"},
                                             {"late_root", "for a late root"},
                                             {"early_root", "as root for late ranks"},
                                             {"epoch", "for an epoch"},
                                             {"lock", "for a lock"},
                                             {"signal", "for a signal"},
                                             {"idle_thread", "for work"}};
    for (size_t i = 0; i < PL_COUNT(phrases); i++)
        if (pl_equal(pattern, phrases[i][0]))
            return phrases[i][1];
    return is_local ? "for the last thread to arrive" : "for the last rank to arrive";
}

static void print_wait(const struct pl_summary *summary, sqlite3_stmt *row)
{
    PL_AUTO_FREE char *call = pl_describe_place(
        pl_text_in(row, "name"), pl_text_in(row, "called_from"), pl_text_in(row, "place"));
    print_entry(summary, PL_STYLE_WAITING, pl_number_in(row, "wait_s"), call);
    bool same_caller =
        pl_equal(pl_text_in(row, "partner_called_from"), pl_text_in(row, "called_from"));
    PL_AUTO_FREE char *partner = pl_describe_place(
        pl_text_in(row, "partner_name"), same_caller ? "" : pl_text_in(row, "partner_called_from"),
        pl_text_in(row, "partner_place"));
    PL_AUTO_FREE char *ranks = pl_shorten_list(pl_text_in(row, "ranks"), PL_NAME_WIDTH / 2);
    bool several = strpbrk(ranks, ",-");
    bool is_local = pl_count_in(row, "among_threads");
    const char *reason = explain_pattern(pl_text_in(row, "pattern"), is_local);
    bool mostly = pl_number_in(row, "partner_s") >= 0.5 * pl_number_in(row, "wait_s");
    PL_AUTO_FREE char *line =
        is_local ? pl_format("Threads%s%s%s%s wait %s; %s for one to reach %s.",
                             summary->ranks > 1 ? " of " : "",
                             summary->ranks > 1 ? pl_ranks_word(ranks) : "",
                             summary->ranks > 1 ? " " : "", summary->ranks > 1 ? ranks : "", reason,
                             mostly ? "mostly" : "longest", partner)
                 : pl_format("%s %s %s %s; %s for rank %s to reach %s.", several ? "Ranks" : "Rank",
                             ranks, several ? "wait" : "waits", reason,
                             mostly ? "mostly" : "longest", pl_text_in(row, "partner"), partner);
    pl_print(summary->screen, PL_STYLE_PLAIN, "%17s", "");
    pl_print_wrapped(summary->screen, PL_STYLE_FAINT, 17, line);
}

void pl_print_waits(struct pl_summary *summary)
{
    PL_AUTO_FREE char *sql = pl_format(
        "SELECT *, place(file, line) AS place, place(partner_file, partner_line) AS partner_place "
        "FROM (%s) WHERE of_workers",
        pl_find_view("waits")->rows);
    PL_QUERY(row, summary, sql);
    int shown = 0;
    for (; shown < TOP_WAITS && pl_next_row(row) &&
           pl_number_in(row, "wait_s") >= PL_SMALL_SHARE * summary->all_time;
         shown++) {
        if (!shown)
            print_title(summary, summary->has_teams ? "Where threads wait" : "Where ranks wait");
        print_wait(summary, row);
    }
    PL_QUERY(gap, summary,
             "SELECT 1 FROM notices WHERE name IN ('calls_without_peers', 'missing_ranks')");
    if (!shown && summary->is_parallel && !pl_next_row(gap))
        pl_print(summary->screen, PL_STYLE_PLAIN,
                 "\nNo call spent 1%% of the time waiting for another %s%s.\n",
                 summary->has_teams ? "thread" : "rank",
                 summary->trace_is_cut ? " while it was traced" : "");
}

void pl_print_computing(struct pl_summary *summary)
{
    PL_QUERY(
        row, summary,
        "WITH own AS (SELECT rank, file, line, min(asleep_s, self_s) AS asleep_s, "
        "    self_s - io_s + switched_out_s AS time_s, "
        /* The addresses of a stripped library tell a user less than their sum does. */
        "    iif(name GLOB '*.so*+0x*', substr(name, 1, instr(name, '+0x') - 1), name) AS name "
        "    FROM stored_lines WHERE selected(rank)), "
        "by_rank AS (SELECT name, rank, total(time_s) AS time_s, total(asleep_s) AS asleep_s "
        "    FROM own GROUP BY name, rank), "
        "top AS (SELECT name, total(time_s) AS time_s, total(asleep_s) AS asleep_s, "
        "    max(time_s) AS most, rank FROM by_rank GROUP BY name ORDER BY 2 DESC LIMIT 10) "
        "SELECT *, (SELECT place(file, line) FROM own WHERE own.name = top.name "
        "    GROUP BY file, line ORDER BY line IS NULL, total(time_s) DESC) AS place FROM top");
    for (int shown = 0; shown < TOP_FUNCTIONS && pl_next_row(row); shown++) {
        double seconds = pl_number_in(row, "time_s");
        if (seconds < PL_SMALL_SHARE * summary->all_time)
            break;
        if (!shown)
            print_title(summary, summary->is_parallel ? "Where they compute" : "Where it computes");
        PL_AUTO_FREE char *function =
            pl_describe_place(pl_text_in(row, "name"), "", pl_text_in(row, "place"));
        PL_AUTO_BUFFER line = {0};
        pl_buffer_printf(&line, "%s%s", function,
                         pl_number_in(row, "asleep_s") > seconds / 2 ? ", asleep" : "");
        double excess = pl_number_in(row, "most") - seconds / summary->ranks;
        if (excess > 0.25 * seconds / summary->ranks &&
            excess * summary->ranks > 5 * PL_SMALL_SHARE * summary->all_time)
            pl_buffer_printf(&line, "; uneven: %s on rank %s",
                             pl_show_seconds(pl_number_in(row, "most")).text,
                             pl_text_in(row, "rank"));
        print_entry(summary, PL_STYLE_COMPUTING, seconds, pl_buffer_text(&line));
    }
}

void pl_print_transfers(struct pl_summary *summary)
{
    PL_QUERY(row, summary,
             "WITH spent AS (SELECT path_id, self_s AS time_s, calls, failed_polls, "
             "    bytes_sent + bytes_received AS bytes, rank, process, thread "
             "    FROM stored_profile WHERE calls UNION ALL "
             "    SELECT path_id, -wait_s, 0, 0, 0, rank, process, thread FROM stored_waits) "
             "SELECT name, caller, place(file, line) AS place, total(time_s) AS time_s, "
             "    sum(calls) AS calls, sum(failed_polls) AS failed_polls, total(bytes) AS bytes "
             "FROM spent JOIN paths USING (path_id) WHERE selected(rank) "
             "AND kind NOT IN ('function', 'startup', 'shutdown', 'region', 'asleep') "
             "AND (rank, process, thread) IN (SELECT rank, process, thread FROM threads WHERE "
             "is_worker) "
             "GROUP BY name, caller, file, line ORDER BY 4 DESC");
    for (int shown = 0; shown < TOP_TRANSFERS && pl_next_row(row); shown++) {
        if (pl_number_in(row, "time_s") < 3 * PL_SMALL_SHARE * summary->all_time)
            break;
        if (!shown)
            print_title(summary, "Other time in calls");
        uint64_t calls = pl_count_in(row, "calls");
        PL_AUTO_FREE char *call = pl_describe_place(
            pl_text_in(row, "name"), pl_text_in(row, "caller"), pl_text_in(row, "place"));
        PL_AUTO_BUFFER line = {0};
        pl_buffer_printf(&line, "%s: %s call%s", call, pl_show_count(calls).text, pl_plural(calls));
        if (pl_count_in(row, "failed_polls"))
            pl_buffer_printf(&line, ", %s in vain",
                             pl_show_count(pl_count_in(row, "failed_polls")).text);
        else if (pl_number_in(row, "bytes") >= (double)calls)
            pl_buffer_printf(&line, " of %s",
                             pl_show_bytes(pl_number_in(row, "bytes") / (double)calls).text);
        print_entry(summary, PL_STYLE_TRANSFERRING, pl_number_in(row, "time_s"),
                    pl_buffer_text(&line));
    }
}
