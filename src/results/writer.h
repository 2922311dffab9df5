/* Inserts rows. After the first failure it does nothing, so callers check once, at the end. */
#pragma once

#include <math.h>
#include <sqlite3.h>

#include "base/array.h"
#include "base/error.h"

struct pl_value {
    int type; /* SQLITE_INTEGER and so on */
    union {
        int64_t integer;
        double real;
        const void *bytes;
    };
    size_t size; /* of a blob */
};

static inline struct pl_value pl_null(void)
{
    return (struct pl_value){.type = SQLITE_NULL};
}

static inline struct pl_value pl_integer(uint64_t value)
{
    return (struct pl_value){.type = SQLITE_INTEGER, .integer = (int64_t)value};
}

/* NULL for NAN. */
static inline struct pl_value pl_real(double value)
{
    return isnan(value) ? pl_null() : (struct pl_value){.type = SQLITE_FLOAT, .real = value};
}

static inline struct pl_value pl_text(const char *text)
{
    return text ? (struct pl_value){.type = SQLITE_TEXT, .bytes = text} : pl_null();
}

static inline struct pl_value pl_only_if(bool known, struct pl_value value)
{
    return known ? value : pl_null();
}

static inline struct pl_value pl_nonzero(uint64_t value)
{
    return pl_only_if(value != 0, pl_integer(value));
}

/* A rank or tag, of which a negative one is none. */
static inline struct pl_value pl_natural(int32_t value)
{
    return pl_only_if(value >= 0, pl_integer((uint64_t)value));
}

static inline struct pl_value pl_time(int64_t nanoseconds)
{
    return pl_real((double)nanoseconds / 1e9);
}

#define PL_THREAD_COLUMNS(thread)                                               \
    pl_integer((thread)->process->rank), pl_integer((thread)->process->number), \
        pl_integer((thread)->number)

struct pl_insertion {
    const char *table;
    sqlite3_stmt *statement;
};

struct pl_writer {
    sqlite3 *database;
    PL_ARRAY(struct pl_insertion) insertions;
    struct pl_error *error;
};

/* Keeps the first status of SQLite that is a failure. */
void pl_writer_check(struct pl_writer *writer, int status);
void pl_writer_execute(struct pl_writer *writer, const char *sql);

/* `conflict` is NULL, or the clause that merges a row into one with the same key. */
void pl_writer_insert(struct pl_writer *writer, const char *table, const char *conflict,
                      const struct pl_value *values, size_t count);

#define PL_MERGE(writer, table, conflict, ...)                                  \
    pl_writer_insert(writer, table, conflict, (struct pl_value[]){__VA_ARGS__}, \
                     sizeof((struct pl_value[]){__VA_ARGS__}) / sizeof(struct pl_value))
#define PL_INSERT(writer, table, ...) PL_MERGE(writer, table, NULL, __VA_ARGS__)

/* Releases the writer, and returns its first error. */
struct pl_error *pl_writer_finish(struct pl_writer *writer);
