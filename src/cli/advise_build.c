#include "cli/advise_build.h"

#include <strings.h>
#include <unistd.h>

#include "base/child.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/program.h"

enum {
    LLVM_VERSION = 19
};

#define QUIET "-Wno-unused-command-line-argument"

enum role {
    FOR_BOTH,
    FOR_LINKER,
    SOURCE,
    OUTPUT
};

struct build {
    char *const *command;
    PL_ARRAY(enum role) roles;
    size_t sources;
    const char *output, *language, *form;
    bool is_flang, only_compiles, makes_no_code;
    char *instrumenter;
};

static bool is_source(const struct build *build, const char *word)
{
    const char *ending = strrchr(word, '.');
    if (build->language && !pl_equal(build->language, "none"))
        return !pl_starts_with(build->language, "assembler") &&
               !pl_ends_with(build->language, "header");
    return ending &&
           (build->is_flang ? strncasecmp(ending, ".f", 2) == 0
                            : pl_matches(ending, ".c .i .cc .cp .cpp .cxx .c++ .C .CPP .ii"));
}

static void read_command(struct build *build, size_t compiler_words)
{
    for (size_t i = 0; build->command[i]; i++) {
        const char *word = build->command[i];
        const char *value = build->command[i + 1];
        bool takes_value =
            value &&
            pl_matches(word,
                       "-o -x -I -D -U -L -l -J -MF -MT -MQ -include -isystem -iquote -idirafter "
                       "-imacros -isysroot -Xclang -Xflang -Xlinker -Xpreprocessor -mllvm -target "
                       "-module-dir -u -z");
        enum role role = FOR_BOTH;
        if (i < compiler_words)
            takes_value = false;
        else if (word[0] != '-' && word[0] != '@')
            role = is_source(build, word) ? SOURCE : FOR_LINKER;
        else if (pl_starts_with(word, "-o"))
            role = OUTPUT;
        else if (pl_matches(word, "-l* -L* -Wl,* -Xlinker -shared -static* -rdynamic -pie -no-pie "
                                  "-u -z -fuse-ld=* -flto*"))
            role = FOR_LINKER;
        build->output = role == OUTPUT ? (takes_value ? value : word + 2) : build->output;
        build->language =
            pl_starts_with(word, "-x") ? (takes_value ? value : word + 2) : build->language;
        build->form = pl_equal(word, "-ffixed-form")  ? "fixed"
                      : pl_equal(word, "-ffree-form") ? "free"
                                                      : build->form;
        build->sources += role == SOURCE;
        build->only_compiles |= pl_equal(word, "-c");
        build->makes_no_code |= pl_matches(word, "-E -S -M -MM -fsyntax-only -### -emit-llvm");
        for (int count = takes_value; count >= 0; count--)
            PL_PUSH(build->roles, role);
        i += takes_value;
    }
}

static struct pl_error *compile(const struct build *build, char *source, char *object, int *status)
{
    PL_ARRAY(char *) words = {0};
    for (size_t i = 0; i < build->roles.count; i++)
        if (build->roles.at[i] == FOR_BOTH)
            PL_PUSH(words, build->command[i]);
    /* The names of blocks tell a `for` from a `while`. */
    char *const added[] = {source,
                           "-o",
                           object,
                           "-c",
                           "-O0",
                           "-g",
                           "-emit-llvm",
                           "-fPIC",
                           build->is_flang ? NULL : QUIET,
                           "-fno-discard-value-names",
                           NULL};
    for (size_t i = 0; i < PL_COUNT(added); i++)
        PL_PUSH(words, added[i]);
    struct pl_error *error = pl_run_child(words.at, NULL, status);
    PL_RELEASE(words);
    if (error || *status || pl_equal(object, "/dev/null"))
        return error;
    const char *ending = strrchr(source, '.');
    bool is_fixed = ending && pl_matches(ending, ".f .F .for .FOR .f77 .ftn .fpp");
    const char *form = !build->is_flang ? "c"
                       : build->form    ? build->form
                       : is_fixed       ? "fixed"
                                        : "free";
    return pl_run_child((char *[]){build->instrumenter, (char *)form, object, NULL}, NULL, status);
}

static char *object_for(const struct build *build, const char *source, const char *scratch,
                        size_t number)
{
    const char *name = pl_base_name(source);
    const char *ending = strrchr(name, '.');
    int stem = (int)(ending ? (size_t)(ending - name) : strlen(name));
    return scratch         ? pl_format("%s/%zu-%.*s.o", scratch, number, stem, name)
           : build->output ? pl_copy_text(build->output)
                           : pl_format("%.*s.o", stem, name);
}

/* `scratch` is NULL unless the objects are to be linked. */
static struct pl_error *build_all(const struct build *build, const char *scratch, int *status)
{
    pl_texts words PL_CLEANUP(pl_texts_deinit) = {0};
    struct pl_error *error = NULL;
    for (size_t i = 0; i < build->roles.count && !error && !*status; i++) {
        char *word = build->command[i];
        bool is_object = build->roles.at[i] == SOURCE;
        if (is_object && build->language) {
            PL_PUSH(words, pl_copy_text("-x"));
            PL_PUSH(words, pl_copy_text("none"));
        }
        PL_PUSH(words, is_object ? object_for(build, word, scratch, i) : pl_copy_text(word));
        if (is_object)
            error = compile(build, word, PL_LAST(words), status);
    }
    if (!build->is_flang)
        PL_PUSH(words, pl_copy_text(QUIET));
    PL_PUSH(words, NULL);
    return error || *status || !scratch ? error : pl_run_child(words.at, NULL, status);
}

static struct pl_error *check_tools(const struct build *build, const char *compiler,
                                    const char *version)
{
    const char *number = strstr(version, "version ");
    long major = number ? strtol(number + strlen("version "), NULL, 10) : 0;
    if (!(build->is_flang || strstr(version, "clang version")) || major > LLVM_VERSION ||
        major < LLVM_VERSION - 3)
        return pl_errorf("--advise needs clang-19, clang++-19 or flang-new-19, but %s says '%.*s'",
                         compiler, (int)strcspn(version, "\n"), version);
    return access(build->instrumenter, X_OK) == 0
               ? NULL
               : pl_errorf("the instrumenter was not built; install llvm-19-dev, and build Parlens "
                           "again");
}

struct pl_error *pl_build_for_advice(char *const *command, size_t compiler_words,
                                     const char *version, int *status)
{
    PL_AUTO_FREE char *instrumenter = pl_recorder_file(PL_INSTRUMENTER_PROGRAM);
    struct build build = {command, .is_flang = strstr(version, "flang"),
                          .instrumenter = instrumenter};
    struct pl_error *error = check_tools(&build, command[compiler_words - 1], version);
    if (error)
        return error;
    read_command(&build, compiler_words);
    PL_AUTO_FREE char *scratch = pl_format("%s/parlens-XXXXXX", pl_scratch_directory());
    if (!build.sources || build.makes_no_code ||
        (build.only_compiles && build.output && build.sources > 1)) {
        error = pl_run_child(command, NULL, status);
    } else if (build.only_compiles) {
        error = build_all(&build, NULL, status);
    } else if (mkdtemp(scratch)) {
        error = build_all(&build, scratch, status);
        pl_remove_tree(scratch);
    } else {
        error = pl_system_errorf("cannot make a directory in %s", pl_scratch_directory());
    }
    PL_RELEASE(build.roles);
    return error;
}
