/* Writes runs in other tools' formats. */
#pragma once

#include "base/ranges.h"
#include "results/tables.h"

/* The part of a run that is wanted. */
struct pl_excerpt {
    struct pl_window window;
    pl_ranges ranks; /* none for all */
};

static inline bool pl_has_rank(const struct pl_excerpt *excerpt, uint32_t rank)
{
    return !excerpt->ranks.count || pl_ranges_contain(&excerpt->ranks, rank);
}

/* A run with its clocks corrected. */
struct pl_export {
    const struct pl_run *run;
    const struct pl_paths *paths;
    const struct pl_excerpt *excerpt;
    pl_progress *progress; /* may be NULL */
};

struct pl_output;

/* It has one of the three functions. */
struct pl_exporter {
    const char *name, *help;
    struct pl_error *(*write_directory)(const struct pl_export *export, const char *path);
    void (*write_trace)(const struct pl_export *export, struct pl_output *out);
    /* The tables are of the window, and their `selected` knows the ranks. */
    struct pl_error *(*write_profile)(struct pl_tables *tables, struct pl_output *out);
    bool is_compressed;
};

/* Up to the first without a name. */
extern const struct pl_exporter pl_exporters[];

/* `path` is a new directory or any file. A file is gzipped if the format or `compress` says so. */
struct pl_error *pl_export_run(const char *run, const struct pl_exporter *exporter,
                               struct pl_excerpt *excerpt, pl_progress *progress, const char *path,
                               bool compress);

void pl_write_chrome(const struct pl_export *export, struct pl_output *out);
void pl_write_perfetto(const struct pl_export *export, struct pl_output *out);
struct pl_error *pl_write_pprof(struct pl_tables *tables, struct pl_output *out);
struct pl_error *pl_write_folded(struct pl_tables *tables, struct pl_output *out);
