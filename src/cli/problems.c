#include "cli/problems.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/quote.h"

enum {
    MOST_ROWS = 8,
    MOST_PROBLEMS = 20,
    MOST_FRAMES = 12
};

static void print_indented(struct pl_summary *summary, enum pl_style style, int indent,
                           const char *text)
{
    pl_print(summary->screen, PL_STYLE_PLAIN, "%*s", indent, "");
    pl_print_wrapped(summary->screen, style, (unsigned)indent, text);
}

/* Where there are many, those of one line are shown together, with the detail of the first. */
static void print_calls(struct pl_summary *summary, uint64_t id, bool merges)
{
    PL_QUERY(row, summary,
             "SELECT min(rowid) AS first, rank, process, thread, name, caller, detail, "
             "place(file, line) AS place, rank_list(rank) AS ranks, "
             "count(DISTINCT rank) AS count, count(*) OVER () AS groups, "
             "(SELECT max(thread) FROM problems WHERE id = ?1) AS has_threads "
             "FROM problems WHERE id = ?1 "
             "GROUP BY name, caller, file, line, CASE WHEN ?2 THEN 0 ELSE rowid END "
             "ORDER BY first");
    sqlite3_bind_int64(row, 1, (int64_t)id);
    sqlite3_bind_int(row, 2, merges);
    for (uint64_t shown = 0; pl_next_row(row); shown++) {
        if (shown == MOST_ROWS) {
            pl_print(summary->screen, PL_STYLE_FAINT, "   (%s more in the table problems)\n",
                     pl_show_count(pl_count_in(row, "groups") - shown).text);
            return;
        }
        bool is_several = pl_count_in(row, "count") > 1;
        PL_AUTO_FREE char *ranks = pl_shorten_list(pl_text_in(row, "ranks"), PL_NAME_WIDTH / 2);
        PL_AUTO_FREE char *call = pl_describe_place(
            *pl_text_in(row, "name") ? pl_text_in(row, "name") : "at an unknown place",
            pl_text_in(row, "caller"), pl_text_in(row, "place"));
        pl_print(summary->screen, PL_STYLE_PLAIN, "   %s %s", pl_ranks_word(ranks), ranks);
        if (!is_several && pl_count_in(row, "process"))
            pl_print(summary->screen, PL_STYLE_PLAIN, ", process %s", pl_text_in(row, "process"));
        if (!is_several && pl_count_in(row, "has_threads"))
            pl_print(summary->screen, PL_STYLE_PLAIN, ", thread %s", pl_text_in(row, "thread"));
        pl_print(summary->screen, PL_STYLE_PLAIN, ": %s\n", call);
        PL_AUTO_FREE char *detail = is_several ? pl_format("rank %s: %s", pl_text_in(row, "rank"),
                                                           pl_text_in(row, "detail"))
                                               : pl_copy_text(pl_text_in(row, "detail"));
        print_indented(summary, PL_STYLE_PLAIN, 5, detail);
    }
}

static void print_crash_stack(struct pl_summary *summary)
{
    PL_QUERY(row, summary, "SELECT path_id FROM crashes WHERE rowid = 1 AND path_id NOT NULL");
    struct pl_tables *tables = summary->report->tables;
    if (!pl_next_row(row) || pl_failed(pl_tables_load_run(tables)) ||
        pl_count_in(row, "path_id") >= tables->paths.nodes.count)
        return;
    const struct pl_path *paths = tables->paths.nodes.at;
    const struct pl_path *inner = &paths[pl_count_in(row, "path_id")];
    if (inner->parent == PL_NONE)
        return;
    pl_print(summary->screen, PL_STYLE_FAINT, "   Its stack: %s\n", inner->name);
    for (unsigned shown = 1; inner->parent != PL_NONE && shown < MOST_FRAMES; shown++) {
        unsigned times = 0;
        const struct pl_path *callee = inner;
        for (;
             inner->parent != PL_NONE && paths[inner->parent].name == paths[callee->parent].name &&
             inner->call_line == callee->call_line;
             times++)
            inner = &paths[inner->parent];
        PL_AUTO_FREE char *place =
            callee->call_file && callee->call_line
                ? pl_format("%s:%u", pl_base_name(callee->call_file), callee->call_line)
                : pl_copy_text("");
        PL_AUTO_FREE char *frame = pl_describe_place(inner->name, "", place);
        pl_print(summary->screen, PL_STYLE_FAINT, "     from %s", frame);
        if (times > 1)
            pl_print(summary->screen, PL_STYLE_FAINT, ", %s times", pl_show_count(times).text);
        fputc('\n', summary->screen->file);
    }
    if (inner->parent != PL_NONE)
        pl_print(summary->screen, PL_STYLE_FAINT, "     (further callers in the table crashes)\n");
}

