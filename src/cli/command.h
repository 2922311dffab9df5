/* Commands and their options. One table for each drives parsing, help, the man page and completion.
 */
#pragma once

#include <stdio.h>

#include "base/array.h"
#include "base/error.h"

enum {
    PL_EXIT_USAGE = 2,
    PL_MAX_OPTIONS = 24
};

struct pl_option {
    const char *name;
    const char *value; /* what help calls its value; NULL if it takes none */
    const char *help;
    char letter;
};

struct pl_given_option {
    size_t index; /* its place in the table */
    const char *value;
    int words_before;
};

struct pl_arguments {
    PL_ARRAY(struct pl_given_option) given; /* all of them, in order. The caller releases it. */
    const char *options[PL_MAX_OPTIONS];    /* by place in the table: the last value, "" or NULL */
    char **words;                           /* the rest, and then NULL */
    int word_count;
};

struct pl_command {
    const char *name, *usage, *summary;
    struct pl_option options[PL_MAX_OPTIONS]; /* up to the first without a name */
    void (*explain)(FILE *out);               /* adds to the help; may be NULL */
    const char *examples;
    int least_words, most_words; /* with no most (-1), options end at the first word */
    /* `status` is 0 unless it is changed. An error makes it PL_EXIT_USAGE. */
    struct pl_error *(*run)(const struct pl_arguments *arguments, int *status);
};

extern const struct pl_command pl_run_command, pl_report_command, pl_view_command, pl_query_command,
    pl_analyze_command, pl_whatif_command, pl_status_command, pl_verify_command, pl_cc_command,
    pl_doctor_command, pl_import_command, pl_export_command, pl_diff_command, pl_scaling_command,
    pl_check_command, pl_steer_command;

/* All of them, and then NULL. */
extern const struct pl_command *const pl_commands[];

#define PL_PURPOSE                                                                      \
    "Measures an unmodified parallel program, and says which line makes it slow, who\n" \
    "waits for whom, and what a fix would gain.\n"

size_t pl_count_options(const struct pl_command *command);

#define PL_FORMAT_OPTION                                       \
    {                                                          \
        "format", "FORMAT", "table (the default), csv or json" \
    }

#define PL_METRICS_OPTION                                                   \
    {                                                                       \
        "metrics", "FILE", "metrics of your own, as CREATE VIEW statements" \
    }

/* `out` starts as zeroes. Sets `*wants_help`, and then checks nothing else, if --help is among
 * them. */
struct pl_error *pl_parse_arguments(const struct pl_command *command, int count, char **words,
                                    struct pl_arguments *out, bool *wants_help);
void pl_print_help(const struct pl_command *command, FILE *out);

/* A term, and its meaning beside it, within 80 columns. */
void pl_print_help_entry(FILE *out, const char *term, const char *meaning);

/* Keeps whichever of the candidates offered is nearest to a mistyped word. */
struct pl_suggestion {
    const char *typed, *best;
    unsigned distance;
};

void pl_suggest(struct pl_suggestion *suggestion, const char *candidate);
