#pragma once

/* The words as a shell would need them, joined by spaces. The caller frees the result. */
char *pl_quote_words(char *const *words);
