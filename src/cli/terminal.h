/* Writing for people: colour and bars on a terminal, and plain text anywhere else. */
#pragma once

#include <stdio.h>

#include "base/compiler.h"

enum pl_style {
    PL_STYLE_PLAIN,
    PL_STYLE_STRONG,
    PL_STYLE_FAINT,
    PL_STYLE_COMPUTING,
    PL_STYLE_WAITING,
    PL_STYLE_TRANSFERRING,
    PL_STYLE_IO,
    PL_STYLE_WARNING,
};

struct pl_screen {
    FILE *file;
    bool is_terminal, colour, unicode;
    unsigned width;
};

void pl_terminal_init(void);
struct pl_screen pl_screen_of(FILE *file);

/* Control characters in the result, other than newlines of the format, are shown as '?': a name
 * from a run must not be able to command the terminal. */
void pl_print(const struct pl_screen *screen, enum pl_style style, const char *format, ...)
    PL_PRINTF(3, 4);

/* Prints a paragraph that starts in column `indent`. On a terminal, it is broken into lines. */
void pl_print_wrapped(const struct pl_screen *screen, enum pl_style style, unsigned indent,
                      const char *text);

/* `cells` of the style's own glyph, so that parts can be told apart without colour. */
void pl_print_bar(const struct pl_screen *screen, enum pl_style style, unsigned cells);

/* The columns that the text takes. */
unsigned pl_text_width(const char *text);

/* A copy that fits, with its middle left out if need be. The caller frees it. */
char *pl_shorten(const char *text, unsigned width);

/* The same for a list such as "0-3,8". No number is cut. */
char *pl_shorten_list(const char *list, unsigned width);

/* The same, with its end left out. */
char *pl_shorten_end(const char *text, unsigned width);

/* The same for "FUNCTION" or "CALL in FUNCTION", perhaps indented. The indentation and the call
 * stay if they can, and a C++ name loses its outer scopes first. */
char *pl_shorten_name(const char *text, unsigned width);

/* One line on standard error, after "parlens: ". */
void pl_say(const char *format, ...) PL_PRINTF(1, 2);

/* A pl_progress for standard error, silent for short work; and the end of its line. */
void pl_show_progress(const char *stage, double share);
void pl_end_progress(void);
