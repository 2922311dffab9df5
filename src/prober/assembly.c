#include "prober/assembly.h"

#include <ctype.h>

#include "base/text.h"
#include "format/probe_table.h"

struct rewriter {
    pl_buffer *out;
    bool is_fortran, is_intel, is_users; /* the last: inside the program's own assembly */
    char *declared;                      /* the symbol that was last said to be a function */
    bool has_probes, awaits_entry;       /* the function that is being read */
    unsigned entry, count;               /* the number of its entry's label, and of all */
};

/* A part that gcc has cut out of a function is no call of it. */
static bool deserves_probes(const struct rewriter *rewriter, const char *symbol)
{
    return !strstr(symbol, "._omp_") && !strstr(symbol, ".part.") && !strstr(symbol, "._loopfn") &&
           !pl_matches(symbol, "_ZTh* _ZTv* _ZTc* __x86* _GLOBAL__sub_* _sub_I_* _sub_D_*") &&
           !pl_ends_with(symbol, ".resolver") &&
           !(rewriter->is_fortran && pl_equal(symbol, "main"));
}

/* The table's row goes with the function, whether the linker keeps or drops that. gold ignores the
 * section's link to the function, and keeps only what a relocation leads to. */
static void add_probe(struct rewriter *rewriter)
{
    unsigned label = ++rewriter->count;
    rewriter->entry = rewriter->awaits_entry ? label : rewriter->entry;
    rewriter->awaits_entry = false;
    pl_buffer_printf(rewriter->out,
                     ".Lparlens%u:\n\t%s\n"
                     "\t.pushsection " PL_PROBE_SECTION ",\"ao?\",@progbits,.Lparlens%u\n"
                     "\t.balign 4\n.Lparlens_row%u:\n"
                     "\t.long .Lparlens%u - .\n\t.long .Lparlens%u - .\n\t.popsection\n",
                     label, rewriter->is_intel ? "test eax, 0x7fffffff" : "testl $0x7fffffff, %eax",
                     rewriter->entry, label, label, rewriter->entry);
    if (label == rewriter->entry)
        pl_buffer_printf(rewriter->out, "\t.reloc .Lparlens%u, R_X86_64_NONE, .Lparlens_row%u\n",
                         label, label);
}

static void read_directive(struct rewriter *rewriter, const char *directive)
{
    if (pl_starts_with(directive, ".intel_syntax"))
        rewriter->is_intel = true;
    if (pl_starts_with(directive, ".size"))
        rewriter->has_probes = rewriter->awaits_entry = false;
    const char *sort = pl_starts_with(directive, ".type") ? strrchr(directive, ',') : NULL;
    if (sort && strstr(sort, "@function")) {
        const char *symbol =
            directive + strlen(".type") + strspn(directive + strlen(".type"), " \t");
        free(rewriter->declared);
        rewriter->declared = pl_copy_span(symbol, (size_t)(sort - symbol));
    }
}

/* A function's cold part follows it, before its size is given, and shares its entry. */
static void read_label(struct rewriter *rewriter, const char *line)
{
    const char *symbol = rewriter->declared;
    if (symbol && pl_starts_with(line, symbol) && line[strlen(symbol)] == ':' &&
        !strstr(symbol, ".cold"))
        rewriter->has_probes = rewriter->awaits_entry = deserves_probes(rewriter, symbol);
}

static bool leaves_function(const char *instruction)
{
    const char *note = strstr(instruction, "[c=");
    return note && (strstr(note, "simple_return") || strstr(note, "*sibcall"));
}

static void read_line(struct rewriter *rewriter, const char *line)
{
    const char *text = line + strspn(line, " \t");
    bool is_label = text == line && strchr(line, ':') && *line != '#';
    bool is_instruction = !is_label && *text && *text != '.' && *text != '#' && *text != '/';
    bool was_users = rewriter->is_users;
    rewriter->is_users = pl_equal(line, "#APP") || (was_users && !pl_equal(line, "#NO_APP"));
    if (was_users)
        return;
    /* The entry's probe comes before all that a loop could jump back to. */
    bool is_code = rewriter->is_users || (is_instruction && !pl_starts_with(text, "endbr")) ||
                   pl_starts_with(text, ".p2align") ||
                   (pl_starts_with(line, ".L") && isdigit((unsigned char)line[2]));
    if (rewriter->awaits_entry && is_code)
        add_probe(rewriter);
    if (is_label)
        read_label(rewriter, line);
    else if (*text == '.')
        read_directive(rewriter, text);
    else if (is_instruction && rewriter->has_probes && leaves_function(text))
        add_probe(rewriter);
}

void pl_add_probes(char *text, bool is_fortran, pl_buffer *out)
{
    struct rewriter rewriter = {out, is_fortran};
    for (char *line; (line = strsep(&text, "\n")) && (text || *line);) {
        read_line(&rewriter, line);
        pl_buffer_add(out, line, strlen(line));
        pl_buffer_add(out, "\n", 1);
    }
    free(rewriter.declared);
}
