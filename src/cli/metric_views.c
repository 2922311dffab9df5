#include "cli/metric_views.h"

#include <strings.h>

#include "results/metrics.h"

enum {
    USUAL_ROWS = 40
};

static struct pl_error *print_metric(struct pl_report *report, const char *name)
{
    PL_AUTO_FREE char *query = pl_metric_query(name);
    sqlite3_stmt *rows = NULL;
    struct pl_error *error = pl_tables_prepare(report->tables, query, &rows);
    if (error)
        return error;
    if (report->format != PL_ROWS_TABLE)
        return pl_print_rows(&report->screen, rows, report->format);
    pl_print(&report->screen, PL_STYLE_STRONG, "%s\n", name);
    return pl_print_readable(
        &report->screen, rows,
        (struct pl_layout){USUAL_ROWS, (const char *[]){NULL}, report->all_rows});
}

struct pl_error *pl_print_metrics(struct pl_report *report, const char *name)
{
    const pl_texts *metrics = &report->tables->metrics;
    if (report->ranks.count)
        return pl_errorf("--ranks does not apply to a metric; choose ranks in its query");
    PL_AUTO_BUFFER names = {0};
    PL_EACH (metric, *metrics) {
        if (name && strcasecmp(name, *metric) == 0)
            return print_metric(report, *metric);
        pl_buffer_printf(&names, "%s%s", names.count ? ", " : "", *metric);
    }
    if (name)
        return pl_errorf("there is no metric '%s'; choose from %s", name, pl_buffer_text(&names));
    if (report->format != PL_ROWS_TABLE && metrics->count > 1)
        return pl_errorf("csv and json hold one metric; name one of %s", pl_buffer_text(&names));
    struct pl_error *error = NULL;
    for (size_t i = 0; i < metrics->count && !error; i++) {
        fputs(i ? "\n" : "", report->screen.file);
        error = print_metric(report, metrics->at[i]);
    }
    return error;
}
