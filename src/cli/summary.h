/* What the sections of the first screen share. */
#pragma once

#include "cli/report.h"

enum {
    PL_NAME_WIDTH = 64
};

/* Less than this share of the time is not worth a line. */
#define PL_SMALL_SHARE 0.01

struct pl_summary {
    struct pl_report *report;
    const struct pl_screen *screen;
    struct pl_error *error;
    double ranks;    /* selected and measured */
    double all_time; /* of their threads, without the runtime's start and end */
    double in_calls; /* the part of that which is waiting or transferring */
    bool has_teams;  /* ranks have several workers */
    double workers;  /* of the ranks that are shown */
    bool is_parallel, trace_is_cut;
};

static inline void pl_finalize(sqlite3_stmt **statement)
{
    sqlite3_finalize(*statement);
}

/* A statement that is finalised at the end of the scope. After an error it gives no rows. */
#define PL_QUERY(name, summary, sql) \
    sqlite3_stmt *name PL_CLEANUP(pl_finalize) = pl_summary_prepare(summary, sql)

sqlite3_stmt *pl_summary_prepare(struct pl_summary *summary, const char *sql);

static inline bool pl_next_row(sqlite3_stmt *statement)
{
    return statement && sqlite3_step(statement) == SQLITE_ROW;
}

/* A row's columns by name. NULL gives 0, or an empty text. */
double pl_number_in(sqlite3_stmt *row, const char *name);
uint64_t pl_count_in(sqlite3_stmt *row, const char *name);
const char *pl_text_in(sqlite3_stmt *row, const char *name);

const char *pl_ranks_word(const char *list);

/* "MPI_Wait in exchange (halo.c:57)", of which any part but the first may be empty. The caller
 * frees it. */
char *pl_describe_place(const char *name, const char *caller, const char *place);

void pl_print_efficiency(struct pl_summary *summary);

/* Prints up to `most`, and returns their gains, but for that of hot code. */
double pl_print_findings(struct pl_summary *summary, int most);

/* Where ranks wait, where they compute, and the other time in calls. */
void pl_print_waits(struct pl_summary *summary);
void pl_print_computing(struct pl_summary *summary);
void pl_print_transfers(struct pl_summary *summary);
