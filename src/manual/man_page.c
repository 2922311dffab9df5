#include "manual/manual.h"

/* As text, whatever it holds. */
static void put_text(FILE *out, const char *text)
{
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", out);
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                                           : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*at, out);
    }
}

static void put_verbatim(FILE *out, const char *text)
{
    fputs(".PP\n.nf\n", out);
    put_text(out, text + strspn(text, "\n"));
    fputs(".fi\n", out);
}

static void put_option(FILE *out, const struct pl_option *option)
{
    fputs(".TP\n\\fB", out);
    if (option->letter)
        fprintf(out, "\\-%c, ", option->letter);
    put_text(out, "--");
    put_text(out, option->name);
    fputs("\\fR \\fI", out);
    put_text(out, option->value ? option->value : "");
    fputs("\\fR\n", out);
    put_text(out, option->help);
    fputc('\n', out);
}

static void put_command(FILE *out, const struct pl_command *command)
{
    fprintf(out, ".SS parlens %s ", command->name);
    put_text(out, command->usage);
    fputc('\n', out);
    put_text(out, command->summary);
    fputs(".\n", out);
    for (size_t i = 0; i < pl_count_options(command); i++)
        put_option(out, &command->options[i]);
    PL_AUTO_FREE char *text = NULL;
    size_t size;
    FILE *more = open_memstream(&text, &size);
    if (!more)
        pl_out_of_memory();
    if (command->explain)
        command->explain(more);
    fprintf(more, "\nExamples:\n%s", command->examples);
    fclose(more);
    put_verbatim(out, text);
}

void pl_write_man_page(FILE *out)
{
    fputs(".TH PARLENS 1 \"\" \"Parlens " PL_VERSION "\"\n.nh\n.ad l\n"
          ".SH NAME\nparlens \\- measure, explain, debug and steer parallel programs\n"
          ".SH SYNOPSIS\n.B parlens\n.I COMMAND\n.RI [ ARGUMENTS ]\n"
          ".SH DESCRIPTION\n" PL_PURPOSE
          ".PP\n.I RUN\nis a run directory.\n.I SIZE\nis like 500M,\n"
          ".I LIST\nlike 0\\-3,8, and\n.I FROM:TO\nis in seconds from the run's start.\n"
          ".SH COMMANDS\n",
          out);
    for (size_t i = 0; pl_commands[i]; i++)
        put_command(out, pl_commands[i]);
    fputs(".SH EXIT STATUS\n.B run\nexits with the program's status, or 124 if\n"
          ".B \\-\\-hang\\-after\nended it.\n"
          "It gives 128 + N if signal N ended the command, 127 if that was not found,\n"
          "126 if it could not be executed, and 2 if it was not started for another reason.\n.PP\n"
          "The others exit with 0 on success; with 1 if\n.B check\nfails or\n.B verify\n"
          "finds an error, or with\n.B \\-\\-strict\na warning;\n"
          "and with 2 on bad usage, unreadable input or a failed script.\n"
          ".SH SEE ALSO\nThe manual, in\n.I share/doc/parlens\nof the installation.\n",
          out);
}
