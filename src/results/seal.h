/* A checksum for a stored table file. SQLite itself notices damage only to its own structures. */
#pragma once

#include <stdbool.h>

/* For a file that nothing will change again. False, with errno set, on failure. */
bool pl_seal_tables(const char *path);

bool pl_seal_is_intact(const char *path);
