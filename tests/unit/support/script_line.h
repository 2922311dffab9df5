/* One line of a script, as script.c and script_verbs.c share it. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "support/script.h"

struct words {
    char **at;
    size_t count;
};

struct line {
    struct script *script;
    uint32_t process;
    struct script_thread *thread;
    uint64_t start, end; /* in ticks; an end of 0 is none */
    struct words words;
    struct pl_op ops[2][PL_MAX_OPS];
    size_t counts[2];
};

_Noreturn static inline void reject(const char *word)
{
    fprintf(stderr, "a script has a mistake at \"%s\"\n", word);
    abort();
}

/* The rest of the first word that starts with `prefix`, or NULL. */
static inline const char *find(struct words words, const char *prefix)
{
    for (size_t i = 0; i < words.count; i++)
        if (pl_starts_with(words.at[i], prefix))
            return words.at[i] + strlen(prefix);
    return NULL;
}

static inline int64_t number(struct words words, const char *key, int64_t fallback)
{
    const char *value = find(words, key);
    return value ? strtoll(value, NULL, 10) : fallback;
}

/* The kind and traits of a site whose first verb is `name`. */
unsigned script_kind_of(const char *name);

/* Fills in the line's operations from its verbs. */
void script_add_ops(struct line *line);
