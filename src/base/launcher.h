/* What a process can learn about the launcher that started it. Nothing here allocates, so the
 * recorder may use it. */
#pragma once

#include <sys/types.h>

#include "base/compiler.h"

/* Whether a program of this name only starts other programs: a launcher, daemon or shell. */
bool pl_is_launcher(const char *program);

/* This process's rank and the job's size, as the launcher's variables give them, or -1. */
int32_t pl_launcher_rank(void);
int32_t pl_launcher_size(void);

/* "openmpi" or "mpich": the family that the launcher has prepared for. NULL if neither. */
const char *pl_launcher_mpi(void);

/* A number that the ranks of one launch share, and other launches do not; 0 if none is known. */
uint64_t pl_launcher_job(void);

/* 0 if there is none, or it cannot be read. */
pid_t pl_parent_of(pid_t process);

bool pl_descends_from(pid_t process, pid_t ancestor);

/* Whether it has ended, and only waits to be reaped. */
bool pl_is_zombie(pid_t process);

/* Reads a small file, such as one in /proc, as a string, and returns its length. */
size_t pl_read_small_file(const char *path, char *out, size_t size);

/* By a signal or a debugger. */
bool pl_is_stopped(pid_t process);

/* 0 if that cannot be told. */
uint32_t pl_count_threads(pid_t process);
