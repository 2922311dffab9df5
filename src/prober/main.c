/* parlens-prober: gcc runs each of its steps through this, by its option -wrapper. The compiler
 * proper is run as it would be, and its assembly then gets probes. So the program's code is the
 * plain build's but for those, whatever was inlined. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/child.h"
#include "base/files.h"
#include "base/text.h"
#include "prober/assembly.h"

/* NULL unless the step makes assembly for x86-64. */
static const char *output_of(char *const *step)
{
    const char *output = NULL;
    if (!pl_matches(pl_base_name(step[0]), "cc1 cc1plus f951 lto1"))
        return NULL;
    for (char *const *word = step + 1; *word; word++) {
        if (pl_matches(*word, "-E -fsyntax-only -m32 -mx32 -m16 -fwpa*"))
            return NULL;
        if (pl_equal(*word, "-o"))
            output = word[1];
    }
    struct stat status;
    return output && stat(output, &status) == 0 && !S_ISREG(status.st_mode) ? NULL : output;
}

static bool defers_to_linker(char *const *step)
{
    bool defers = false;
    for (char *const *word = step + 1; *word; word++)
        defers = pl_matches(*word, "-flto -flto=*") || (defers && !pl_equal(*word, "-fno-lto"));
    return defers && !pl_equal(pl_base_name(step[0]), "lto1");
}

static struct pl_error *compile(char *const *step, const char *output, int *status)
{
    bool is_piped = pl_equal(output, "-");
    PL_ARRAY(char *) words = {0};
    PL_PUSH(words, step[0]);
    for (char *const *word = step + 1; *word; word++)
        PL_PUSH(words, *word);
    PL_PUSH(words, "-dp");
    /* The linker's own gcc would make the code, without the prober. The link keeps its -flto, which
     * objects from elsewhere may need. */
    if (defers_to_linker(step)) {
        fputs("parlens cc: gcc's link-time optimisation leaves no room for probes, so this file is "
              "compiled without -flto\n",
              stderr);
        PL_PUSH(words, "-fno-lto");
    }
    PL_PUSH(words, NULL);
    PL_AUTO_BUFFER plain = {0};
    PL_AUTO_BUFFER probed = {0};
    struct pl_error *error = pl_run_child(words.at, is_piped ? &plain : NULL, status);
    PL_RELEASE(words);
    if (error || *status || (!is_piped && (error = pl_read_file(output, &plain))))
        return error;
    pl_add_probes(pl_buffer_text(&plain), pl_equal(pl_base_name(step[0]), "f951"), &probed);
    FILE *file = is_piped ? stdout : fopen(output, "w");
    bool is_written = file && (!probed.count || fwrite(probed.at, probed.count, 1, file) == 1);
    return file && fclose(file) == 0 && is_written ? NULL
                                                   : pl_system_errorf("cannot write %s", output);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("parlens-prober is started by gcc; use parlens cc --functions\n", stderr);
        return 2;
    }
    const char *output = output_of(argv + 1);
    int status = 0;
    if (!output)
        execvp(argv[1], argv + 1);
    struct pl_error *error =
        output ? compile(argv + 1, output, &status) : pl_system_errorf("cannot run %s", argv[1]);
    if (!error)
        return status;
    fprintf(stderr, "parlens cc: %s\n", error->message);
    pl_error_destroy(error);
    return 1;
}
