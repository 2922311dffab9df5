/* Smith-Waterman search of a FASTA library for a query: PROGRAM QUERY.fasta LIBRARY.fasta
 *
 * The library is searched in parcels of whole records. Letters that match score 5 and others -4; a
 * gap costs 12, and 2 for each further letter. */
#pragma once

#include <ctype.h>

#include "../common.h"

enum {
    BEST = 10,
    PARCELS_PER_WORKER = 64
};

struct hit {
    int score;
    long offset; /* of its record in the library */
};

struct hits {
    struct hit best[BEST]; /* in descending order */
    long records;
};

static inline int is_better(struct hit a, struct hit b)
{
    return a.score > b.score || (a.score == b.score && a.offset < b.offset);
}

static inline void add_hit(struct hits *hits, struct hit hit)
{
    for (int i = 0; i < BEST; i++) {
        struct hit held = hits->best[i];
        if (is_better(hit, held)) {
            hits->best[i] = hit;
            hit = held;
        }
    }
}

static inline void merge_hits(struct hits *into, const struct hits *from)
{
    for (int i = 0; i < BEST; i++)
        add_hit(into, from->best[i]);
    into->records += from->records;
}

static inline int larger(int a, int b)
{
    return a > b ? a : b;
}

/* Gotoh's recurrence. `rows` has room for twice the query's length. */
KERNEL int align(const char *query, size_t length, const char *target, const char *end, int *rows)
{
    int *scores = memset(rows, 0, 2 * length * sizeof *rows);
    int *gaps = rows + length;
    int best = 0;
    for (; target < end; target++) {
        if (!isalpha((unsigned char)*target))
            continue;
        int letter = toupper((unsigned char)*target);
        for (int i = 0, diagonal = 0, left = 0, gap = 0; i < (int)length; i++) {
            gaps[i] = larger(gaps[i] - 2, scores[i] - 12);
            gap = larger(gap - 2, left - 12);
            left =
                larger(larger(diagonal + (query[i] == letter ? 5 : -4), 0), larger(gaps[i], gap));
            diagonal = scores[i];
            scores[i] = left;
            best = larger(best, left);
        }
    }
    return best;
}

/* The first record that starts at `from` or later, or the end. */
static inline size_t next_record(const char *text, size_t size, size_t from)
{
    while (from < size && (text[from] != '>' || (from && text[from - 1] != '\n')))
        from++;
    return from;
}

static inline size_t parcel_start(const char *library, size_t size, int parcels, int parcel)
{
    return next_record(library, size, size * (size_t)parcel / (size_t)parcels);
}

/* `parcel` lies at `offset` in the library. */
static inline struct hits search(const char *query, const char *parcel, size_t size, long offset)
{
    struct hits hits = {0};
    int *rows = allocate(2 * strlen(query), sizeof *rows);
    for (size_t start = next_record(parcel, size, 0), end; start < size; start = end) {
        end = next_record(parcel, size, start + 1);
        const char *letters = memchr(parcel + start, '\n', end - start);
        int score = letters ? align(query, strlen(query), letters, parcel + end, rows) : 0;
        add_hit(&hits, (struct hit){score, offset + (long)start});
        hits.records++;
    }
    free(rows);
    return hits;
}

/* The letters of the file's first record. */
static inline char *read_query(int argc, char **argv)
{
    if (argc != 3)
        refuse("usage: %s QUERY.fasta LIBRARY.fasta", argv[0]);
    size_t size;
    size_t length = 0;
    char *text = read_file(argv[1], &size);
    size_t start = next_record(text, size, 0);
    size_t end = next_record(text, size, start + 1);
    for (size_t i = start + strcspn(text + start, "\n"); i < end && i < size; i++)
        if (isalpha((unsigned char)text[i]))
            text[length++] = (char)toupper((unsigned char)text[i]);
    if (!length)
        refuse("%s has no sequence in FASTA format", argv[1]);
    text[length] = '\0';
    return text;
}

static inline void print_hits(const struct hits *hits, const char *library)
{
    printf("%ld sequences\n", hits->records);
    for (int i = 0; i < BEST && hits->best[i].score; i++) {
        const char *title = library + hits->best[i].offset + 1;
        printf("%6d %.*s\n", hits->best[i].score, (int)strcspn(title, "\r\n"), title);
    }
}
