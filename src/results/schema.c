#include "results/schema.h"

#include <pthread.h>

static const char SCHEMA[] = {
#include "schema.inc"
};

static const char STANDING[] = {
#include "standing.inc"
};

/* Copying it takes a third of the time of making the tables anew. */
static sqlite3 *blank;

static void make_blank(void)
{
    if (sqlite3_open_v2(":memory:", &blank, SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX, NULL) !=
            SQLITE_OK ||
        sqlite3_exec(blank, STANDING, NULL, NULL, NULL) != SQLITE_OK ||
        sqlite3_exec(blank, SCHEMA, NULL, NULL, NULL) != SQLITE_OK)
        pl_out_of_memory();
}

static int copy(sqlite3 *from, sqlite3 *to, const char *schema)
{
    sqlite3_backup *backup = sqlite3_backup_init(to, schema, from, "main");
    int status = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(to);
    sqlite3_backup_finish(backup);
    return status;
}

bool pl_copy_database(sqlite3 *from, sqlite3 *to, const char *schema)
{
    return copy(from, to, schema) == SQLITE_DONE;
}

void pl_create_tables(struct pl_writer *writer)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_blank);
    pl_writer_execute(writer, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
    pl_writer_check(writer, copy(blank, writer->database, "main"));
    pl_writer_execute(writer, "BEGIN; CREATE VIRTUAL TABLE events USING parlens_events");
}

void pl_create_standing_tables(struct pl_writer *writer)
{
    pl_writer_execute(writer, "BEGIN");
    pl_writer_execute(writer, STANDING);
}
