#include <unistd.h>

#include "base/child.h"
#include "base/text.h"
#include "cli/advise_build.h"
#include "cli/command.h"
#include "cli/program.h"
#include "cli/sleds.h"

enum {
    OPTION_FUNCTIONS,
    OPTION_ADVISE
};

typedef PL_ARRAY(char *) word_list;

static void release_words(word_list *words)
{
    PL_RELEASE(*words);
}

/* How many words name the compiler: it may stand behind a launcher such as ccache. */
static size_t count_compiler_words(char *const *command)
{
    size_t count = 1;
    while (command[count] && command[count][0] != '-' &&
           (pl_matches(pl_base_name(command[count - 1]), "ccache sccache distcc icecc env") ||
            (count > 1 && strchr(command[count - 1], '='))))
        count++;
    return count;
}

/* An MPI wrapper passes --version on to its compiler, which MPICH's lets an option choose. */
static struct pl_error *ask_version(char *const *command, pl_buffer *out)
{
    word_list words = {0};
    size_t count = count_compiler_words(command);
    for (size_t i = 0; command[i]; i++)
        if (i < count || pl_matches(command[i], "-cc=* -cxx=* -fc=* -f77=* -f90=*"))
            PL_PUSH(words, command[i]);
    PL_PUSH(words, "--version");
    PL_PUSH(words, NULL);
    int status;
    struct pl_error *error = pl_run_child(words.at, out, &status);
    PL_RELEASE(words);
    return error;
}

static struct pl_error *add_gcc_options(char *prober, word_list *words)
{
    PL_PUSH(*words, "-wrapper");
    PL_PUSH(*words, prober);
    if (access(prober, X_OK) != 0)
        return pl_errorf("%s is missing; install Parlens again, and keep its bin and lib together",
                         prober);
    if (strchr(prober, ','))
        return pl_errorf("gcc cannot start %s, as it has a ','; install Parlens elsewhere", prober);
    return NULL;
}

/* XRay's sleds, without its runtime library. It refuses 32-bit code. */
static void add_clang_options(word_list *words)
{
    PL_EACH (word, *words)
        if (pl_matches(*word, "-m32 -mx32 -m16"))
            return;
    PL_PUSH(*words, "-Xclang");
    PL_PUSH(*words, "-fxray-instrument");
    PL_PUSH(*words, "-Xclang");
    PL_PUSH(*words, "-fxray-instruction-threshold=1");
    PL_PUSH(*words, "-Qunused-arguments");
}

static struct pl_error *run_cc(const struct pl_arguments *arguments, int *status)
{
    char *const *command = arguments->words;
    if (arguments->options[OPTION_FUNCTIONS] && arguments->options[OPTION_ADVISE])
        return pl_errorf("--functions and --advise exclude each other; make two builds");
    if (!arguments->options[OPTION_FUNCTIONS] && !arguments->options[OPTION_ADVISE])
        return pl_errorf(
            "say what to build for: parlens cc --functions -- %s ..., or else --advise",
            command[0]);
    PL_AUTO_BUFFER answer = {0};
    struct pl_error *error = ask_version(command, &answer);
    if (error)
        return error;
    char *version = pl_buffer_text(&answer);
    if (arguments->options[OPTION_ADVISE])
        return pl_build_for_advice(command, count_compiler_words(command), version, status);
    word_list words PL_CLEANUP(release_words) = {0};
    PL_AUTO_FREE char *prober = pl_recorder_file(PL_PROBER_PROGRAM);
    PL_PUSH(words, command[0]);
    for (char *const *word = command + 1; *word; word++)
        PL_PUSH(words, *word);
    bool is_clang = strstr(version, "clang version");
    if (is_clang)
        add_clang_options(&words);
    else if (strstr(version, "Free Software Foundation"))
        error = add_gcc_options(prober, &words);
    else
        error = pl_errorf("%s is neither gcc, gfortran nor clang, nor wraps one; it says '%.*s'",
                          command[count_compiler_words(command) - 1], (int)strcspn(version, "\n"),
                          version);
    if (error)
        return error;
    PL_PUSH(words, NULL);
    error = pl_run_child(words.at, NULL, status);
    if (!error && !*status && is_clang)
        pl_flatten_sleds(command);
    return error;
}

static void explain(FILE *out)
{
    fputs("\nThe probes do nothing until parlens run switches them on. The program needs no\n"
          "library, and what the compiler inlines stays inlined. Linking needs no option.\n",
          out);
}

const struct pl_command pl_cc_command = {
    .name = "cc",
    .usage = "--functions|--advise -- COMPILER ARGUMENTS...",
    .summary = "Compile so that a run counts every call, or finds parallel loops",
    .options = {[OPTION_FUNCTIONS] = {"functions", NULL,
                                      "put a latent probe at the entry and exits of each function"},
                [OPTION_ADVISE] = {"advise", NULL,
                                   "follow every load and store, to find which loops could be "
                                   "parallel; for clang-19, clang++-19 and flang-new-19"}},
    .explain = explain,
    .examples = "  parlens cc --functions -- mpicc -O2 -g solver.c -o solver\n"
                "  parlens cc --advise -- clang-19 serial.c -o serial\n"
                "  make FC='parlens cc --functions -- mpifort'\n"
                "  cmake -DCMAKE_CXX_COMPILER_LAUNCHER='parlens;cc;--functions;--' ..\n",
    .least_words = 1,
    .most_words = -1,
    .run = run_cc,
};
