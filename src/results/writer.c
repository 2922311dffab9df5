#include "results/writer.h"

#include <errno.h>

#include "base/buffer.h"
#include "base/text.h"

void pl_writer_check(struct pl_writer *writer, int status)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || writer->error)
        return;
    writer->error = pl_errorf("cannot store the tables: %s", sqlite3_errmsg(writer->database));
    writer->error->number = status == SQLITE_FULL ? ENOSPC : EIO;
}

void pl_writer_execute(struct pl_writer *writer, const char *sql)
{
    if (!writer->error)
        pl_writer_check(writer, sqlite3_exec(writer->database, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *find_insertion(struct pl_writer *writer, const char *table,
                                    const char *conflict, size_t count)
{
    PL_EACH (insertion, writer->insertions)
        if (pl_equal(insertion->table, table))
            return insertion->statement;
    PL_AUTO_BUFFER sql = {0};
    pl_buffer_printf(&sql, "INSERT INTO %s VALUES (?", table);
    for (size_t i = 1; i < count; i++)
        pl_buffer_printf(&sql, ", ?");
    pl_buffer_printf(&sql, ") %s", conflict ? conflict : "");
    sqlite3_stmt *statement = NULL;
    pl_writer_check(
        writer, sqlite3_prepare_v2(writer->database, pl_buffer_text(&sql), -1, &statement, NULL));
    PL_PUSH(writer->insertions, (struct pl_insertion){table, statement});
    return statement;
}

static int bind(sqlite3_stmt *statement, int place, struct pl_value value)
{
    switch (value.type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, value.integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, place, value.real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, place, value.bytes, -1, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, place, value.bytes, value.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

void pl_writer_insert(struct pl_writer *writer, const char *table, const char *conflict,
                      const struct pl_value *values, size_t count)
{
    sqlite3_stmt *statement = writer->error ? NULL : find_insertion(writer, table, conflict, count);
    if (!statement)
        return;
    for (size_t i = 0; i < count; i++)
        pl_writer_check(writer, bind(statement, (int)i + 1, values[i]));
    pl_writer_check(writer, sqlite3_step(statement));
    sqlite3_reset(statement);
}

struct pl_error *pl_writer_finish(struct pl_writer *writer)
{
    PL_EACH (insertion, writer->insertions)
        sqlite3_finalize(insertion->statement);
    PL_RELEASE(writer->insertions);
    return writer->error;
}
