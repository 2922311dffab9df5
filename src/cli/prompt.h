/* Reads lines from a terminal: with editing and history, if libedit was found. */
#pragma once

/* With its newline. NULL at the end of the input, or on a signal. The caller frees it. */
char *pl_read_line(const char *prompt);
