#include "cli/report.h"
#include "exchange/export.h"
#include "manual/manual.h"

static const char START[] =
    "# Completion of parlens, for bash, and for zsh after bashcompinit.\n"
    "_parlens() {\n"
    "    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    local options='' words='' place\n"
    "    for ((place = 2; place < COMP_CWORD; place++)); do\n"
    "        [[ ${COMP_WORDS[place]} == -- ]] || continue\n"
    "        ((place + 1 == COMP_CWORD)) && COMPREPLY=($(compgen -c -- \"$word\"))\n"
    "        return 0\n"
    "    done\n"
    "    case ${COMP_WORDS[1]} in\n";

static const char END[] = "    [[ $word == -* ]] && words=\"$options --help\"\n"
                          "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
                          "}\n"
                          "complete -o default -F _parlens parlens\n";

static void put_command(FILE *out, const struct pl_command *command)
{
    fprintf(out, "    %s)\n        options='", command->name);
    for (size_t i = 0; i < pl_count_options(command); i++)
        fprintf(out, " --%s", command->options[i].name);
    fputs("'\n", out);
    if (command == &pl_report_command) {
        fputs("        ((COMP_CWORD > 2)) && [[ $before != -* ]] && words='", out);
        for (const struct pl_view *view = pl_views; view->name; view++)
            fprintf(out, " %s", view->name);
        fputs("'\n", out);
    }
    fputs("        ;;\n", out);
}

void pl_write_completion(FILE *out)
{
    fputs(START, out);
    for (size_t i = 0; pl_commands[i]; i++)
        put_command(out, pl_commands[i]);
    fputs("    esac\n    [[ $before == --format ]] && words='table csv json'\n"
          "    [[ $before == --to ]] && words='",
          out);
    for (const struct pl_exporter *exporter = pl_exporters; exporter->name; exporter++)
        fprintf(out, " %s", exporter->name);
    fputs("'\n    ((COMP_CWORD == 1)) && options=--version words='", out);
    for (size_t i = 0; pl_commands[i]; i++)
        fprintf(out, " %s", pl_commands[i]->name);
    fputs("'\n", out);
    fputs(END, out);
}
