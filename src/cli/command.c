#include "cli/command.h"

#include <getopt.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/terminal.h"

enum {
    WORD_CODE = 1,
    FIRST_CODE = 256,
    HELP_CODE = 'h'
};

const struct pl_command *const pl_commands[] = {&pl_run_command,
                                                &pl_report_command,
                                                &pl_view_command,
                                                &pl_whatif_command,
                                                &pl_status_command,
                                                &pl_verify_command,
                                                &pl_steer_command,
                                                &pl_query_command,
                                                &pl_analyze_command,
                                                &pl_diff_command,
                                                &pl_scaling_command,
                                                &pl_check_command,
                                                &pl_import_command,
                                                &pl_export_command,
                                                &pl_cc_command,
                                                &pl_doctor_command,
                                                NULL};

void pl_suggest(struct pl_suggestion *suggestion, const char *candidate)
{
    unsigned distance = pl_edit_distance(suggestion->typed, candidate);
    bool plausible = distance <= PL_MAX(strlen(candidate) / 3, 2);
    if (plausible && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

size_t pl_count_options(const struct pl_command *command)
{
    size_t count = 0;
    while (count < PL_MAX_OPTIONS && command->options[count].name)
        count++;
    return count;
}

static struct pl_error *reject_option(const struct pl_command *command, const char *word,
                                      bool lacks_value)
{
    if (lacks_value)
        return pl_errorf("%s needs a value; see parlens %s --help", word, command->name);
    PL_AUTO_FREE char *name =
        pl_copy_span(word + strspn(word, "-"), strcspn(word + strspn(word, "-"), "="));
    struct pl_suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < pl_count_options(command); i++)
        pl_suggest(&suggestion, command->options[i].name);
    if (suggestion.best && !suggestion.distance && strchr(word, '='))
        return pl_errorf("--%s takes no value", suggestion.best);
    if (suggestion.best)
        return pl_errorf("%s has no option %s; did you mean --%s?", command->name, word,
                         suggestion.best);
    return pl_errorf("%s has no option %s; see parlens %s --help", command->name, word,
                     command->name);
}

struct pl_error *pl_parse_arguments(const struct pl_command *command, int count, char **words,
                                    struct pl_arguments *out, bool *wants_help)
{
    struct option table[PL_MAX_OPTIONS + 2] = {{"help", no_argument, NULL, HELP_CODE}};
    char letters[2 * PL_MAX_OPTIONS + 4] = "";
    char *letter = stpcpy(letters, command->most_words < 0 ? "+:h" : "-:h");
    for (size_t i = 0; i < pl_count_options(command); i++) {
        const struct pl_option *option = &command->options[i];
        table[i + 1] = (struct option){option->name, option->value != NULL, NULL,
                                       option->letter ? option->letter : FIRST_CODE + (int)i};
        if (option->letter)
            letter = stpcpy(letter, (char[]){option->letter, option->value ? ':' : '\0', '\0'});
    }
    int kept = 0; /* words that are no options, moved to just after the command's name */
    for (int code; (code = getopt_long(count, words, letters, table, NULL)) != -1;) {
        if (code == WORD_CODE) {
            words[++kept] = optarg;
            continue;
        }
        if (code == HELP_CODE) {
            *wants_help = true;
            return NULL;
        }
        if (code == '?' || code == ':') {
            bool is_letter = optopt > 0 && optopt < FIRST_CODE && code == '?';
            return reject_option(command,
                                 is_letter ? (char[]){'-', (char)optopt, '\0'} : words[optind - 1],
                                 code == ':');
        }
        size_t index = 0;
        while (table[index + 1].val != code)
            index++;
        out->options[index] = optarg ? optarg : "";
        PL_PUSH(out->given, (struct pl_given_option){index, out->options[index], kept});
    }
    out->words = memmove(words + optind - kept, words + 1, (size_t)kept * sizeof *words);
    out->word_count = count - optind + kept;
    if (out->word_count < command->least_words)
        return pl_errorf("too few arguments; usage: parlens %s %s", command->name, command->usage);
    if (command->most_words >= 0 && out->word_count > command->most_words)
        return pl_errorf("unexpected argument '%s'; usage: parlens %s %s",
                         out->words[command->most_words], command->name, command->usage);
    return NULL;
}

void pl_print_help_entry(FILE *out, const char *term, const char *meaning)
{
    enum {
        TERM_WIDTH = 20
    };
    const struct pl_screen page = {.file = out, .is_terminal = true, .width = 80};
    if (strlen(term) > TERM_WIDTH)
        fprintf(out, "  %s\n%*s", term, TERM_WIDTH + 3, "");
    else
        fprintf(out, "  %-*s ", TERM_WIDTH, term);
    pl_print_wrapped(&page, PL_STYLE_PLAIN, TERM_WIDTH + 3, meaning);
}

void pl_print_help(const struct pl_command *command, FILE *out)
{
    fprintf(out, "Usage: parlens %s %s\n\n%s.\n", command->name, command->usage, command->summary);
    for (size_t i = 0; i < pl_count_options(command); i++) {
        const struct pl_option *option = &command->options[i];
        PL_AUTO_FREE char *form = pl_format(
            "%s--%s %s", option->letter ? (char[]){'-', option->letter, ',', ' ', '\0'} : "",
            option->name, option->value ? option->value : "");
        fputs(i ? "" : "\nOptions:\n", out);
        pl_print_help_entry(out, form, option->help);
    }
    if (command->explain)
        command->explain(out);
    fprintf(out, "\nExamples:\n%s", command->examples);
}