static void print_bystanders(struct pl_summary *summary)
{
    PL_QUERY(row, summary,
             "SELECT rank_list(rank) AS ranks FROM status WHERE state = 'blocked' AND "
             "rank NOT IN (SELECT rank FROM problems WHERE kind = 'deadlock')");
    if (!pl_next_row(row) || !*pl_text_in(row, "ranks"))
        return;
    PL_AUTO_FREE char *ranks = pl_shorten_list(pl_text_in(row, "ranks"), PL_NAME_WIDTH / 2);
    pl_print(summary->screen, PL_STYLE_PLAIN, "   Blocked behind it: %s %s.\n",
             pl_ranks_word(ranks), ranks);
}

#define PROBLEMS                                                                               \
    "SELECT id, kind, severity, title, advice, count(*) AS calls, count(*) OVER () AS total, " \
    "id = (SELECT max(id) FROM problems AS same WHERE same.kind = problems.kind) AS is_last "  \
    "FROM problems GROUP BY id ORDER BY id"

uint64_t pl_print_problems(struct pl_summary *summary, const char *kinds)
{
    PL_QUERY(row, summary, PROBLEMS);
    uint64_t count = 0;
    while (pl_next_row(row)) {
        const char *kind = pl_text_in(row, "kind");
        if (!pl_matches(kind, kinds) || ++count > MOST_PROBLEMS)
            continue;
        bool is_error = pl_equal(pl_text_in(row, "severity"), "error");
        pl_print(summary->screen, is_error ? PL_STYLE_WARNING : PL_STYLE_STRONG, "\n%s%s%s",
                 pl_equal(kinds, "*") ? pl_text_in(row, "id") : "",
                 pl_equal(kinds, "*") ? ". " : "", pl_text_in(row, "title"));
        pl_print(summary->screen, PL_STYLE_FAINT, " [%s: %s]\n", pl_text_in(row, "severity"), kind);
        print_calls(summary, pl_count_in(row, "id"), pl_count_in(row, "calls") > MOST_ROWS / 2);
        if (pl_equal(kind, "crash"))
            print_crash_stack(summary);
        if (pl_equal(kind, "deadlock") && pl_count_in(row, "is_last"))
            print_bystanders(summary);
        if (*pl_text_in(row, "advice") && pl_count_in(row, "is_last"))
            print_indented(summary, PL_STYLE_FAINT, 3, pl_text_in(row, "advice"));
    }
    if (count > MOST_PROBLEMS)
        pl_print(summary->screen, PL_STYLE_FAINT, "\n(%s more in the table problems)\n",
                 pl_show_count(count - MOST_PROBLEMS).text);
    return count;
}

void pl_print_problem_count(struct pl_summary *summary, const char *kinds)
{
    PL_QUERY(row, summary,
             "SELECT kind, severity, count(DISTINCT id) AS count, min(rowid), "
             "place(file, line) AS place FROM problems GROUP BY kind ORDER BY min(rowid)");
    PL_AUTO_BUFFER line = {0};
    bool has_errors = false;
    while (pl_next_row(row)) {
        if (pl_matches(pl_text_in(row, "kind"), kinds))
            continue;
        uint64_t count = pl_count_in(row, "count");
        PL_AUTO_FREE char *words = pl_copy_text(pl_text_in(row, "kind"));
        for (char *gap = words; (gap = strchr(gap, '_'));)
            *gap = ' ';
        pl_buffer_printf(&line, "%s%s %s%s",
                         line.count ? ", " : "Problems: ", pl_show_count(count).text, words,
                         count == 1                  ? ""
                         : pl_ends_with(words, "ch") ? "es"
                                                     : "s");
        if (*pl_text_in(row, "place"))
            pl_buffer_printf(&line, " (%s%s)", pl_text_in(row, "place"), count > 1 ? ", ..." : "");
        has_errors |= pl_equal(pl_text_in(row, "severity"), "error");
    }
    if (!line.count)
        return;
    PL_AUTO_FREE char *run = pl_quote_words((char *[]){summary->report->tables->run_path, NULL});
    pl_buffer_printf(&line, "; see parlens verify %s", run);
    fputc('\n', summary->screen->file);
    pl_print_wrapped(summary->screen, has_errors ? PL_STYLE_WARNING : PL_STYLE_PLAIN, 0,
                     pl_buffer_text(&line));
}

struct pl_error *pl_print_fatal_problems(struct pl_tables *tables, FILE *file)
{
    struct pl_report report = {tables, pl_screen_of(file)};
    struct pl_summary summary = {&report, &report.screen};
    pl_report_add_functions(&report);
    pl_print_problems(&summary, PL_FATAL_KINDS);
    return summary.error;
}
