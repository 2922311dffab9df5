#pragma once

#include <sys/types.h>

/* Starts the keeper with the live file's descriptor. The program cannot notice it: it is no child
 * of the program, raises no SIGCHLD, and holds none of its files. -1 with errno set on failure. */
pid_t pl_spawn_keeper(const char *stem, int descriptor);
