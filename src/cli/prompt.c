#include "cli/prompt.h"

#include <stdio.h>

#include "base/memory.h"

#ifdef PL_HAVE_LIBEDIT

#include <histedit.h>

enum {
    LINES_KEPT = 1000
};

static const char *shown;

static const char *give_prompt(EditLine *editor)
{
    (void)editor;
    return shown;
}

char *pl_read_line(const char *prompt)
{
    static EditLine *editor;
    static History *past;
    HistEvent event;
    if (!editor) {
        editor = el_init("parlens", stdin, stdout, stderr);
        past = history_init();
        if (!editor || !past)
            pl_out_of_memory();
        history(past, &event, H_SETSIZE, LINES_KEPT);
        el_set(editor, EL_EDITOR, "emacs");
        el_set(editor, EL_HIST, history, past);
        el_set(editor, EL_PROMPT, give_prompt);
        el_source(editor, NULL);
    }
    int length = 0;
    shown = prompt;
    const char *line = el_gets(editor, &length);
    if (!line || length <= 0) {
        fputc('\n', stdout);
        return NULL;
    }
    if (length > 1)
        history(past, &event, H_ENTER, line);
    return pl_copy_text(line);
}

#else

char *pl_read_line(const char *prompt)
{
    char *line = NULL;
    size_t capacity = 0;
    fputs(prompt, stdout);
    fflush(stdout);
    clearerr(stdin);
    if (getline(&line, &capacity, stdin) >= 0)
        return line;
    free(line);
    fputc('\n', stdout);
    return NULL;
}

#endif
