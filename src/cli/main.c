#include <errno.h>
#include <signal.h>
#include <sqlite3.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

static void print_overview(FILE *out)
{
    fputs("Usage: parlens COMMAND [ARGUMENTS]\n\n" PL_PURPOSE "\nCommands:\n", out);
    for (size_t i = 0; pl_commands[i]; i++)
        fprintf(out, "  %-9s %s\n", pl_commands[i]->name, pl_commands[i]->summary);
    fputs("\nExamples:\n"
          "  parlens run -- mpirun -n 4 ./solver input\n"
          "  parlens report solver-1.parlens waits\n"
          "  parlens view solver-1.parlens\n"
          "  parlens whatif solver-1.parlens --balance assemble\n\n"
          "parlens COMMAND --help explains a command; parlens --version gives the version.\n",
          out);
}

static const struct pl_command *find_command(const char *name)
{
    const struct pl_command *const *each = pl_commands;
    while (*each && !pl_equal(name, (*each)->name))
        each++;
    return *each;
}

static struct pl_error *reject_command(const char *name)
{
    struct pl_suggestion suggestion = {.typed = name};
    for (size_t i = 0; pl_commands[i]; i++)
        pl_suggest(&suggestion, pl_commands[i]->name);
    if (suggestion.best)
        return pl_errorf("there is no command '%s'; did you mean '%s'?", name, suggestion.best);
    return pl_errorf("there is no command '%s'; parlens --help lists them", name);
}

/* --format may come before the command's name too. This moves the name to the front. */
static void bring_name_forward(int count, char **words)
{
    int place = pl_equal(words[0], "--format") ? 2 : pl_starts_with(words[0], "--format=");
    if (place >= count)
        return;
    char *name = words[place];
    memmove(words + 1, words, (size_t)place * sizeof *words);
    words[0] = name;
}

static void release_arguments(struct pl_arguments *arguments)
{
    PL_RELEASE(arguments->given);
}

static struct pl_error *dispatch(int count, char **words, int *status)
{
    bring_name_forward(count, words);
    bool wants_help = pl_matches(words[0], "help --help -h");
    if (pl_matches(words[0], "version --version")) {
        puts("parlens " PL_VERSION);
        return NULL;
    }
    if (wants_help && count == 1) {
        print_overview(stdout);
        return NULL;
    }
    const struct pl_command *command = find_command(words[wants_help]);
    if (!command)
        return reject_command(words[wants_help]);
    struct pl_arguments arguments PL_CLEANUP(release_arguments) = {0};
    struct pl_error *error =
        wants_help ? NULL : pl_parse_arguments(command, count, words, &arguments, &wants_help);
    if (error)
        return error;
    if (!wants_help)
        return command->run(&arguments, status);
    pl_print_help(command, stdout);
    return NULL;
}

static void ignore(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return PL_EXIT_USAGE;
    }
    /* A file that reaches its size limit is an error like any other. Unlike SIG_IGN, a handler is
     * not passed on to the measured program. */
    if (signal(SIGXFSZ, ignore) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
    /* Counting would take a lock for each of its allocations. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    pl_terminal_init();
    int status = 0;
    struct pl_error *error = dispatch(argc - 1, argv + 1, &status);
    if (!error && (fflush(stdout) != 0 || ferror(stdout)))
        error = pl_system_errorf("cannot write the output");
    if (!error)
        return status;
    pl_say("%s", error->message);
    pl_error_destroy(error);
    return PL_EXIT_USAGE;
}
